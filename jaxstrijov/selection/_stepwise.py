"""Stepwise regression by partial F tests (Efroymson, 1960)."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special

from jaxstrijov.selection import _sweeps, _tuning
from jaxstrijov.selection._moments import Moments, each
from jaxstrijov.selection._problem import Problem, above_rounding
from jaxstrijov.selection._sweeps import ActiveSet
from jaxstrijov.selection._tuning import Choice

# Critical values are tabulated for these degrees of freedom. Between them, they are linear in the
# reciprocal to seven digits.
_FREEDOMS = np.concatenate([np.geomspace(1e9, 257, 256), np.arange(256.0, 0, -1)])
# With enter <= remove the search cannot cycle, except by rounding.
_MOST_MOVES_PER_COLUMN = 10


class _State(NamedTuple):
    """The model, the column that moves next if any does, and the last model of each size."""

    fit: ActiveSet
    column: jax.Array
    moves: jax.Array
    models: jax.Array
    step: jax.Array


def stepwise(
    key: jax.Array, problem: Problem, tuning: str, *, enter: float = 0.05, remove: float = 0.10
) -> Choice:
    """Remove a feature whose p-value is above `remove`, or else add one below `enter`; repeat.

    Tuning chooses how far to go; "rss" goes to the end, which is the textbook method.
    """
    search = functools.partial(_search, enter=enter, remove=remove)
    return _tuning.by_size(problem, tuning, each(search, *_tuning.stack(problem, tuning)))


def _search(
    moments: Moments, rows: jax.Array, rank: jax.Array, enter: float, remove: float
) -> jax.Array:
    system, fit = _sweeps.empty(moments, jnp.minimum(rank, jnp.floor(rows - 2)))
    models = _sweeps.by_size(fit)
    freedom = jnp.maximum(rows - 1 - jnp.arange(len(models) + 1, dtype=rows.dtype), 1)
    # A feature passes at a size when its share of that model's error exceeds these.
    enters, stays = (_critical_f(level, freedom) / freedom for level in (enter, remove))

    def planned(fit: ActiveSet, models: jax.Array, step: jax.Array) -> _State:
        change = _sweeps.error_changes(fit)
        losses = jnp.where(fit.active, change, jnp.inf)
        gains = jnp.where(_sweeps.admissible(system, fit), -change, 0)
        gain = gains.max()
        drops = losses.min() < stays[fit.size] * above_rounding(fit.error)
        adds = gain > enters[fit.size + 1] * above_rounding(fit.error - gain)
        column = jnp.where(drops, jnp.argmin(losses), _sweeps.first_of_best(gains))
        return _State(fit, column, drops | adds, models.at[fit.size].set(fit.coef), step)

    end = jax.lax.while_loop(
        lambda state: state.moves & (state.step < _MOST_MOVES_PER_COLUMN * len(models)),
        lambda state: planned(
            _sweeps.toggle(system, state.fit, state.column)[0], state.models, state.step + 1
        ),
        planned(fit, models, jnp.int32(0)),
    )
    return _sweeps.up_to(end.fit, end.models)


def _critical_f(level: float, freedom: jax.Array) -> jax.Array:
    """The upper quantile of F(1, freedom), from a table: JAX has no inverse of its distribution."""
    table = np.square(scipy.special.stdtrit(_FREEDOMS, level / 2))
    nodes, values = jnp.asarray(np.stack([1 / _FREEDOMS, table]), freedom.dtype)
    above = (nodes[None] < 1 / freedom[:, None]).sum(axis=1).clip(1, len(nodes) - 1)
    share = (1 / freedom - nodes[above - 1]) / (nodes[above] - nodes[above - 1])
    return values[above - 1] + share * (values[above] - values[above - 1])
