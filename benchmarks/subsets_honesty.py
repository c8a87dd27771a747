"""Does the honest AUC of a subset search say what the winner does on new patients?

Usage: python benchmarks/subsets_honesty.py [TABLES]
"""

import sys

import numpy as np

from jaxstrijov import logistic

FEATURES, MAX_SIZE = 20, 4


def patients(rng, rows, effect):
    """Equal classes. The first three features differ between them by `effect` deviations."""
    y = np.arange(rows) % 2
    return rng.normal(size=(rows, FEATURES)) + effect * np.outer(y, np.arange(FEATURES) < 3), y


def areas(rng, rows, effect):
    X, y = patients(rng, rows, effect)
    search = logistic.search_subsets(X, y, MAX_SIZE, repeats=2)
    best = search.top.members[0]
    # A slight ridge ranks patients as the plain fit does, and exists even under separation.
    model = logistic.fit(X * best, y, penalty=1e-4)
    new_X, new_y = patients(rng, 10_000, effect)
    return search.apparent_auc, search.honest_auc, logistic.auc(new_y, model.logits(new_X))


if __name__ == "__main__":
    tables = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    print("| data | apparent AUC | honest AUC | AUC on new patients |\n|---|--:|--:|--:|")
    for name, rows, effect in [("pure noise", 31, 0), ("3 real features", 100, 0.7)]:
        rng = np.random.default_rng(0)
        found = np.array([areas(rng, rows, effect) for _ in range(tables)])
        cells = (f"{column.mean():.2f} (sd {column.std():.2f})" for column in found.T)
        print(f"| {name}, {rows} rows | {' | '.join(cells)} |", flush=True)
