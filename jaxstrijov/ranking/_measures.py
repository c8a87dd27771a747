"""Measures of a ranking, exactly as trec_eval computes them."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov._base.results import Result, static
from jaxstrijov.ranking._qrels import Ids, as_qrels, check_match, respelled
from jaxstrijov.ranking._runs import as_run

if TYPE_CHECKING:
    import pandas as pd

# nDCG, precision and the judged share look at this many documents.
_TOP = 10
_DISCOUNTS = 1 / np.log2(np.arange(_TOP) + 2)

TITLES = {"map": "MAP", "ndcg": "nDCG@10", "precision": "P@10", "judged": "judged@10"}
"""The headings of the four measures' means."""
BY_QUERY = ("AP", *list(TITLES.values())[1:])
"""Their headings for single queries."""


class Measures(Result):
    """How good a ranking is, query by query.

    Attributes:
        average_precision: Its mean is MAP.
        ndcg: nDCG of the top ten, with the grade as the gain.
        precision: The share of the top ten places that hold a relevant document.
        judged: The share of the documents in the top ten that have a judgement.
        queries: The ids.
    """

    average_precision: np.ndarray
    ndcg: np.ndarray
    precision: np.ndarray
    judged: np.ndarray
    queries: tuple[str, ...] = static()

    def to_frame(self) -> "pd.DataFrame":
        """A row for each query."""
        import pandas as pd

        values = self.average_precision, self.ndcg, self.precision, self.judged
        return pd.DataFrame({"query": self.queries, **dict(zip(BY_QUERY, values, strict=True))})


class Judged(NamedTuple):
    """The retrieved documents of all queries in one row, each query's by descending id.

    Attributes:
        queries: The ids.
        starts: [query + 1], where each query's documents begin.
        grades: [retrieved], NaN for a document without a judgement.
        hits: The positions of the relevant documents among those.
        hit_query: The query of each hit.
        relevant: [query], the relevant documents, retrieved or not; at least 1.
        ideal: [query], the best DCG that there is; at least 1.
    """

    queries: tuple[str, ...]
    starts: np.ndarray
    grades: np.ndarray
    hits: np.ndarray
    hit_query: np.ndarray
    relevant: np.ndarray
    ideal: np.ndarray


def judge(
    qrels: Sequence[tuple[str, Mapping[str, int]]], starts: np.ndarray, grades: np.ndarray
) -> Judged:
    """Gather what the measures need and no ranking changes."""
    gains = [sorted((g for g in judged.values() if g >= 1), reverse=True) for _, judged in qrels]
    best = [np.dot(top[:_TOP], _DISCOUNTS[: len(top)]) for top in gains]
    hits = np.flatnonzero(grades >= 1)
    hit_query = np.searchsorted(starts, hits, "right") - 1
    # With nothing relevant, both measures are 0 over 1.
    relevant, ideal = np.maximum(list(map(len, gains)), 1), np.maximum(best, 1)
    return Judged(tuple(q for q, _ in qrels), starts, grades, hits, hit_query, relevant, ideal)


def checked_depth(depth: int | None) -> int:
    """The depth as a number; no cut is one beyond every rank."""
    most = np.iinfo(np.int32).max
    return most if depth is None else min(inputs.count(depth, "depth"), most)


def average_precision(judged: Judged, ranks: np.ndarray, depth: int) -> np.ndarray:
    """[..., query], from the ranks [..., hit] of the relevant documents, which count from 1."""
    # Offsets keep the queries apart, so that one sort orders the hits within each.
    offsets = judged.starts[judged.hit_query].astype(np.int32)
    ordered = np.sort(ranks + offsets, axis=-1) - offsets
    found = np.arange(len(offsets)) - np.searchsorted(judged.hit_query, judged.hit_query) + 1.0
    return _by_query(judged, found / ordered * (ordered <= depth)) / judged.relevant


def ndcg(judged: Judged, ranks: np.ndarray, depth: int) -> np.ndarray:
    """The same for nDCG of the top ten."""
    discounts = np.concatenate([[0], _DISCOUNTS[:depth], [0]]).take(ranks, mode="clip")
    return _by_query(judged, judged.grades[judged.hits] * discounts) / judged.ideal


FITNESS = {"map": average_precision, "ndcg": ndcg}


def _by_query(judged: Judged, values: np.ndarray) -> np.ndarray:
    totals = np.zeros((*values.shape[:-1], len(judged.queries)))
    firsts = np.flatnonzero(np.diff(judged.hit_query, prepend=-1))
    totals[..., judged.hit_query[firsts]] = np.add.reduceat(values, firsts, axis=-1)
    return totals


def ranks_by_sorting(starts: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each document's rank within its query. Of equal float32 scores, the earlier one wins."""
    bits = (scores + np.float32(0)).view(np.int32)
    # These integers fall as the floats rise. With the position in the low half, a plain sort of
    # values is stable, and several times quicker than an argsort.
    keys = (~(bits ^ (bits >> 31 & 0x7FFFFFFF))).astype(np.int64) << 32 | np.arange(len(scores))
    for start, end in itertools.pairwise(starts.tolist()):
        keys[start:end].sort()
    ranks = np.empty(len(scores), np.int32)
    ranks[keys & 0xFFFFFFFF] = np.arange(len(scores)) - np.repeat(starts[:-1], np.diff(starts)) + 1
    return ranks


def measure(judged: Judged, scores: np.ndarray, depth: int) -> Measures:
    """All four measures of one ranking."""
    ranks, top = ranks_by_sorting(judged.starts, scores), min(_TOP, depth)
    hits = ranks[judged.hits]
    seen = np.searchsorted(np.flatnonzero((ranks <= top) & ~np.isnan(judged.grades)), judged.starts)
    return Measures(
        average_precision(judged, hits, depth),
        ndcg(judged, hits, depth),
        _by_query(judged, 1.0 * (hits <= top)) / _TOP,
        np.diff(seen) / np.clip(np.diff(judged.starts), 1, top),
        judged.queries,
    )


def measure_run(run: Any, qrels: Any, depth: int | None = None) -> Measures:
    """Measure `{query: {document: score}}` as `trec_eval -c` does.

    Scores are rounded to float32, and ties go to the larger id. A judged query that the run lacks
    scores 0, and an unjudged one is ignored.

    Args:
        run: From `read_run` or `rank`, or a DataFrame with `query_id`, `doc_id` and `score`.
        qrels: As in `Collection.from_texts`.
        depth: How many documents of each query count; by default, all.

    >>> from jaxstrijov import ranking
    >>> tied = {"q": {"d1": 1.0, "d2": 1.0, "d3": 1.0}}
    >>> ranking.measure_run(tied, {"q": {"d3": 1}}).average_precision
    array([1.])
    """
    scores = as_run(run)
    documents = dict.fromkeys(itertools.chain.from_iterable(scores.values()))
    qrels = respelled(as_qrels(qrels), Ids(scores, scores), Ids(documents, documents))
    check_match(qrels, scores, documents, "the run")
    values, grades = list[float](), list[float]()
    for query, graded in qrels.items():
        names = sorted(found := scores.get(query, {}), reverse=True)
        values += map(found.__getitem__, names)
        grades += map(graded.get, names, itertools.repeat(np.nan))
    starts = offsets([len(scores.get(query, ())) for query in qrels])
    judged = judge(list(qrels.items()), starts, np.array(grades, np.float64))
    return measure(judged, np.array(values, np.float32), checked_depth(depth))


def offsets(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of consecutive groups begins, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
