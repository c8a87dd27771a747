"""What to time, and how: cold, warm, beside the peer, and again with a few more rows."""

import dataclasses
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from benchmarks.harness import duration, seconds

MORE_ROWS = 3
# A warm time is the best of the calls that fit into this many seconds, and of one at least.
PATIENCE = 0.4
# The threads of one side's BLAS spin for a while after its last call, and slow the other side.
REST = 0.15

compilations = []
jax.monitoring.register_event_duration_secs_listener(
    lambda event, _, **__: event.endswith("backend_compile_duration") and compilations.append(event)
)


def warm_seconds(job):
    time.sleep(REST)
    times = [seconds(job)]
    while sum(times) < PATIENCE and len(times) < 50:
        times.append(seconds(job))
    return min(times)


@dataclasses.dataclass
class Call:
    """`ours(*inputs)` beside `peer(*inputs)`.

    `name` is the public function's, or several with commas between if the call runs them all.
    """

    name: str
    ours: Callable
    peer_name: str = ""
    peer: Callable | None = None
    note: str = ""

    @property
    def names(self):
        return self.name.split(", ")

    def title(self):
        return f"{', '.join(f'`{name}`' for name in self.names)} {self.note}".strip()

    def measure(self, inputs, longer):
        """Cold, warm and peer seconds, and the programs that `longer` inputs compile."""

        def job(given=inputs):
            found = self.ours(*given)
            # JAX would sort and walk a run's dict of floats, which takes longer than reading it.
            is_run = isinstance(found, dict) and isinstance(next(iter(found.values())), dict)
            return found if is_run else jax.block_until_ready(found)

        jax.clear_caches()
        cold, warm = seconds(job), warm_seconds(job)
        before = len(compilations)
        if longer is not None:
            job(longer)
        compiled = len(compilations) - before
        return cold, warm, self.peer and warm_seconds(lambda: self.peer(*inputs)), compiled


@dataclasses.dataclass
class Command(Call):
    """A whole process. `ours(folder, *inputs)` writes its files and returns its arguments.

    `peer` is a Python script that does the same job, and runs in that folder. Cold is with an empty
    compilation cache, and warm with the one that the first run left.
    """

    peer: str | None = None

    def title(self):
        return f"`jaxstrijov {self.name}` {self.note}".strip()

    def measure(self, inputs, longer):
        with tempfile.TemporaryDirectory() as scratch:
            folder, cache = Path(scratch), Path(scratch, "cache")
            environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
            environment.pop("JAX_COMPILATION_CACHE_DIR", None)
            options = {"cwd": folder, "env": environment, "stdout": subprocess.DEVNULL}

            def run(*words):
                return seconds(
                    lambda: subprocess.run([sys.executable, *words], check=True, **options)
                )

            def words(given):
                return ["-m", "jaxstrijov", self.name, *shlex.split(self.ours(folder, *given))]

            cold, warm = run(*(command := words(inputs))), run(*command)
            peer = self.peer and run("-W", "ignore", "-c", self.peer)
            before = len(list(cache.rglob("*-cache")))
            if longer is not None:
                run(*words(longer))
            return cold, warm, peer, len(list(cache.rglob("*-cache"))) - before


@dataclasses.dataclass
class Table:
    """Cases that share their inputs, which are `make(*size)` for a tiny, usual and ten-times size.

    A size's first number counts rows, or the like. The usual size is run again with a few more.
    `label.format(*size)` heads a size's column.
    """

    label: str
    sizes: list[tuple]
    make: Callable
    cases: list[Call]

    def header(self):
        labels = [self.label.format(*size) for size in self.sizes]
        return f"| call | peer | {' | '.join(labels)} | recompiles |\n|---|---|" + "--:|" * 4

    def row(self, case):
        cells, recompiled = [], 0
        for place, size in enumerate(self.sizes):
            longer = self.make(size[0] + MORE_ROWS, *size[1:]) if place == 1 else None
            cold, warm, peer, compiled = case.measure(self.make(*size), longer)
            recompiled += compiled
            cells.append(f"{duration(cold, 2)}, {duration(warm, 2)}{against(warm, peer)}")
        return f"| {' | '.join([case.title(), case.peer_name, *cells, str(recompiled)])} |"


def against(ours, peer):
    if not peer:
        return ""
    ratio = peer / ours
    text = f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.2g}x"
    return f" ({text})" if round(ratio, 2) >= 1 else f" (**{text}**)"


TABLE_SIZES = [(50, 5), (1000, 20), (10_000, 20)]


def regression(rows, features):
    """Correlated columns, and a target that two of them explain. `y > 0` is a logistic outcome."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, features)) + rng.normal(size=(rows, 1))
    return X, X[:, 0] - X[:, 1] + rng.logistic(size=rows)


def saved(folder, X, y):
    """Write table.csv, with the columns x0, x1... and y, and return the arguments that read it."""
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    frame.to_csv(folder / "table.csv", index=False, float_format="%.6g")
    return "table.csv --target y"
