"""Ridge regression on a sparse table, by conjugate gradients."""

from typing import Any

import jax
import numpy as np

from jaxstrijov._base import callers, conjugate, inputs
from jaxstrijov.selection._fit import Fit

# How far a fit's gradient must fall. Rounding ends the fall a few digits below.
_TOLERANCE, _ROUNDING = 1e-11, 1e-15


def sparse_ridge(X: Any, table: inputs.Data, penalty: float, intercept: bool) -> Fit:
    """`ridge` for a checked SciPy matrix, whose targets and weights are in `table`."""
    y, weights = table.y.reshape(X.shape[0], -1), table.weights[:, None]
    # The tolerance is relative, so a large mean must not count toward it.
    mean = (weights * y).sum(axis=0) / weights.sum() * intercept
    y = y - mean[None]
    ridge = np.full((1 + X.shape[1], 1), penalty * weights.sum())
    ridge[0] = 0
    enough = _TOLERANCE * np.linalg.norm(abs(X).T @ np.abs(weights * y), axis=0)
    # The intercept's gradient has its own rounding, however small X is.
    enough = np.maximum(enough, _ROUNDING * intercept * np.abs(weights * y).sum(axis=0))
    with callers.float64():
        design = conjugate.iterative(np.full((len(y), 1), float(intercept)), X)
        design = design._replace(ridge=ridge, enough=enough)
        start = np.zeros((len(ridge), y.shape[1]))
        coef, status = map(np.array, conjugate.ridge_many(design, y, weights, start))
    callers.require(status.max())
    fit = Fit(coef[1:].T, coef[0] + mean, status)
    return fit if table.y.ndim == 2 else jax.tree.map(lambda leaf: leaf[0], fit)
