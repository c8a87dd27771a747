"""Record every knot of the homotopy, for a stack of problems at once."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers
from jaxstrijov._base.callers import Array
from jaxstrijov._base.linalg import divide, matmul
from jaxstrijov.selection import _homotopy, _sweeps
from jaxstrijov.selection._homotopy import Rule, Segment
from jaxstrijov.selection._moments import Moments, Tall
from jaxstrijov.selection._sweeps import System


class Limits(NamedTuple):
    """For each problem: the most columns that can be independent, and where to stop early."""

    rank: jax.Array
    most_features: jax.Array
    least_penalty: jax.Array


class Points(NamedTuple):
    """Coefficients. A wide table's are kept by slot, as whole rows would be nearly all zeros.

    `columns` then says whose each value is, and holds the feature count in a free slot.
    """

    values: Array
    columns: Array | None

    @staticmethod
    def of(segment: Segment, coef: jax.Array) -> "Points":
        """The coefficients of a point on a segment."""
        if not isinstance(segment.fit.factor, _sweeps.Block):
            return Points(coef, None)
        columns = segment.fit.factor.members
        return Points(coef.at[columns].get(mode="fill", fill_value=0), columns)

    def dense(self, features: int) -> Array:
        """[..., feature], in the kind of array that they are."""
        if self.columns is None:
            return self.values
        shape = (*self.values.shape[:-1], features + 1)
        if callers.from_jax(self):
            rows = jnp.zeros(shape, self.values.dtype)
            return jnp.put_along_axis(rows, self.columns, self.values, -1, inplace=False)[..., :-1]
        coef = np.zeros(shape)
        np.put_along_axis(coef, self.columns, self.values, -1)
        return coef[..., :-1]

    def times(self, vector: jax.Array) -> jax.Array:
        """The product of each of one path's points with a vector."""
        if self.columns is None:
            return matmul(self.values, vector)
        return (self.values * vector.at[self.columns].get(mode="fill", fill_value=0)).sum(axis=-1)


class Knots(NamedTuple):
    """A path. The rows after its last knot repeat that knot."""

    penalties: jax.Array
    points: Points
    length: jax.Array
    cut_short: jax.Array
    at_rank: jax.Array


class _State(NamedTuple):
    """Each problem's segment, and the records [step, problem] of the points where they ended."""

    segment: Segment
    point: jax.Array
    step: jax.Array
    penalties: jax.Array
    points: Points


def knots(
    stack: Moments,
    ridge: jax.Array | None,
    limits: Limits,
    *,
    rule: Rule,
    steps: int,
    slots: int = 0,
) -> Knots:
    """Follow each problem's path for at most `steps` events."""
    follow = functools.partial(_follow, rule=rule, steps=steps, slots=slots)
    if isinstance(stack, Tall):
        return follow(jax.vmap, stack, ridge, limits)
    # A wide table fills the cache alone, so those go in turn, each as a stack of one.
    singles = jax.tree.map(lambda leaf: leaf[:, None], (stack, ridge, limits))
    paths = jax.lax.map(lambda one: follow(_on_single, *one), singles)
    return jax.tree.map(lambda leaf: leaf[:, 0], paths)


def _on_single(function: Callable[..., Any]) -> Callable[..., Any]:
    """`vmap` for a stack of one, which leaves the function's own loops as they are."""

    def mapped(*arguments: Any) -> Any:
        result = function(*jax.tree.map(lambda leaf: leaf[0], arguments))
        return jax.tree.map(lambda leaf: leaf[None], result)

    return mapped


def _follow(
    across: Callable[..., Any],
    stack: Moments,
    ridge: jax.Array | None,
    limits: Limits,
    rule: Rule,
    steps: int,
    slots: int,
) -> Knots:
    """One loop serves the stack: `vmap` of a loop would copy the whole record at every step."""
    system, fit = across(functools.partial(_sweeps.empty, slots=slots))(stack, limits.rank, ridge)
    onward = functools.partial(across(_onward), limits)

    def step(state: _State) -> _State:
        move = across(functools.partial(_move, rule=rule))
        segment, point = move(system, state.segment, state.point, onward(state.segment))
        number = state.step + 1
        records = jax.tree.map(
            lambda record, new: record.at[number].set(new),
            (state.penalties, state.points),
            (segment.end, across(Points.of)(segment, point)),
        )
        return _State(segment, point, number, *records)

    segment = across(functools.partial(_homotopy.first, rule=rule))(system, fit)
    origin = jnp.zeros_like(segment.signs)
    first = segment.end, across(Points.of)(segment, origin)
    records = jax.tree.map(lambda leaf: jax.lax.broadcast(leaf, [steps + 1]), first)
    end = jax.lax.while_loop(
        lambda state: onward(state.segment).any() & (state.step < steps),
        step,
        _State(segment, origin, jnp.int32(0), *records),
    )
    merge = jax.vmap(_merge_ties, in_axes=(1, 1, None))
    at_rank = ~across(_sweeps.admissible)(system, end.segment.fit).any(axis=1)
    return Knots(*merge(end.penalties, end.points, end.step), onward(end.segment), at_rank)


def _onward(limits: Limits, segment: Segment) -> jax.Array:
    has_room = segment.fit.active[segment.column] | (segment.fit.size < limits.most_features)
    return (segment.end > limits.least_penalty) & has_room


def _move(
    system: System, segment: Segment, point: jax.Array, onward: jax.Array, rule: Rule
) -> tuple[Segment, jax.Array]:
    """The next segment and the coefficients at its end. A finished path stays as it is."""
    moved = _homotopy.following(system, segment, rule)
    point = jnp.where(onward & (moved.end < segment.end), moved.coef(moved.end), point)
    # Rounding must leave no trace of a column that leaves at this knot, or rests at zero.
    trace = (moved.end > 0) & (jnp.arange(len(point)) == moved.column)
    if rule is not Rule.LARS:
        trace |= point * moved.signs < 0
    # Nothing reads a finished path's factor again, and keeping it would cost a copy at every step.
    segment = segment._replace(fit=segment.fit._replace(factor=moved.fit.factor))
    kept = jax.tree.map(
        lambda new, old: new if new is old else jnp.where(onward, new, old), moved, segment
    )
    return kept, jnp.where(onward & trace, 0, point)


def _merge_ties(
    penalties: jax.Array, points: Points, last: jax.Array
) -> tuple[jax.Array, Points, jax.Array]:
    """Events at one penalty make one knot, which is the last of their records."""
    step = jnp.arange(len(penalties))
    closes = (step < last) & (jnp.roll(penalties, -1) < penalties)
    knot = jnp.where(closes, jnp.cumsum(closes) - 1, len(step))
    index = jnp.full(len(step), last, step.dtype).at[knot].set(step, mode="drop")
    points = jax.tree.map(lambda leaf: leaf[index], points)
    return penalties[index], points, closes.sum(dtype=jnp.int32) + 1


def interpolate(penalties: jax.Array, coef: jax.Array, wanted: jax.Array) -> jax.Array:
    """One path's coefficients at each wanted penalty: exact, as it is linear between knots."""
    passed = (penalties[None] > wanted[:, None]).sum(axis=1)
    before, after = jnp.maximum(passed - 1, 0), jnp.minimum(passed, len(penalties) - 1)
    share = divide(wanted - penalties[after], penalties[before] - penalties[after])
    return coef[after] + share[:, None] * (coef[before] - coef[after])
