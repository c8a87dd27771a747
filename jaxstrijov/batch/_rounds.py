"""Run a batch in rounds. After each, the processes share their rows and the checkpoint keeps them.

With one process and no checkpoint, the whole batch is one round.
"""

import contextlib
import dataclasses
import re
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxstrijov._base import callers
from jaxstrijov.batch import _checkpoint, _cluster, _job, _pool, _progress
from jaxstrijov.batch._job import Job
from jaxstrijov.batch._plan import Plan

# The first round holds the compilation, so its time says little about the next.
_GREATEST_GROWTH = 8
# These settings are thread-local, and each worker must have the caller's.
_SETTINGS = (
    jax.enable_x64,
    jax.default_device,
    jax.default_matmul_precision,
    jax.threefry_partitionable,
)
_PART = re.compile(r"rows-(\d+)-(\d+)\.npz")


@dataclasses.dataclass(frozen=True)
class Work:
    """A batch: `take(start, size)` gives a chunk of its `items`, which replicates do not have."""

    job: Job
    count: int
    take: Callable[[int, int], Any]
    items: Any
    shared: tuple[Any, ...]
    label: str


class _Runner:
    """Fills rows on this process's devices."""

    def __init__(self, work: Work, plan: Plan) -> None:
        self.work, self.plan, self.shared = work, plan, work.shared
        self.settings = {setting: setting.value for setting in _SETTINGS}
        if plan.side_by_side and jax.default_matmul_precision.value is None:
            # A GPU's default keeps three digits of a float32 product, where a CPU keeps seven.
            self.settings[jax.default_matmul_precision] = "highest"
        self.stage = _pool.Stage()
        if work.job.jit:
            with jax.core.eval_context():
                self.shared = _job.place(work.shared, plan, split=False)
        else:
            # Plain Python holds the interpreter's lock, and need not be safe for threads.
            self.plan = Plan(plan.chunk if work.job.vectorised else 1, plan.devices[:1], 1, False)

    def call(self, start: int, run_chunk: Callable[..., Any] | None = None) -> Any:
        """The rows of one call. A batch inside the function is this process's own affair."""
        job, plan = self.work.job, self.plan
        with jax.core.eval_context(), _cluster.locally(), contextlib.ExitStack() as stack:
            for setting, value in self.settings.items():
                if setting.value != value:
                    stack.enter_context(setting(value))
            items = self.work.take(start, plan.call)
            if not job.jit:
                return _job.run_plain(items, self.shared, job)
            items = self.stage(items)
            # A JAX array would keep the work on the device where it lies.
            if len(plan.devices) > 1 or callers.from_jax(items):
                items = _job.place(items, plan, split=True)
            run_chunk = run_chunk or _job.whole_program(plan)
            return run_chunk(items, self.shared, job, plan.side_by_side, plan.devices)

    def fill(self, rows: _pool.Rows, span: range, advance: Callable[[int], None]) -> None:
        """Fill a span. If an estimate was too low and memory runs out, halve the chunk."""
        while True:
            try:
                return _pool.fill(rows, self.call, span, self.plan, advance)
            except (jax.errors.JaxRuntimeError, ValueError) as error:
                if "RESOURCE_EXHAUSTED" not in str(error):
                    raise
                if self.plan.chunk == 1:
                    raise ValueError(
                        f"{self.work.label}: a single item does not fit. {error}"
                    ) from None
                self.plan = self.plan._replace(chunk=self.plan.chunk // 2)


def run(work: Work, plan: Plan) -> Any:
    """The rows of a batch, on every process."""
    rows, runner = _pool.Rows(work.count), _Runner(work, plan)
    identity = work.job.function, work.items, work.shared
    with (
        _checkpoint.entry((work.count, _checkpoint.numerics()), identity) as store,
        _progress.task(work.label, work.count) as advance,
    ):
        done = _restore(store, rows)
        advance(done)
        # Fewer items than processes are not worth an exchange: each computes them all.
        together = 1 < _cluster.processes() <= work.count
        if store is None and not together:
            runner.fill(rows, range(work.count), advance)
        else:
            _in_rounds(runner, rows, done, store, together, advance)
        if rows.structure is None:
            rows.structure = jax.tree.structure(runner.call(0, _job.run_chunk.eval_shape))
    return jax.tree.unflatten(rows.structure, rows.leaves)


def _in_rounds(
    runner: _Runner,
    rows: _pool.Rows,
    done: int,
    store: _checkpoint.Store | None,
    together: bool,
    advance: Callable[[int], None],
) -> None:
    processes, me = (_cluster.processes(), jax.process_index()) if together else (1, 0)
    unit = runner.plan.call * runner.plan.workers
    if together:
        work = runner.work
        settings = work.count, work.job.version, _checkpoint.numerics()
        unit = max(_cluster.agree(settings, (work.items, work.shared), proposal=unit))
    share, elapsed = unit, 0.0

    def my_part(span: range) -> list[np.ndarray]:
        began = time.perf_counter()
        runner.fill(rows, span, advance)
        return [np.asarray(time.perf_counter() - began), *(rows.get(span) if span else [])]

    while done < rows.count:
        stop = min(done + share * processes, rows.count)
        bounds = [done + (stop - done) * i // processes for i in range(processes + 1)]
        mine = range(bounds[me], bounds[me + 1])
        parts = _cluster.exchange(my_part, mine) if together else [my_part(mine)]
        for process, (start, (_, *leaves)) in enumerate(zip(bounds, parts, strict=False)):
            if process != me and leaves:
                rows.put(start, leaves)
        advance(stop - done - len(mine))
        if store is not None:
            store.write(f"rows-{done}-{stop}.npz", rows.get(range(done, stop)))
        # Every process sees the same times, and so chooses the same next round.
        seconds = max(float(part[0]) for part in parts)
        done, elapsed = stop, elapsed + seconds
        growth = min(_checkpoint.interval(elapsed) / max(seconds, 1e-9), _GREATEST_GROWTH)
        share = unit * max(round(share * growth / unit), 1)


def _restore(store: _checkpoint.Store | None, rows: _pool.Rows) -> int:
    """Load the rows that an earlier run saved, and return how many there are."""
    done = 0
    if store is not None:
        parts = filter(None, map(_PART.fullmatch, store.names()))
        for start, stop, name in sorted((int(part[1]), int(part[2]), part[0]) for part in parts):
            if start <= done < stop:
                rows.put(start, store.read(name))
                done = stop
    return done
