"""Ivkin's frame: a primitive g(b, s, V) has parameters b, an object s and a vocabulary V."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.encoding import label

Parameters = dict[str, Array]
Vocabulary = dict[str, Any]


class Series(NamedTuple):
    """One series as a primitive sees it: `values` [channel, time], with zeros after `length`."""

    values: jax.Array
    length: jax.Array

    @property
    def mask(self) -> jax.Array:
        """Which values are no padding, [channel, time]."""
        return jax.lax.broadcasted_iota(jnp.int32, self.values.shape, 1) < self.length

    def mean(self, values: jax.Array) -> jax.Array:
        """Each channel's mean of `values` [channel, time], without the padding."""
        return jnp.where(self.mask, values, 0).sum(axis=1) / self.length.astype(self.values.dtype)


class Target(NamedTuple):
    """What is to be predicted.

    Attributes:
        values: [object, target]: numbers, or an indicator for each class. Two classes have one
            column, which marks the second.
        classes: The labels, or None in a regression.
        names: What pandas called y, or its columns. Empty for a bare array.
    """

    values: np.ndarray
    classes: tuple[Any, ...] | None
    names: tuple[str, ...] = ()

    @property
    def labels(self) -> list[str]:
        """What to call each class, or each target of a regression."""
        return list(map(label, self.classes or self.names or range(self.values.shape[1])))

    @property
    def strata(self) -> np.ndarray:
        """Each object's class as a position in `classes`; zeros in a regression."""
        if self.classes is None:
            return np.zeros(len(self.values), np.int32)
        several = self.values.shape[1] > 1
        return (self.values.argmax(axis=1) if several else self.values[:, 0]).astype(np.int32)


@dataclasses.dataclass(frozen=True, eq=False)
class Learnt:
    """What a primitive learns from the training objects.

    Attributes:
        columns: The names of its features.
        vocabulary: What stays fixed: NumPy arrays of numbers, settings (numbers, text, tuples), and
            lists of words, which only `encode` sees.
        parameters: Arrays that gradients may tune, in units in which 0.1 is a small change.
        least_length: The shortest series that it accepts.
        standardise: Whether the model rescales its columns. Sparse ones never are.
        training: Rows that stand in for the training objects' own, which have seen their targets.
        resolution: For each column or for all, the standard deviation up to which it varies only by
            rounding. The model gives such a column no weight.
    """

    columns: Sequence[str]
    vocabulary: Vocabulary = dataclasses.field(default_factory=dict, repr=False)
    parameters: Parameters = dataclasses.field(default_factory=dict, repr=False)
    least_length: int = 1
    standardise: bool = True
    training: np.ndarray | None = dataclasses.field(default=None, repr=False)
    resolution: np.ndarray | float = dataclasses.field(default=0.0, repr=False)


@dataclasses.dataclass(frozen=True)
class Primitive:
    """A way to turn an object into named columns.

    Attributes:
        name: What messages and saved models call it.
        learn: `(generator, objects, target) -> Learnt`, in plain Python, with a NumPy generator.
            The objects are a sequence of [channel, time] arrays, a list of texts, or a DataFrame.
        apply: `(parameters, object, vocabulary) -> row`, a pure JAX function of one object: a
            `Series`, or a row of what `encode` gives.
        encode: For texts and tables, `(objects, vocabulary) -> [object, ...]` in plain Python.
            Without `apply`, that is the result, and may be a SciPy sparse matrix.
        takes: "series" and "text" get each field of that kind in turn. "numbers" gets all columns
            of numbers at once, and "table" those of categories too.
        fields: The only fields to take; see `on`.

    >>> import numpy as np
    >>> from jaxstrijov import features
    >>> def learn(generator, series, target):
    ...     return features.Learnt(["share above"], {"level": np.median(np.hstack(series))})
    >>> def apply(parameters, series, vocabulary):
    ...     return series.mean(series.values > vocabulary["level"])
    >>> above = features.Primitive("above", learn, apply)
    >>> features.extractor([[1, 2, 3, 9], [4, 5, 6]], primitives=[above]).transform([[0, 9]])
    array([[0.5]])
    """

    name: str
    learn: Callable[[np.random.Generator, Any, Any], Learnt] = dataclasses.field(repr=False)
    apply: Callable[[Parameters, Any, Vocabulary], jax.Array] | None = dataclasses.field(
        default=None, repr=False
    )
    encode: Callable[[Any, Vocabulary], Any] | None = dataclasses.field(default=None, repr=False)
    takes: str = "series"
    fields: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        inputs.choice(self.takes, "takes", ("series", "text", "numbers", "table"))
        needed = "apply" if self.takes == "series" else "encode"
        if getattr(self, needed) is None:
            raise ValueError(f"{self.name} takes {self.takes}, so it needs the function {needed}.")

    def on(self, *fields: str) -> "Primitive":
        """The same primitive for these fields or columns only."""
        return dataclasses.replace(self, fields=tuple(map(str, fields)))


def picklable[**Settings](make: Callable[Settings, Primitive]) -> Callable[Settings, Primitive]:
    """Let the primitives from a module's function pickle, although their `learn` is a closure."""

    @functools.wraps(make)
    def made(*arguments: Settings.args, **options: Settings.kwargs) -> Primitive:
        learn = functools.partial(_learn_anew, made, arguments, options)
        return dataclasses.replace(make(*arguments, **options), learn=learn)

    return made


def _learn_anew(made: Any, arguments: Any, options: Any, *training: Any) -> Learnt:
    return made.__wrapped__(*arguments, **options).learn(*training)
