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
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    X, origin = _near_zero(X) if intercept else (X, 0)
    targets, transposed = table.y.reshape(len(share), -1).T, X.T
    x_mean, y_mean = intercept * (transposed @ share), intercept * (targets @ share)
    # Solve in units where the Hessian's diagonal is 1, or one large column would meet the tolerance
    # for all of them.
    squares = type(X)((np.square(X.data), X.indices, X.indptr), X.shape)
    unit = (np.maximum(share @ squares - x_mean**2, 0) + penalty) ** -0.5

    def covariance(values: np.ndarray) -> np.ndarray:
        """With each column. Centring the columns themselves would fill the table."""
        return transposed @ (share * values) - x_mean * (share @ values)

    def hessian(scaled: np.ndarray) -> np.ndarray:
        coef = unit * scaled
        return unit * (covariance(X @ coef - x_mean @ coef) + penalty * coef)

    def solve(target: np.ndarray) -> np.ndarray:
        operator = LinearOperator((len(x_mean),) * 2, hessian, dtype=np.float64)
        pull = unit * covariance(target)
        coef, _ = cg(operator, pull, rtol=_TOLERANCE, maxiter=_MOST_STEPS)
        if not np.linalg.norm(hessian(coef) - pull) <= _DRIFT * _TOLERANCE * np.linalg.norm(pull):
            raise ValueError(
                "Conjugate gradients cannot solve this sparse table. Raise the penalty, or pass "
                "X.toarray()."
            )
        return unit * coef

    coef = np.array([solve(target) for target in targets - y_mean[:, None]])
    status = np.full(len(coef), Status.OK, np.int32)
    fit = Fit(coef, y_mean - coef @ (origin + x_mean), status)
    return fit if table.y.ndim == 2 else jax.tree.map(lambda leaf: leaf[0], fit)


def _near_zero(X: Any) -> tuple[Any, np.ndarray]:
    """`X - origin`, and `origin`, which is the first entry of each column that stores every row.

    Only such a column can lie far from 0 for its spread, and moving it fills nothing.
    """
    origin = X[:1].toarray()[0]
    origin[np.bincount(X.indices, minlength=len(origin)) < X.shape[0]] = 0
    if origin.any():
        X = X.copy()
        X.data -= origin[X.indices]
    return X, origin
