"""Functions as static arguments of `jit`."""

import functools
from collections.abc import Callable
from typing import Any


class ByValue:
    """A function that compares by value, so that an equal `functools.partial` compiles nothing."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._identity = _identity(function)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.function(*arguments, **options)

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ByValue) and self._identity == other._identity


def _identity(value: Any) -> Any:
    if isinstance(value, functools.partial):
        return _identity((value.func, value.args, tuple(sorted(value.keywords.items()))))
    if isinstance(value, tuple):
        return (type(value), *map(_identity, value))
    try:
        hash(value)
    except TypeError:
        # An array or a list may change in place, so it equals nothing and is traced afresh.
        return object()
    return type(value), value
