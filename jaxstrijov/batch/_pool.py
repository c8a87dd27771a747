"""Chunks on a pool of threads, gathered into arrays that are allocated once."""

import functools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import jax
import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov.batch._hardware import cores, require_memory
from jaxstrijov.batch._plan import Plan


@functools.cache
def _thread_pools() -> Any:
    """Imported late, because threadpoolctl sets an environment variable."""
    import scipy.linalg  # noqa: F401  JAX borrows SciPy's LAPACK, which must be loaded to be found.
    import threadpoolctl

    return threadpoolctl.ThreadpoolController()


@functools.cache
def _workers() -> ThreadPoolExecutor:
    """The threads stay, because starting them would cost more than a small batch does."""
    return ThreadPoolExecutor(cores(), "jaxstrijov")


class Rows:
    """The results of a batch, in NumPy arrays that are allocated once."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.leaves: list[np.ndarray] = []
        self.structure: Any = None
        self._lock = threading.Lock()

    def put(self, start: int, parts: Sequence[np.ndarray]) -> None:
        """Store the leaves of some rows."""
        with self._lock:
            if not self.leaves:
                needed = self.count * sum(part[:1].nbytes for part in parts)
                require_memory(needed, f"The results of {self.count:,} items", on_host=True)
                self.leaves = [np.empty((self.count, *p.shape[1:]), p.dtype) for p in parts]
            if [p.shape[1:] for p in parts] != [leaf.shape[1:] for leaf in self.leaves]:
                raise ValueError(
                    "The function must return arrays of the same shapes for every item."
                )
            # Plain Python may return 0 for one item and 0.5 for the next.
            self.leaves = [
                leaf.astype(np.result_type(leaf, part), copy=False)
                for leaf, part in zip(self.leaves, parts, strict=True)
            ]
        for leaf, part in zip(self.leaves, parts, strict=True):
            leaf[start : start + len(part)] = part

    def get(self, span: range) -> list[np.ndarray]:
        """The leaves of some rows."""
        return [leaf[span.start : span.stop] for leaf in self.leaves]


def fill(
    rows: Rows, run: Callable[[int], Any], span: range, plan: Plan, advance: Callable[[int], None]
) -> None:
    """Call `run(start)` for each of the plan's calls in `span`, and store what it returns.

    Workers take the next call when they are free and hold one at a time, so memory does not grow
    with the span, apart from the results.
    """
    starts = iter(span[:: plan.call])
    lock, stop = threading.Lock(), threading.Event()

    def work() -> None:
        try:
            while not stop.is_set():
                with lock:
                    start = next(starts, None)
                if start is None:
                    return
                size = min(plan.call, span.stop - start)
                parts, structure = jax.tree.flatten(run(start))
                if rows.structure is not None and rows.structure != structure:
                    raise ValueError("The function must return the same fields for every item.")
                rows.structure = structure
                if any(np.shape(part)[:1] != (plan.call,) for part in parts):
                    raise ValueError("A vectorised function must return a row for each item.")
                rows.put(start, [np.asarray(part)[:size] for part in parts])
                advance(size)
        finally:
            # After an error or Ctrl-C, the other workers finish their call and take no more.
            stop.set()

    if plan.workers * len(plan.devices) == 1:
        return work()
    # Every core already has a chunk, so LAPACK's own threads would only fight them.
    with _thread_pools().limit(limits=1, user_api="blas"):
        others = [_workers().submit(work) for _ in range(plan.workers - 1)]
        try:
            work()
        finally:
            # One that has not begun may be queued behind the very batch that this one is part of.
            others = [other for other in others if not other.cancel()]
            wait(others)
        for other in others:
            other.result()
    return None


class Stage(threading.local):
    """Each worker's own aligned room for its chunk, which serves again for its next one."""

    def __init__(self) -> None:
        self._rooms: dict[int, np.ndarray] = {}

    def __call__(self, items: Any) -> Any:
        leaves, tree = jax.tree.flatten(items)
        return jax.tree.unflatten(tree, map(self._aligned, range(len(leaves)), leaves))

    def _aligned(self, number: int, leaf: Any) -> Any:
        if not isinstance(leaf, np.ndarray) or leaf.nbytes < inputs.ALIGNED_FROM:
            return leaf
        if number not in self._rooms or self._rooms[number].shape != leaf.shape:
            self._rooms[number] = inputs.aligned_empty(leaf.shape, leaf.dtype)
        np.copyto(self._rooms[number], leaf)
        return self._rooms[number]
