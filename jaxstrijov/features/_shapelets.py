"""Shapelets: how close a series comes to a short pattern."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov._base.linalg import matmul
from jaxstrijov.features import _objects, _windows
from jaxstrijov.features._frame import (
    Learnt,
    Parameters,
    Primitive,
    Series,
    Target,
    Vocabulary,
    picklable,
)

# The default pattern covers this share of the median series, up to a length that stays cheap.
_PATTERN_SHARE, _LONGEST_DEFAULT = 0.2, 128
_LEAST_LENGTH = 3
# The starting patterns are picked from this many more random windows.
_SPARE_WINDOWS = 256

# The settings of Guillaume et al. (2022): 11 points, four in five compared by shape alone, and an
# occurrence is as near as the nearest 5% to 10% of the windows of a series of the same class.
_POINTS, _RAW_EVERY, _NEAR_SHARES = 11, 5, (0.05, 0.1)
_PER_GROUP, _EXAMPLES = 128, 16
_MOST_CHANNELS = 3
# A window flatter than this, in training variances, is not stretched to unit variance.
_LEAST_VARIANCE = 1e-6
# The last bits of a distance are replaced by its position, so that one minimum finds both.
_POSITIONS = 256


@picklable
def shapelets(count: int = 8, length: int | None = None, softness: float = 0.1) -> Primitive:
    """The soft minimum of the distances to a pattern, which gradients can learn.

    With d[t] the mean squared difference between a pattern and the window at t, the feature is
    `-softness * log(mean(exp(-d / softness)))` (after Grabocka et al., 2014). The parameter
    `patterns` [shapelet, channel, time] starts as unusual windows of the training series. It is in
    training standard deviations: the vocabulary holds their `centre` and `scale`.

    Args:
        count: How many patterns.
        length: Their length. By default a fifth of the median series, and at most 128.
        softness: The smaller it is, the nearer the feature is to the least distance.
    """
    count = inputs.count(count, "count", high=4096)
    softness = inputs.number(softness, "softness", 0, strict=True)
    wanted = None if length is None else inputs.count(length, "length")

    def learn(generator: np.random.Generator, series: Any, target: Any) -> Learnt:
        lengths = _objects.lengths(series)
        fitting = min(round(_PATTERN_SHARE * np.median(lengths)), _LONGEST_DEFAULT, lengths.min())
        size = wanted or max(int(fitting), _LEAST_LENGTH)
        names = [f"distance to shapelet {j}" for j in range(count)]
        if lengths.min() < size:
            return Learnt(names, least_length=size)
        vocabulary = {**_windows.scaling(_windows.pooled(generator, series)), "softness": softness}
        rows = generator.integers(len(series), size=count + _SPARE_WINDOWS)
        starts = generator.integers(lengths[rows] - size + 1)
        windows = [
            _windows.standardised(series[row][:, start : start + size], vocabulary)
            for row, start in zip(rows, starts, strict=True)
        ]
        patterns = _spread_out(generator, np.stack(windows), count)
        return Learnt(names, vocabulary, {"patterns": patterns}, size)

    return Primitive("shapelets", learn, _soft_minimum)


def _spread_out(generator: np.random.Generator, windows: np.ndarray, count: int) -> np.ndarray:
    """Draw windows as k-means++ does, far from each other and from the median window.

    A pattern that starts in the quiet background matches every series, and stays there.
    """
    last, nearest, chosen = np.median(windows, axis=0), np.inf, []
    for _ in range(count):
        nearest = np.minimum(nearest, np.square(windows - last[None]).sum(axis=(1, 2)))
        chances = nearest / np.sum(nearest) if np.any(nearest) else None
        chosen.append(last := windows[generator.choice(len(windows), p=chances)])
    return np.stack(chosen)


class _Pair(NamedTuple):
    """Patterns [pattern, point] and windows [point, time], with their sums of squares."""

    patterns: Any
    windows: Any
    pattern_squares: Any
    window_squares: Any

    def distances(self) -> Any:
        """The sums of squared differences, [pattern, time]."""
        product = np.matmul if isinstance(self.windows, np.ndarray) else matmul
        squares = self.pattern_squares[:, None] + self.window_squares[None]
        return squares - 2 * product(self.patterns, self.windows)


def _pair(patterns: Any, windows: Any) -> _Pair:
    # XLA's reduction across rows is slow, so a few rows are added one by one.
    few = len(windows) <= _MOST_CHANNELS * _POINTS
    squares = sum(row**2 for row in windows) if few else (windows**2).sum(axis=0)
    return _Pair(patterns, windows, (patterns**2).sum(axis=1), squares)


def _soft_minimum(parameters: Parameters, series: Series, vocabulary: Vocabulary) -> jax.Array:
    patterns, softness = parameters["patterns"], vocabulary["softness"]
    count, _, size = patterns.shape
    values = jnp.where(series.mask, _windows.standardised(series.values, vocabulary), 0)
    starts, counted = values.shape[1] - size + 1, series.length - size + 1
    windows = _windows.shifted(values, jnp.arange(size), starts).reshape(-1, starts)
    distances = _pair(patterns.reshape(count, -1), windows).distances() / len(windows)
    total = jax.nn.logsumexp(-distances / softness, 1, where=jnp.arange(starts)[None] < counted)
    return softness * (jnp.log(counted.astype(total.dtype)) - total)


@picklable
def dilated_shapelets(dilations: int = 20) -> Primitive:
    """Many random patterns of 11 points with gaps between them: 384 columns for each dilation.

    Each gives its least root mean square distance to a window, where in the series that is (from 0
    to 1), and the share of windows that are near it (after Guillaume et al., 2022). The patterns
    are windows of the training series, in up to three channels. The result is float32, and has no
    gradient.

    Args:
        dilations: How many. They rise geometrically, until a pattern spans the median series.
    """
    count = inputs.count(dilations, "dilations", high=256)

    def learn(generator: np.random.Generator, series: Any, target: Target | None) -> Learnt:
        length = _windows.median_length(series)
        steps = _windows.dilations(count + 1, _POINTS - 1, length)[:-1]
        channels = len(series[0])
        # Channels take turns in a random order, so that all of them are used equally.
        turns = np.resize(generator.permutation(channels), count)[:, None]
        others = generator.random((count, channels)) - (np.arange(channels)[None] == turns)
        vocabulary: Vocabulary = {
            **_windows.scaling(_windows.pooled(generator, series)),
            "dilation": steps,
            "by_shape": np.arange(count) % _RAW_EVERY != _RAW_EVERY // 2,
            "channels": others.argsort(axis=1)[:, : min(-(-channels // 2), _MOST_CHANNELS)],
            "reach": _windows.padded_length(length),
        }
        strata = np.zeros(len(series)) if target is None else target.strata
        drawn = [_draw(generator, series, strata, vocabulary, group) for group in range(count)]
        vocabulary["patterns"], vocabulary["near"] = map(np.stack, zip(*drawn, strict=True))
        names = [
            f"shapelet {group * _PER_GROUP + j} every {steps[group]}"
            + f" in channel {'+'.join(map(str, sorted(own)))}" * (channels > 1)
            + f": {measure}"
            for group, own in enumerate(vocabulary["channels"].tolist())
            for measure in ("distance", "position", "occurrences")
            for j in range(_PER_GROUP)
        ]
        return Learnt(names, vocabulary, least_length=_LEAST_LENGTH)

    return Primitive("dilated_shapelets", learn, _nearest)


def _spread_windows(values: Any, dilation: Any, by_shape: Any, reach: int) -> Any:
    """[channel and point, time], in NumPy or JAX, from values that end in `reach` zeros."""
    library = values.__array_namespace__()
    width = values.shape[1] - reach
    windows = _windows.shifted(values, np.arange(_POINTS, dtype=np.int32) * dilation, width)
    centred = windows - windows[:, :1]
    centred = centred - sum(centred[:, j, None] for j in range(_POINTS)) * (1 / _POINTS)
    variance = sum(centred[:, j, None] ** 2 for j in range(_POINTS)) * (1 / _POINTS)
    shapes = centred * (1 / library.sqrt(variance + _LEAST_VARIANCE))
    return library.where(by_shape, shapes, windows).reshape(-1, width)


def _draw(
    generator: np.random.Generator, series: Any, strata: np.ndarray, known: Vocabulary, group: int
) -> tuple[np.ndarray, np.ndarray]:
    """A group's patterns [pattern, point], and the squared distances that count as near."""
    dilation, reach = known["dilation"][group], known["reach"]

    def windows_of(row: int) -> np.ndarray:
        values = _windows.standardised(series[row], known)[known["channels"][group]]
        padded = np.pad(values.astype(np.float32), ((0, 0), (0, reach)))
        windows = _spread_windows(padded, dilation, known["by_shape"][group], reach)
        return windows[:, : max(values.shape[1] - (_POINTS - 1) * dilation, 1)]

    patterns, near, each = [], [], _PER_GROUP // _EXAMPLES
    for row in generator.integers(len(series), size=_EXAMPLES).tolist():
        windows = windows_of(row)
        patterns.append(windows[:, generator.integers(windows.shape[1], size=each)].T)
        alike = np.flatnonzero(strata == strata[row])
        other = generator.choice(alike[alike != row] if len(alike) > 1 else alike)
        ordered = np.sort(_pair(patterns[-1], windows_of(int(other))).distances(), axis=1)
        last = ordered.shape[1] - 1
        below = (generator.uniform(*_NEAR_SHARES, each) * last).astype(int)
        near.append(sum(ordered[range(each), np.minimum(below + j, last)] for j in (0, 1)) / 2)
    return np.concatenate(patterns), np.concatenate(near)


def _nearest(parameters: Parameters, series: Series, vocabulary: Vocabulary) -> jax.Array:
    values = _windows.standardised(jax.lax.stop_gradient(series.values), vocabulary)
    values = jnp.where(series.mask, values, 0).astype(jnp.float32)
    time = jnp.arange(values.shape[1], dtype=jnp.int32)
    values = jnp.pad(values, ((0, 0), (0, vocabulary["reach"])))

    def prepare(dilation: Any, by_shape: Any, patterns: Any, signal: Any) -> tuple[Any, ...]:
        windows = _spread_windows(signal, dilation, by_shape, vocabulary["reach"])
        pair = _pair(patterns.astype(jnp.float32), windows)
        # A series that is shorter than a pattern is compared once, with the training mean after it.
        counted = jnp.maximum(series.length - (_POINTS - 1) * dilation, 1).astype(jnp.float32)
        squares = jnp.where(time < counted, pair.window_squares, jnp.inf)
        place = jnp.minimum(time * (_POSITIONS / counted), _POSITIONS - 1).astype(jnp.int32)
        return pair._replace(window_squares=squares), place[None], counted

    signals = _windows.stored(values[vocabulary["channels"]])
    settings = vocabulary["dilation"], vocabulary["by_shape"], vocabulary["patterns"]
    *prepared, counted = jax.vmap(prepare)(*settings, signals)
    near = vocabulary["near"].astype(jnp.float32)
    least, occurrences = _windows.each_group(_scan, (*prepared, near), len(time))
    squared = jax.lax.bitcast_convert_type(least & -_POSITIONS, jnp.float32)
    distance = jnp.sqrt(squared / vocabulary["patterns"].shape[2])
    position = (least & _POSITIONS - 1).astype(jnp.float32) / _POSITIONS
    return jnp.stack([distance, position, occurrences.astype(jnp.float32) / counted[:, None]], 1)


def _scan(group: tuple[_Pair, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
    """Each pattern's least distance with its position in the last bits, and its near windows."""
    pair, place, near = group
    distances = jnp.abs(pair.distances())
    # Positive floats order as their bits do, and only integers are reduced in a vector loop.
    bits = jax.lax.bitcast_convert_type(distances, jnp.int32)
    return jax.lax.reduce(
        (bits & -_POSITIONS | place, (distances < near[:, None]).astype(jnp.int32)),
        (np.int32(np.iinfo(np.int32).max), np.int32(0)),
        lambda one, other: (jnp.minimum(one[0], other[0]), one[1] + other[1]),
        (1,),
    )
