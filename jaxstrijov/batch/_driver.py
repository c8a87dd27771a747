"""Map a function over items or replicates."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.hashing import ByValue
from jaxstrijov.batch import (
    _checkpoint,
    _cluster,
    _fingerprint,
    _hardware,
    _job,
    _plan,
    _precision,
    _rounds,
)
from jaxstrijov.batch._job import Job

# Replicate numbers are folded into a key as 32-bit integers.
_MOST_REPLICATES = 2**31 - 1


def map(
    function: Callable[..., Any],
    items: Any,
    *shared: Any,
    item_bytes: int | None = None,
    vectorised: bool = False,
    jit: bool = True,
    chunk: int | None = None,
    label: str = "Working",
) -> Any:
    """Stack `function(item, *shared)` over the leading axis of `items`.

    NumPy arguments give NumPy arrays, and run with 64-bit types whatever the x64 flag. JAX
    arguments give JAX arrays, also under `jit`, `vmap` and `grad`.

    Args:
        function: Returns a pytree of arrays. It compiles once for each chunk shape, and again
            when a value that it refers to changes, so pass data and swept settings as `shared`.
        items: A pytree of arrays with the same leading length.
        *shared: Pytrees of arrays that every item sees.
        item_bytes: Roughly the memory that one item needs while it runs, which sets the chunk size.
            By default it is estimated from the function's trace.
        vectorised: `function` takes a whole chunk of items, and returns a row for each.
        jit: If False, `function` is plain Python. It gets NumPy items, one at a time and in order.
        chunk: The items that a device takes at a time, to override the driver's choice.
        label: The name of the progress bar.

    >>> import numpy as np
    >>> from jaxstrijov import batch
    >>> batch.map(lambda row, w: row @ w, np.eye(3), np.array([1.0, 2.0, 3.0]))
    array([1., 2., 3.])
    """
    items = _as_arrays(items)
    leaves = jax.tree.leaves(items)
    lengths = {np.shape(leaf)[:1] for leaf in leaves}
    if len(lengths) != 1 or lengths & {(), (0,)}:
        raise ValueError("items must be arrays with one leading length, of at least 1.")
    count = len(leaves[0])

    def take(start: int, size: int) -> Any:
        # A short last chunk repeats its last item, so that it has the shape of the others.
        rows = slice(start, start + size) if start + size <= count else _numbers(start, size, count)
        return jax.tree.map(lambda leaf: leaf[rows], items)

    return _drive(function, count, take, items, shared, item_bytes, vectorised, jit, chunk, label)


def replicates(
    function: Callable[..., Any],
    count: int,
    *shared: Any,
    seed: int | jax.Array = 0,
    item_bytes: int | None = None,
    vectorised: bool = False,
    jit: bool = True,
    chunk: int | None = None,
    label: str = "Replicates",
) -> Any:
    """Stack `function(key, *shared)` over `count` replicates.

    Replicate i gets `jax.random.fold_in(key, i)`, so more replicates extend a run and never change
    it. `seed` is an integer or a key; the other arguments are those of `map`.

    >>> import jax
    >>> from jaxstrijov import batch
    >>> def largest(key):
    ...     return jax.random.uniform(key, (9,)).max()
    >>> print(batch.replicates(largest, 10_000).mean().round(2))
    0.9
    """
    count = inputs.count(count, "The number of replicates", high=_MOST_REPLICATES)
    keyed = functools.partial(_with_key, function, vectorised)
    take, shared = functools.partial(_numbers, count=count), (callers.as_key(seed), *shared)
    return _drive(keyed, count, take, None, shared, item_bytes, vectorised, jit, chunk, label)


def _as_arrays(tree: Any) -> Any:
    """Tables become arrays, since pandas would take a position for a label."""
    return callers.afresh(jax.tree.map(_as_array, tree))


def _as_array(leaf: Any) -> Any:
    if not hasattr(leaf, "iloc"):
        return leaf
    # Nullable numbers, and numbers beside booleans, would come out as Python objects.
    kinds = {dtype.kind for dtype in (leaf.dtypes if leaf.ndim == 2 else [leaf.dtype])}
    if (array := np.asarray(leaf)).dtype == object and kinds <= set("biuf"):
        return leaf.to_numpy(np.float64, na_value=np.nan)
    return array


def _numbers(start: int, size: int, count: int) -> np.ndarray:
    return np.minimum(np.arange(start, start + size), count - 1).astype(np.uint32)


def _with_key(
    function: Callable[..., Any], vectorised: bool, number: Any, key: jax.Array, *shared: Any
) -> Any:
    fold_in = functools.partial(jax.random.fold_in, key)
    return function((jax.vmap(fold_in) if vectorised else fold_in)(number), *shared)


def _drive(
    function: Callable[..., Any],
    count: int,
    take: Callable[[int, int], Any],
    items: Any,
    shared: tuple[Any, ...],
    item_bytes: int | None,
    vectorised: bool,
    jit: bool,
    chunk: int | None,
    label: str,
) -> Any:
    """Plan the work, and run it in the caller's trace or on the hardware."""
    # Plain Python may refer to data that is too large to read, such as a mapped file.
    version, traced, wide = _fingerprint.read(function) if jit else ("", False, [])
    traced = traced or callers.is_traced(items, shared)
    from_jax = traced or callers.from_jax(items, shared)
    job = Job(ByValue(function), vectorised, jit, version, bool(wide))
    shared = _as_arrays(shared) if jit else shared
    with _precision.holding(wide, contextlib.nullcontext() if from_jax else callers.float64()):
        if item_bytes is None:
            # A batch inside the function runs now only if JAX has not traced it before.
            with _checkpoint.suspended(), _cluster.locally():
                item_bytes = _job.item_bytes(take(0, 1), shared, job)
        copied = sum(x.nbytes for x in jax.tree.leaves(shared) if jit and isinstance(x, np.ndarray))
        _hardware.require_memory(item_bytes + copied, f"{label}: a single item")
        plan = _plan.plan(count, item_bytes, vectorised, chunk)
        if traced:
            return _job.run_traced(take(0, count), shared, job, plan)
        results = _rounds.run(_rounds.Work(job, count, take, items, shared, label), plan)
    return jax.tree.map(jnp.asarray, results) if from_jax else results
