"""A block is a primitive with what it has learnt from some fields. Here blocks meet objects."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import scipy.sparse

from jaxstrijov._base import callers, inputs
from jaxstrijov.features import _objects, _windows
from jaxstrijov.features._frame import Learnt, Parameters, Primitive, Series
from jaxstrijov.features._objects import Field, Fields
from jaxstrijov.features._programs import Program

# With more columns than this for each channel, one series alone fills a core's cache.
_MOST_LIGHT_COLUMNS = 256


@dataclasses.dataclass(frozen=True, eq=False)
class Block:
    """Neighbouring columns of the design matrix."""

    primitive: Primitive
    fields: tuple[Field, ...]
    learnt: Learnt

    @property
    def heavy(self) -> bool:
        """Whether series should go through it one after another on a CPU."""
        channels = self.fields[0].channels
        return 0 < channels * _MOST_LIGHT_COLUMNS < len(self.learnt.columns)


def view(primitive: Primitive, names: Sequence[str], fields: Fields) -> Any:
    """The objects in the form that a primitive takes."""
    if primitive.takes == "series":
        return fields[names[0]]
    if primitive.takes == "text":
        column = fields[names[0]]
        return [str(text) for text in column.astype(object).where(column.notna(), "")]
    return pd.DataFrame({name: fields[name].array for name in names}, fields[names[0]].index)


def check_lengths(name: str, least: int, series: Any, first: int = 0) -> None:
    """Refuse a series that is too short for a primitive. `first` numbers the first object."""
    if (lengths := _objects.lengths(series)).min() < least:
        raise ValueError(
            f"The primitive {name} needs series of at least {least} points, but object "
            f"{first + int(lengths.argmin())} has {lengths.min()}. Remove that object, or choose "
            "primitives with a smaller least length."
        )


def padded(series: Any, width: int) -> Series:
    """The series of a field, with zeros up to `width`."""
    lengths: Any = _objects.lengths(series)
    if isinstance(series, jax.Array):
        values = series.astype(callers.float_dtype(series))
        return Series(jnp.pad(values, ((0, 0), (0, 0), (0, width - values.shape[2]))), lengths)
    whole: Any = inputs.aligned_empty((len(series), len(series[0]), width), np.dtype(float))
    whole[..., lengths.min() :] = 0
    if series.ndim == 3:
        whole[..., : series.shape[2]] = series
    else:
        for row, one in zip(whole, series, strict=True):
            row[:, : one.shape[1]] = one
    return Series(whole, lengths)


def widths(lengths: np.ndarray, longest: int) -> np.ndarray:
    """How far to pad each series. That depends on no other series, and so neither does its row.

    Shorter series than the longest in training go down in steps of four and longer ones up in steps
    of two, so that few programs are compiled.
    """
    usual = _windows.padded_length(longest)
    doublings = np.ceil(np.log2(lengths / usual))
    doublings = np.where(doublings < 0, 2 * np.ceil(doublings / 2), doublings)
    steps, step_of = np.unique(doublings, return_inverse=True)
    return np.array([_windows.padded_length(usual * 2**step) for step in steps])[step_of]


def encoded(block: Block, fields: Fields) -> Any:
    """A block's texts or columns as numbers."""
    assert block.primitive.encode is not None
    objects = view(block.primitive, [field.name for field in block.fields], fields)
    result = block.primitive.encode(objects, block.learnt.vocabulary)
    return scipy.sparse.csr_array(result) if scipy.sparse.issparse(result) else np.asarray(result)


def program(blocks: Sequence[Block]) -> Program:
    """One program for blocks that are equally heavy and take the same items."""
    return Program.of(
        [(block.primitive.apply, block.learnt.vocabulary) for block in blocks], blocks[0].heavy
    )


def matrices(
    blocks: Sequence[Block], fields: Fields, parameters: Sequence[Parameters], first: int = 0
) -> list[Any]:
    """Each block's matrix [object, column]. `first` numbers the first object, for messages."""
    results: list[Any] = [None] * len(blocks)
    together: dict[tuple[Field, bool], list[int]] = {}
    for j, block in enumerate(blocks):
        if block.primitive.takes == "series":
            series = fields[block.fields[0].name]
            check_lengths(block.primitive.name, block.learnt.least_length, series, first)
            together.setdefault((block.fields[0], block.heavy), []).append(j)
        elif block.primitive.apply is None:
            results[j] = encoded(block, fields)
        else:
            (results[j],) = program([block]).run(encoded(block, fields), [parameters[j]])
    for (field, _), members in together.items():
        own = program([blocks[j] for j in members]), [parameters[j] for j in members]
        for j, matrix in zip(members, _by_width(*own, fields[field.name], field), strict=True):
            results[j] = matrix
    for block, matrix in zip(blocks, results, strict=True):
        _check(block, matrix, _objects.count(fields), first)
    return results


def _by_width(
    joint: Program, parameters: Sequence[Parameters], series: Any, field: Field
) -> Sequence[Any]:
    each = widths(_objects.lengths(series), field.longest)
    if (each == each[0]).all():
        return joint.run(padded(series, each[0]), parameters)
    parts = [joint.run(padded(series[each == w], w), parameters) for w in np.unique(each)]
    back = np.argsort(np.argsort(each, kind="stable"))
    library = jnp if callers.from_jax(parts) else np
    return [library.concatenate(pieces)[back] for pieces in zip(*parts, strict=True)]


def _check(block: Block, matrix: Any, objects: int, first: int) -> None:
    name, columns = block.primitive.name, block.learnt.columns
    if matrix.shape != (objects, len(columns)):
        raise ValueError(
            f"The primitive {name} names {len(columns)} columns, but for {objects} objects its "
            f"result has the shape {matrix.shape}. It must give one number for each column."
        )
    sparse = scipy.sparse.issparse(matrix)
    if not callers.from_jax(matrix) and not np.isfinite(matrix.data if sparse else matrix).all():
        entries = scipy.sparse.coo_array(matrix)
        row, column = (axis[np.isfinite(entries.data).argmin()] for axis in entries.coords)
        raise ValueError(
            f"The primitive {name} gives no finite number for {columns[column]!r} of object "
            f"{first + row}. Rescale that object's values, or correct the primitive."
        )
