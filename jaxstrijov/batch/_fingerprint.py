"""A digest of settings, data and functions, which is the same in every process."""

import copyreg
import dataclasses
import enum
import functools
import hashlib
import numbers
import os
import random
import types
import uuid
from collections.abc import Iterator, Mapping, MappingView
from typing import Any, TypeAliasType

import jax
import numpy as np

from jaxstrijov._base import callers
from jaxstrijov._base.hashing import ByValue
from jaxstrijov.batch import _code

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
# Each process seeds these differently, and objects such as SciPy's distributions hold them unused.
_GLOBAL_GENERATORS = (vars(np.random.mtrand)["_rand"], vars(random)["_inst"])


def fingerprint(value: Any) -> str:
    """Equal for equal values, however they were spelt: 4 or 4.0, a list or a tuple."""
    return Reading(value).digest


class Reading:
    """All that decides a value, down to what a user's functions refer to.

    Attributes:
        digest: The fingerprint.
        traced: Whether a part is under `jit`, `vmap` or `grad`.
        draws: Whether a user's function refers to a generator of NumPy's or Python's.
        wide: Its NumPy arrays of 64 bits, which JAX reads according to the x64 flag.
    """

    def __init__(self, value: Any) -> None:
        self.traced = self.draws = False
        self.wide: list[np.ndarray] = []
        # Each entry keeps its value alive, so that no other can take its id.
        self._seen: dict[tuple[int, bool], tuple[Any, bytes]] = {}
        self.digest = hashlib.sha256(self._spell(value, refits=False)).hexdigest()

    def _spell(self, value: Any, refits: bool) -> bytes:
        """`refits` says that the function which holds the value calls `fit`."""
        if isinstance(value, np.number | np.bool_ | np.str_):
            value = value.item()
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, str | bytes | enum.Enum | None | numbers.Number):
            return f"{value!a}\0".encode()
        if (place := (id(value), refits)) not in self._seen:
            self._seen[place] = value, b"cycle"
            self._seen[place] = value, hashlib.sha256(self._content(value, refits)).digest()
        return self._seen[place][1]

    def _content(self, value: Any, refits: bool) -> bytes:
        if isinstance(value, list | tuple):
            parts = value
        elif isinstance(value, types.FunctionType):
            parts, held, names = _code.of_function(value)
            self.draws |= any(isinstance(part, _GENERATORS) for part in held)
            refits = any(name.startswith("fit") for name in names) if names else refits
        elif isinstance(value, jax.core.Tracer):
            self.traced = True
            return b"tracer"
        elif isinstance(value, np.ndarray | jax.Array) and value.dtype != object:
            if type(value) is np.ndarray and value.dtype in (np.float64, np.int64):
                self.wide.append(value)
            array = np.asarray(jax.random.key_data(value) if callers.is_key(value) else value)
            cells = hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
            return f"{value.dtype}{array.shape}".encode() + cells.digest()
        elif isinstance(value, set | frozenset):
            return b"".join(sorted(self._spell(part, refits) for part in value))
        else:
            parts = _parts(value, refits)
        return b"".join([self._spell(part, refits) for part in parts])


def read(function: Any) -> tuple[str, bool, list[np.ndarray]]:
    """The function's version, whether it reads a tracer, and the 64-bit arrays that it reads."""
    try:
        reading = Reading(function)
    except Exception:
        # If in doubt, it compiles afresh.
        return uuid.uuid4().hex, False, []
    return uuid.uuid4().hex if reading.traced else reading.digest, reading.traced, reading.wide


def _parts(value: Any, refits: bool) -> Any:
    """What decides a compound value."""
    if isinstance(value, functools.partial):
        # JAX's Partial puts a shim around its function.
        return [getattr(value.func, "fun", value.func), value.args, sorted(value.keywords.items())]
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, MappingView):
        return value
    if isinstance(value, type):
        return _code.of_class(value)
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    if isinstance(value, types.CodeType):
        return _code.of_code(value)
    if isinstance(value, TypeAliasType):
        return _code.of_alias(value)
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, ByValue):
        return [value.function]
    if isinstance(value, os.PathLike):
        return [os.fspath(value)]
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if dataclasses.is_dataclass(value):
        return [type(value), *(getattr(value, field.name) for field in dataclasses.fields(value))]
    if hasattr(value, "tocsr"):
        table = value.tocsr()
        return [table.shape, table.data, table.indices, table.indptr]
    if hasattr(value, "iloc") and value.ndim == 2:
        return value.items()
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        categories = getattr(getattr(value, "dtype", None), "categories", None)
        labels = value.index if hasattr(value, "iloc") else None
        return [array.tolist() if array.dtype == object else array, categories, labels]
    if hasattr(value, "get_params"):
        # What a scikit-learn estimator has learnt is lost when it is fitted again.
        return [type(value), value.get_params(deep=False) if refits else vars(value)]
    return [type(value), getattr(value, "__name__", None), *_state(value)]


def _state(value: Any) -> list[Any]:
    """What pickle would keep of an object, less its caches. Of a file or a lock, nothing."""
    if isinstance(value, Iterator) or any(value is generator for generator in _GLOBAL_GENERATORS):
        return []
    registered = copyreg.dispatch_table.get(type(value))
    try:
        reduced = registered(value) if registered else value.__reduce_ex__(4)
    except (TypeError, NotImplementedError, RuntimeError):
        return []
    parts: list[Any] = [reduced] if isinstance(reduced, str) else list(reduced[1:])
    for position, part in enumerate(parts):
        if isinstance(part, Iterator):
            parts[position] = list(part)
        elif isinstance(part, dict):
            parts[position] = {
                name: attribute
                for name, attribute in part.items()
                if not isinstance(getattr(type(value), str(name), None), functools.cached_property)
            } or None
    return parts
