"""A digest of settings, data and functions, which is the same in every process."""

import dataclasses
import enum
import functools
import hashlib
import numbers
import os
import sysconfig
import types
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np

from jaxstrijov._base import callers
from jaxstrijov._base.hashing import ByValue

_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def fingerprint(value: Any) -> str:
    """Equal for equal values, however they were spelt: 4 or 4.0, a list or a tuple."""
    digest = hashlib.sha256()
    for piece in _pieces(value, set()):
        digest.update(
            piece.encode(errors="surrogatepass") + b"\0" if isinstance(piece, str) else piece
        )
    return digest.hexdigest()


def _pieces(value: Any, path: set[int]) -> Iterator[Any]:
    """Text and buffers that spell out a value. `path` holds its owners, to break cycles."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        yield repr(int(value) if isinstance(value, float) and value.is_integer() else value)
    elif isinstance(value, str | bytes | bool | complex | range | enum.Enum | None):
        yield repr(value)
    elif isinstance(value, np.ndarray | jax.Array) and value.dtype != object:
        array = np.asarray(jax.random.key_data(value) if callers.is_key(value) else value)
        yield f"{array.dtype.str}{array.shape}"
        yield np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    elif id(value) not in path:
        yield "("
        for part in _parts(value):
            yield from _pieces(part, path | {id(value)})
        yield ")"


def _parts(value: Any) -> Any:
    """What decides a compound value."""
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(map(fingerprint, value))
    if isinstance(value, os.PathLike):
        return [os.fspath(value)]
    if isinstance(value, types.ModuleType | type):
        return [value.__name__]
    if isinstance(value, ByValue):
        return [value.function]
    if isinstance(value, functools.partial):
        return [getattr(value.func, "fun", value.func), value.args, sorted(value.keywords.items())]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, types.FunctionType):
        return _function(value)
    if callable(value) and hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if dataclasses.is_dataclass(value):
        return [_type(value), *(getattr(value, field.name) for field in dataclasses.fields(value))]
    if hasattr(value, "toarray"):
        table = value.tocsr()
        return [table.shape, table.data, table.indices, table.indptr]
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        return [
            list(getattr(value, "columns", ())),
            array.tolist() if array.dtype == object else array,
        ]
    # Caches and, by scikit-learn's convention, what was fitted do not say what an object is.
    state = {
        name: part
        for name, part in getattr(value, "__dict__", {}).items()
        if not (
            name.endswith("_")
            or isinstance(getattr(type(value), name, None), functools.cached_property)
        )
    }
    return [_type(value), getattr(value, "__name__", None), state]


def _type(value: Any) -> Any:
    return [type(value).__name__, type(value).__call__ if callable(value) else None]


def _function(function: types.FunctionType) -> list[Any]:
    """A library's function is its name and what it closes over. A user's is also its code."""
    cells = [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
    code = function.__code__
    if (function.__module__ or "").startswith("jaxstrijov.") or code.co_filename.startswith(
        _LIBRARIES
    ):
        return [function.__name__, cells]
    used = {
        name: function.__globals__[name] for name in _names(code) if name in function.__globals__
    }
    return [code, function.__defaults__, function.__kwdefaults__, cells, used]


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
