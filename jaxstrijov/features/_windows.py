"""What the series primitives share."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base.linalg import divide
from jaxstrijov.features import _objects
from jaxstrijov.features._frame import Series

HEAVY_BYTES = 1024
"""Roughly the working memory of a bank of kernels or patterns, for each point of a series."""

# A vocabulary's scales and edges are learnt from about this many values of each channel.
_POOLED_VALUES = 2**18
# Short series go through several groups at once, up to this many times in all.
_TIMES_AT_ONCE = 512
# Series are padded to a multiple of this many values, which one turn of a vector loop takes.
_LANES = 32
# More lags than this are quicker by Fourier transforms.
_DIRECT_LAGS = 24


def per_channel(series: Any, names: Sequence[str]) -> list[str]:
    """The names of the same features for every channel in turn."""
    if (channels := len(series[0])) == 1:
        return list(names)
    return [f"{name} of channel {channel}" for channel in range(channels) for name in names]


def pooled(generator: np.random.Generator, series: Any) -> np.ndarray:
    """The values of some series, [channel, value]."""
    wanted = max(_POOLED_VALUES // series[0].shape[1], 16)
    chosen = generator.permutation(len(series))[:wanted]
    return np.concatenate(series[chosen], axis=1, dtype=np.float64)


def scaling(values: np.ndarray) -> dict[str, np.ndarray]:
    """The centre and scale of each row of `values`, [row, 1]. A constant has scale 1."""
    shifted = values - values[:, :1]
    spread = shifted.std(axis=1, keepdims=True)
    middle = values[:, :1] + shifted.mean(axis=1, keepdims=True)
    return {"centre": middle, "scale": np.where(spread > 0, spread, 1)}


def standardised(values: Any, vocabulary: dict[str, Any]) -> Any:
    """Values [channel, time] in the units of the training series."""
    return (values - vocabulary["centre"]) / vocabulary["scale"]


@jax.custom_jvp
def row_sums(arrays: list[jax.Array]) -> list[jax.Array]:
    """Each array's sums over its second axis.

    XLA runs one reduction of many operands as one vector loop, and stores none of them. That is
    several times faster than `sum`.
    """
    zeros = [np.zeros((), array.dtype) for array in arrays]
    return jax.lax.reduce(arrays, zeros, lambda one, other: list(map(jnp.add, one, other)), (1,))


@row_sums.defjvp
def _tangent(primals: Any, tangents: Any) -> Any:
    return row_sums(*primals), [tangent.sum(axis=1) for tangent in tangents[0]]


def deviations(series: Series) -> tuple[jax.Array, jax.Array]:
    """The values less their channel's mean, with zeros for padding, and those means."""
    # Differences from the first value make a constant exactly zero.
    first = jax.lax.stop_gradient(series.values[:, :1])
    shift = series.mean(series.values - first)
    return jnp.where(series.mask, series.values - first - shift[:, None], 0), first[:, 0] + shift


def correlations(series: Series, lags: Sequence[int]) -> jax.Array:
    """The autocorrelations at some lags, [channel, lag]. A constant has zeros."""
    centred, _ = deviations(series)
    width = centred.shape[1]
    starts = np.minimum(np.array([0, *lags], np.int32), width)
    if len(lags) > _DIRECT_LAGS:
        sums = jnp.fft.irfft(periodogram(series))[:, starts]
    else:
        longer = jnp.pad(centred, ((0, 0), (0, int(starts.max()))))
        products = [centred * longer[:, start : start + width] for start in starts.tolist()]
        sums = jnp.stack(row_sums(products), axis=1)
    return jnp.where(starts[None, 1:] < series.length, divide(sums[:, 1:], sums[:, :1]), 0)


def periodogram(series: Series) -> jax.Array:
    """The Fourier transform of the deviations' sums of lagged products, [channel, frequency]."""
    centred, _ = deviations(series)
    spectrum = jnp.fft.rfft(centred, 2 * centred.shape[1])
    return spectrum.real**2 + spectrum.imag**2


def padded_length(length: Any) -> int:
    """The next of at most 16 steps to each doubling, so that similar lengths share a program."""
    step = max(_LANES, 1 << max((int(length) - 1).bit_length() - 5, 0))
    return int(-(-length // step) * step)


def shifted(values: Any, starts: Any, width: int) -> Any:
    """`width` values from each start, [channel, start, time], in NumPy or JAX."""
    if isinstance(values, np.ndarray):
        return np.lib.stride_tricks.sliding_window_view(values, width, axis=1)[:, starts]

    def piece(row: jax.Array, start: jax.Array) -> jax.Array:
        return jax.lax.dynamic_slice(row, (start,), (width,), allow_negative_indices=False)

    return jax.vmap(jax.vmap(piece, (None, 0)), (0, None))(values, starts)


def stored(values: jax.Array) -> jax.Array:
    """The same values, which XLA must write to memory, because they are the result of a branch.

    It would otherwise pad a series again for each value that `shifted` reads, ten times slower. A
    CPU drops `optimization_barrier` before it fuses.
    """
    return jax.lax.cond(jnp.isnan(values.ravel()[0]), jnp.negative, jnp.positive, values)


def each_group(function: Callable[[Any], Any], groups: Any, width: int) -> Any:
    """Map over groups of kernels or patterns: on a CPU, as few at a time as stay in the cache."""
    if not batch.on_cpu():
        return jax.vmap(function)(groups)
    count = len(jax.tree.leaves(groups)[0])
    sizes = [
        size for size in range(2, min(_TIMES_AT_ONCE // width + 1, count)) if count % size == 0
    ]
    return jax.lax.map(function, groups, batch_size=max(sizes, default=None))


def median_length(series: Any) -> float:
    """For a bank of kernels or patterns, which refuses at once if the longest would not fit."""
    lengths = _objects.lengths(series)
    needed = HEAVY_BYTES * int(lengths.max())
    batch.require_memory(needed, f"A series of {lengths.max():,} points")
    return float(np.median(lengths))


def dilations(count: int, span: int, length: float) -> np.ndarray:
    """Dilations in geometric steps, up to the one that stretches `span` gaps over `length`."""
    return np.geomspace(1, max((length - 1) / span, 1), count).astype(np.int32)


def smooth_step(distance: jax.Array) -> jax.Array:
    """0 below -1 and 1 above 1, joined by a cubic, so that a bin's edge has a gradient."""
    near = jnp.clip(distance, -1, 1)
    return 0.5 + near * (3 - near * near) / 4
