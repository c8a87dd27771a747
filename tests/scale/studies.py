"""A small run of every study, on the hardware that the command line names.

python studies.py OUT.npz MODE [ARGUMENT...]
"""

import contextlib
import os
import re
import signal
import sys
from pathlib import Path

import jax
import numpy as np

from jaxstrijov import batch, features, logistic, ranking, samplesize, selection, stresstest
from jaxstrijov.batch import _checkpoint, _hardware, _job, _plan, _rounds
from jaxstrijov.superposition import Settings


def studies():
    rng = np.random.default_rng(0)
    X, wide = rng.normal(size=(21, 90, 6)), rng.normal(size=(5, 12, 40))
    y = X[..., 0] - X[..., 1] + rng.logistic(size=(21, 90))
    yield "paths", selection.lasso_path(X, y).coef
    yield "wide paths", selection.lasso_path(wide, y[:5, :12]).coef
    test = stresstest.run(designs="adequate_correlated", rows=60, features=10, replicates=11)
    yield "stress test", test.to_frame()[["risk", "size", "removable", "stability"]].to_numpy()
    yield "bootstrap", logistic.bootstrap(X[0], y[0] > 0, 301).coef
    search = logistic.search_subsets(X[0], y[0] > 0, repeats=1)
    yield "subsets", np.append(search.top.auc, search.fold_auc)
    answer = samplesize.simulate(parameters=3, prevalence=0.3, auc=0.75, replicates=100)
    yield "sample size", np.append(answer.curve.values, answer.n)
    collection = ranking.generate_collection(documents=300, queries=120)
    found = ranking.discover(collection, settings=Settings(generations=4, crossovers=8, mutants=24))
    yield "formulas", np.append(found.search_quality, [formula.size for formula in found.front])
    series = X[:, :, :2].mT.cumsum(axis=2)
    yield "features (float32)", features.extractor(series, y[:, 0] > 0).transform(series)


def with_chunks_of(size):
    plan = _plan.plan
    _plan.plan = lambda count, item_bytes, vectorised, chunk: plan(
        count, item_bytes, vectorised, int(size)
    )


def with_devices(count):
    jax.config.update("jax_num_cpu_devices", int(count))
    assert len(_plan.plan(100, 1, False).devices) == int(count)


def with_process(port, number):
    batch.connect(f"127.0.0.1:{port}", 2, int(number))


def with_gpu_kernels():
    """Make every choice that a GPU would, and lower every chunk's program for CUDA too."""
    _hardware._platform = lambda: "gpu"
    call, exported = _rounds._Runner.call, set()

    def export_and_run(items, shared, job, *layout):
        if job not in exported:
            exported.add(job)
            program = jax.export.export(_job.run_chunk, platforms=["cuda"])(
                items, shared, job, *layout
            )
            text = program.mlir_module()
            assert "callback" not in text
            for product in re.findall(r"stablehlo\.(?:dot_general|convolution).*f32>", text):
                assert "HIGHEST" in product, product
        return _job.run_chunk(items, shared, job, *layout)

    _rounds._Runner.call = lambda runner, start: call(runner, start, export_and_run)


def with_device(kind):
    return batch.device(kind)


def with_checkpoint(folder):
    """Die after the second save of the first study that has not died yet."""
    _checkpoint.interval = lambda elapsed: 0
    with_chunks_of(4)
    write, saves = _checkpoint.Store.write, []

    def write_and_die(store, name, arrays):
        write(store, name, arrays)
        number, *inside = store.folder.relative_to(folder).parts
        saves.append(number)
        died = Path(folder, f"died-{number}")
        if inside and saves.count(number) == 2 and not died.exists():
            died.mkdir()
            os.kill(os.getpid(), signal.SIGKILL)

    _checkpoint.Store.write = write_and_die
    return batch.checkpoint(folder)


if __name__ == "__main__":
    out, mode, *arguments = sys.argv[1:]
    with globals()[f"with_{mode}"](*arguments) or contextlib.nullcontext():
        np.savez(out, **dict(studies()))
