"""A user's own JAX functions: what they must return, and when they need compiling again."""

import functools
import hashlib
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jaxstrijov._base import callers
from jaxstrijov._base.hashing import ByValue
from jaxstrijov.stresstest._designs import Design, Sample


def as_it_stands(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any] | None:
    """`function`, to be compiled with the values that it reads now; None if `jit` would change it.

    `jit` knows a function by its identity, and would miss a global variable that has changed since
    the last run; the driver's fingerprint would miss a file. `jit` would also freeze a draw from
    NumPy's generator, which shows here as two different programs. What tracing raises is passed on.
    """

    def digest() -> bytes:
        # A new function each time, or JAX would answer from its cache.
        program = jax.jit(lambda *values: function(*values)).lower(*arguments)
        return hashlib.sha256(program.as_text().encode()).digest()

    with callers.float64():
        version = digest()
        return functools.partial(_versioned, version, function) if digest() == version else None


def _versioned(version: bytes, function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def design(name: str, function: Callable[[jax.Array], Any]) -> Design:
    """A function `key -> Sample` as a design."""
    sampler = Partial(ByValue(functools.partial(_sample, name, function)))
    return Design(name, math.nan, math.nan, sampler)


def checked_design(name: str, function: Callable[[jax.Array], Any]) -> Design:
    """The same, once it is known to draw a new data set from each key."""
    rule = f"The design {name!r} must be a JAX function that draws from its key with jax.random"
    try:
        pure = as_it_stands(functools.partial(_checked, name, function), callers.as_key(0))
    except TypeError as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{rule}, but under jax.jit it raised: {cause}") from error
    if pure is not None:
        found = design(name, pure)
        if not np.array_equal(found(callers.as_key(0)).y, found(callers.as_key(1)).y):
            return found
    raise ValueError(f"{rule}. Other random numbers would be the same in every replicate.")


def _sample(name: str, function: Callable[..., Any], key: jax.Array, snr: jax.Array) -> Sample:
    return _checked(name, function, key)


def _checked(name: str, function: Callable[..., Any], key: jax.Array) -> Sample:
    """The function's answer, as arrays of the right shapes."""
    answer = function(key)
    if not isinstance(answer, tuple | list) or not 2 <= len(answer) <= len(Sample._fields):
        raise ValueError(
            f"The design {name!r} must return a stresstest.Sample or a tuple (X, y), "
            f"not {type(answer).__name__}."
        )
    given = Sample(*answer)
    X, y = jnp.asarray(given.X, float), jnp.asarray(given.y, float)
    if X.ndim != 2 or y.shape != X.shape[:1]:
        raise ValueError(
            f"The design {name!r} must return X [row, feature] and y [row], "
            f"but their shapes are {X.shape} and {y.shape}."
        )
    shapes = {"coef": X.shape[1:], "covariance": 2 * X.shape[1:], "signal_variance": ()}
    known = (field for field in shapes if getattr(given, field) is not None)
    truth = {field: jnp.asarray(getattr(given, field), float) for field in known}
    for field, part in truth.items():
        if part.shape != shapes[field]:
            raise ValueError(
                f"The design {name!r} has {X.shape[1]} features, so its {field} must have the "
                f"shape {shapes[field]}, not {part.shape}."
            )
    return given._replace(X=X, y=y, **truth)
