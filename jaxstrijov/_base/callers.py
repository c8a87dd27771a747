"""One name, two kinds of caller.

NumPy, pandas and list arguments are computed in float64, whatever the x64 flag, and come back as
NumPy arrays. As soon as one argument is a JAX array or tracer, the computation keeps its dtype and
returns JAX arrays, so it works under `jit`, `vmap` and `grad`.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base.status import Status

Array = Any
"""A NumPy array for NumPy callers, a JAX array for JAX callers."""


def is_key(value: Any) -> bool:
    """Whether `value` is a typed JAX random key."""
    return isinstance(value, jax.Array) and jnp.issubdtype(value.dtype, jax.dtypes.prng_key)


def is_traced(*arguments: Any) -> bool:
    """Whether any leaf of the arguments is under `jit`, `vmap` or `grad`."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(arguments))


def from_jax(*arguments: Any) -> bool:
    """Whether the arguments come from a JAX caller. A concrete key is only a seed, not data."""
    leaves = jax.tree.leaves(arguments)
    return is_traced(leaves) or any(isinstance(x, jax.Array) and not is_key(x) for x in leaves)


def float_dtype(*arguments: Any) -> np.dtype:
    """The dtype to compute in: float64, or that of the JAX arguments, and float32 at least."""
    if not from_jax(arguments):
        return np.dtype(np.float64)
    arrays = [x for x in jax.tree.leaves(arguments) if isinstance(x, jax.Array) and not is_key(x)]
    return jnp.promote_types(jnp.result_type(float, *arrays), jnp.float32)


@contextlib.contextmanager
def float64() -> Iterator[None]:
    """Evaluate at once and in float64, even inside a caller's `jit`. Never enter it with tracers.

    The context is thread-local, so each worker of a pool must enter it for itself.
    """
    with jax.core.eval_context(), jax.enable_x64(True):
        yield


def call[T](kernel: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """Run a jitted kernel on `arguments` by the rule of this module; `options` pass untouched."""
    arguments = afresh(arguments)
    if from_jax(arguments):
        return kernel(*arguments, **options)
    with float64():
        return jax.tree.map(_to_numpy, kernel(*arguments, **options))


def afresh[T](tree: T) -> T:
    """The same NumPy arrays as new objects.

    JAX remembers the form that it gave an object in a live program, and uses it again whatever the
    x64 flag. An array that a user's own `jit` has seen would reach our kernels in 32 bits.
    """
    return jax.tree.map(lambda leaf: leaf.view() if type(leaf) is np.ndarray else leaf, tree)


def _to_numpy(leaf: Any) -> Any:
    # A copy, because a view of a JAX buffer is read-only; `[()]` turns 0-d arrays into scalars.
    return leaf if is_key(leaf) else np.array(leaf)[()]


def require(status: Array, *, allow: tuple[Status, ...] = ()) -> None:
    """Raise for a single NumPy fit that failed. JAX callers and batches read `status` instead."""
    if not from_jax(status) and np.ndim(status) == 0 and status not in (Status.OK, *allow):
        raise ValueError(Status(int(status)).message)


def first_failure(*checks: tuple[Array, Status | Array]) -> jax.Array:
    """The status of the first `(failed, status)` pair that failed, or `Status.OK`."""
    status = jnp.int32(Status.OK)
    for failed, code in reversed(checks):
        status = jnp.where(failed, jnp.int32(code), status)
    return status


def as_key(seed: int | jax.Array) -> jax.Array:
    """A typed key from an integer or a key, the same whatever the x64 flag."""
    if is_key(seed):
        return jnp.asarray(seed)
    if isinstance(seed, jax.Array):
        return jax.random.wrap_key_data(seed) if seed.ndim else jax.random.key(seed)
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise ValueError(f"seed must be a JAX key or an integer from 0 to 2**63 - 1, not {seed!r}.")
    with float64():
        return jax.random.key(int(seed))
