"""Formulas that give the same values on a few rows are taken to compute the same thing."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov.superposition._formula import Formula
from jaxstrijov.superposition._grammar import Grammar
from jaxstrijov.superposition._interpreter import evaluate

Probe = Callable[[Sequence[Formula]], np.ndarray]
"""Gives a row of values for each formula; a row that is not finite rules its formula out."""

# Of 52 bits in a mantissa, 28 remain: eight digits, so that the order of a sum does not matter.
_DROPPED_BITS = 24


def as_probe(probe: Any, grammar: Grammar) -> Probe | None:
    """A function stays as it is; rows [row, leaf] become the function that evaluates on them."""
    if probe is None or callable(probe):
        return probe
    rows = probe if hasattr(probe, "columns") else inputs.numeric(probe, "probe")
    return lambda formulas: evaluate(grammar.encode(formulas), rows)


def fingerprints(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row's leading digits, which is 0 for a row that is not finite."""
    values = np.asarray(values, np.float64)
    # Adding zero turns -0 into 0.
    bits = (values + 0.0).view(np.uint64)
    leading = (bits + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS
    hashes = (leading + 1) @ _multipliers(values.shape[1])
    return np.where(np.isfinite(values).all(axis=1), np.maximum(hashes, 1), 0)


@functools.cache
def _multipliers(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | 1
