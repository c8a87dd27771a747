"""`discover` with its defaults, tested on a collection that it never saw, over three seeds.

python benchmarks/ranking_quality.py [trec] [classic]
"""

import os
import sys
from pathlib import Path

import numpy as np

from jaxstrijov import ranking

RETRIEVAL = Path(os.environ.get("JAXSTRIJOV_DATA", "../shared/data"), "retrieval")
FAMILIES = {
    "trec": (["trec5", "trec6", "trec7", "trec8"], None),
    "classic": (["cranfield", "cisi", "cacm", "med", "npl"], 1000),
}
SEEDS = 3

for family in sys.argv[1:] or FAMILIES:
    names, depth = FAMILIES[family]
    collections = [ranking.read_collection(RETRIEVAL / name) for name in names]
    print("\n| tested on | seed | MAP | BM25 | tuned BM25 | nodes | formula |")
    print("|---|--:|--:|--:|--:|--:|---|")
    rows = []
    for unseen in collections:
        for seed in range(SEEDS):
            found = ranking.discover([c for c in collections if c is not unseen], depth, seed)
            formulas = found.best, ranking.bm25(), ranking.bm25(*found.bm25)
            rows.append(
                [ranking.measure(f, unseen, depth).average_precision.mean() for f in formulas]
            )
            cells = " | ".join(f"{value:.4f}" for value in rows[-1])
            print(
                f"| {unseen.name} | {seed} | {cells} | {found.best.size} | `{found.best}` |",
                flush=True,
            )
    means = np.mean(rows, axis=0)
    cells = " | ".join(f"{value:.4f}" for value in means)
    print(f"| mean | | {cells} | | {means[0] / means[1]:.3f} times BM25 |", flush=True)
