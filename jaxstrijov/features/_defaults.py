"""Which primitives suit which objects, and the built-in ones by name."""

import functools
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov.features._evidence import evidence
from jaxstrijov.features._frame import Primitive
from jaxstrijov.features._history import lags, rolling, seasonal
from jaxstrijov.features._kernels import kernels
from jaxstrijov.features._numbers import formulas, numbers, steps
from jaxstrijov.features._objects import Field
from jaxstrijov.features._segments import autoregression, fourier, singular_spectrum
from jaxstrijov.features._shapelets import dilated_shapelets, shapelets
from jaxstrijov.features._solving import LARGEST_EXACT
from jaxstrijov.features._statistics import (
    autocorrelation,
    bands,
    histogram,
    moments,
    quantiles,
    statistics,
    trend,
)
from jaxstrijov.features._texts import characters, words

# The default kernels and dilated shapelets together, and their columns.
_KERNEL_DILATIONS, _SHAPELET_DILATIONS, _FULL_COLUMNS = 16, 20, 29_184
# With many series there are fewer columns, so that the design matrix stays near a gigabyte.
_CELLS = 2**27

_WITH_DEFAULTS: tuple[Callable[[], Primitive], ...] = (
    *(kernels, dilated_shapelets, shapelets),
    *(moments, quantiles, histogram, autocorrelation, bands, trend),
    *(autoregression, singular_spectrum, fourier),
    *(words, characters, evidence, numbers, steps, formulas),
)
PRIMITIVES: Mapping[str, Callable[[], Primitive]] = types.MappingProxyType(
    {make.__name__: make for make in _WITH_DEFAULTS}
)
"""The built-in primitives that need no argument, by name."""

Primitives = Sequence[Any] | Primitive | str | None
"""Primitives, their names in `PRIMITIVES` or "statistics", and lists of these."""


def resolved(entry: Any) -> list[Primitive]:
    """The primitives that `Primitives` stand for."""
    if isinstance(entry, str):
        name = inputs.choice(entry, "A primitive", [*PRIMITIVES, "statistics"])
        return statistics() if name == "statistics" else [PRIMITIVES[name]()]
    if isinstance(entry, Primitive):
        return [entry]
    if not np.iterable(entry) or not (parts := list(entry)):
        raise ValueError(
            "primitives must be a list of at least one Primitive, such as [features.kernels()]."
        )
    return [primitive for part in parts for primitive in resolved(part)]


@functools.cache
def built_in() -> dict[str, Primitive]:
    """One of each, for loading a model. Their settings do not matter: vocabularies hold those."""
    every = [*(make() for make in _WITH_DEFAULTS), lags(1), rolling([2]), seasonal(2)]
    return {primitive.name: primitive for primitive in every}


def choose(schema: tuple[Field, ...], objects: int, with_target: bool) -> list[Primitive]:
    """The primitives for objects with these fields."""
    kinds = [field.kind for field in schema]
    chosen: list[Primitive] = []
    if "series" in kinds:
        # Beyond so many rows, only fewer columns keep the leave-one-out solution within reach.
        columns = min(_CELLS / objects, _CELLS if objects <= LARGEST_EXACT else LARGEST_EXACT * 0.8)
        share = min(columns / (_FULL_COLUMNS * kinds.count("series")), 1)
        chosen += [
            kernels(max(int(share * _KERNEL_DILATIONS), 1)),
            dilated_shapelets(max(int(share * _SHAPELET_DILATIONS), 1)),
            *statistics(),
        ]
    if "text" in kinds:
        chosen += [words(), characters()]
    if "category" in kinds or ("number" in kinds and with_target):
        chosen.append(evidence())
    if "number" in kinds:
        chosen.append(numbers())
    return chosen
