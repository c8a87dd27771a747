"""The parameters of models fitted to a series or its segments (Karasikov and Strijov, 2016)."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov._base.linalg import matmul, root
from jaxstrijov.features import _windows
from jaxstrijov.features._frame import Learnt, Parameters, Primitive, Series, Vocabulary, picklable

_LARGEST_MODEL = 256


@picklable
def autoregression(order: int = 4, segment: int | None = None) -> Primitive:
    """The Yule-Walker coefficients of each channel, which are 0 for a constant.

    Args:
        order: How many earlier values predict the next.
        segment: Fit each whole run of this many points, and give every parameter's mean and
            variance over those segments. By default the series is fitted once.
    """
    order = inputs.count(order, "order", high=_LARGEST_MODEL)
    return _primitive("autoregression", "autoregression", order, order + 2, segment)


@picklable
def singular_spectrum(window: int = 4, segment: int | None = None) -> Primitive:
    """The variances of the principal components of each channel's windows, largest first.

    They are the eigenvalues of H'H / rows, where the rows of H are all the windows of the centred
    channel. `segment` is as in `autoregression`.
    """
    window = inputs.count(window, "window", high=_LARGEST_MODEL)
    return _primitive("singular_spectrum", "singular spectrum", window, window + 1, segment)


@picklable
def fourier(harmonics: int = 4, segment: int | None = None) -> Primitive:
    """The amplitudes of the sines with 1, 2, ... cycles in each channel, as 2 |DFT| / length.

    `segment` is as in `autoregression`.
    """
    harmonics = inputs.count(harmonics, "harmonics", high=_LARGEST_MODEL)
    return _primitive("fourier", "harmonic", harmonics, 2 * harmonics + 1, segment)


def _primitive(name: str, noun: str, size: int, least: int, segment: int | None) -> Primitive:
    names = [f"{noun} {j + 1}" for j in range(size)]
    if segment is not None:
        least = segment = inputs.count(segment, f"The segment of {name}", least)
        names = [f"{moment} of {each}" for moment in ("mean", "variance") for each in names]

    def learn(generator: np.random.Generator, series: Any, target: Any) -> Learnt:
        settings = {"model": name, "size": size, "segment": segment}
        return Learnt(_windows.per_channel(series, names), settings, least_length=least)

    return Primitive(name, learn, _apply)


def _apply(parameters: Parameters, series: Series, vocabulary: Vocabulary) -> jax.Array:
    model = _MODELS[vocabulary["model"]]
    size, segment = vocabulary["size"], vocabulary["segment"]
    if segment is None:
        return model(series, size)
    channels, width = series.values.shape
    pieces = series.values[:, : width - width % segment].reshape(channels, -1, segment)
    fitted = jax.vmap(lambda piece: model(Series(piece, jnp.int32(segment)), size), 1, 2)(pieces)
    over = Series(fitted.reshape(channels * size, -1), series.length // segment)
    centred, mean = _windows.deviations(over)
    return jnp.hstack([mean.reshape(channels, size), over.mean(centred**2).reshape(channels, size)])


def _autoregression(series: Series, order: int) -> jax.Array:
    correlations = _windows.correlations(series, range(order + 1))
    gaps = np.abs(np.subtract.outer(np.arange(order), np.arange(order)))
    toeplitz = jnp.where(gaps[None] == 0, 1, correlations[:, gaps])
    return jnp.linalg.solve(toeplitz, correlations[:, 1:, None])[..., 0]


def _singular_spectrum(series: Series, window: int) -> jax.Array:
    centred, _ = _windows.deviations(series)
    starts, rows = centred.shape[1] - window + 1, series.length - window + 1
    windows = _windows.shifted(centred, jnp.arange(window), starts)
    windows = jnp.where(jnp.arange(starts)[None, None] < rows, windows, 0)
    return jnp.linalg.eigvalsh(matmul(windows, windows.mT) / rows)[:, ::-1]


def _fourier(series: Series, harmonics: int) -> jax.Array:
    centred, _ = _windows.deviations(series)
    turns = np.outer(np.arange(centred.shape[1]), np.arange(1, harmonics + 1))
    angle = 2 * np.pi * jnp.asarray(turns, centred.dtype) / series.length
    power = matmul(centred, jnp.cos(angle)) ** 2 + matmul(centred, jnp.sin(angle)) ** 2
    return 2 * root(power) / series.length


_MODELS = {
    "autoregression": _autoregression,
    "singular_spectrum": _singular_spectrum,
    "fourier": _fourier,
}
