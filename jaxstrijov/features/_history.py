"""Primitives for one long series. An object is the window of values up to some time."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jaxstrijov._base import inputs
from jaxstrijov._base.linalg import root
from jaxstrijov.features import _windows
from jaxstrijov.features._frame import Learnt, Parameters, Primitive, Series, Vocabulary, picklable
from jaxstrijov.features._windows import per_channel

LONGEST_WINDOW = 2**16


@picklable
def lags(count: int) -> Primitive:
    """The last value, and how far each of the `count - 1` before it lay above it.

    A ridge penalty on these columns pulls a forecast toward the last value, not toward the mean.
    """
    count = inputs.count(count, "count", high=LONGEST_WINDOW)

    def learn(generator: np.random.Generator, series: Any, target: Any) -> Learnt:
        names = ["last value", *(f"lag {lag} less the last value" for lag in range(1, count))]
        return Learnt(per_channel(series, names), {"count": count}, least_length=count)

    return Primitive("lags", learn, _lags)


def _last(series: Series, count: int) -> jax.Array:
    return jax.lax.dynamic_slice_in_dim(series.values, series.length - count, count, axis=1)


def _lags(parameters: Parameters, series: Series, vocabulary: Vocabulary) -> jax.Array:
    recent = _last(series, vocabulary["count"])[:, ::-1]
    return jnp.hstack([recent[:, :1], recent[:, 1:] - recent[:, :1]])


@picklable
def rolling(windows: Sequence[int]) -> Primitive:
    """The mean, standard deviation, minimum and maximum of the last values, for each window."""
    sizes = tuple(sorted({inputs.count(size, "A window", 2, LONGEST_WINDOW) for size in windows}))
    inputs.count(len(sizes), "The number of windows", high=256)

    def learn(generator: np.random.Generator, series: Any, target: Any) -> Learnt:
        measures = "mean", "standard deviation", "minimum", "maximum"
        names = [f"{measure} of the last {size}" for size in sizes for measure in measures]
        return Learnt(per_channel(series, names), {"sizes": sizes}, least_length=sizes[-1])

    return Primitive("rolling", learn, _rolling)


def _rolling(parameters: Parameters, series: Series, vocabulary: Vocabulary) -> jax.Array:
    columns = []
    for size in vocabulary["sizes"]:
        values = _last(series, size)
        centred, mean = _windows.deviations(Series(values, jnp.int32(size)))
        columns += [mean, root((centred**2).mean(axis=1)), values.min(axis=1), values.max(axis=1)]
    return jnp.stack(columns, axis=1)


@picklable
def seasonal(period: float, harmonics: int = 8) -> Primitive:
    """Sines and cosines of a column of times, with 1 to `harmonics` cycles in each period."""
    period = inputs.number(period, "period", 2)
    harmonics = inputs.count(harmonics, "harmonics", high=4096)
    cycles = np.arange(1, min(harmonics, int(period / 2)) + 1)

    def learn(generator: np.random.Generator, table: pd.DataFrame, target: Any) -> Learnt:
        names = [
            f"{wave} {cycle} of {name} with period {period:g}"
            for name in table
            for wave in ("sine", "cosine")
            for cycle in cycles
        ]
        return Learnt(names, {"period": period, "cycles": cycles}, standardise=False)

    return Primitive("seasonal", learn, encode=_waves, takes="numbers")


def _waves(table: pd.DataFrame, vocabulary: Vocabulary) -> np.ndarray:
    phase = inputs.numeric(table, "The times") % vocabulary["period"] / vocabulary["period"]
    angle = 2 * np.pi * np.multiply.outer(phase, vocabulary["cycles"])
    return np.concatenate([np.sin(angle), np.cos(angle)], axis=2).reshape(len(table), -1)
