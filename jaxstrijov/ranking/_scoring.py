"""Formulas applied to collections: the fitness of many, or the full ranking of one."""

import functools
import weakref
from collections.abc import Callable, Iterable, Sequence

import jax
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import callers, inputs
from jaxstrijov.ranking import _measures
from jaxstrijov.ranking._candidates import find_candidates
from jaxstrijov.ranking._collection import Collection, as_collections, one_collection
from jaxstrijov.ranking._counting import count_ranks
from jaxstrijov.ranking._layout import LEAST_HITS, Layout, lay_out
from jaxstrijov.ranking._leaves import GRAMMAR, parse
from jaxstrijov.ranking._measures import FITNESS, Measures, checked_depth
from jaxstrijov.ranking._runs import Run
from jaxstrijov.ranking._stretches import in_stretches, values_at
from jaxstrijov.superposition import Formula

# Counting costs relevant times candidates. Beyond this many relevant, sorting is quicker.
_MOST_TO_COUNT = 500
# So many formulas are sorted in a small share of the time that the count takes to compile.
_FEW = 16
# Formulas go through in blocks that hold no more ranks than this.
_RANKS_AT_ONCE = 1 << 22
# So many formulas run side by side that a row of their scores is one cache line.
_ROW_BYTES = 64
# What the steps of the count keep beside the table.
_WORKING_BYTES = 2 << 20


class Scorer:
    """Scores formulas on all the queries of some collections, which it lays out once.

    Args:
        collections: Each has the same weight, however many queries it has.
        dtype: In which scores are computed. They are compared in float32, as in trec_eval.
    """

    def __init__(self, collections: Sequence[Collection], dtype: type = np.float64) -> None:
        counts = [len(collection.qrels) for collection in collections if collection.qrels]
        if not counts:
            raise ValueError("There are no queries to score.")
        self.dtype, self.lanes = dtype, _ROW_BYTES // np.dtype(dtype).itemsize
        self.weights = np.repeat(1 / np.array(counts), counts) / len(counts)
        self.candidates = find_candidates(collections)
        self.judged = judged = self.candidates.judged
        comparisons = np.diff(judged.starts)[judged.hit_query].sum()
        self.sorts = comparisons > _MOST_TO_COUNT * judged.starts[-1]

    @functools.cached_property
    def _layout(self) -> tuple[Layout, np.ndarray]:
        return lay_out(self.candidates, self.dtype)

    def quality(
        self, formulas: Sequence[str | Formula], measure: str, depth: int, *, few: bool = False
    ) -> np.ndarray:
        """The weighted mean of a measure for each formula, or NaN for one that is not finite.

        If they are too `few` to repay the compilation of the count, sorting gives the same ranks.
        """
        ranked = self._sorted if few or self.sorts else self._counted
        teams = max(_RANKS_AT_ONCE // (len(self.judged.hits) + LEAST_HITS) // self.lanes, 2)
        means = np.empty(len(formulas))
        for start in range(0, len(formulas), teams * self.lanes):
            block = slice(start, start + teams * self.lanes)
            ranks, finite = ranked(formulas[block])
            values = FITNESS[measure](self.judged, ranks, depth)
            means[block] = np.where(finite, (values * self.weights).sum(axis=1), np.nan)
        return means

    def _sorted(self, formulas: Sequence[str | Formula]) -> tuple[np.ndarray, np.ndarray]:
        ranks, finite = [], []
        for scores in map(self.scores, formulas):
            ranks.append(_measures.ranks_by_sorting(self.judged.starts, scores)[self.judged.hits])
            finite.append(np.isfinite(scores).all())
        return np.array(ranks), np.array(finite)

    def _counted(self, formulas: Sequence[str | Formula]) -> tuple[np.ndarray, np.ndarray]:
        programs = GRAMMAR.encode([*formulas, *[Formula((0.0,))] * (-len(formulas) % self.lanes)])
        teams = jax.tree.map(lambda leaf: leaf.reshape(-1, self.lanes, *leaf.shape[1:]), programs)
        with callers.float64():
            layout, hit_index = self._layout
            ranks, finite = batch.map(
                count_ranks,
                teams,
                layout,
                item_bytes=_ROW_BYTES * layout.rows + _WORKING_BYTES,
                vectorised=True,
                label="Scoring",
            )
        ranks, finite = np.concatenate(np.asarray(ranks)), np.asarray(finite).ravel()
        return ranks[: len(formulas)].take(hit_index, axis=1), finite[: len(formulas)]

    @functools.cached_property
    def _stretches(self) -> list[jax.Array]:
        return in_stretches(self.candidates.points.astype(self.dtype))

    def scores(self, formula: str | Formula) -> np.ndarray:
        """A formula's float32 score for every candidate, bit for bit as the count sees it."""
        return self.candidates.scores(values_at(formula, self._stretches))


_SCORERS: "weakref.WeakKeyDictionary[Collection, Scorer]" = weakref.WeakKeyDictionary()


def scorer_of(collection: Collection) -> Scorer:
    """A collection's scorer, which is kept as long as the collection is."""
    if one_collection(collection) not in _SCORERS:
        _SCORERS[collection] = Scorer([collection])
    return _SCORERS[collection]


def fitness(
    collections: Collection | Iterable[Collection], measure: str = "map", depth: int | None = 1000
) -> Callable[[Sequence[str | Formula]], np.ndarray]:
    """A fitness for `superposition.evolve`: the mean over the collections of a measure.

    It computes in float32 throughout, which is quicker than `mean_average_precision` and can
    order two nearly equal scores the other way.

    Args:
        collections: One or several.
        measure: "map", or "ndcg" for nDCG@10.
        depth: How many documents of each query count; None for all.

    Returns:
        A function from a list of formulas to their qualities. One that is not finite gets NaN.
    """
    measure, depth = inputs.choice(measure, "measure", FITNESS), checked_depth(depth)
    scorer = Scorer(as_collections(collections), np.float32)
    return functools.partial(scorer.quality, measure=measure, depth=depth)


def mean_average_precision(
    formulas: str | Formula | Iterable[str | Formula],
    collection: Collection,
    depth: int | None = 1000,
) -> callers.Array:
    """MAP as trec_eval computes it, for one formula or for each of many.

    Scores are computed in float64 and compared in float32, as they are there. A formula that is not
    finite on some posting gets the worst value, 0.

    Args:
        formulas: Over `LEAVES`, such as "log1p(x / y)".
        collection: Its first use lays it out for scoring, and later ones reuse that.
        depth: How many documents of each query count; None for all.

    >>> from jaxstrijov import ranking
    >>> documents = {"d1": "wing wing", "d2": "wing flutter"}
    >>> collection = ranking.Collection.from_texts(documents, {"q": "wing"}, {"q": {"d1": 1}})
    >>> ranking.mean_average_precision(["tf", "1 / tf"], collection)
    array([1. , 0.5])
    """
    if isinstance(formulas, str | Formula):
        return mean_average_precision([formulas], collection, depth)[0]
    formulas, depth = list(formulas), checked_depth(depth)
    few = len(formulas) <= _FEW
    return np.nan_to_num(scorer_of(collection).quality(formulas, "map", depth, few=few))


def _finite_scores(formula: str | Formula, collection: Collection) -> np.ndarray:
    scores = scorer_of(collection).scores(formula)
    if not (finite := np.isfinite(scores)).all():
        candidates, first = scorer_of(collection).candidates, np.argmin(finite)
        query = collection.queries[np.searchsorted(candidates.judged.starts, first, "right") - 1]
        document = collection.documents[candidates.documents[first]]
        raise ValueError(
            f"The formula {parse(formula)} is not finite in float32 for query {query!r} and "
            f"document {document!r} of {collection.name}. Look for an overflow, a division by "
            "zero, or the root or logarithm of a negative number."
        )
    return scores


def measure(formula: str | Formula, collection: Collection, depth: int | None = 1000) -> Measures:
    """Average precision, nDCG@10, P@10 and the judged share of one formula, query by query."""
    scores = _finite_scores(formula, collection)
    return _measures.measure(scorer_of(collection).judged, scores, checked_depth(depth))


def measure_or_zero(formula: Formula, collection: Collection, depth: int | None) -> Measures:
    """The same, but the worst for a formula that is not finite, so that no search ends in vain."""
    scorer = scorer_of(collection)
    if np.isfinite(scores := scorer.scores(formula)).all():
        return _measures.measure(scorer.judged, scores, checked_depth(depth))
    zeros = np.zeros(len(collection.qrels))
    return Measures(zeros, zeros, zeros, zeros, collection.queries)


def rank(formula: str | Formula, collection: Collection, depth: int | None = 1000) -> Run:
    """The best documents of each query with their scores, best first: a run for `write_run`."""
    scores, candidates = _finite_scores(formula, collection), scorer_of(collection).candidates
    starts = candidates.judged.starts
    ranks, run = _measures.ranks_by_sorting(starts, scores), {}
    ids, depth = collection.documents.to_numpy(), checked_depth(depth)
    for query, start, end in zip(collection.queries, starts, starts[1:], strict=False):
        kept = start + np.flatnonzero(ranks[start:end] <= depth)
        kept = kept[np.argsort(ranks[kept])]
        names = ids[candidates.documents[kept]].tolist()
        run[query] = dict(zip(names, scores[kept].tolist(), strict=True))
    return run
