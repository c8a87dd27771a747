"""All subsets of the features in one order, from which any stretch can be listed alone."""

import math

import numpy as np


def count(features: int, max_size: int) -> int:
    """How many subsets have from 1 to `max_size` features."""
    total, ways = 0, 1
    for size in range(1, max_size + 1):
        ways = ways * (features - size + 1) // size
        total += ways
    return total


def members(ranks: np.ndarray, features: int, max_size: int) -> np.ndarray:
    """The features of the subsets with these ranks, [subset, slot]; idle slots hold `features`.

    Smaller subsets come first. Within a size, the rank is the sum of C(member, slot + 1).

    >>> members(np.arange(6), 3, 2).tolist()
    [[0, 3], [1, 3], [2, 3], [0, 1], [0, 2], [1, 2]]
    """
    firsts = np.array([count(features, size) for size in range(max_size)])
    sizes = np.searchsorted(firsts, ranks, side="right")
    left = ranks - firsts[sizes - 1]
    chosen = np.full((len(ranks), sizes.max()), features, np.int32)
    for slot in reversed(range(sizes.max())):
        ways = np.array([math.comb(member, slot + 1) for member in range(features)])
        used = sizes > slot
        member = np.searchsorted(ways, left[used], side="right") - 1
        chosen[used, slot] = member
        left[used] -= ways[member]
    return chosen


def columns(chosen: np.ndarray, owners: np.ndarray, slots: int) -> np.ndarray:
    """Each subset's columns, ascending: 0 for the intercept, then from 1, then the idle column.

    A categorical feature brings all its indicators. `owners` gives each column's feature.
    """
    widths = np.append(np.bincount(owners), 0)
    firsts = 1 + np.cumsum(widths) - widths
    result = np.full((len(chosen), slots), len(owners) + 1, np.int32)
    result[:, 0] = 0
    filled = np.ones(len(chosen), int)
    for member in chosen.T:
        for level in range(widths[member].max()):
            (subsets,) = np.nonzero(widths[member] > level)
            result[subsets, filled[subsets] + level] = firsts[member[subsets]] + level
        filled += widths[member]
    return result
