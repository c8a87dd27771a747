"""Statistics of each channel of a series. What a constant series leaves undefined is 0."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov._base.linalg import divide, matmul, root
from jaxstrijov.features import _objects, _sorting, _windows
from jaxstrijov.features._frame import Learnt, Parameters, Primitive, Series, Vocabulary, picklable
from jaxstrijov.features._windows import per_channel

# Skewness, and a trend's error, say nothing about fewer points.
_LEAST_LENGTH = 3
# A band's share of the variance is counted from here, so that its logarithm is finite.
_LEAST_POWER = 1e-6
# Normalised series were often stored in float32 or with six decimals.
_STORED_PRECISION = 1e-6
# The typical length and standard deviation are those of the first so many series.
_SAMPLED_SERIES = 1000


def statistics() -> list[Primitive]:
    """Moments, quantiles, histogram, autocorrelation, spectrum bands and trend: 46 a channel."""
    return [moments(), quantiles(), histogram(), autocorrelation(), bands(), trend()]


def _resolution(series: Any, powers: Sequence[int], factors: Any = 1) -> np.ndarray:
    """The rounding in columns of the size of the series' spread to `powers`, times `factors`.

    The means of centred series are rounding noise. If a model stretched that to unit variance, the
    same series rounded otherwise would lie millions of standard deviations away.
    """
    some = series[:_SAMPLED_SERIES]
    parts = [some] if some.ndim == 3 else [one[None] for one in some]
    spread = np.median(np.vstack([part.std(axis=2, dtype=float) for part in parts]), axis=0)
    return _STORED_PRECISION * (spread[:, None] ** np.array(powers) * factors).ravel()


@picklable
def moments() -> Primitive:
    """Mean, standard deviation, skewness and excess kurtosis, without corrections for bias."""
    names = "mean", "standard deviation", "skewness", "kurtosis"

    def learn(generator: np.random.Generator, series: Any, target: Any) -> Learnt:
        resolution = _resolution(series, (1, 1, 0, 0))
        return Learnt(per_channel(series, names), least_length=_LEAST_LENGTH, resolution=resolution)

    return Primitive("moments", learn, _moments)


def _moments(parameters: Parameters, series: Series, vocabulary: Vocabulary) -> jax.Array:
    centred, mean = _windows.deviations(series)
    spread = root(series.mean(centred**2))
    unit = centred * divide(1, spread)[:, None]
    third, fourth = _windows.row_sums([unit**3, unit**4])
    length = series.length.astype(mean.dtype)
    kurtosis = jnp.where(spread > 0, fourth / length - 3, 0)
    return jnp.stack([mean, spread, third / length, kurtosis], axis=1)


@picklable
def quantiles(levels: Sequence[float] = (0, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 1)) -> Primitive:
    """Quantiles by linear interpolation, as NumPy's. Level 0 is the minimum and 1 the maximum."""
    checked = np.array([inputs.number(level, "A quantile's level", 0, 1) for level in levels])

    def learn(generator: np.random.Generator, series: Any, target: Any) -> Learnt:
        names = [f"quantile {level:g}" for level in checked]
        resolution = _resolution(series, [1] * len(checked))
        return Learnt(per_channel(series, names), {"levels": checked}, resolution=resolution)

    return Primitive("quantiles", learn, _quantiles)


def _quantiles(parameters: Parameters, series: Series, vocabulary: Vocabulary) -> jax.Array:
    ordered = _sorting.ordered(jnp.where(series.mask, series.values, jnp.inf))
    place = vocabulary["levels"] * (series.length - 1)
    below = place.astype(jnp.int32)
    low, high = ordered[:, below], ordered[:, jnp.minimum(below + 1, series.length - 1)]
    return low + (place - below)[None] * (high - low)


@picklable
def histogram(bins: int = 10, softness: float = 0.1) -> Primitive:
    """The share of values in each bin. The edges are parameters, and start at training quantiles.

    Args:
        bins: How many.
        softness: A value within this many training standard deviations of an edge is shared between
            its two bins, which gives the edge a gradient.
    """
    bins = inputs.count(bins, "bins", 2, 256)
    softness = inputs.number(softness, "softness", 0, strict=True)

    def learn(generator: np.random.Generator, series: Any, target: Any) -> Learnt:
        values = _windows.pooled(generator, series)
        vocabulary = {**_windows.scaling(values), "softness": softness}
        levels = np.arange(1, bins) / bins
        edges = np.quantile(_windows.standardised(values, vocabulary), levels, axis=1).T
        names = [f"share in bin {j + 1} of {bins}" for j in range(bins)]
        return Learnt(per_channel(series, names), vocabulary, {"edges": edges})

    return Primitive("histogram", learn, _histogram)


def _histogram(parameters: Parameters, series: Series, vocabulary: Vocabulary) -> jax.Array:
    values = _windows.standardised(series.values, vocabulary)

    def below(edge: jax.Array) -> jax.Array:
        return series.mean(_windows.smooth_step((edge[:, None] - values) / vocabulary["softness"]))

    return jnp.diff(jax.vmap(below, 1, 1)(parameters["edges"]), axis=1, prepend=0.0, append=1.0)


@picklable
def autocorrelation(lags: Sequence[int] = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)) -> Primitive:
    """sum(d[t] * d[t + lag]) / sum(d[t]^2) for deviations d from the mean; 0 beyond the length."""
    checked = tuple(inputs.count(lag, "A lag", 1, 2**20) for lag in lags)

    def learn(generator: np.random.Generator, series: Any, target: Any) -> Learnt:
        names = [f"autocorrelation at lag {lag}" for lag in checked]
        return Learnt(per_channel(series, names), {"lags": checked}, least_length=_LEAST_LENGTH)

    return Primitive("autocorrelation", learn, _autocorrelation)


def _autocorrelation(parameters: Parameters, series: Series, vocabulary: Vocabulary) -> jax.Array:
    return _windows.correlations(series, vocabulary["lags"])


@picklable
def bands(count: int = 8) -> Primitive:
    """The logarithm of the share of the variance that passes each of some Gaussian band filters.

    The parameters are the logarithms of each filter's `frequency` and `width`, in cycles a step.
    They start evenly spread on that scale. A constant series has log(1e-6).
    """
    count = inputs.count(count, "count", high=256)

    def learn(generator: np.random.Generator, series: Any, target: Any) -> Learnt:
        length = max(np.median(_objects.lengths(series[:_SAMPLED_SERIES])), 4)
        edges = np.geomspace(1 / length, 1 / 2, count + 1)
        start = {
            "frequency": np.log(edges[1:] * edges[:-1]) / 2,
            "width": np.log(np.diff(edges) / 2),
        }
        names = [f"power in band {j + 1} of {count}" for j in range(count)]
        return Learnt(per_channel(series, names), {}, start, _LEAST_LENGTH)

    return Primitive("bands", learn, _bands)


def _bands(parameters: Parameters, series: Series, vocabulary: Vocabulary) -> jax.Array:
    # The filter weighs the autocorrelations. A grid of frequencies would depend on the padding.
    lag = jnp.arange(series.values.shape[1], dtype=series.values.dtype)[:, None]
    frequency, width = (jnp.exp(parameters[name])[None] for name in ("frequency", "width"))
    window = jnp.cos(2 * np.pi * frequency * lag) * jnp.exp(-2 * (np.pi * width * lag) ** 2)
    weights = window * jnp.where(lag > 0, 4, 2) * (np.sqrt(2 * np.pi).item() * width)
    # By Parseval's identity the sum over lags is one over frequencies, which spares a transform.
    twice = np.r_[1, np.full(len(lag) - 1, 2), 1].astype(lag.dtype)
    periodogram = _windows.periodogram(series) * twice[None]
    gains = jnp.fft.rfft(weights, 2 * len(lag), axis=0).real
    power = divide(matmul(periodogram, gains), periodogram.sum(axis=1, keepdims=True))
    return jnp.log(jnp.maximum(power, 0) + _LEAST_POWER)


@picklable
def trend() -> Primitive:
    """The least-squares line through time, and the mean absolute change from step to step."""
    names = "slope", "intercept", "correlation with time", "slope's error", "mean absolute change"

    def learn(generator: np.random.Generator, series: Any, target: Any) -> Learnt:
        step = 1 / _objects.lengths(series).max()
        resolution = _resolution(series, (1, 1, 0, 1, 1), np.array([step, 1, 1, 0, 0]))
        return Learnt(per_channel(series, names), least_length=_LEAST_LENGTH, resolution=resolution)

    return Primitive("trend", learn, _trend)


def _trend(parameters: Parameters, series: Series, vocabulary: Vocabulary) -> jax.Array:
    centred, mean = _windows.deviations(series)
    length = series.length.astype(mean.dtype)
    time = jnp.arange(centred.shape[1], dtype=mean.dtype)[None] - (length - 1) / 2
    time_variance = (length**2 - 1) / 12
    slope = series.mean(centred * time) / time_variance
    correlation = slope * root(divide(time_variance, series.mean(centred**2)))
    unexplained = series.mean((centred - slope[:, None] * time) ** 2)
    error = root(unexplained / (time_variance * (length - 2)))
    changes = jnp.where(series.mask[:, 1:], jnp.abs(jnp.diff(series.values, axis=1)), 0)
    start = mean - slope * (length - 1) / 2
    return jnp.stack([slope, start, correlation, error, changes.sum(axis=1) / (length - 1)], axis=1)
