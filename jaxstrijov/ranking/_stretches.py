"""One formula at many points, in pieces of one shape, so that every use shares a compilation."""

import jax
import numpy as np

from jaxstrijov import superposition
from jaxstrijov._base import callers
from jaxstrijov.ranking._leaves import GRAMMAR
from jaxstrijov.superposition import Formula

STRETCH = 4096
"""Formulas are evaluated on so many points at once, which stay in the cache."""


def whole_stretches(points: np.ndarray) -> np.ndarray:
    """[point, leaf], padded with copies of the last."""
    return np.pad(points, [(0, -len(points) % STRETCH), (0, 0)], "edge")


def in_stretches(points: np.ndarray) -> list[jax.Array]:
    """The pieces of [point, leaf], on the device and in their own dtype."""
    with callers.float64():
        return jax.device_put(list(whole_stretches(points).reshape(-1, STRETCH, points.shape[1])))


def values_at(formula: str | Formula, stretches: list[jax.Array]) -> np.ndarray:
    """A formula's value at each point, and at the padding."""
    with callers.float64():
        programs = GRAMMAR.encode([formula])
        return np.hstack([superposition.evaluate(programs, points) for points in stretches])[0]
