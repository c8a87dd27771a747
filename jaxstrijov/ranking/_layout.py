"""Candidates cut into tiles of one shape, for the count of ranks.

A tile is a block of a query's candidates by a group of its relevant documents, the hits. Candidates
of a query that share a row of the table always tie, so a crowd of them is compared once and counts
by its size. The others are loners, and keep the order of their ids.

Arrays have room to spare, which the loops never visit, so that collections of a similar size, and
the folds of one, share a compilation.
"""

import functools
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.results import Result, static
from jaxstrijov.ranking._candidates import SUM_BLOCK, Candidates
from jaxstrijov.ranking._measures import offsets
from jaxstrijov.ranking._postings import example_rows, group_codes
from jaxstrijov.ranking._stretches import STRETCH

_LONERS_PER_BLOCK, _CROWDS_PER_BLOCK = 32, 16
# Comparing a crowd costs about as much as three loners.
_SMALLEST_CROWD = 4
# A crowd stores a number for each hit. Where hits are many it must be larger, so that no more than
# so many are stored for a candidate.
_TIES_PER_CANDIDATE = 8
# Fetching a block of scores costs about as much as comparing it with this many hits.
_FETCH_COST = 8
_GROUP_SIZES = (2, 4, 8, 16, 32)
# Enough work to hide a loop's overhead, and little enough to stay in the cache.
_TILES_PER_STEP = 64
HITS_PER_STEP = 256
# The least room in arrays whose padding costs no time: enough for tens of thousands of documents.
_LEAST_ROOM = 1 << 18
_LEAST_LONER_TILES, _LEAST_CROWD_TILES = 1 << 15, 1 << 12
# The table and the hits are filled for each formula, so they have less.
_LEAST_ROWS, LEAST_HITS = 1 << 15, 1 << 11


class Tiling(NamedTuple):
    """Blocks, and the groups of hits that each is compared with.

    Attributes:
        rows: [block, place], in the table of scores; padding has its last row.
        tiles: [step, tile, 2], a block and a group of the same query.
        steps: The steps that are not padding.
    """

    rows: Array
    tiles: Array
    steps: Array


class Crowds(NamedTuple):
    """A tiling of crowds.

    Attributes:
        tiling: A place holds a crowd.
        sizes: [block, place], the candidates in it.
        ahead: [step, tile, member, place], how many of them would win a tie with the hit.
    """

    tiling: Tiling
    sizes: Array
    ahead: Array


class Layout(Result):
    """`Candidates` in arrays of few shapes.

    Attributes:
        leaves: [stretch, leaf, point].
        stretches: Those that are not padding. They fill the first rows of the table.
        pairs: [step, sum, 2]. They fill the next rows.
        sum_steps: The steps of `pairs` that are not padding.
        largest: That of the candidates.
        hit_row: [group, member], each hit's row of the table.
        hit_position: [group, member]. A loner before this flat place wins a tie with the hit.
        hit_steps: How many times `HITS_PER_STEP` hold all the hits.
        loners: Their tiling.
        crowds: None if they would save too little.
        rows: The length of the table of scores, whose last row is minus infinity.
    """

    leaves: Array
    stretches: Array
    pairs: Array
    sum_steps: Array
    largest: Array
    hit_row: Array
    hit_position: Array
    hit_steps: Array
    loners: Tiling
    crowds: Crowds | None
    rows: int = static()


def lay_out(candidates: Candidates, dtype: type) -> tuple[Layout, np.ndarray]:
    """The layout, and where each hit stands in the flattened [group, member]."""
    points, judged = candidates.points, candidates.judged
    stretches = len(points) // STRETCH
    leaves: np.ndarray = np.zeros(
        (_roomy(len(points), _LEAST_ROOM) // STRETCH, points.shape[1], STRETCH), dtype
    )
    leaves[:stretches] = points.reshape(stretches, STRETCH, -1).swapaxes(1, 2)
    sums = np.concatenate([np.empty((0, 2), np.int32), *candidates.levels])
    shape = _roomy(len(sums), _LEAST_ROOM) // SUM_BLOCK, SUM_BLOCK, 2
    pairs = _filled(shape, slice(sums.size), sums.ravel())
    used = len(points) + len(sums)
    rows = _roomy(used, _LEAST_ROWS) if used < _LEAST_ROOM else inputs.bucket(used + 1)

    queries = len(judged.queries)
    query = np.repeat(np.arange(queries), np.diff(judged.starts))
    hits = np.bincount(judged.hit_query, minlength=queries)
    kind = group_codes(query, candidates.rows)
    smallest = np.maximum(hits // _TIES_PER_CANDIDATE, _SMALLEST_CROWD)
    crowded = np.bincount(kind)[kind] >= smallest[query]
    # Crowds need a loop of their own, whose compilation only a good share of them repays.
    crowded &= 4 * crowded.sum() > len(crowded)
    loners = np.bincount(query[~crowded], minlength=queries)
    members = min(_GROUP_SIZES, key=lambda size: loners @ -(-hits // size) * (size + _FETCH_COST))
    groups = -(-hits // members)
    hit_index = offsets(groups)[judged.hit_query] * members + _within(hits)
    hit_room = int(groups.sum()) * members

    def by_hit(values: np.ndarray) -> np.ndarray:
        return _filled((_roomy(hit_room, LEAST_HITS) // members, members), hit_index, values)

    tile = functools.partial(_tiling, groups=groups, nothing=rows - 1)
    tiling, _, starts = tile(
        candidates.rows[~crowded], loners, _LONERS_PER_BLOCK, _LEAST_LONER_TILES
    )
    before = np.cumsum(~crowded)[judged.hits] - ~crowded[judged.hits]
    hit_position = (starts - offsets(loners))[judged.hit_query] + before

    crowds = None
    if len(index := np.flatnonzero(crowded)):
        crowd = group_codes(kind[index])
        example = index[example_rows(crowd)]
        counts = np.bincount(query[example], minlength=queries)
        blocks, places, _ = tile(
            candidates.rows[example], counts, _CROWDS_PER_BLOCK, _LEAST_CROWD_TILES
        )
        crowds = _crowds(blocks, places[crowd], index, by_hit(judged.hits))

    layout = Layout(
        leaves,
        np.int32(stretches),
        pairs,
        np.int32(len(sums) // SUM_BLOCK),
        candidates.largest,
        by_hit(candidates.rows[judged.hits]),
        by_hit(hit_position),
        np.int32(-(-hit_room // HITS_PER_STEP)),
        tiling,
        crowds,
        rows,
    )
    return jax.device_put(layout), hit_index


def _tiling(
    rows: np.ndarray,
    counts: np.ndarray,
    width: int,
    least_tiles: int,
    groups: np.ndarray,
    nothing: int,
) -> tuple[Tiling, np.ndarray, np.ndarray]:
    """Tile rows, `counts` of them for each query. Also give their flat places, and each query's."""
    blocks = -(-counts // width)
    first_block = offsets(blocks)
    places = np.repeat(first_block[:-1] * width, counts) + _within(counts)
    table = _filled(
        (_roomy(first_block[-1] * width, _LEAST_ROOM) // width, width), places, rows, nothing
    )
    query = np.repeat(np.arange(len(counts)), blocks * groups)
    block, group = np.divmod(_within(blocks * groups), groups[query])
    steps = -(-len(query) // _TILES_PER_STEP)
    # A spare tile compares the last block, which is all padding, and so counts nothing.
    spare = np.array([len(table) - 1, 0], np.int32)
    tiles = np.tile(spare, (_roomy(len(query), least_tiles), 1))
    tiles[: len(query)] = np.c_[first_block[query] + block, offsets(groups)[query] + group]
    tiling = Tiling(table, tiles.reshape(-1, _TILES_PER_STEP, 2), np.int32(steps))
    return tiling, places, first_block * width


def _crowds(tiling: Tiling, place: np.ndarray, index: np.ndarray, hits: np.ndarray) -> Crowds:
    """`place` and `index` give each crowded candidate's crowd and its own position."""
    sizes = np.bincount(place, minlength=tiling.rows.size).astype(np.int32)
    # In the order of these keys, those who are ahead of a hit in a crowd stand together.
    keys, first = np.sort(place << 32 | index), offsets(sizes)
    width = tiling.rows.shape[1]
    ahead = np.zeros((*tiling.tiles.shape[:2], hits.shape[1], width), np.int32)
    for step, (block, group) in enumerate(tiling.tiles[: tiling.steps].swapaxes(1, 2)):
        crowd = block[:, None, None] * np.int64(width) + np.arange(width)
        ahead[step] = np.searchsorted(keys, crowd << 32 | hits[group][..., None]) - first[crowd]
    return Crowds(tiling, sizes.reshape(-1, width), ahead)


def _filled(shape: tuple[int, ...], places: Any, values: np.ndarray, rest: int = 0) -> np.ndarray:
    array = np.full(shape, rest, np.int32)
    array.reshape(-1)[places] = values
    return array


def _within(counts: np.ndarray) -> np.ndarray:
    """0, 1, 2, ... within each of consecutive groups."""
    return np.arange(counts.sum()) - np.repeat(offsets(counts)[:-1], counts)


def _roomy(count: int, least: int) -> int:
    """A power of two above `count`."""
    return max(1 << int(count).bit_length(), least)
