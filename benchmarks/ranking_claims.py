"""The claims of Kulunchakov and Strijov (2017), measured at equal numbers of evaluations.

As in the paper, formulas over x and y are trained on TREC-7. They are tested on the other three.

    python benchmarks/ranking_claims.py [reseeding] [enumeration] [regularisers]
"""

import dataclasses
import functools
import os
import sys
from pathlib import Path

import numpy as np
from scipy.stats import ttest_1samp

from jaxstrijov import ranking, superposition
from jaxstrijov._base import paired, reports

RETRIEVAL = Path(os.environ.get("JAXSTRIJOV_DATA", "../shared/data"), "retrieval")
GRAMMAR = superposition.Grammar(["x", "y"], constants=False)
# About what the paper's 700 generations score.
EVALUATIONS = 15_000
SEEDS = 10
# The ten pairs of a regulariser and a metric get shorter runs.
GRID = {"evaluations": 6000}
REGULARISERS = {
    "R1": superposition.step_penalty,
    "R2": superposition.excess_penalty,
    "R3": superposition.leaf_penalty,
}
# Each threshold is a little above the level at which a search without reseeding settles.
METRICS = {
    "μ1": {"metric": superposition.subgraph_distance, "stagnation": 1.3},
    "μ2": {"metric": superposition.string_distance, "stagnation": 0.4},
    "μ3": {"metric": superposition.tree_distance, "stagnation": 0.4},
}
HEADER = "\n| search | evaluations | MAP, TREC-7 | MAP, the others | nodes | reseedings |\n|---"

fitness = ranking.fitness(ranking.read_collection(RETRIEVAL / "trec7"), depth=None)
others = [ranking.read_collection(RETRIEVAL / f"trec{number}") for number in (5, 6, 8)]
test = ranking.fitness(others, depth=None)
scored = {}


def train(formulas):
    """The fitness, remembered only to save time: a repeat still counts as an evaluation."""
    new = [formula for formula in formulas if formula not in scored]
    scored.update(zip(new, fitness(new), strict=True))
    return np.array([scored[formula] for formula in formulas])


def outcome(formula, reseedings=0):
    """A formula that is not finite on the other collections scores 0 there."""
    return [train([formula])[0], np.nan_to_num(test([formula])[0]), formula.size, reseedings]


@functools.cache
def evolved(settings, seed):
    found = superposition.evolve(train, GRAMMAR, settings, seed=seed)
    assert found.history.evaluations[-1] == settings.evaluations
    return outcome(found.best, found.history.reseeded.sum())


def row(name, evaluations, outcomes):
    cells = [reports.with_error(*paired.estimate(column)[:2]) for column in outcomes.T]
    if not np.ptp(outcomes[:, :2], axis=0).any():
        cells[:2] = (f"{value:.4f}" for value in outcomes[0, :2])
    print(f"| {name} | {evaluations:,} | {' | '.join(cells)} |", flush=True)
    return outcomes


def evolution(name, evaluations=EVALUATIONS, **changes):
    settings = dataclasses.replace(
        superposition.PAPER, generations=10**6, evaluations=evaluations, **changes
    )
    return row(name, evaluations, np.array([evolved(settings, seed) for seed in range(SEEDS)]))


def verdict(claim, gains):
    for name, column in zip(("TREC-7", "the others"), gains.T, strict=False):
        gain = reports.with_error(*paired.estimate(column)[:2])
        varies = np.ptp(column) > 1e-12
        test = f"two-sided p = {ttest_1samp(column, 0).pvalue:.2g}" if varies else "for every seed"
        print(f"\n{claim} on {name}: {gain}, {test}")


def enumerated():
    """The formulas of up to 8 nodes that are not negative, rise concavely in x, and fall in y."""
    x, y = np.geomspace(0.01, 100, 9), np.geomspace(1e-5, 0.5, 5)
    grid = np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1).reshape(-1, 2)
    formulas = superposition.enumerate_formulas(GRAMMAR, 8, probe=grid)
    values = superposition.evaluate(GRAMMAR.encode(formulas), grid).reshape(-1, len(x), len(y))
    with np.errstate(all="ignore"):
        slopes = np.diff(values, axis=1) / np.diff(x)[:, None]
        rules = values >= 0, slopes > 0, np.diff(slopes, axis=1) < 0, np.diff(values, axis=2) < 0
    kept = np.all([rule.all(axis=(1, 2)) for rule in rules], axis=0)
    return [formula for formula, keep in zip(formulas, kept, strict=True) if keep]


if __name__ == "__main__":
    parts = sys.argv[1:] or ["reseeding", "enumeration", "regularisers"]
    if "reseeding" in parts:
        print(HEADER + "|--:" * 5 + "|")
        verdict("Reseeding gains", evolution("reseeding") - evolution("no reseeding", stagnation=0))
    if "enumeration" in parts:
        print(HEADER + "|--:" * 5 + "|")
        formulas = enumerated()
        best = formulas[np.nanargmax(train(formulas))]
        listed = row(f"enumeration: `{best}`", len(formulas), np.array([outcome(best)]))
        verdict("Evolution gains", evolution("evolution", evaluations=len(formulas)) - listed)
    if "regularisers" in parts:
        print(HEADER + "|--:" * 5 + "|")
        for penalty, regulariser in REGULARISERS.items():
            for distance, metric in METRICS.items():
                evolution(f"{penalty}, {distance}", **GRID, regulariser=regulariser, **metric)
        evolution("no regulariser, μ2", **GRID, regulariser=None)
