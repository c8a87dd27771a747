"""Penalised linear systems by conjugate gradients, where rows and columns are both many.

Fits lie side by side on the last axis of every array, so folds and targets share each pass over X.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base.callers import Array, first_failure
from jaxstrijov._base.linalg import divide, matmul
from jaxstrijov._base.status import Status
from jaxstrijov.features._sparse import Runs
from jaxstrijov.logistic import Direction

# One solve shrinks the residual this much. Its caller repeats it, from the true residual.
_REDUCTION = 1e-2
_MOST_STEPS = 1000
# Each solve gains two digits, so only a problem that defeats the solver takes this many.
_MOST_SOLVES = 12


class _State(NamedTuple):
    solution: jax.Array
    residual: jax.Array
    search: jax.Array
    size: jax.Array
    steps: jax.Array


class Iterative(NamedTuple):
    """A design matrix of dense columns and then sparse ones, with a diagonal ridge.

    It is a `logistic.Design`.

    Attributes:
        dense: [row, column].
        sparse: [row, column], or None.
        transposed: The same entries by column, because only that product is fast.
        scale: Roughly each column's mean square, [column, 1], which preconditions the solve.
        ridge: [column, 1].
        enough: A gradient no longer than this counts as zero, [fit].
    """

    dense: jax.Array
    sparse: Runs | None
    transposed: Runs | None
    scale: jax.Array
    ridge: Array
    enough: Array

    def logits(self, coef: jax.Array) -> jax.Array:
        """X @ coef."""
        split = self.dense.shape[1]
        product = matmul(self.dense, coef[:split])
        return product if self.sparse is None else product + self.sparse @ coef[split:]

    def gradient(self, residuals: jax.Array) -> jax.Array:
        """X.T @ residuals."""
        product = matmul(residuals.T, self.dense).T
        if self.transposed is None:
            return product
        return jnp.concatenate([product, self.transposed @ residuals])

    def shrinkage(self, coef: jax.Array) -> jax.Array:
        """The gradient of the ridge penalty."""
        return self.ridge * coef

    def direction(self, curvature: jax.Array, gradient: jax.Array) -> Direction:
        """Solve (X.T diag(curvature) X + ridge) step = gradient, to two digits."""
        inverse = divide(1, self.scale * curvature.sum(axis=0)[None] + self.ridge)
        goal = jnp.maximum(_REDUCTION * _length(gradient), self.enough / 2)
        goal = jnp.where(_length(gradient) > self.enough, goal, jnp.inf)

        def unfinished(state: _State) -> jax.Array:
            return (state.steps < _MOST_STEPS) & (_length(state.residual) > goal).any()

        def advance(state: _State) -> _State:
            search = state.search
            image = self.gradient(curvature * self.logits(search)) + self.shrinkage(search)
            stride = divide(state.size, (search * image).sum(axis=0))
            stride = jnp.where(_length(state.residual) > goal, stride, 0)[None]
            residual = state.residual - stride * image
            size = (inverse * residual**2).sum(axis=0)
            bent = inverse * residual + divide(size, state.size)[None] * search
            return _State(state.solution + stride * search, residual, bent, size, state.steps + 1)

        size = (inverse * gradient**2).sum(axis=0)
        start = _State(jnp.zeros_like(gradient), gradient, inverse * gradient, size, jnp.int32(0))
        solution = jax.lax.while_loop(unfinished, advance, start).solution
        # No matrix was factorised, so no pivot can be small.
        return Direction(solution, jnp.ones_like(size))


class Solution(NamedTuple):
    """Coefficients [column, fit] and a status for each fit."""

    coef: jax.Array
    status: jax.Array


@jax.jit
def ridge_many(design: Iterative, y: jax.Array, weights: jax.Array, start: jax.Array) -> Solution:
    """Minimise the weighted squared error and the design's ridge, for many fits side by side.

    It has no gradient of its own, and takes the arguments of `logistic.newton`.
    """

    def unfinished(state: tuple[Solution, jax.Array]) -> jax.Array:
        solution, solves = state
        return (solves < _MOST_SOLVES) & (solution.status != Status.OK).any()

    def refine(state: tuple[Solution, jax.Array]) -> tuple[Solution, jax.Array]:
        (coef, _), solves = state
        gradient = design.gradient(weights * (design.logits(coef) - y)) + design.shrinkage(coef)
        ended = jnp.linalg.norm(gradient, axis=0) <= design.enough
        status = first_failure((~ended, Status.STEP_LIMIT))
        return Solution(coef - design.direction(weights, gradient).step, status), solves + 1

    running = Solution(start, jnp.full(start.shape[1], Status.STEP_LIMIT, jnp.int32))
    solution, _ = jax.lax.while_loop(unfinished, refine, (running, jnp.int32(0)))
    return solution


def _length(vectors: jax.Array) -> jax.Array:
    return jnp.linalg.norm(vectors, axis=0)


def iterative(dense: np.ndarray, sparse: Any = None) -> Iterative:
    """A design without a ridge, from a NumPy and a SciPy matrix. Call it in `callers.float64()`."""
    scale = np.einsum("ij,ij->j", dense, dense) / len(dense)
    both: list[Any] = [None, None]
    if sparse is not None:
        # One scale for all: evening out rare and common terms would spread the spectrum.
        typical = np.dot(sparse.data, sparse.data) / (len(dense) * sparse.shape[1])
        scale = np.concatenate([scale, np.full(sparse.shape[1], typical)])
        both = [Runs.of(side) for side in (sparse, sparse.T)]
    columns = scale[:, None], np.zeros((len(scale), 1)), np.zeros(1)
    return Iterative(jax.device_put(dense), both[0], both[1], *jax.device_put(columns))
