"""MAP of many formulas beside a NumPy loop; then the time of whole searches, and of their breeding.

python benchmarks/ranking_speed.py [map] [search]
"""

import os
import sys
import time
from pathlib import Path

import harness
import numpy as np

from jaxstrijov import ranking, superposition
from jaxstrijov.superposition import _evolve

RETRIEVAL = Path(os.environ.get("JAXSTRIJOV_DATA", "../shared/data"), "retrieval")
FORMULAS = 1024
DEPTH = 1000


def random_formulas():
    """Six operators each, as in the paper's reseeding, over primitives that keep them finite."""
    grammar = superposition.Grammar(["x", "y"], ["+", "*", "/", "sqrt", "log1p"], constants=False)
    random = np.random.default_rng(0)
    return [str(superposition.random_formula(random, grammar, 6)) for _ in range(FORMULAS)]


def numpy_loop(collection):
    """One formula at a time: its value on every posting, `bincount`, then `argsort` by query."""
    terms, postings, width = collection.terms, collection.postings, len(collection.documents)
    x = postings.tf * np.log1p(collection.average_length / collection.lengths[postings.document])
    y, qtf = terms.df[postings.term] / collection.size, terms.qtf[postings.term]
    keys = terms.query[postings.term].astype(np.int64) * width + postings.document
    keys, candidate = np.unique(keys, return_inverse=True)
    starts = np.searchsorted(keys, np.arange(len(collection.queries) + 1) * width)
    queries = []
    for grades, start, end in zip(collection.qrels.values(), starts, starts[1:], strict=False):
        relevant = [name for name, grade in grades.items() if grade > 0]
        hit = collection.documents[keys[start:end] % width].isin(relevant)
        queries.append((slice(start, end), hit, max(len(relevant), 1)))

    def mean_average_precision(formula):
        values = eval(formula, {"sqrt": np.sqrt, "log1p": np.log1p, "x": x, "y": y})
        scores, total = np.bincount(candidate, values * qtf).astype(np.float32), 0
        for part, hit, relevant in queries:
            # The sort must be stable for ties to fall as in trec_eval.
            ranks = np.flatnonzero(hit[np.argsort(-scores[part], kind="stable")[:DEPTH]]) + 1
            total += (np.arange(1, len(ranks) + 1) / ranks).sum() / relevant
        return total / len(queries)

    return mean_average_precision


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
