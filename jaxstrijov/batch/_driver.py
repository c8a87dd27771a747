"""Map a function over items or replicates."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.hashing import ByValue
from jaxstrijov.batch import _plan, _pool, _progress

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
            By default, the size of an item and the shared arrays.
        vectorised: `function` takes a whole chunk of items, and returns a row for each.
        jit: If False, `function` is plain Python. It gets NumPy items, one at a time and in order.
        chunk: Items in a chunk, to override the driver's choice.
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
    if item_bytes is None:
        item_bytes = _bytes(items) // count + _bytes(shared)

    def take(start: int, size: int) -> Any:
        # A short last chunk repeats its last item, so that it has the shape of the others.
        index = np.minimum(np.arange(start, start + size), count - 1)
        rows = slice(start, start + size) if start + size <= count else index
        return jax.tree.map(lambda leaf: leaf[rows], items)

    plan = _plan.plan(count, item_bytes, vectorised, chunk)
    job = _Job(ByValue(function), vectorised, jit)
    if callers.is_traced(items, shared):
        return _run_traced(job, plan, items, shared)
    return _run(job, plan, count, take, shared, label, callers.from_jax(items, shared))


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
    if item_bytes is None:
        item_bytes = _bytes(shared)

    def take(start: int, size: int) -> np.ndarray:
        return np.minimum(np.arange(start, start + size), count - 1).astype(np.uint32)

    plan = _plan.plan(count, item_bytes, vectorised, chunk)
    keyed = functools.partial(_with_key, function, vectorised)
    job = _Job(ByValue(keyed), vectorised, jit)
    if callers.is_traced(key, shared):
        return _run_traced(job, plan, take(0, count), (key, *shared))
    return _run(job, plan, count, take, (key, *shared), label, callers.from_jax(shared))


def _with_key(
    function: Callable[..., Any], vectorised: bool, number: Any, key: jax.Array, *shared: Any
) -> Any:
    fold_in = functools.partial(jax.random.fold_in, key)
    return function((jax.vmap(fold_in) if vectorised else fold_in)(number), *shared)


class _Job(NamedTuple):
    """A function, and how it takes its items."""

    function: ByValue
    vectorised: bool
    jit: bool


@functools.partial(jax.jit, static_argnames=("job", "side_by_side"))
def _chunk(items: Any, shared: tuple[Any, ...], job: _Job, side_by_side: bool) -> Any:
    if job.vectorised:
        return job.function(items, *shared)

    def one(item: Any) -> Any:
        return job.function(item, *shared)

    # On a CPU, vmap leaves the cache and makes every loop wait for the slowest item.
    return jax.vmap(one)(items) if side_by_side else jax.lax.map(one, items)


def _run(
    job: _Job,
    plan: _plan.Plan,
    count: int,
    take: Callable[[int, int], Any],
    shared: tuple[Any, ...],
    label: str,
    from_jax: bool,
) -> Any:
    """Run concrete items, chunk by chunk."""
    x64 = bool(jax.enable_x64.value) or not from_jax
    if job.jit:
        with jax.core.eval_context(), jax.enable_x64(x64):
            shared = jax.device_put(shared)
    else:
        # Plain Python holds the interpreter's lock, and need not be safe for threads.
        plan = plan._replace(chunk=1, workers=1)

    stage = _pool.Stage()

    def run(start: int) -> Any:
        with jax.core.eval_context(), jax.enable_x64(x64):
            items = take(start, plan.chunk)
            if job.jit:
                return _chunk(stage(items), shared, job, plan.side_by_side)
            if job.vectorised:
                return job.function(items, *shared)
            result = job.function(jax.tree.map(lambda leaf: leaf[0], items), *shared)
            return jax.tree.map(lambda leaf: np.asarray(leaf)[None], result)

    with _progress.task(label, count) as advance:
        results = _pool.gather(run, count, plan, advance)
    return jax.tree.map(jnp.asarray, results) if from_jax else results


def _run_traced(job: _Job, plan: _plan.Plan, items: Any, shared: tuple[Any, ...]) -> Any:
    """The same chunks as one loop inside the caller's trace."""
    if not job.jit:
        raise ValueError("A plain Python function (jit=False) cannot run under jit, vmap or grad.")
    count = len(jax.tree.leaves(items)[0])
    chunk = min(plan.chunk, count) if job.vectorised or plan.side_by_side else count
    index = np.minimum(np.arange(-(-count // chunk) * chunk), count - 1).reshape(-1, chunk)
    chunks = jax.tree.map(lambda leaf: leaf[None] if chunk == count else leaf[index], items)
    rows = jax.lax.map(lambda part: _chunk(part, shared, job, plan.side_by_side), chunks)
    return jax.tree.map(lambda leaf: leaf.reshape(index.size, *leaf.shape[2:])[:count], rows)


def _bytes(tree: Any) -> int:
    return sum(8 * np.size(leaf) for leaf in jax.tree.leaves(tree))
