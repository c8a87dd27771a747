"""Chunks on a pool of threads, gathered into arrays that are allocated once."""

import contextlib
import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
import scipy.linalg  # noqa: F401  JAX borrows SciPy's LAPACK, which must be loaded to be limited.
import threadpoolctl

from jaxstrijov.batch._plan import Plan

_ALIGNMENT, _LEAST_STAGED_BYTES = 64, 1 << 16
_thread_pools = functools.cache(threadpoolctl.ThreadpoolController)


def gather(
    run: Callable[[int], Any], count: int, plan: Plan, advance: Callable[[int], None]
) -> Any:
    """Call `run(start)` for each chunk, and return its rows in order as NumPy arrays.

    Workers take the next chunk when they are free and hold one at a time, so memory does not grow
    with `count`, apart from the results.
    """
    starts = iter(range(0, count, plan.chunk))
    lock, stop = threading.Lock(), threading.Event()
    results = None

    def work() -> None:
        nonlocal results
        while not stop.is_set():
            with lock:
                start = next(starts, None)
            if start is None:
                return
            size = min(plan.chunk, count - start)
            rows = jax.tree.map(np.asarray, run(start))
            with lock:
                if results is None:
                    results = jax.tree.map(lambda x: np.empty((count, *x.shape[1:]), x.dtype), rows)
            for whole, part in zip(jax.tree.leaves(results), jax.tree.leaves(rows), strict=True):
                whole[start : start + size] = part[:size]
            advance(size)

    def work_then_stop() -> None:
        try:
            work()
        finally:
            # After an error or Ctrl-C, the other workers finish their chunk and take no more.
            stop.set()

    if plan.workers == 1:
        work()
        return results
    with contextlib.ExitStack() as stack:
        # Every core already has a chunk, so LAPACK's own threads would only fight them.
        stack.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        pool = stack.enter_context(ThreadPoolExecutor(plan.workers - 1))
        others = [pool.submit(work_then_stop) for _ in range(plan.workers - 1)]
        work_then_stop()
        for other in others:
            other.result()
    return results


class Stage(threading.local):
    """Each worker's own room for its chunk, which serves again for its next one.

    JAX reads aligned memory in place. Anything else it copies to fresh pages, which is far slower.
    """

    def __init__(self) -> None:
        self._rooms: dict[int, np.ndarray] = {}

    def __call__(self, items: Any) -> Any:
        leaves, tree = jax.tree.flatten(items)
        return jax.tree.unflatten(tree, map(self._aligned, range(len(leaves)), leaves))

    def _aligned(self, number: int, leaf: Any) -> Any:
        if not isinstance(leaf, np.ndarray) or leaf.nbytes < _LEAST_STAGED_BYTES:
            return leaf
        if number not in self._rooms:
            memory = np.empty(leaf.nbytes + _ALIGNMENT, np.uint8)
            memory = memory[-memory.ctypes.data % _ALIGNMENT :][: leaf.nbytes]
            self._rooms[number] = memory.view(leaf.dtype).reshape(leaf.shape)
        np.copyto(self._rooms[number], leaf)
        return self._rooms[number]
