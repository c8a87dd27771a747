"""A function made ready to take chunks: compiled, sharded, and measured."""

import functools
import math
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxstrijov._base.hashing import ByValue
from jaxstrijov.batch import _hardware
from jaxstrijov.batch._plan import Plan

_ITEMS = "items"
# An operation holds its operands and its result at once, and XLA keeps a few of those alive.
_LIVE_ARRAYS = 4
# XLA leaves half of AVX-512's width unused, which costs long elementwise loops up to a quarter.
_WIDE_VECTORS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
# XLA splits an operation over its own threads, which only fight workers that fill the cores.
_ONE_THREAD = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}


class Job(NamedTuple):
    """A function, and how it takes its items.

    `jit` knows a function by its identity, and would miss a change in a global variable that it
    reads. So the fingerprint of all that it reads is its `version`. `holds_arrays` says that
    this includes NumPy arrays, which JAX remembers (see `callers.afresh`).
    """

    function: ByValue
    vectorised: bool
    jit: bool
    version: str
    holds_arrays: bool

    def __call__(self, *arguments: Any) -> Any:
        """Trace the function. Its arrays enter as copies, and so stay free for the user's `jit`."""
        if not self.holds_arrays:
            return self.function(*arguments)
        program, shapes = jax.make_jaxpr(lambda: self.function(*arguments), return_shape=True)()
        constants = [x if isinstance(x, jax.Array) else np.array(x) for x in program.consts]
        results = jax.core.eval_jaxpr(program.jaxpr, constants)
        return jax.tree.unflatten(jax.tree.structure(shapes), results)


@functools.partial(jax.jit, static_argnames="job")
def _apply(item: Any, shared: tuple[Any, ...], job: Job) -> Any:
    """Jitted, so that measuring the function and running it share one trace."""
    return job(item, *shared)


def _chunk(
    items: Any, shared: tuple[Any, ...], job: Job, side_by_side: bool, devices: tuple[Any, ...] = ()
) -> Any:
    """A row for each item. Several devices take a slice each, and exchange nothing."""

    def on_one_device(items: Any, shared: tuple[Any, ...]) -> Any:
        if job.vectorised:
            return job(items, *shared)

        def one(item: Any) -> Any:
            return _apply(item, shared, job)

        # On a CPU, vmap leaves the cache and makes every loop wait for the slowest item.
        return jax.vmap(one)(items) if side_by_side else jax.lax.map(one, items)

    if len(devices) < 2:
        return on_one_device(items, shared)
    split = PartitionSpec(_ITEMS)
    sharded = jax.shard_map(
        on_one_device,
        mesh=Mesh(devices, (_ITEMS,)),
        in_specs=(split, PartitionSpec()),
        out_specs=split,
        check_vma=False,
    )
    return sharded(items, shared)


_chunk_jit = functools.partial(jax.jit, _chunk, static_argnames=("job", "side_by_side", "devices"))
run_chunk = _chunk_jit()


def whole_program(plan: Plan) -> Callable[..., Any]:
    """`run_chunk` outside any trace, where it may have options for the compiler."""
    return run_chunk if plan.side_by_side else _for_cpu(2 * plan.workers > _hardware.cores())


@functools.cache
def _for_cpu(cores_are_busy: bool) -> Callable[..., Any]:
    options = _WIDE_VECTORS | (_ONE_THREAD if cores_are_busy else {})
    try:
        jax.jit(lambda: 0, compiler_options=options).lower().compile()
    except jax.errors.JaxRuntimeError:
        # XLA's options come and go between releases.
        return run_chunk
    return _chunk_jit(compiler_options=options)


def place(arrays: Any, plan: Plan, *, split: bool) -> Any:
    """Put arrays on the plan's devices: a slice on each if `split`, and otherwise a copy."""
    if len(plan.devices) == 1:
        return jax.device_put(arrays, plan.devices[0])
    layout = PartitionSpec(_ITEMS) if split else PartitionSpec()
    return jax.device_put(arrays, NamedSharding(Mesh(plan.devices, (_ITEMS,)), layout))


def run_plain(items: Any, shared: tuple[Any, ...], job: Job) -> Any:
    """The same for a plain Python function, which takes one item unless it is vectorised."""
    if job.vectorised:
        return job.function(items, *shared)
    result = job.function(jax.tree.map(lambda leaf: leaf[0], items), *shared)
    return jax.tree.map(lambda leaf: np.asarray(leaf)[None], result)


def run_traced(items: Any, shared: tuple[Any, ...], job: Job, plan: Plan) -> Any:
    """All chunks as one loop inside the caller's trace."""
    if not job.jit:
        raise ValueError("A plain Python function (jit=False) cannot run under jit, vmap or grad.")
    count = len(jax.tree.leaves(items)[0])
    chunk = min(plan.chunk, count) if job.vectorised or plan.side_by_side else count
    index = np.minimum(np.arange(-(-count // chunk) * chunk), count - 1).reshape(-1, chunk)
    chunks = jax.tree.map(lambda leaf: leaf[None] if chunk == count else leaf[index], items)
    rows = jax.lax.map(lambda part: run_chunk(part, shared, job, plan.side_by_side), chunks)
    return jax.tree.map(lambda leaf: leaf.reshape(index.size, *leaf.shape[2:])[:count], rows)


def item_bytes(items: Any, shared: tuple[Any, ...], job: Job) -> int:
    """Roughly the memory of a chunk of one item, from the largest array in its trace."""
    if not job.jit:
        return 0
    item = items if job.vectorised else jax.tree.map(lambda leaf: leaf[0], items)
    return _LIVE_ARRAYS * _largest_array(_apply.trace(item, shared, job).jaxpr)


_LARGEST: "weakref.WeakKeyDictionary[Any, int]" = weakref.WeakKeyDictionary()


def _largest_array(program: Any) -> int:
    """Remembered, since walking a large program takes longer than a small batch of it does."""
    if program in _LARGEST:
        return _LARGEST[program]
    sizes = [0]
    for equation in program.eqns:
        sizes += (8 * math.prod(getattr(result.aval, "shape", ())) for result in equation.outvars)
        bodies = jax.tree.leaves(list(equation.params.values()), lambda x: isinstance(x, dict))
        sizes += (_largest_array(body) for body in bodies if hasattr(body, "eqns"))
    return _LARGEST.setdefault(program, max(sizes))
