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
from jaxstrijov.batch import _hardware, _job, _plan, _rounds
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

    NumPy arguments are computed in float64 and give NumPy arrays. JAX arguments keep their dtype
    and give JAX arrays, also under `jit`, `vmap` and `grad`.

    Args:
        function: Returns a pytree of arrays. It compiles once for each chunk shape; bind its
            settings with `functools.partial`, and pass arrays as `shared`.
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
    leaves = jax.tree.leaves(items)
    lengths = {np.shape(leaf)[:1] for leaf in leaves}
    if len(lengths) != 1 or lengths & {(), (0,)}:
        raise ValueError("items must be arrays with one leading length, of at least 1.")
    count = len(leaves[0])

    def take(start: int, size: int) -> Any:
        # A short last chunk repeats its last item, so that it has the shape of the others.
        rows = slice(start, start + size) if start + size <= count else _numbers(start, size, count)
        return jax.tree.map(lambda leaf: leaf[rows], items)

    job = Job(ByValue(function), vectorised, jit)
    work = _rounds.Work(job, count, take, shared, label, identity=(function, items, shared))
    return _drive(work, (items, shared), item_bytes, chunk)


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
    key = callers.as_key(seed)
    job = Job(ByValue(functools.partial(_with_key, function, vectorised)), vectorised, jit)
    take = functools.partial(_numbers, count=count)
    work = _rounds.Work(job, count, take, (key, *shared), label, (function, count, key, shared))
    return _drive(work, work.shared, item_bytes, chunk)


def _numbers(start: int, size: int, count: int) -> np.ndarray:
    return np.minimum(np.arange(start, start + size), count - 1).astype(np.uint32)


def _with_key(
    function: Callable[..., Any], vectorised: bool, number: Any, key: jax.Array, *shared: Any
) -> Any:
    fold_in = functools.partial(jax.random.fold_in, key)
    return function((jax.vmap(fold_in) if vectorised else fold_in)(number), *shared)


def _drive(work: _rounds.Work, arguments: Any, item_bytes: int | None, chunk: int | None) -> Any:
    """Plan the work, and run it in the caller's trace or on the hardware."""
    traced, from_jax = callers.is_traced(arguments), callers.from_jax(arguments)
    with contextlib.nullcontext() if from_jax else callers.float64():
        if item_bytes is None:
            item_bytes = _job.item_bytes(work.take(0, 1), work.shared, work.job)
        _hardware.require_memory(item_bytes, f"{work.label}: a single item")
        plan = _plan.plan(work.count, item_bytes, work.job.vectorised, chunk)
        if traced:
            return _job.run_traced(work.take(0, work.count), work.shared, work.job, plan)
        results = _rounds.run(work, plan)
    return jax.tree.map(jnp.asarray, results) if from_jax else results
