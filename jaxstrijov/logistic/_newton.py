"""The one Newton-Raphson loop. Fits lie side by side on the last axis of every array."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base.callers import first_failure
from jaxstrijov._base.linalg import divide, epsilon, matmul
from jaxstrijov._base.status import Status
from jaxstrijov.logistic._designs import Batched, Design, Shared
from jaxstrijov.logistic._loss import row_losses

# Newton's method needs under 50 steps even with wild outliers. Firth's converges only linearly.
_MOST_STEPS = 1000
# A fit that plain steps have not finished by now is probably separated.
_MOST_PLAIN_STEPS = 10
# A step may move a logit by this much plus its own size, so no row's curvature vanishes by chance.
_LONGEST_MOVE = 4.0
# Stragglers are finished in groups of this share of the batch.
_STRAGGLER_SHARE = 16


class Solution(NamedTuple):
    """Coefficients [column, fit] and a status for each fit. A failed fit keeps its last iterate."""

    coef: jax.Array
    status: jax.Array


class _Point(NamedTuple):
    """What is known at some coefficients. The status is STEP_LIMIT while a fit must go on."""

    loss: jax.Array
    step: jax.Array
    status: jax.Array


class _State(NamedTuple):
    coef: jax.Array
    point: _Point
    steps: jax.Array


def _iterate(
    examine: Callable[[jax.Array, jax.Array], _Point], start: Solution, most_steps: int
) -> Solution:
    """Take Newton steps, and halve those that raise the loss, until every fit has ended."""
    slack = epsilon(start.coef) ** (2 / 3)

    def unfinished(state: _State) -> jax.Array:
        return (state.steps < most_steps) & jnp.any(state.point.status == Status.STEP_LIMIT)

    def advance(state: _State) -> _State:
        old = state.point
        trial = state.coef - old.step
        new = examine(trial, state.steps == 0)
        running = old.status == Status.STEP_LIMIT
        accept = running & (new.loss <= old.loss + slack * (1 + jnp.abs(old.loss)))
        halved = jnp.where(running[None], old.step / 2, old.step)
        point = _Point(
            jnp.where(accept, new.loss, old.loss),
            jnp.where(accept[None], new.step, halved),
            jnp.where(accept, new.status, old.status),
        )
        return _State(jnp.where(accept[None], trial, state.coef), point, state.steps + 1)

    first = _Point(jnp.full_like(start.coef[0], jnp.inf), jnp.zeros_like(start.coef), start.status)
    coef, last, _ = jax.lax.while_loop(unfinished, advance, _State(start.coef, first, jnp.int32(0)))
    return Solution(
        jnp.where((last.status == Status.OK)[None], coef - last.step, coef), last.status
    )


def newton(
    design: Design, y: jax.Array, weights: jax.Array, start: jax.Array, firth: bool = False
) -> Solution:
    """Minimise the weighted logistic loss, with step halving and detection of separation.

    A fit has converged when its step moves no logit. It is separated when its coefficients, or its
    step, take every row toward its own class. This is a JAX kernel with no gradient of its own.

    Args:
        design: The linear algebra: logits, gradient, ridge penalty and Newton direction.
        y: Each row's share of events, [row, fit] or [row, 1].
        weights: [row, fit] or [row, 1].
        start: Coefficients, [column, fit].
        firth: Add Firth's penalty, which only the library's own dense design supports.

    Returns:
        `coef`, [column, fit], in which a failed fit keeps its last iterate; and `status`, [fit].
    """
    both = ((weights * y).sum(axis=0) > 0) & ((weights * (1 - y)).sum(axis=0) > 0)
    status = jnp.where(both, jnp.int32(Status.STEP_LIMIT), jnp.int32(Status.ONE_CLASS))
    examine = functools.partial(_guarded, design, y, weights, firth)
    return _iterate(
        examine, Solution(start, jnp.broadcast_to(status, start.shape[1:])), _MOST_STEPS
    )


def newton_batch(design: Batched, y: jax.Array, weights: jax.Array, start: jax.Array) -> Solution:
    """The result of `newton`, several times faster for a large batch.

    Plain steps, with no loss and no guards, finish nearly every fit, and a small step proves the
    optimum because the loss is convex. The stragglers then go through `newton` in small groups, so
    that one separated resample does not hold up its batch.
    """
    fits = start.shape[1]
    running = Solution(start, jnp.full(fits, Status.STEP_LIMIT, jnp.int32))
    plain = _iterate(functools.partial(_plain, design, y, weights), running, _MOST_PLAIN_STEPS)
    width = -(-fits // _STRAGGLER_SHARE)

    def finish_some(state: tuple[Solution, jax.Array]) -> tuple[Solution, jax.Array]:
        solution, waiting = state
        (group,) = jnp.nonzero(waiting, size=width, fill_value=fits)
        taken = jnp.where(group < fits, group, group[0])
        # Stragglers start from zero, where only dependent columns make the Hessian singular. Taking
        # it from the state keeps XLA from hoisting a lone fit out of this loop, to run always.
        first = jnp.where(waiting[None], 0, solution.coef)
        own_y, own_weights = (x[:, taken] if x.shape[1] > 1 else x for x in (y, weights))
        coef, status = newton(design.take(taken), own_y, own_weights, first[:, taken])
        merged = Solution(
            solution.coef.at[:, taken].set(coef), solution.status.at[taken].set(status)
        )
        return merged, waiting.at[taken].set(False)

    def any_waiting(state: tuple[Solution, jax.Array]) -> jax.Array:
        _, waiting = state
        return waiting.any()

    solution, _ = jax.lax.while_loop(any_waiting, finish_some, (plain, plain.status != Status.OK))
    return solution


def _plain(
    design: Design, y: jax.Array, weights: jax.Array, coef: jax.Array, first: jax.Array
) -> _Point:
    # tanh is twice as fast as the sigmoid, and only separated fits need the tails' relative digits.
    tanh = jnp.tanh(design.logits(coef / 2))
    gradient = design.gradient(weights * (tanh / 2 + (0.5 - y))) + design.shrinkage(coef)
    step, pivot = design.direction(weights * ((1 - tanh * tanh) / 4), gradient)
    status = first_failure(
        (~(pivot > epsilon(pivot) ** 0.5), Status.ILL_CONDITIONED),
        # The step is still taken, and leaves an error near its square.
        (~(jnp.abs(step).max(axis=0) < epsilon(coef) ** (1 / 3)), Status.STEP_LIMIT),
    )
    return _Point(jnp.zeros_like(coef[0]), step.astype(coef.dtype), status)


def _guarded(
    design: Design, y: jax.Array, weights: jax.Array, firth: bool, coef: jax.Array, first: jax.Array
) -> _Point:
    unit = epsilon(coef)
    logits, shrinkage = design.logits(coef), design.shrinkage(coef)
    loss = (weights * row_losses(logits, y)).sum(axis=0) + (coef * shrinkage).sum(axis=0) / 2
    tail = jax.nn.sigmoid(-jnp.abs(logits))
    variance = tail * (1 - tail)
    if firth:
        assert isinstance(design, Shared), "Firth's penalty needs a dense design."
        leverage, log_determinant = _leverage(design, weights * variance)
        loss -= log_determinant / 2
        # Firth's score is the plain one with half a leverage of each outcome added to every row.
        y, weights = divide(weights * y + leverage / 2, weights + leverage), weights + leverage
    residuals = weights * jnp.where(logits > 0, (1 - y) - tail, tail - y)
    gradient = design.gradient(residuals) + shrinkage
    step, pivot = design.direction(weights * variance, gradient)

    moves = jnp.where(weights > 0, -design.logits(step), 0)
    longest = jnp.abs(moves).max(axis=0)
    tolerance = unit ** (0.6 if firth else 0.5)
    size = jnp.where(weights > 0, _LONGEST_MOVE + jnp.abs(logits), 1)
    reach = (jnp.abs(moves) / size).max(axis=0)
    free = (not firth) & (design.shrinkage(step) == 0).all(axis=0) & (shrinkage == 0).all(axis=0)
    complete = jnp.all((weights == 0) | (_against(logits, y) < 0), axis=0)
    # Where the estimate exists, a step that no row resists moves no logit by 1 or more.
    receding = (longest > 0.5) & (_against(moves, y).max(axis=0) <= tolerance * longest)
    # Going on until the loss has reached its limit leaves logits that rank the rows properly.
    receding &= (gradient * step).sum(axis=0) <= tolerance * weights.sum(axis=0)
    singular = ~(pivot > unit**0.75)
    status = first_failure(
        (singular & first, Status.RANK_DEFICIENT),
        (free & (complete | receding | singular), Status.SEPARATED),
        (singular, Status.ILL_CONDITIONED),
        (~(_LONGEST_MOVE * reach < tolerance), Status.STEP_LIMIT),
    )
    # At the start there is nothing to go back to, so a loss that is NaN must not halve the step.
    return _Point(jnp.where(first & singular, 0, loss), step / jnp.maximum(reach, 1)[None], status)


def _against(values: jax.Array, y: jax.Array) -> jax.Array:
    """How far each value points away from its row's class. A row with both resists either way."""
    return jnp.where(y == 1, -values, jnp.where(y == 0, values, jnp.abs(values)))


def _leverage(design: Shared, curvature: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The diagonal of each fit's hat matrix, and the log determinant of its Hessian."""
    factors = jnp.linalg.cholesky(jnp.moveaxis(design.hessian(curvature), -1, 0))
    identity = jnp.broadcast_to(jnp.eye(factors.shape[-1], dtype=factors.dtype), factors.shape)
    inverses = jax.scipy.linalg.solve_triangular(factors, identity, lower=True)
    leverage = curvature * (matmul(inverses, design.X.T) ** 2).sum(axis=1).T
    return leverage, 2 * jnp.log(jnp.diagonal(factors, axis1=1, axis2=2)).sum(axis=-1)
