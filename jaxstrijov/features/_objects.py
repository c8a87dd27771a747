"""Objects become named fields: series, texts, numbers and categories."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from jaxstrijov._base import inputs
from jaxstrijov._base.text import listed
from jaxstrijov.features import _kinds

Fields = dict[str, Any]
"""For each field, a pandas Series, or an array whose entries are [channel, time] arrays."""

SERIES_IN_ROWS = "If each row is a series, pass the DataFrame's .to_numpy(), or add --series."


class Field(NamedTuple):
    """What training showed of a field. `longest` is the length of its longest series."""

    name: str
    kind: str
    channels: int = 0
    longest: int = 0


class Known(dict[str, Any]):
    """Fields that were read before. They keep their kinds, and their rows pair up by position."""

    def __init__(self, fields: Fields, schema: tuple[Field, ...]) -> None:
        super().__init__(fields)
        self.kinds = {field.name: field.kind for field in schema}


def first_read(objects: Any) -> tuple[Fields, tuple[Field, ...]]:
    """The fields of the training objects, and the kind of each."""
    fields, schema = {}, []
    named = _named(objects)
    for name, values in ({"": objects} if named is None else named).items():
        known = isinstance(objects, Known)
        kind = objects.kinds[name] if known else _kind(values, name, named is None)
        name = kind if named is None else name
        fields[name] = values = _checked(values, name, kind)
        if kind == "series":
            schema.append(Field(name, kind, len(values[0]), int(lengths(values).max())))
        else:
            schema.append(Field(name, kind))
    return _aligned(fields), tuple(schema)


def read(objects: Any, schema: tuple[Field, ...]) -> Fields:
    """The fields of new objects, read as the training objects were."""
    check_aligned(objects, None)
    named = _named(objects)
    if named is None:
        named = {schema[0].name: objects} if len(schema) == 1 else {}
    # A name that is absent may be there in another letter case, unless that is another field's.
    own = {field.name for field in schema}
    spare = {name.casefold(): values for name, values in named.items() if name not in own}
    named = {name: spare[name.casefold()] for name in own if name.casefold() in spare} | named
    if absent := [field for field in schema if field.name not in named]:
        raise ValueError(
            f"The objects lack {listed([repr(field.name) for field in absent])}. "
            + (SERIES_IN_ROWS if absent[0].channels else "They need every field of the fit.")
        )
    fields = {f.name: _checked(named[f.name], f.name, f.kind) for f in schema}
    for field in schema:
        if field.channels and (found := len(fields[field.name][0])) != field.channels:
            raise ValueError(
                f"The series in {field.name!r} have {found} channels, but those of the fit had "
                f"{field.channels}. Give them as [object, channel, time]."
            )
    return _aligned(fields)


def check_aligned(objects: Any, y: Any) -> None:
    """Refuse pandas fields and targets whose rows stand in different orders."""
    parts = objects if isinstance(objects, Mapping) else {"objects": objects}
    # A field may be called y too.
    named = {"objects['y']" if name == "y" else str(name): part for name, part in parts.items()}
    if not isinstance(objects, Known):
        inputs.check_aligned(**named, y=y)


def index_of(objects: Any, size: int) -> pd.Index:
    """The labels that pandas gives the objects, or else their positions."""
    parts = objects.values() if isinstance(objects, Mapping) else [objects]
    labelled = (part.index for part in parts if hasattr(part, "iloc"))
    return next(labelled, pd.RangeIndex(size, name="object"))


def count(fields: Fields) -> int:
    """How many objects there are."""
    return len(next(iter(fields.values())))


def take(fields: Fields, rows: Any) -> Fields:
    """Some of the objects."""
    return {name: x.iloc[rows] if hasattr(x, "iloc") else x[rows] for name, x in fields.items()}


def lengths(series: Any) -> np.ndarray:
    """The length of each series of a field."""
    if series.ndim == 3:
        return np.full(len(series), series.shape[2], np.int32)
    return np.array([one.shape[1] for one in series], np.int32)


def _named(objects: Any) -> dict[str, Any] | None:
    """The fields by name, or None if the objects are one bare field."""
    if isinstance(objects, str | bytes) or not np.iterable(objects):
        raise ValueError("objects must be a list or an array. Put a single object in a list.")
    if isinstance(objects, list) and objects and isinstance(objects[0], Mapping):
        objects = pd.DataFrame(objects)
    if not isinstance(objects, Mapping | pd.DataFrame):
        return None
    named: dict[str, Any] = {}
    for key, values in objects.items():
        parts = values.items() if isinstance(values, pd.DataFrame) else [(key, values)]
        for name, part in parts:
            if str(name) in named:
                raise ValueError(f"Two fields are called {str(name)!r}. Rename one.")
            named[str(name)] = part
    return named


def _aligned(fields: Fields) -> Fields:
    if not fields:
        raise ValueError("The objects have no fields.")
    if len({len(values) for values in fields.values()}) > 1:
        sizes = listed([f"{name!r} has {len(values):,}" for name, values in fields.items()])
        raise ValueError(f"Every field needs one entry for each object, but {sizes}.")
    return fields


def _size(values: Any, name: str) -> int:
    indexed = hasattr(values, "__len__") and hasattr(values, "__getitem__")
    if not indexed or isinstance(values, str | Mapping) or len(values) == 0:
        raise ValueError(f"{name} must be a list or an array of at least one object.")
    return len(values)


def _kind(values: Any, name: str, alone: bool) -> str:
    _size(values, "objects" if alone else "Each field")
    if np.ndim(first := getattr(values, "iloc", values)[0]) > 0:
        return "series"
    if isinstance(first, Mapping | set):
        raise ValueError(
            f"{name or 'objects'!r} holds a {type(first).__name__} for each object. Drop it, or "
            "give each of its entries a column."
        )
    column = pd.Series(values).infer_objects()
    if column.dtype.kind in "mc" or (alone and column.dtype.kind == "M"):
        owner = "objects" if alone else f"Column {name!r}"
        raise ValueError(f"{owner} holds {column.dtype} values. Convert them to numbers.")
    if alone and column.dtype.kind in "biuf":
        raise ValueError(
            "objects is one list of numbers. Give many series as [object, channel, time] and a "
            "table as a DataFrame. For one long series, use features.forecast."
        )
    kind = "text" if alone else _kinds.of_column(column)
    if kind == "date":
        example = str(next(iter(column.dropna()), pd.NaT))[:40]
        # As words or as a category, they would teach the model nothing about any later date.
        raise ValueError(
            f"Column {name!r} holds dates, such as {example!r}. Drop it, or convert it to numbers, "
            "such as an age or the days since an event."
        )
    return kind


def _checked(values: Any, name: str, kind: str) -> Any:
    _size(values, repr(name))
    if kind == "series":
        return _series(values, name)
    if np.ndim(getattr(values, "iloc", values)[0]) > 0:
        raise ValueError(f"{name!r} needs one {kind} for each object, but it holds arrays.")
    column = pd.Series(np.asarray(values) if isinstance(values, jax.Array) else values, name=name)
    if kind != "number":
        return column
    numbers = inputs.numeric(column, name, finite=False)
    if np.isinf(numbers).any():
        # A missing number is allowed, but an infinite one gets the usual message.
        inputs.numeric(pd.Series(numbers, column.index, name=name).fillna(0), name)
    return pd.Series(numbers, column.index, name=name)


def _series(values: Any, name: str) -> Any:
    """[object, channel, time] for whole series of one length, or else an array of series."""
    whole = isinstance(values, np.ndarray | jax.Array) and not np.ma.isMaskedArray(values)
    if whole and values.dtype.kind in "biuf":
        if values.ndim not in (2, 3) or values.size == 0:
            raise ValueError(
                f"{name!r} must be [object, channel, time], but its shape is {values.shape}."
            )
        values = values[:, None] if values.ndim == 2 else values
        if isinstance(values, jax.Array) or np.isfinite(values).all():
            return values
    ragged = np.empty(len(values), object)
    for position, one in enumerate(values):
        place = f"Object {position} of {name!r}"
        if isinstance(one, pd.DataFrame):
            raise ValueError(
                f"{place} is a DataFrame, whose rows may be times or channels. Give it as "
                "[channel, time]: that is frame.to_numpy().T if its rows are times."
            )
        ragged[position] = one = _filled(inputs.numeric(one, place, finite=False), place)
        if len(one) != len(ragged[0]):
            raise ValueError(
                f"{place} has {len(one)} channels, but object 0 has {len(ragged[0])}. "
                "Give each series as [channel, time]."
            )
    return ragged


def _filled(series: np.ndarray, place: str) -> np.ndarray:
    """Without the NaN that pads its end, and with straight lines across any other gap."""
    if series.ndim not in (1, 2) or series.size == 0:
        raise ValueError(f"{place} must be [channel, time], but its shape is {series.shape}.")
    series = np.atleast_2d(series)
    if (known := np.isfinite(series)).all():
        return series
    if np.isinf(series).any():
        time = np.isinf(series).any(axis=0).argmax()
        raise ValueError(f"{place} has an infinite value at time {time}. Replace it with NaN.")
    if not known.any(axis=1).all():
        raise ValueError(f"{place} has a channel with no values. Remove the object or fill it in.")
    times = np.arange(np.flatnonzero(known.any(axis=0))[-1] + 1)
    if known[:, : len(times)].all():
        return series[:, : len(times)]
    pairs = zip(series, known, strict=True)
    return np.stack([np.interp(times, np.flatnonzero(at), row[at]) for row, at in pairs])
