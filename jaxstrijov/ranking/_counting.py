"""The ranks of the relevant documents under many formulas, without sorting.

A document's rank is one more than the count of those that beat it. The comparisons are cut into
tiles of a block of candidates by a group of relevant documents, and formulas lie along the last
axis, so that one vector instruction compares a pair under many formulas.
"""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import superposition
from jaxstrijov._base import inputs
from jaxstrijov.ranking._candidates import QTF, SUM_BLOCK, Candidates
from jaxstrijov.ranking._measures import offsets

# Formulas side by side: a row of the table is then one cache line.
LANES = 16
# The comparisons of a block are written out, because XLA's own reduction is eight times slower.
_BLOCK = 32
# Fetching a block of scores costs about as much as comparing it with this many documents.
_FETCH_COST = 8
_GROUP_SIZES = (2, 4, 8, 12, 16, 24, 32)
# Enough work to hide a loop's overhead, and little enough to stay in the cache.
_TILES_PER_STEP = 64
# Formulas are evaluated on at most so many points at once, which also stay in the cache.
STRETCH = 8192


class Layout(NamedTuple):
    """`Candidates` in arrays of few shapes.

    Attributes:
        leaves: [stretch, leaf, point].
        pairs: [step, sum, 2]. Together with the points, they fill all but the table's last row.
        sum_steps: The steps of `pairs` that are not padding.
        blocks: [block, place], the row of each candidate; padding has the table's last row.
        hit_block: [group, member], the block of each relevant document.
        hit_place: [group, member], its place in that block.
        tiles: [step, tile, 2], a block and a group of the same query.
        tile_steps: The steps of `tiles` that are not padding.
        largest: Beyond this value, a candidate's sum might overflow.
    """

    leaves: jax.Array
    pairs: jax.Array
    sum_steps: jax.Array
    blocks: jax.Array
    hit_block: jax.Array
    hit_place: jax.Array
    tiles: jax.Array
    tile_steps: jax.Array
    largest: jax.Array

    @property
    def points(self) -> int:
        """The rows of the table that hold points."""
        return self.leaves.shape[0] * self.leaves.shape[2]

    @property
    def rows(self) -> int:
        """The length of the table of scores."""
        return self.points + self.pairs.shape[0] * SUM_BLOCK + 1


def lay_out(candidates: Candidates, dtype: type) -> tuple[Layout, np.ndarray]:
    """The layout, and where each hit stands in the flattened [group, member]."""
    judged = candidates.judged
    sizes = np.diff(judged.starts)
    hits = np.bincount(judged.hit_query, minlength=len(sizes))
    blocks = -(-sizes // _BLOCK)
    members = min(_GROUP_SIZES, key=lambda size: blocks @ -(-hits // size) * (size + _FETCH_COST))
    groups = -(-hits // members)
    first_block, first_group = offsets(blocks), offsets(groups)

    pairs = np.concatenate([np.empty((0, 2), np.int32), *candidates.levels]).reshape(
        -1, SUM_BLOCK, 2
    )
    # Padding here lengthens the table, so it is slight.
    padded_pairs = _padded(pairs, inputs.bucket(len(pairs) * 16) // 16)
    nothing = len(candidates.points) + len(padded_pairs) * SUM_BLOCK
    position = np.repeat(first_block[:-1] * _BLOCK, sizes) + _within(sizes)
    rows = np.full((_roomy(first_block[-1]), _BLOCK), nothing, np.int32)
    rows.reshape(-1)[position] = candidates.rows

    hit_index = first_group[judged.hit_query] * members + _within(hits)
    hit_position = np.zeros((inputs.bucket(int(first_group[-1]) + 1), members), np.int32)
    hit_position.reshape(-1)[hit_index] = position[judged.hits]

    query = np.repeat(np.arange(len(sizes)), blocks * groups)
    block, group = np.divmod(_within(blocks * groups), groups[query])
    steps = -(-len(query) // _TILES_PER_STEP)
    # A spare tile compares the last block, which is all padding, and so counts nothing.
    tiles = np.tile(np.array([len(rows) - 1, 0], np.int32), (_roomy(steps) * _TILES_PER_STEP, 1))
    tiles[: len(query)] = np.stack([first_block[query] + block, first_group[query] + group], axis=1)

    points = candidates.points
    stretches = 1 << ((len(points) - 1) // STRETCH).bit_length()
    arrays: tuple[np.ndarray | np.generic, ...] = (
        np.ascontiguousarray(points.reshape(stretches, -1, points.shape[1]).swapaxes(1, 2), dtype),
        padded_pairs,
        np.int32(len(pairs)),
        rows,
        *np.divmod(hit_position, _BLOCK),
        tiles.reshape(-1, _TILES_PER_STEP, 2),
        np.int32(steps),
        np.finfo(np.float32).max / np.float32(2 ** len(candidates.levels)),
    )
    return Layout(*jax.device_put(arrays)), hit_index


def _within(counts: np.ndarray) -> np.ndarray:
    """0, 1, 2, ... within each of consecutive groups."""
    return np.arange(counts.sum()) - np.repeat(offsets(counts)[:-1], counts)


def _roomy(count: int) -> int:
    """A power of two above `count`, for an array whose padding is never visited."""
    return 1 << max(int(count).bit_length(), 6)


def _padded(array: np.ndarray, length: int) -> np.ndarray:
    return np.pad(array, [(0, length - len(array))] + [(0, 0)] * (array.ndim - 1))


def count_ranks(teams: superposition.Programs, layout: Layout) -> tuple[jax.Array, jax.Array]:
    """For programs [team, lane]: ranks [team, lane, group * member], and which are finite."""
    shape = teams.steps.shape
    programs = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), teams)
    table, finite = _values(programs, layout)
    ranks = _ranks(_with_sums(table, layout).astype(jnp.float32), layout).reshape(-1, len(finite))
    return ranks.T.reshape(*shape, -1), finite.reshape(shape)


def _take(array: jax.Array, index: jax.Array) -> jax.Array:
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _values(programs: superposition.Programs, layout: Layout) -> tuple[jax.Array, jax.Array]:
    """The table [row, formula] of values and then minus infinity, and which are finite."""
    stretches, _, points = layout.leaves.shape
    programs = programs.with_constants(programs.constants.astype(layout.leaves.dtype))

    def fill(table: jax.Array, stretch: jax.Array) -> tuple[jax.Array, jax.Array]:
        leaves = layout.leaves[stretch]
        values = superposition.evaluate(programs, leaves.T) * leaves[None, QTF]
        table = jax.lax.dynamic_update_slice_in_dim(table, values.T, stretch * points, 0)
        return table, (jnp.abs(values) <= layout.largest).all(axis=1)

    blank = jnp.full((layout.rows, len(programs.steps)), -jnp.inf, layout.leaves.dtype)
    table, finite = jax.lax.scan(fill, blank, jnp.arange(stretches))
    return table, finite.all(axis=0)


def _with_sums(table: jax.Array, layout: Layout) -> jax.Array:
    """The table with every candidate's score."""

    def add(step: jax.Array, table: jax.Array) -> jax.Array:
        left, right = layout.pairs[step].T
        rows = layout.points + step * SUM_BLOCK + jnp.arange(SUM_BLOCK)
        return jax.lax.dynamic_update_slice_in_dim(
            table, _take(table, left) + _take(table, right), rows[0], 0
        )

    return jax.lax.fori_loop(0, layout.sum_steps, add, table)


def _ranks(table: jax.Array, layout: Layout) -> jax.Array:
    """[group, member, formula]. Of equal scores the earlier one wins, as it has the larger id."""
    neighbours = _take(layout.blocks, layout.hit_block)
    own = _take(table, jnp.take_along_axis(neighbours, layout.hit_place[..., None], -1)[..., 0])
    # To exceed this is to reach `own`. A CPU takes the numbers nearest to zero for zero.
    below = jnp.minimum(jnp.nextafter(own, -jnp.inf), own - jnp.finfo(own.dtype).tiny)

    def count(step: jax.Array, ranks: jax.Array) -> jax.Array:
        block, group = layout.tiles[step].T
        scores = _take(table, _take(layout.blocks, block))
        earlier = block[:, None] < _take(layout.hit_block, group)
        bar = jnp.where(earlier[..., None], _take(below, group), _take(own, group))
        beaten = _total(scores[:, place, None] > bar for place in range(_BLOCK))
        return ranks.at[group].add(beaten, mode="promise_in_bounds", wrap_negative_indices=False)

    # In a document's own block, the tiles miss the ties that come before it.
    before = jnp.arange(_BLOCK)[None, None] < layout.hit_place[..., None]
    rivals = jnp.where(before, neighbours, len(table) - 1)
    ties = _total(_take(table, rivals[..., place]) == own for place in range(_BLOCK))
    return jax.lax.fori_loop(0, layout.tile_steps, count, 1 + ties)


def _total(truths: Iterable[jax.Array]) -> jax.Array:
    return functools.reduce(jnp.add, (truth.astype(jnp.int32) for truth in truths))
