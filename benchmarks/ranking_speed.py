"""MAP of many formulas beside a NumPy loop; then the time of whole searches, and of their breeding.

python benchmarks/ranking_speed.py [map] [search]
"""

import os
import sys
import time
from pathlib import Path

import harness
import numpy as np
from ranking_peers import numpy_loop, random_formulas

from jaxstrijov import ranking
from jaxstrijov.superposition import _evolve

RETRIEVAL = Path(os.environ.get("JAXSTRIJOV_DATA", "../shared/data"), "retrieval")


def rows(names=("npl", "cranfield", "trec7")):
    formulas = random_formulas()
    for name in names:
        collection = ranking.read_collection(RETRIEVAL / name)
        yield harness.compare(
            f"MAP of a formula on {name}",
            lambda collection=collection: ranking.mean_average_precision(formulas, collection),
            len(formulas),
            "a NumPy loop",
            numpy_loop(collection),
            formulas[:32],
            lambda ours, theirs: np.testing.assert_allclose(ours[:32], theirs, atol=1e-9),
        )


def search(name):
    """A default search: its seconds, and those of every step outside the fitness."""
    spent = {"step": 0.0, "fitness": 0.0}

    def clocked(kind, function):
        def wrapper(*arguments):
            began = time.perf_counter()
            result = function(*arguments)
            spent[kind] += time.perf_counter() - began
            return result

        return wrapper

    original = _evolve._Search

    class Clocked(original):
        step = clocked("step", original.step)

        def __init__(self, fitness, *rest):
            super().__init__(clocked("fitness", fitness), *rest)

    _evolve._Search = Clocked
    total = harness.seconds(lambda: ranking.discover(ranking.read_collection(RETRIEVAL / name)))
    _evolve._Search = original
    return total, spent["step"] - spent["fitness"]


if __name__ == "__main__":
    parts = sys.argv[1:] or ["map", "search"]
    if "map" in parts:
        print(harness.Row.HEADER)
        for row in rows():
            print(row, flush=True)
    if "search" in parts:
        print("\n| default search | seconds | breeding, screening and selection |\n|---|--:|--:|")
        for name in ("npl", "cranfield", "trec7", "scifact"):
            total, breeding = search(name)
            print(f"| {name} | {total:.0f} | {breeding / total:.0%} |", flush=True)
