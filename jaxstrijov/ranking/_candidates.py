"""The work of scoring, with everything that repeats taken out.

A candidate is a document that matches a query. Many postings have the same leaves, so a formula is
evaluated only at the distinct points. A candidate's points are then added in pairs, level by level,
and each distinct pair once. So a score is a row of one table: first the points, then the sums.
Candidates with equal points share a row, and tie exactly as they should.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxstrijov.ranking._collection import Collection
from jaxstrijov.ranking._leaves import LEAVES, leaf_values
from jaxstrijov.ranking._measures import Judged, judge, offsets
from jaxstrijov.ranking._postings import example_rows, group_codes
from jaxstrijov.ranking._stretches import whole_stretches

# Each level of sums is padded to blocks of this many, so that one small loop does them all.
SUM_BLOCK = 1024

QTF = list(LEAVES).index("qtf")


class Candidates(NamedTuple):
    """The candidates of some collections' queries, query by query and by descending id.

    Attributes:
        points: [point, leaf], padded with copies to whole stretches.
        levels: For each level [sum, 2], the two rows of the table that each sum adds.
        rows: [candidate], the row that holds its score.
        documents: [candidate], the document's position in its collection.
        posting_candidate: [posting], in ascending order.
        posting_point: [posting].
        judged: The queries and the grades.
    """

    points: np.ndarray
    levels: list[np.ndarray]
    rows: np.ndarray
    documents: np.ndarray
    posting_candidate: np.ndarray
    posting_point: np.ndarray
    judged: Judged

    @property
    def largest(self) -> np.float32:
        """Beyond this value a candidate's sum might overflow, so it counts as not finite."""
        return np.finfo(np.float32).max / np.float32(2 ** len(self.levels))

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Each candidate's score in float32, from a formula's values at the points."""
        ends = offsets([len(values), *map(len, self.levels)])[1:].tolist()
        table = np.empty(ends[-1], values.dtype)
        with np.errstate(all="ignore"):
            values = values * self.points[:, QTF].astype(values.dtype)
            table[: len(values)] = np.where(np.abs(values) <= self.largest, values, np.nan)
        for pairs, start, end in zip(self.levels, ends, ends[1:], strict=False):
            np.add(table.take(pairs[:, 0]), table.take(pairs[:, 1]), out=table[start:end])
        return table.astype(np.float32).take(self.rows)


class _Part(NamedTuple):
    """One collection's share of `Candidates`, numbered from 0."""

    points: np.ndarray
    candidates_per_query: np.ndarray
    documents: np.ndarray
    grades: np.ndarray
    postings_per_candidate: np.ndarray
    posting_point: np.ndarray


def find_candidates(collections: Sequence[Collection]) -> Candidates:
    """Lay out all the queries of the collections, in order."""
    parts = [_part(collection) for collection in collections]
    firsts = offsets([len(part.points) for part in parts])[:-1].tolist()
    parts = [
        p._replace(posting_point=p.posting_point + f) for p, f in zip(parts, firsts, strict=True)
    ]
    whole = _Part(*map(np.concatenate, zip(*parts, strict=True)))
    # Where no query matches anything, one point stands in, so that no array is empty.
    points = whole.points if len(whole.points) else np.ones((1, len(LEAVES)))
    points = whole_stretches(points)
    counts = whole.postings_per_candidate
    candidate = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    levels, rows = _pair_up(candidate, whole.posting_point, len(points))
    qrels = [item for collection in collections for item in collection.qrels.items()]
    judged = judge(qrels, offsets(whole.candidates_per_query), whole.grades)
    return Candidates(points, levels, rows, whole.documents, candidate, whole.posting_point, judged)


def _part(collection: Collection) -> _Part:
    terms, postings = collection.terms, collection.postings
    kind = group_codes(terms.df, terms.cf, terms.qtf)[postings.term]
    point = group_codes(kind, postings.tf, collection.lengths[postings.document])
    example = example_rows(point)
    term = postings.term[example]
    leaves = leaf_values(
        np,
        tf=postings.tf[example],
        length=collection.lengths[postings.document[example]] / collection.average_length,
        df=terms.df[term],
        cf=terms.cf[term],
        qtf=terms.qtf[term],
        size=collection.size,
    )
    points = np.stack([leaves[name] for name in LEAVES], axis=1)

    width = len(collection.documents)
    keys = terms.query[postings.term].astype(np.int64) * width + postings.document
    # Adding in the order of df makes equal sums round alike, whatever the order of the query.
    by_df = np.argsort(terms.df, kind="stable").argsort().astype(np.int32)
    order = np.argsort(by_df[postings.term], kind="stable")
    order = order[np.argsort(keys[order], kind="stable")]
    keys = keys[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    keys = keys[firsts]
    starts = np.searchsorted(keys, np.arange(len(collection.qrels) + 1) * width)
    counts = np.diff(firsts, append=len(order))
    documents = (keys % width).astype(np.int32)
    return _Part(
        points, np.diff(starts), documents, _grades(collection, keys), counts, point[order]
    )


def _grades(collection: Collection, keys: np.ndarray) -> np.ndarray:
    """The grade of each candidate, whose key is query * documents + document."""
    judged = collection.qrels.values()
    document = collection.documents.get_indexer([name for grades in judged for name in grades])
    query = np.repeat(np.arange(len(judged)), list(map(len, judged)))
    wanted = query * len(collection.documents) + document
    place = np.searchsorted(keys, wanted)
    found = (document >= 0) & (np.append(keys, -1)[place] == wanted)
    grades = np.full(len(keys), np.nan, np.float32)
    grades[place[found]] = np.array([g for grades in judged for g in grades.values()])[found]
    return grades


def _pair_up(owner: np.ndarray, rows: np.ndarray, free: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Halve each owner's rows until one is left. New rows are numbered from `free`."""
    levels, rows = [], rows.copy()
    while (followed := np.append(owner[1:] == owner[:-1], False)).any():
        index = np.arange(len(owner), dtype=np.int32)
        first = np.maximum.accumulate(np.where(np.append(False, followed[:-1]), 0, index))
        even = (index - first) % 2 == 0
        left = np.flatnonzero(even & followed)
        sums = group_codes(rows[left].astype(np.int64) * free + rows[left + 1])
        example = left[example_rows(sums)]
        pairs = np.stack([rows[example], rows[example + 1]], axis=1)
        levels.append(np.pad(pairs, [(0, -len(pairs) % SUM_BLOCK), (0, 0)]))
        rows[left] = free + sums
        free += len(levels[-1])
        owner, rows = owner[even], rows[even]
    return levels, rows
