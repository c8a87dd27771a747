"""How each batched job grows with cores and with work, and its rate on a GPU if there is one.

python benchmarks/scaling.py [cpu|gpu] [JOB...]

Each figure comes from a process of its own, so that it has its own cores and its own peak memory.
"""

import json
import os
import resource
import subprocess
import sys


def stress_test(scale):
    from jaxstrijov import stresstest

    selectors, count = ["lasso", "lars", "elastic_net", "ridge", "stepwise"], 128 * scale
    return count, lambda: stresstest.run(selectors, "adequate_correlated", k=0.8, replicates=count)


def paths(scale):
    from lasso_paths import tables

    from jaxstrijov import selection

    X, y = tables(128 * scale, 1000, 50)
    return len(X), lambda: selection.lasso_path(X, y, intercept=False)


def bootstrap(scale):
    from logistic_speed import table

    from jaxstrijov import logistic

    X, y = table(462, 9)
    return 30_000 * scale, lambda: logistic.bootstrap(X, y, 30_000 * scale)


def subsets(scale):
    from logistic_speed import table

    from jaxstrijov import logistic

    # Each fold of a repeat is one more whole search, so the subsets keep their sizes.
    (X, y), repeats = table(462, 12), 2 * scale
    return 4095 * (1 + 5 * repeats), lambda: logistic.search_subsets(X, y, repeats=repeats)


def sample_size(scale):
    from jaxstrijov import samplesize

    # An item is one simulated study at each size of the curve.
    count, setting = 2000 * scale, {"parameters": 10, "prevalence": 0.2, "auc": 0.85}
    return count, lambda: samplesize.simulate(**setting, replicates=count)


def formulas(scale):
    from ranking_speed import random_formulas

    from jaxstrijov import ranking

    collection = ranking.generate_collection(documents=10_000, queries=100)
    population = [f"{i + 1} + {text}" for i in range(scale) for text in random_formulas()]
    return len(population), lambda: ranking.mean_average_precision(population, collection)


def statistics(scale):
    from features_speed import walks

    from jaxstrijov import features

    X = walks(20_000 * scale, 100)
    extractor = features.extractor(X[:100], primitives=features.statistics())
    return len(X), lambda: extractor.transform(X)


def series(scale):
    from features_speed import walks

    from jaxstrijov import features

    X = walks(256 * scale, 427)
    extractor = features.extractor(X[:100])
    return len(X), lambda: extractor.transform(X)


JOBS = {
    job.__name__: job
    for job in (stress_test, paths, bootstrap, subsets, sample_size, formulas, statistics, series)
}


def measure(job, device, cores, scale):
    """In this process: warm seconds for one item, peak memory, and the device's name."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    import jax
    from harness import best_seconds

    from jaxstrijov import batch

    with batch.device(device):
        count, run = JOBS[job](scale)
        seconds = best_seconds(run, repeats=10 if scale == 1 else 2) / count
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return seconds, peak, jax.devices(device)[0].device_kind


def apart(*arguments):
    command = [sys.executable, __file__, "--measure", json.dumps(arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def on_cpu(jobs):
    print(
        "| job | items a second | two cores over one | time for ten times the work | peak memory |"
    )
    print("|---|--:|--:|--:|--:|")
    for job in jobs:
        one, two, large = (apart(job, "cpu", *size) for size in [(1, 1), (2, 1), (2, 10)])
        print(
            f"| {job} | {1 / two[0]:,.0f} | {one[0] / two[0]:.2f}x | {10 * large[0] / two[0]:.1f}x "
            f"| {two[1]:.2f} to {large[1]:.2f} GB |",
            flush=True,
        )


def on_gpu(jobs):
    print("| job | card | items a second | over two cores |\n|---|---|--:|--:|")
    for job in jobs:
        (seconds, _, card), cpu = apart(job, "gpu", None, 30), apart(job, "cpu", 2, 1)
        print(f"| {job} | {card} | {1 / seconds:,.0f} | {cpu[0] / seconds:.1f}x |", flush=True)


if __name__ == "__main__":
    mode, *rest = sys.argv[1:] or ["cpu"]
    if mode == "--measure":
        print(json.dumps(measure(*json.loads(rest[0]))))
    else:
        {"cpu": on_cpu, "gpu": on_gpu}[mode](rest or JOBS)
