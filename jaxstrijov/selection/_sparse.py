"""Ridge regression on a sparse table, by SciPy's conjugate gradients."""

from typing import Any

import jax
import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov._base.status import Status
from jaxstrijov.selection._fit import Fit

# How far the gradient must fall. The solver's running value of it drifts, and may be this far out.
_TOLERANCE, _DRIFT = 1e-11, 1e3
_MOST_STEPS = 20_000


def sparse_ridge(X: Any, table: inputs.Data, penalty: float, intercept: bool) -> Fit:
    """`ridge` for a checked SciPy matrix, whose targets and weights are in `table`."""
    from scipy.sparse.linalg import LinearOperator, cg

    share = table.weights / table.weights.sum()
    X, x_mean, spread, origin = _standardised(X, share, penalty, intercept)
    targets, transposed = table.y.reshape(len(share), -1).T, X.T
    y_mean, shrinkage = intercept * (targets @ share), penalty / spread**2

    def covariance(values: np.ndarray) -> np.ndarray:
        """With each column. Centring the columns themselves would fill the table."""
        return transposed @ (share * values) - x_mean * (share @ values)

    def hessian(coef: np.ndarray) -> np.ndarray:
        return covariance(X @ coef - x_mean @ coef) + shrinkage * coef

    def solve(target: np.ndarray) -> np.ndarray:
        operator = LinearOperator((len(x_mean),) * 2, hessian, dtype=np.float64)
        pull = covariance(target)
        coef, _ = cg(operator, pull, rtol=_TOLERANCE, maxiter=_MOST_STEPS)
        if not np.linalg.norm(hessian(coef) - pull) <= _DRIFT * _TOLERANCE * np.linalg.norm(pull):
            raise ValueError(
                "Conjugate gradients cannot solve this sparse table. Raise the penalty, or pass "
                "X.toarray()."
            )
        return coef

    coef = np.array([solve(target) for target in targets - y_mean[:, None]]) / spread
    status = np.full(len(coef), Status.OK, np.int32)
    fit = Fit(coef, y_mean - coef @ (origin + x_mean * spread), status)
    return fit if table.y.ndim == 2 else jax.tree.map(lambda leaf: leaf[0], fit)


def _standardised(
    X: Any, share: np.ndarray, penalty: float, intercept: bool
) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray]:
    """`(X - origin) / spread`, whose Hessian has a unit diagonal; its means; `spread`; `origin`.

    One large column would otherwise meet the tolerance for all of them. Only a column with no zero
    can lie far from 0 for its spread, and moving it fills nothing.
    """
    X = X.copy()
    X.sum_duplicates()
    rows, features = X.shape
    full = np.bincount(X.indices, minlength=features) == rows
    origin = intercept * full * X[:1].toarray()[0]
    X.data -= origin[X.indices]
    mean = intercept * (share @ X)
    spread = np.sqrt(np.maximum(share @ X.power(2) - mean**2, 0) + penalty)
    X.data /= spread[X.indices]
    return X, mean / spread, spread, origin
