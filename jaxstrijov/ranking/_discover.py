"""Discover a formula, and test it on queries that had no part in that."""

import dataclasses
import itertools
import os
from collections.abc import Iterable, Sequence

import jax
import numpy as np

from jaxstrijov import batch, superposition
from jaxstrijov._base import callers, inputs, resampling
from jaxstrijov.ranking import _comparison
from jaxstrijov.ranking._collection import Collection, as_collections
from jaxstrijov.ranking._discovery import FOUND, RIVAL, Discovery
from jaxstrijov.ranking._engine import engine_objection
from jaxstrijov.ranking._leaves import LEAVES, bm25
from jaxstrijov.ranking._measures import FITNESS, checked_depth
from jaxstrijov.ranking._scoring import measure_or_zero
from jaxstrijov.ranking._search import Found, Plan, find
from jaxstrijov.superposition import Formula, Grammar, Settings

# Queries are dealt into folds: one tests, one joins in the choice, and the others guide the search.
_FOLDS = 5
_FEWEST_QUERIES = 3
# With fewer queries than this, one fold is too few to test on, so each takes its turn.
_CROSS_VALIDATE_BELOW = 100

# Few queries repeat a term, so what a search learns of qtf fails on longer queries.
_LEAVES = tuple(leaf for leaf in LEAVES if leaf != "qtf")
# Without subtraction every formula is positive and has no pole, as a search engine needs.
_PRIMITIVES = ("+", "*", "/", "sqrt", "log1p", "square", "tanh")

SETTINGS = Settings(generations=40)
"""The settings of `discover`."""


@batch.resumable
def discover(
    collections: Collection | Iterable[Collection],
    depth: int | None = 1000,
    seed: int | jax.Array = 0,
    *,
    measure: str = "map",
    settings: Settings | None = None,
    known: Iterable[str | Formula] = (),
    leaves: Iterable[str] | None = None,
    engine_rules: bool = True,
    paper: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Discovery:
    """Find a short ranking formula by genetic programming, and test it against tuned BM25.

    Three fifths of each collection's queries guide the search, one fifth helps to pick its best
    formulas, and the last fifth is the test. With under 100 queries in all, the whole procedure is
    cross-validated, and the formula comes from one more search that keeps none back for testing.

    Args:
        collections: One or several. Each has the same weight, and several resist overfitting best.
        depth: How many documents of each query count; None for all.
        seed: An integer or a key.
        measure: What to maximise: "map", or "ndcg" for nDCG@10.
        settings: The size of the search; by default `SETTINGS`, or `superposition.PAPER`.
        known: Formulas to start from, besides BM25 and LGD.
        leaves: The names from `LEAVES` that a formula may use; by default, all but qtf.
        engine_rules: Return only formulas to which `engine_objection` has none.
        paper: Run the algorithm of Kulunchakov and Strijov (2017): x and y only, no constants, no
            classic formulas to start from, no engine rules, and a choice on the search's queries.
        checkpoint: A folder in which to save progress, and from which to resume.
    """
    collections = _named_apart(as_collections(collections))
    plan = Plan(
        grammar := _grammar(leaves, paper),
        settings or (superposition.PAPER if paper else SETTINGS),
        inputs.choice(measure, "measure", FITNESS),
        checked_depth(depth),
        grammar.parse_all(known),
        paper,
        engine_rules and not paper,
    )
    for formula in plan.known if plan.engine_rules else ():
        if objection := engine_objection(formula):
            raise ValueError(f"The known formula {formula} breaks the engine's rules: {objection}.")
    total = sum(len(collection.qrels) for collection in collections)
    if total < _FEWEST_QUERIES:
        raise ValueError(
            f"discover needs at least {_FEWEST_QUERIES} judged queries, to search, choose and test "
            f"on, but there are {total}. Dozens are needed for a result worth having."
        )
    if not any(g >= 1 for c in collections for grades in c.qrels.values() for g in grades.values()):
        raise ValueError("No judgement has a grade of 1 or more, so there is nothing to find.")
    with callers.float64():
        deal_key, *keys = jax.random.split(callers.as_key(seed), _FOLDS + 2)
        folds = _Folds(collections, min(_FOLDS, total), deal_key)

    def search(test: int | None, key: jax.Array) -> Found:
        chooses = [] if paper else [0 if test is None else (test + 1) % folds.count]
        guides = [fold for fold in range(folds.count) if fold not in (test, *chooses)]
        return find(plan, folds.take(guides), folds.take(chooses), key)

    cross_validated = total < _CROSS_VALIDATE_BELOW
    tested = {
        fold: search(fold, keys[fold]) for fold in range(folds.count if cross_validated else 1)
    }
    final = search(None, keys[-1]) if cross_validated else tested[0]
    trials = []
    for fold, found in tested.items():
        formulas = {FOUND: found.best, RIVAL: bm25(*found.bm25)}
        for part in folds.take([fold]):
            measures = {name: measure_or_zero(f, part, depth) for name, f in formulas.items()}
            trials.append(_comparison.trial(part, measures, depth))
    notes = [f"{c.name}: {note}" for c in collections for note in c.notes]
    test = _comparison.combined(trials, reference=RIVAL, measure=measure, notes=notes)
    return Discovery(
        final.search_quality,
        final.choice_quality,
        final.history,
        test,
        _comparison.rounding_cost(final.best, collections, measure, depth),
        final.best,
        final.front,
        final.bm25,
        engine_objection(final.best),
        cross_validated,
        paper,
    )


def _named_apart(collections: list[Collection]) -> list[Collection]:
    """Number the names if they clash. The same query twice would be both trained and tested on."""
    for first, second in itertools.combinations(collections, 2):
        if (first.size, first.average_length) == (second.size, second.average_length):
            for query, grades in first.qrels.items():
                if grades and second.qrels.get(query) == grades:
                    raise ValueError(
                        f"The query {query!r} is given twice, in {first.name} and in "
                        f"{second.name}, so it could guide the search and test it. Keep one."
                    )
    if len({collection.name for collection in collections}) == len(collections):
        return collections
    return [dataclasses.replace(c, name=f"{c.name} {n}") for n, c in enumerate(collections, 1)]


def _grammar(leaves: Iterable[str] | None, paper: bool) -> Grammar:
    if leaves is None:
        leaves = ("x", "y") if paper else _LEAVES
    leaves = [leaves] if isinstance(leaves, str) else leaves
    names = [inputs.choice(leaf, "A leaf", LEAVES) for leaf in leaves]
    return Grammar(names, constants=False) if paper else Grammar(names, _PRIMITIVES)


class _Folds:
    """The queries of all the collections, dealt evenly into folds."""

    def __init__(self, collections: list[Collection], count: int, key: jax.Array) -> None:
        self.collections, self.count = collections, count
        sizes = [len(collection.qrels) for collection in collections]
        strata = np.repeat(np.arange(len(sizes)), sizes)
        deal = jax.jit(resampling.fold_of_row)
        weights = inputs.pad_rows(np.ones(len(strata)))
        dealt = np.asarray(deal(key, weights, count, inputs.pad_rows(strata)))[: len(strata)]
        self.folds = np.split(dealt, np.cumsum(sizes)[:-1])

    def take(self, folds: Sequence[int]) -> list[Collection]:
        """Each collection with its queries of these folds, if it has any."""
        parts = (
            # Dealt in the order of their ids, so that the order of a file's lines does not matter.
            collection.select(
                q for q, fold in zip(sorted(collection.qrels), dealt, strict=True) if fold in folds
            )
            for collection, dealt in zip(self.collections, self.folds, strict=True)
        )
        return [part for part in parts if part.qrels]
