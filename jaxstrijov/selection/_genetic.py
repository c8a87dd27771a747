"""Genetic search over bit masks, scored by BIC or Cp.

Fitting a child by sweeps also gives the score of every mask one bit away, for free. So each child
climbs to a local optimum before it competes, and a few hundred do the work of many thousands.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov.selection import _sweeps, _tuning
from jaxstrijov.selection._moments import Moments
from jaxstrijov.selection._problem import Problem
from jaxstrijov.selection._sweeps import ActiveSet, System
from jaxstrijov.selection._tuning import Choice, Score

# A first child has about this many features, and a later mutation flips about this many bits.
_FIRST_SIZE, _FLIPS = 10, 3
# A climb takes only steps that gain this much BIC or Cp, which rounding cannot fake for long.
_LEAST_GAIN = 1e-3
_MOST_MOVES_PER_COLUMN = 4
# The search ends early once this many generations in a row have brought no new local optimum.
_PATIENCE = 2
# Children of a small table are fitted side by side, to share the cost of their short steps.
_SIDE_BY_SIDE, _SMALL_TABLE = 8, 128


class _Population(NamedTuple):
    """Masks [member, feature] and their scores, best first."""

    masks: jax.Array
    scores: jax.Array


class _Search(NamedTuple):
    """The population, the generations so far, and the last of them that changed it."""

    parents: _Population
    generation: jax.Array
    last_change: jax.Array


class _Climb(NamedTuple):
    """A child's model, the bits and the size that it has yet to take on, and its next move."""

    fit: ActiveSet
    waiting: jax.Array
    reach: jax.Array
    column: jax.Array
    moves: jax.Array
    step: jax.Array


def genetic(
    key: jax.Array, problem: Problem, tuning: str, *, population: int = 32, generations: int = 10
) -> Choice:
    """The best mask found, fitted by least squares.

    Under "cv", each fold runs its own BIC search, and cross-validation says how many of the
    winner's features to keep, most useful first.
    """
    variance = _tuning.cp_variance(problem, tuning)

    def propose(table: _tuning.Stack) -> jax.Array:
        system, empty = _sweeps.empty(table.moments, table.ranks)
        score = _tuning.scorer(problem, variance, table.rows, shrunk=False)
        fit_child = functools.partial(_climb, system, empty, score)
        # On a crowded table, many true features may pay the penalty only once nearly all are in,
        # which no climb would see. So children first grow to sizes up to the largest allowed.
        shares = jnp.arange(population, dtype=table.rows.dtype) / population
        reaches = jnp.where(problem.crowded, shares * table.rows / 2, 0)
        winner = _evolve(key, table.moments, fit_child, reaches, generations)
        fit, _ = _sweeps.enter_in_order(system, empty, jnp.where(winner, 0, jnp.inf))
        if tuning != "cv":
            return fit.coef[None]
        usefulness = _sweeps.error_changes(fit)
        fit, models = _sweeps.enter_in_order(
            system, empty, jnp.where(fit.active, -usefulness, jnp.inf)
        )
        return _sweeps.up_to(fit, models)

    return _tuning.by_size(problem, tuning, jax.lax.map(propose, _tuning.stack(problem, tuning)))


def _evolve(
    key: jax.Array,
    moments: Moments,
    fit_child: Callable[[jax.Array, jax.Array], _Population],
    reaches: jax.Array,
    generations: int,
) -> jax.Array:
    size, features = len(reaches), len(moments.cross)
    together = math.gcd(size, _SIDE_BY_SIDE) if features <= _SMALL_TABLE else None

    def breed(search: _Search) -> _Search:
        parents, number = search.parents, search.generation + 1
        shape = (size, 2 * features + 4)
        draws = jax.random.uniform(jax.random.fold_in(key, number), shape, jnp.float32)
        crossover, mutation, tournament = jnp.split(draws, [features, 2 * features], axis=1)
        # The population is sorted, so the lesser of two places wins a tournament.
        places = (tournament * size).astype(int).reshape(size, 2, 2).min(axis=2)
        masks = jnp.where(crossover < 0.5, parents.masks[places[:, 0]], parents.masks[places[:, 1]])
        # Few bits are set, and they must get their share of the flips.
        drop = 1 / jnp.maximum(masks.sum(axis=1, keepdims=True), 2).astype(draws.dtype)
        flips = jnp.where(number == 1, _FIRST_SIZE, _FLIPS).astype(draws.dtype)
        masks ^= mutation < jnp.where(masks, drop, jnp.minimum(flips / features, 0.5))
        children = jax.lax.map(lambda one: fit_child(*one), (masks, reaches), batch_size=together)
        survivors, changed = _survivors(parents, children)
        return _Search(survivors, number, jnp.where(changed, number, search.last_change))

    def goes_on(search: _Search) -> jax.Array:
        return search.generation < jnp.minimum(generations, search.last_change + _PATIENCE)

    nobody = _Population(
        jnp.zeros((size, features), bool), jnp.full(size, jnp.inf, moments.total.dtype)
    )
    start = _Search(nobody, jnp.int32(0), jnp.int32(0))
    return jax.lax.while_loop(goes_on, breed, start).parents.masks[0]


def _survivors(parents: _Population, children: _Population) -> tuple[_Population, jax.Array]:
    """The best distinct masks, and whether a child is one. Copies fill what room is left."""
    masks, scores = jax.tree.map(lambda *both: jnp.concatenate(both), parents, children)
    size = len(parents.scores)
    same = (masks[:, None] == masks[None]).all(axis=2) & jnp.isfinite(scores)[None]
    spare = jnp.tril(same, -1).any(axis=1) | jnp.isinf(scores)
    order = jnp.lexsort([scores, spare])[:size]
    return _Population(masks[order], scores[order]), ((order >= size) & ~spare[order]).any()


def _climb(
    system: System, empty: ActiveSet, score: Score, mask: jax.Array, reach: jax.Array
) -> _Population:
    """Take on the mask's features, and the best others up to `reach`; then make the best flips."""

    def planned(fit: ActiveSet, waiting: jax.Array, reach: jax.Array, step: jax.Array) -> _Climb:
        change, admissible = _sweeps.error_changes(fit), _sweeps.admissible(system, fit)
        losses, gains = jnp.where(fit.active, change, jnp.inf), jnp.where(admissible, -change, 0)
        errors = fit.error + jnp.stack([jnp.zeros_like(fit.error), losses.min(), -gains.max()])
        sizes = (fit.size + jnp.array([0, -1, 1])).clip(0, len(mask)).astype(errors.dtype)
        now, smaller, larger = score(errors, sizes)
        larger = jnp.where(admissible.any(), larger, jnp.inf)
        waiting &= admissible & jnp.isfinite(larger)
        grows = (fit.size < reach) & jnp.isfinite(larger)
        drops = (smaller <= larger) & ~grows
        column = jnp.where(drops, jnp.argmin(losses), _sweeps.first_of_best(gains))
        column = jnp.where(waiting.any(), jnp.argmax(waiting), column)
        moves = waiting.any() | grows | (jnp.minimum(smaller, larger) < now - _LEAST_GAIN)
        return _Climb(fit, waiting, jnp.where(grows, reach, 0), column, moves, step)

    def move(state: _Climb) -> _Climb:
        fit, _ = _sweeps.toggle(system, state.fit, state.column)
        return planned(fit, state.waiting, state.reach, state.step + 1)

    end = jax.lax.while_loop(
        lambda state: state.moves & (state.step < _MOST_MOVES_PER_COLUMN * (system.most + 1)),
        move,
        planned(empty, mask, reach, jnp.int32(0)),
    )
    return _Population(end.fit.active, score(end.fit.error, end.fit.size.astype(empty.error.dtype)))
