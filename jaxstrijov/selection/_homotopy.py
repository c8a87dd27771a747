"""The one event loop behind LARS, the lasso, the elastic net and QPFS.

Between two knots the active set and its signs are fixed, and `response + penalty * slope` gives an
active column's coefficient and an inactive one's covariance with the residual. Each event is
solved from that line, not reached by steps, so a small penalty keeps its relative accuracy and a
dependent column, whose response is zero, never asks to enter.

Tied events are taken one at a time, lowest column first. That is Murty's rule for the linear
complementarity problem at the knot, so it ends, with the right active set.
"""

import enum
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base.linalg import epsilon
from jaxstrijov.selection import _sweeps
from jaxstrijov.selection._sweeps import ActiveSet, System

# A lasso path rarely has over three knots for each active column. This only ends a cycle.
_MOST_EVENTS_PER_COLUMN = 100


class Rule(enum.Enum):
    """Which events count."""

    LARS = "columns only enter"
    LASSO = "a column also leaves when its coefficient reaches zero"
    POSITIVE = "as the lasso, with no negative coefficient"


class Segment(NamedTuple):
    """A straight piece of the path. It ends at the penalty `end`, where `column` moves."""

    fit: ActiveSet
    signs: jax.Array
    slope: jax.Array
    end: jax.Array
    column: jax.Array
    events: jax.Array

    def coef(self, penalty: jax.Array) -> jax.Array:
        """The coefficients at a penalty on this segment."""
        return jnp.where(self.fit.active, self.fit.response + penalty * self.slope, 0)


def first(system: System, fit: ActiveSet, rule: Rule) -> Segment:
    """The segment of the empty model, which ends where the first column enters."""
    zeros = jnp.zeros_like(fit.response)
    start = jnp.asarray(jnp.inf, zeros.dtype)
    return _ended(system, Segment(fit, zeros, zeros, start, jnp.int32(0), jnp.int32(0)), rule)


def following(system: System, segment: Segment, rule: Rule) -> Segment:
    """Carry out the event that ends a segment, and return the next one."""
    fit, signs, slope, _, column, events = segment
    chosen, leaving = jnp.arange(len(signs)) == column, fit.active[column]
    sign = jnp.where(leaving, signs[column], jnp.sign(fit.response[column]))
    fit, row = _sweeps.toggle(system, fit, column)
    # The slope is one more right-hand side: minus the signs, on the active columns.
    slope = _sweeps.carry(slope - jnp.where(chosen & ~leaving, sign, 0), row, column, leaving)
    slope += jnp.where(chosen & leaving, sign, 0)
    signs = jnp.where(chosen, jnp.where(leaving, 0, sign), signs)
    return _ended(system, Segment(fit, signs, slope, segment.end, column, events + 1), rule)


def _ended(system: System, segment: Segment, rule: Rule) -> Segment:
    """Find the next event at or below `segment.end`."""
    fit, signs, slope, penalty = segment[:4]
    response, noise = fit.response, _sweeps.noise(system, fit.coef)
    pull = response if rule is Rule.POSITIVE else jnp.abs(response)
    moves = _sweeps.admissible(system, fit) & (pull > noise)
    if rule is not Rule.LARS:
        moves |= signs * response < 0
    rate = jnp.where(fit.active, signs * slope, 1 - jnp.sign(response) * slope)
    # An event within rounding of the present knot belongs to it.
    due = jnp.abs(response) >= (1 - _sweeps.LEAST_PIVOT * epsilon(rate)) * penalty * rate
    times = jnp.where(moves, jnp.where(due, penalty, jnp.abs(response) / rate), 0)
    # Two plain reductions are vectorised on a CPU, and argmax is not.
    end, places = times.max(), jnp.arange(len(times), dtype=jnp.int32)
    return segment._replace(end=end, column=jnp.where(times < end, len(times), places).min())


def advance(
    system: System, fit: ActiveSet, rule: Rule, onward: Callable[[Segment], jax.Array]
) -> Segment:
    """Follow the path from the empty model while `onward` holds of the current segment."""
    return jax.lax.while_loop(
        lambda segment: onward(segment) & unfinished(system, segment),
        lambda segment: following(system, segment, rule),
        first(system, fit, rule),
    )


def unfinished(system: System, segment: Segment) -> jax.Array:
    """Whether another event is to come, and may be taken."""
    return (segment.end > 0) & (segment.events < _MOST_EVENTS_PER_COLUMN * (system.most + 1))


def is_optimal(system: System, coef: jax.Array, penalty: jax.Array) -> jax.Array:
    """Whether the optimality conditions hold, checked afresh from the moments.

    They fail where a column was refused as dependent and yet had something to add.
    """
    covariance = system.moments.cross - system.moments.times(coef)
    if system.ridge is not None:
        covariance -= system.ridge * coef
    excess = jnp.abs(covariance) - penalty
    allowed = _sweeps.LEAST_PIVOT / _sweeps.ROUNDING * _sweeps.noise(system, coef)
    allowed += epsilon(coef) ** (1 / 3) * penalty
    return (jnp.where(coef == 0, excess, jnp.abs(excess)) <= allowed).all()
