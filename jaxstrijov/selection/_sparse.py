"""Ridge regression by conjugate gradients."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers, conjugate, inputs
from jaxstrijov._base.conjugate import Iterative
from jaxstrijov._base.status import Status
from jaxstrijov.selection._fit import Fit

# Each solve gains two digits, so only a problem that defeats the solver takes this many.
_MOST_SOLVES = 12
# How far a single fit's gradient must fall. Rounding ends the fall a few digits below.
_TOLERANCE, _ROUNDING = 1e-11, 1e-15


class Solution(NamedTuple):
    """Coefficients [column, fit] and a status for each fit."""

    coef: jax.Array
    status: jax.Array


@jax.jit
def ridge_many(design: Iterative, y: jax.Array, weights: jax.Array, start: jax.Array) -> Solution:
    """Minimise the weighted squared error and the design's ridge, for many fits side by side.

    This is a JAX kernel with no gradient of its own, and the arguments of `logistic.newton`.
    """

    def unfinished(state: tuple[Solution, jax.Array]) -> jax.Array:
        solution, solves = state
        return (solves < _MOST_SOLVES) & (solution.status != Status.OK).any()

    def refine(state: tuple[Solution, jax.Array]) -> tuple[Solution, jax.Array]:
        (coef, _), solves = state
        gradient = design.gradient(weights * (design.logits(coef) - y)) + design.shrinkage(coef)
        ended = jnp.linalg.norm(gradient, axis=0) <= design.enough
        status = callers.first_failure((~ended, Status.STEP_LIMIT))
        return Solution(coef - design.direction(weights, gradient).step, status), solves + 1

    running = Solution(start, jnp.full(start.shape[1], Status.STEP_LIMIT, jnp.int32))
    solution, _ = jax.lax.while_loop(unfinished, refine, (running, jnp.int32(0)))
    return solution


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
        start = np.zeros((len(ridge), y.shape[1]))
        solution = ridge_many(design._replace(ridge=ridge, enough=enough), y, weights, start)
    coef, status = map(np.array, solution)
    callers.require(status.max())
    fit = Fit(coef[1:].T, coef[0] + mean, status)
    return fit if table.y.ndim == 2 else jax.tree.map(lambda leaf: leaf[0], fit)
