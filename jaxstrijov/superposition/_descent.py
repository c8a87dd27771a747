"""BFGS with one evaluation a step, so that a formula's interpreter is compiled only once."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base.linalg import divide, matmul

# A step may be so many times as long as one that succeeded, or as short as one that failed.
_STRETCH = 4
# Rounded points cannot follow a narrow valley, so the first descent keeps so many more digits.
_SPARE_DIGITS = 8

_Objective = Callable[[jax.Array], tuple[jax.Array, jax.Array]]


class _State(NamedTuple):
    """The best point so far, the estimate of its inverse Hessian, and the step to try from it."""

    point: jax.Array
    loss: jax.Array
    gradient: jax.Array
    inverse: jax.Array
    step: jax.Array
    trials: jax.Array
    first_loss: jax.Array


class _Progress(NamedTuple):
    """The descents so far, where the last one ended, and the loss at which the first began."""

    done: jax.Array
    point: jax.Array
    loss: jax.Array
    first_loss: jax.Array


def minimise(
    loss_and_gradient: _Objective, start: jax.Array, steps: int, first_step: float, digits: int
) -> jax.Array:
    """A point with `digits` significant digits, from descents of at most `steps` steps.

    The first descent finds an optimum, and the second a rounded point near it. But an optimum often
    lies at the edge of the loss's domain, and rounding may carry it over. If the second descent
    ends no lower than the first began, a third tries only rounded points, from the start.
    """

    def descend(last: _Progress) -> _Progress:
        precision = jnp.where(last.done == 0, digits + _SPARE_DIGITS, digits).astype(start.dtype)
        origin = jnp.where(last.done == 1, last.point, start)
        end = _descent(loss_and_gradient, origin, steps, first_step, precision)
        first_loss = jnp.where(last.done == 0, end.first_loss, last.first_loss)
        return _Progress(last.done + 1, end.point, end.loss, first_loss)

    def unfinished(last: _Progress) -> jax.Array:
        return last.done < jnp.where(last.loss < last.first_loss, 2, 3)

    unknown = jnp.array(jnp.inf, start.dtype)
    nothing = _Progress(jnp.int32(0), start, unknown, unknown)
    return jax.lax.while_loop(unfinished, descend, nothing).point


def _descent(
    loss_and_gradient: _Objective,
    start: jax.Array,
    steps: int,
    first_step: float,
    digits: jax.Array,
) -> _State:
    """BFGS on points with `digits` digits, until a step changes none.

    A step to a loss that is NaN fails like any other. Steps and slopes are in shares of the start,
    because the constants of one formula differ by orders of magnitude.
    """
    scale = jnp.where(start == 0, 1, jnp.abs(start))
    # A shorter first step might change no digit, and so end the descent.
    first_reach = jnp.maximum(first_step, 10 ** (1 - digits))
    # Equal shares would lead the factors of a product straight to the saddle where both are zero.
    diagonal = 1 + 1 / jnp.arange(1, len(start) + 1, dtype=start.dtype)

    def moves(step: jax.Array, point: jax.Array) -> jax.Array:
        return jnp.any(jnp.abs(scale * step) > _last_place(point, digits) / 2)

    def succeed(state: _State, point: jax.Array, loss: jax.Array, gradient: jax.Array) -> _State:
        first = state.trials == 0
        reach = jnp.where(first, first_reach, _STRETCH * _length(state.step))
        inverse = _updated(state.inverse, (point - state.point) / scale, gradient - state.gradient)
        # An estimate that sees no way on may date from a far steeper place, so begin a new one.
        fresh = jnp.diag(diagonal * divide(reach, _length(diagonal * gradient)))
        inverse = jnp.where(~first & moves(matmul(inverse, gradient), point), inverse, fresh)
        step = -matmul(inverse, gradient)
        step *= jnp.minimum(1, reach / _length(step))
        first_loss = jnp.where(first, loss, state.first_loss)
        return _State(point, loss, gradient, inverse, step, state.trials + 1, first_loss)

    def advance(state: _State) -> _State:
        point = state.point + scale * state.step
        point = jnp.round(point / (place := _last_place(point, digits))) * place
        loss, gradient = loss_and_gradient(point)
        gradient = jnp.where(jnp.isfinite(gradient), scale * gradient, 0)
        success = succeed(state, point, loss, gradient)
        failure = state._replace(step=state.step / _STRETCH, trials=state.trials + 1)
        return jax.tree.map(lambda *both: jnp.where(loss < state.loss, *both), success, failure)

    def unfinished(state: _State) -> jax.Array:
        return (state.trials == 0) | ((state.trials <= steps) & moves(state.step, state.point))

    zero, unknown = jnp.zeros_like(start), jnp.array(jnp.inf, start.dtype)
    nowhere = _State(start, unknown, zero, jnp.diag(zero), zero, jnp.int32(0), unknown)
    return jax.lax.while_loop(unfinished, advance, nowhere)


def _length(step: jax.Array) -> jax.Array:
    return jnp.abs(step).max()


def _last_place(values: jax.Array, digits: jax.Array) -> jax.Array:
    """The worth of each value's last significant digit."""
    place = 10 ** (jnp.floor(jnp.log10(jnp.abs(values))) + 1 - digits)
    return jnp.maximum(place, jnp.finfo(values.dtype).tiny)


def _updated(inverse: jax.Array, step: jax.Array, change: jax.Array) -> jax.Array:
    """The BFGS update for a change of gradient. Where the loss bends down, steps just grow."""
    bend, image = matmul(step, change), matmul(inverse, change)
    half = jnp.outer(step / bend, (1 + matmul(change, image) / bend) / 2 * step - image)
    return jnp.where(bend > 0, inverse + half + half.T, _STRETCH * inverse)
