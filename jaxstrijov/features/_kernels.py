"""Dilated kernels, pooled by the share of outputs above a bias (Dempster et al., 2021).

A group is all 84 kernels at one dilation, on the series or on its differences (Tan et al., 2022).
"""

import functools
import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov._base.linalg import matmul
from jaxstrijov.features import _windows
from jaxstrijov.features._frame import Learnt, Parameters, Primitive, Series, Vocabulary, picklable

_TAPS, _MIDDLE = 9, 4
# Where each kernel has its three weights of 2. The other six are -1.
_PEAKS = np.array(list(itertools.combinations(range(_TAPS), 3)), np.int32)
# One pass over a kernel's outputs counts this many biases, in registers.
_BIASES = 8
# The kernels of a group take their biases from this many training series.
_EXAMPLES = 12
# With several channels, a group's kernels are shared out among this many random sums of channels.
_MIXTURES, _MOST_MIXED = 4, 9
# Multiples of the golden ratio spread the quantiles evenly, whatever their number.
_GOLDEN = (5**0.5 - 1) / 2
_LEAST_LENGTH = 3


@picklable
def kernels(dilations: int = 16) -> Primitive:
    """The share of a dilated kernel's outputs that exceed a bias: 1,344 columns for each dilation.

    There are 84 kernels of length 9, with three weights of 2 and six of -1. Each runs over the
    series and over its differences, and has 8 biases, which are quantiles of its outputs on a
    training series. Half of the columns count only outputs that see no padding. The result is
    float32, and has no gradient.

    Args:
        dilations: How many. They rise geometrically, until a kernel spans the median series.
    """
    count = inputs.count(dilations, "dilations", high=256)

    def learn(generator: np.random.Generator, series: Any, target: Any) -> Learnt:
        length = _windows.median_length(series)
        steps = _windows.dilations(count, _TAPS - 1, length - 1)
        vocabulary: Vocabulary = {
            **_windows.scaling(_windows.pooled(generator, series)),
            "dilation": np.tile(steps, 2),
            "inner": (np.arange(count)[None] + np.arange(2)[:, None]).ravel() % 2 == 1,
            "mixtures": _mixtures(generator, 2 * count, len(series[0])),
            "reach": _windows.padded_length(length) // 2,
        }
        vocabulary["biases"] = _biases(generator, series, vocabulary)
        return Learnt(_names(vocabulary), vocabulary, least_length=_LEAST_LENGTH)

    return Primitive("kernels", learn, _apply)


def _mixtures(generator: np.random.Generator, groups: int, channels: int) -> np.ndarray:
    """Indicators [group, mixture, channel] of the channels to add up; mostly one or two."""
    shape = groups, _MIXTURES if channels > 1 else 1
    sizes = np.floor((min(channels, _MOST_MIXED) + 1) ** generator.random(shape))
    ranks = generator.random((*shape, channels)).argsort(axis=2)
    return (ranks < sizes[..., None]).astype(np.float32)


def _mixture_of_kernel(mixtures: int) -> np.ndarray:
    return np.arange(len(_PEAKS), dtype=np.int32) % mixtures


def _terms(signal: Any, length: Any, dilation: Any, inner: Any, reach: int) -> tuple[Any, Any]:
    """What each tap adds to an output if it is a peak, [mixture and tap, time], and a count.

    `signal` is [mixture, time], in NumPy or JAX, with `reach` zeros before and after it. The count
    is of the times that have an output. The others hold minus infinity.
    """
    library = signal.__array_namespace__()
    width = signal.shape[1] - 2 * reach
    offsets = np.arange(-_MIDDLE, _MIDDLE + 1, dtype=np.int32)
    taps = _windows.shifted(signal, reach + offsets * dilation, width)
    # The weights sum to zero, so this changes nothing, but makes a flat stretch give exactly 0.
    taps = taps - taps[:, _MIDDLE, None]
    # An output is 3 * (its three peaks) - (all nine taps).
    terms = 3 * taps - sum(taps[:, j, None] for j in range(_TAPS)) * np.float32(1 / 3)
    margin = library.where(inner & (length > 2 * _MIDDLE * dilation), _MIDDLE * dilation, 0)
    time = np.arange(width, dtype=np.int32)[None, None]
    terms = library.where((time >= margin) & (time < length - margin), terms, -np.inf)
    return terms.reshape(-1, width), length - 2 * margin


def _outputs(terms: Any, kernels: Any = slice(None)) -> Any:
    """[kernel, time]."""
    taps = _PEAKS + _TAPS * _mixture_of_kernel(len(terms) // _TAPS)[:, None]
    first, second, third = taps[kernels].T
    return terms[first] + terms[second] + terms[third]


def _biases(generator: np.random.Generator, series: Any, vocabulary: Vocabulary) -> np.ndarray:
    """[group, bias, kernel]."""
    groups, reach = len(vocabulary["dilation"]), vocabulary["reach"]
    biases = np.zeros((groups, len(_PEAKS), _BIASES), np.float32)
    levels = (np.arange(1, biases.size + 1) * _GOLDEN % 1).reshape(biases.shape)
    for group in range(groups):
        settings = vocabulary["dilation"][group], vocabulary["inner"][group], reach
        for own in np.array_split(generator.permutation(len(_PEAKS)), _EXAMPLES):
            values = _windows.standardised(series[generator.integers(len(series))], vocabulary)
            if 2 * group >= groups and values.shape[1] > 1:
                values = np.diff(values, axis=1)
            signal = (vocabulary["mixtures"][group] @ values).astype(np.float32)
            signal = np.pad(signal, ((0, 0), (reach, reach)))
            terms, counted = _terms(signal, values.shape[1], *settings)
            ordered = np.sort(_outputs(terms, own), axis=1)[:, -counted:]
            # Halfway between two outputs, rounding cannot move either of them across the bias.
            below = (levels[group, own] * (counted - 1)).astype(int)
            around = (
                np.take_along_axis(ordered, np.minimum(below + j, counted - 1), 1) for j in (0, 1)
            )
            biases[group, own] = sum(around) / 2
    return biases.transpose(0, 2, 1).copy()


def _names(vocabulary: Vocabulary) -> list[str]:
    shapes = [
        "".join("+" if j in peaks else "-" for j in range(_TAPS)) for peaks in _PEAKS.tolist()
    ]
    names: list[str] = []
    for group, mixtures in enumerate(vocabulary["mixtures"]):
        source = " of differences" if 2 * group >= len(vocabulary["mixtures"]) else ""
        channels = [f" in channel {'+'.join(map(str, np.flatnonzero(row)))}" for row in mixtures]
        stems = [
            f"{shape} every {vocabulary['dilation'][group]}{source}"
            + channels[mixture] * (mixtures.shape[1] > 1)
            for shape, mixture in zip(shapes, _mixture_of_kernel(len(mixtures)), strict=True)
        ]
        for biases in vocabulary["biases"][group].tolist():
            pairs = enumerate(zip(stems, biases, strict=True), len(names))
            names += [f"kernel {number}: {stem} > {bias:.2g}" for number, (stem, bias) in pairs]
    return names


def _apply(parameters: Parameters, series: Series, vocabulary: Vocabulary) -> jax.Array:
    mixtures, reach = vocabulary["mixtures"].astype(jnp.float32), vocabulary["reach"]
    groups, per_group, channels = mixtures.shape
    values = _windows.standardised(jax.lax.stop_gradient(series.values), vocabulary)
    changes = jnp.where(series.mask[:, 1:], jnp.diff(values, axis=1), 0)
    both = jnp.stack([jnp.where(series.mask, values, 0), jnp.pad(changes, ((0, 0), (0, 1)))])
    both = jnp.pad(both.astype(jnp.float32), ((0, 0), (0, 0), (reach, reach)))
    signals = matmul(mixtures.reshape(2, -1, channels), both).reshape(groups, per_group, -1)
    lengths = series.length - (2 * np.arange(groups) >= groups).astype(np.int32)

    signals = _windows.stored(signals)
    settings = vocabulary["dilation"], vocabulary["inner"]
    terms, counted = jax.vmap(functools.partial(_terms, reach=reach))(signals, lengths, *settings)
    biases = vocabulary["biases"].astype(jnp.float32)
    counts = _windows.each_group(_count_above, (terms, biases), terms.shape[2])
    return counts.astype(jnp.float32) / counted.astype(jnp.float32)[:, None, None]


def _count_above(group: tuple[jax.Array, jax.Array]) -> jax.Array:
    """A group's counts, [bias, kernel]."""
    terms, biases = group
    outputs = _outputs(terms)
    above = [(outputs > bias[:, None]).astype(jnp.int32) for bias in biases]
    return jnp.stack(_windows.row_sums(above))
