"""Arguments become arrays here: checked in full for NumPy callers, by shape for JAX callers."""

import itertools
import math
import numbers
from collections.abc import Collection
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base.callers import Array, float_dtype, from_jax

Names = tuple[str, ...]

# XLA's alignment in bytes, and the size below which its own copy costs no more than ours.
_ALIGNMENT, ALIGNED_FROM = 64, 1 << 16


class Data(NamedTuple):
    """A table whose rows have weights. A resample, a fold and padding are all weights."""

    X: Array
    y: Array
    weights: Array


def column_names(X: Any) -> Names | None:
    """A DataFrame's column names; None for a bare array."""
    return tuple(map(str, X.columns)) if hasattr(X, "columns") else None


def labels(names: Names | None, count: int) -> Names:
    """What to call the columns in a report: their names, or x0, x1, ... by position."""
    return names if names is not None else tuple(f"x{j}" for j in range(count))


def numeric(values: Any, name: str, *, finite: bool = True) -> np.ndarray:
    """`values` as float64, or a ValueError that names the first cell that is no finite number."""
    try:
        cells = _cells(values)
    except ValueError:
        raise ValueError(f"The rows of {name} differ in length.") from None
    if cells.ndim == 0 and cells.dtype.kind == "O":
        remedy = "Convert it with .toarray()." if hasattr(values, "toarray") else "Pass an array."
        raise ValueError(f"{name} must hold numbers, but is a {type(values).__name__}. {remedy}")
    if cells.dtype.kind in "cmM":
        raise ValueError(f"{name} holds {cells.dtype} values. Convert them to real numbers.")
    plain = cells.dtype.kind in "biuf"
    array = cells.astype(np.float64, copy=False) if plain else _cell_by_cell(cells, values, name)
    if np.ma.is_masked(values):
        array = np.where(values.mask, np.nan, array)
    if finite and not (good := np.isfinite(array)).all():
        index = tuple(np.argwhere(~good)[0].tolist())
        fault = "a missing value (NaN)" if np.isnan(array[index]) else "an infinite value"
        others = good.size - good.sum() - 1
        raise ValueError(
            f"{_place(values, name, index, fault)}{f', and {others} more' if others else ''}. "
            "Fill in such values, or remove their rows."
        )
    return array


def _cells(values: Any) -> np.ndarray:
    """As an array. pandas would box every cell of a table that mixes booleans and numbers."""
    if hasattr(values, "columns") and all(getattr(t, "kind", "O") in "biuf" for t in values.dtypes):
        return values.to_numpy(np.float64, na_value=np.nan)
    return np.asarray(values)


def _cell_by_cell(cells: np.ndarray, values: Any, name: str) -> np.ndarray:
    import pandas as pd

    array = np.empty(cells.shape)
    for index, cell in np.ndenumerate(cells):
        try:
            # Python reads the text "1_2" as twelve.
            number = cell.replace("_", "?") if isinstance(cell, str) else cell
            array[index] = np.nan if pd.isna(cell) else float(number)
        except (TypeError, ValueError):
            fault = f"the text {str(cell)[:60]!r}"
            raise ValueError(
                f"{_place(values, name, index, fault)}, where a number is needed. "
                "Correct it, or drop the column."
            ) from None
    return array


def _place(values: Any, name: str, index: tuple[int, ...], fault: str) -> str:
    """Say where a cell is, as its owner knows it: by label in pandas, by position otherwise."""
    if hasattr(values, "iloc"):
        column = values.columns[index[1]] if len(index) == 2 else values.name
        owner = name if column is None else f"Column {str(column)!r}"
        (row,) = values.index[[index[0]]].tolist()
        return f"{owner} has {fault} in {values.index.name or 'row'} {row}"
    if len(index) == 2:
        return f"Column {index[1]} of {name} has {fault} in row {index[0]}"
    if len(index) == 1:
        return f"{name} has {fault} in row {index[0]}"
    return f"{name} has {fault}" + (f" at index {tuple(map(int, index))}" if index else "")


def matrix(X: Any, *others: Any, batched: bool = False, finite: bool = True) -> Array:
    """X as floats, [row, column]. `others` are the call's other arguments, which may be JAX's."""
    if from_jax(X, others):
        X = jnp.asarray(X if isinstance(X, jax.Array) else np.asarray(X), float_dtype(X, others))
        chex.assert_shape(X, (..., None, None) if batched else (None, None))
        return X
    as_column = "X.to_frame()" if hasattr(X, "to_frame") else "np.reshape(X, (-1, 1))"
    X = numeric(X, "X", finite=finite)
    if X.ndim < 2 or (X.ndim > 2 and not batched):
        raise ValueError(
            f"X must have a row per object and a column per feature, but its shape is {X.shape}."
            + (f" For one feature, pass {as_column}." if X.ndim == 1 else "")
        )
    if X.size == 0:
        raise ValueError(f"X is empty: its shape is {X.shape}.")
    return X


def per_row(values: Any, name: str, X: Array) -> Array:
    """One number for each row of a checked X, in the same kind of array."""
    if from_jax(X):
        values = jnp.asarray(values if from_jax(values) else np.asarray(values), X.dtype)
        chex.assert_shape(values, X.shape[:-1])
        return values
    values = numeric(values, name)
    if values.shape == (*X.shape[:-1], 1):
        values = values[..., 0]
    if values.shape != X.shape[:-1]:
        raise ValueError(
            f"{name} needs one value for each row of X, so shape {X.shape[:-1]}, "
            f"but its shape is {values.shape}."
        )
    return values


def row_weights(weights: Any, X: Array) -> Array:
    """Checked weights for the rows of a checked X; ones by default."""
    if weights is None:
        return (jnp if from_jax(X) else np).ones(X.shape[:-1], X.dtype)
    weights = per_row(weights, "weights", X)
    if not from_jax(weights) and (weights.min() < 0 or not weights.any(axis=-1).all()):
        raise ValueError("weights must not be negative, and must not all be zero.")
    return weights


def check_aligned(**arguments: Any) -> None:
    """Refuse pandas arguments whose rows pair up in one way by position and in another by label."""
    labelled = [(name, value.index) for name, value in arguments.items() if hasattr(value, "iloc")]
    for (first, expected), (name, index) in itertools.pairwise(labelled):
        if len(index) == len(expected) and not index.equals(expected):
            raise ValueError(
                f"{first} and {name} have different indexes, so it is unclear which rows belong "
                f"together. Pass {name}.loc[{first}.index] to match them by label, or "
                f"{name}.to_numpy() to match them by position."
            )


def in_column_order(coef: Any, X: Any) -> Any:
    """Coefficients that pandas labels with the columns of X, in the order of those columns."""
    if not (hasattr(coef, "iloc") and hasattr(X, "columns")):
        return coef
    given = coef.axes[-1]
    return coef[list(X.columns)] if given.is_unique and set(given) == set(X.columns) else coef


def data(
    X: Any, y: Any, weights: Any = None, *others: Any, batched: bool = False, finite: bool = True
) -> Data:
    """Check a table, its target and its weights together. See `matrix` for `others`."""
    check_aligned(X=X, y=y, weights=weights)
    X = matrix(X, y, weights, others, batched=batched, finite=finite)
    return Data(X, per_row(y, "y", X), row_weights(weights, X))


def bucket(size: int) -> int:
    """The padded length for `size`: at least 64, then four steps to each doubling.

    >>> [bucket(size) for size in (13, 462, 1000, 1025)]
    [64, 512, 1024, 1280]
    """
    step = max(32, 1 << max((size - 1).bit_length() - 3, 0))
    return max(64, -(-size // step) * step)


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Memory that JAX reads in place. Any other it copies to fresh pages, which is far slower."""
    size = math.prod(shape) * dtype.itemsize
    if size < ALIGNED_FROM:
        return np.empty(shape, dtype)
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % _ALIGNMENT :][:size].view(dtype).reshape(shape)


def pad_rows(array: Array) -> Array:
    """Zero rows up to a bucket, so that a few more rows do not compile again.

    JAX callers own their shapes, and get the array back as it is.
    """
    if from_jax(array):
        return array
    longer = aligned_empty((bucket(len(array)), *array.shape[1:]), array.dtype)
    longer[: len(array)], longer[len(array) :] = array, 0
    return longer


def padded(table: Data) -> Data:
    """The same table with rows of weight zero up to a bucket."""
    return Data(*map(pad_rows, table))


def number(
    value: Any, name: str, low: float = -math.inf, high: float = math.inf, *, strict: bool = False
) -> Any:
    """Check that a setting is a finite number within bounds, which `strict` excludes.

    JAX values pass unchecked: a kernel reports them through its status.
    """
    if from_jax(value):
        return value
    value = value[()] if isinstance(value, np.ndarray) else value
    if isinstance(value, numbers.Real) and math.isfinite(real := float(value)):  # noqa: SIM102
        if (low < real < high) if strict else (low <= real <= high):
            return real
    if high == math.inf:
        bounds = f"above {low:g}" if strict else f"at least {low:g}"
    else:
        bounds = f"in ({low:g}, {high:g})" if strict else f"in [{low:g}, {high:g}]"
    raise ValueError(f"{name} must be a number {bounds}, not {_shown(value)}.")


def count(value: Any, name: str, low: int = 1, high: float = math.inf) -> int:
    """Check that a setting is a whole number within bounds."""
    if isinstance(value, int | np.integer) and low <= value <= high:
        return int(value)
    bounds = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
    raise ValueError(f"{name} must be a whole number, {bounds}, not {_shown(value)}.")


def _shown(value: Any) -> str:
    return f"the text {value!r}" if isinstance(value, str) else str(value)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    """Check that a setting is one of the named options."""
    if isinstance(value, str) and value in options:
        return value
    raise ValueError(f"{name} must be one of {', '.join(options)}, not {value!r}.")
