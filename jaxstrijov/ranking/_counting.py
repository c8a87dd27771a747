"""The ranks of the relevant documents under many formulas, without sorting.

A document's rank is one more than the count of those that beat it. Formulas lie along the last
axis, so that one vector instruction compares a pair of documents under many formulas.
"""

import functools
from collections.abc import Callable, Iterable

import jax
import jax.numpy as jnp

from jaxstrijov import superposition
from jaxstrijov.ranking._candidates import QTF, SUM_BLOCK
from jaxstrijov.ranking._layout import HITS_PER_STEP, Crowds, Layout, Tiling
from jaxstrijov.ranking._stretches import STRETCH


def count_ranks(teams: superposition.Programs, layout: Layout) -> tuple[jax.Array, jax.Array]:
    """For programs [team, lane]: ranks [team, lane, group * member], and which are finite."""
    shape = teams.steps.shape
    programs = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), teams)
    table, finite = _values(programs, layout)
    table = _with_sums(table, layout).astype(jnp.float32)
    own = _take(table, layout.hit_row)
    ranks = _count_loners(table, own, layout)
    if layout.crowds is not None:
        ranks = _count_crowds(table, own, layout.crowds, ranks)
    return ranks.reshape(-1, len(finite)).T.reshape(*shape, -1), finite.reshape(shape)


def _take(array: jax.Array, index: jax.Array) -> jax.Array:
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _values(programs: superposition.Programs, layout: Layout) -> tuple[jax.Array, jax.Array]:
    """The table [row, formula] of values and then minus infinity, and which are finite."""
    programs = programs.with_constants(programs.constants.astype(layout.leaves.dtype))

    def fill(
        stretch: jax.Array, so_far: tuple[jax.Array, jax.Array]
    ) -> tuple[jax.Array, jax.Array]:
        (table, finite), leaves = so_far, layout.leaves[stretch]
        values = superposition.evaluate(programs, leaves.T) * leaves[None, QTF]
        table = jax.lax.dynamic_update_slice_in_dim(table, values.T, stretch * STRETCH, 0)
        return table, finite & (jnp.abs(values) <= layout.largest).all(axis=1)

    blank = jnp.full((layout.rows, len(programs.steps)), -jnp.inf, layout.leaves.dtype)
    return jax.lax.fori_loop(0, layout.stretches, fill, (blank, jnp.ones(blank.shape[1], bool)))


def _with_sums(table: jax.Array, layout: Layout) -> jax.Array:
    """The table with every candidate's score."""

    def add(step: jax.Array, table: jax.Array) -> jax.Array:
        left, right = layout.pairs[step].T
        sums = _take(table, left) + _take(table, right)
        start = layout.stretches * STRETCH + step * SUM_BLOCK
        return jax.lax.dynamic_update_slice_in_dim(table, sums, start, 0)

    return jax.lax.fori_loop(0, layout.sum_steps, add, table)


def _count_loners(table: jax.Array, own: jax.Array, layout: Layout) -> jax.Array:
    """One more than the loners that beat each hit. Of equal scores, the earlier one wins."""
    loners, width = layout.loners, layout.loners.rows.shape[1]
    hit_block, hit_place = layout.hit_position // width, layout.hit_position % width
    # To exceed this is to reach `own`. A CPU takes the numbers nearest to zero for zero.
    below = jnp.where(own == 0, -jnp.finfo(own.dtype).tiny, jnp.nextafter(own, -jnp.inf))

    def beaten(step: jax.Array, block: jax.Array, group: jax.Array, scores: jax.Array) -> jax.Array:
        earlier = block[:, None] < _take(hit_block, group)
        bar = jnp.where(earlier[..., None], _take(below, group), _take(own, group))
        return _total(scores[:, place, None] > bar for place in range(width))

    def add_ties(step: jax.Array, ranks: jax.Array) -> jax.Array:
        """In a hit's own block, the tiles miss the ties that come before it."""
        groups = HITS_PER_STEP // own.shape[1]
        block, place, score = (
            jax.lax.dynamic_slice_in_dim(array, step * groups, groups)
            for array in (hit_block, hit_place, own)
        )
        before = jnp.arange(width)[None, None] < place[..., None]
        rivals = _take(table, jnp.where(before, _take(loners.rows, block), len(table) - 1))
        ties = _total(rivals[:, :, rival] == score for rival in range(width))
        return jax.lax.dynamic_update_slice_in_dim(ranks, 1 + ties, step * groups, 0)

    ranks = jax.lax.fori_loop(0, layout.hit_steps, add_ties, jnp.ones(own.shape, jnp.int32))
    return _over_tiles(table, loners, beaten, ranks)


def _count_crowds(table: jax.Array, own: jax.Array, crowds: Crowds, ranks: jax.Array) -> jax.Array:
    """Add the members of crowds that beat each hit."""

    def beaten(step: jax.Array, block: jax.Array, group: jax.Array, scores: jax.Array) -> jax.Array:
        bar, sizes, ahead = _take(own, group), _take(crowds.sizes, block), crowds.ahead[step]

        def by_crowd(place: int) -> jax.Array:
            tie = jnp.where(scores[:, place, None] == bar, ahead[:, :, place, None], 0)
            return jnp.where(scores[:, place, None] > bar, sizes[:, place, None, None], tie)

        return _total(map(by_crowd, range(sizes.shape[1])))

    return _over_tiles(table, crowds.tiling, beaten, ranks)


def _over_tiles(
    table: jax.Array, tiling: Tiling, beaten: Callable[..., jax.Array], ranks: jax.Array
) -> jax.Array:
    """Add each tile's count [tile, member, formula] to the ranks [group, member, formula]."""

    def add(step: jax.Array, ranks: jax.Array) -> jax.Array:
        block, group = tiling.tiles[step].T
        counts = beaten(step, block, group, _take(table, _take(tiling.rows, block)))
        return ranks.at[group].add(counts, mode="promise_in_bounds", wrap_negative_indices=False)

    return jax.lax.fori_loop(0, tiling.steps, add, ranks)


def _total(counts: Iterable[jax.Array]) -> jax.Array:
    """A sum that is written out, because XLA's own reduction is eight times slower."""
    return functools.reduce(jnp.add, (count.astype(jnp.int32) for count in counts))
