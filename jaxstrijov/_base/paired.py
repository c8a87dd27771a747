"""Means with Monte Carlo errors, and paired comparisons. NaN marks a value that does not exist."""

import functools
from typing import NamedTuple

import numpy as np

LEVEL = 0.05
# With this many random flips, a p-value of 0.01 is right to within a tenth of itself.
_FLIPS = 9999
# More pairs than this are summed in groups and flipped so, which keeps the cost fixed.
_GROUPS = 100


class Estimate(NamedTuple):
    """A mean, its standard error, and how many values stand behind it."""

    mean: float
    error: float
    size: int


def estimate(values: np.ndarray) -> Estimate:
    """The mean of the values that exist. One value has no error, and none has no mean."""
    values = values[~np.isnan(values)]
    size = len(values)
    mean = values.mean() if size else np.nan
    error = values.std(ddof=1) / np.sqrt(size) if size > 1 and np.isfinite(mean) else np.nan
    return Estimate(float(mean), float(error), size)


def p_greater(first: np.ndarray, second: np.ndarray, margin: float = 0.0) -> float:
    """The one-sided p-value of a paired t test that `first` exceeds `second` by over `margin`.

    Pairs with a missing side are left out. With under two pairs, or an infinite value, p is 1.
    """
    from scipy.special import stdtr

    mean, error, size = estimate(first - second - margin)
    if size < 2 or not np.isfinite(mean):
        return 1.0
    return float(stdtr(size - 1, -mean / error)) if error > 0 else float(mean <= 0)


def p_positive(differences: np.ndarray) -> float:
    """The one-sided p-value of a sign-flip test that paired differences have a positive mean.

    One huge difference takes all the power from a t test, even if it agrees with the others. Here
    it counts as one more that agrees. With a missing difference, p is 1.
    """
    sums = np.bincount(np.arange(len(differences)) % _GROUPS, differences, _GROUPS)
    return 1 - float(np.sum(_flipped() @ sums > 0)) / (1 + _FLIPS)


@functools.cache
def _flipped() -> np.ndarray:
    return np.random.default_rng(0).integers(2, size=(_FLIPS, _GROUPS)).astype(float)


def least(values: np.ndarray, among: np.ndarray, margin: float = 0.0) -> list[int]:
    """The column with the least mean, then those that a paired test cannot show to be greater.

    Only the columns where `among` holds compete. The leader is picked from the same data, so the
    level is shared among them.
    """
    order = sorted(map(int, np.flatnonzero(among)), key=lambda i: np.nanmean(values[:, i]))
    leader = values[:, order[0]]
    return [i for i in order if p_greater(values[:, i], leader, margin) >= LEVEL / len(order)]
