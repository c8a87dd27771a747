"""A made-up collection, for a first try and for measuring how the work scales."""

import dataclasses

import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov.ranking._collection import Collection

# Each limit is reached within a few gigabytes and minutes.
_MOST_DOCUMENTS, _MOST_QUERIES, _MOST_PAIRS = 10**7, 10**5, 2 * 10**8
_TERMS_PER_QUERY = 3
_AVERAGE_LENGTH = 120
# The share of documents that hold a term, from the rarest term to the commonest.
_RAREST, _COMMONEST = 0.005, 0.2
_MOST_RELEVANT = 40


def generate_collection(documents: int = 3000, queries: int = 150, seed: int = 0) -> Collection:
    """A collection drawn from a model of word counts. It says nothing about real text.

    Lengths are log-normal. Each query has three terms, which turn up anywhere by chance, and
    besides in its relevant documents: the more so, the more topical the term.

    >>> from jaxstrijov import ranking
    >>> len(ranking.generate_collection(documents=500, queries=10).queries)
    10
    """
    documents = inputs.count(documents, "documents", _MOST_RELEVANT, _MOST_DOCUMENTS)
    most_queries = min(_MOST_PAIRS // documents, _MOST_QUERIES)
    queries = inputs.count(queries, "queries", high=most_queries)
    random = np.random.default_rng(inputs.count(seed, "seed", 0))
    lengths = np.ceil(_AVERAGE_LENGTH * random.lognormal(-0.32, 0.8, documents))
    relative = lengths / lengths.mean()
    ends = np.cumsum(lengths)
    qrels, rows = {}, []
    for query in range(queries):
        relevant = random.choice(documents, random.integers(5, _MOST_RELEVANT), replace=False)
        qrels[query] = relevant.tolist()
        for term in range(_TERMS_PER_QUERY):
            rate, topical = _RAREST * (_COMMONEST / _RAREST) ** random.random(), random.random()
            # A chance mention falls on any word of the collection, and a topical term repeats.
            chance = np.searchsorted(
                ends, np.sort(random.random(int(rate * documents) + 1)) * ends[-1]
            )
            chance = np.repeat(chance, random.geometric(1 - topical / 2, len(chance)))
            counts = random.poisson(random.exponential(3 * topical * np.sqrt(relative[relevant])))
            holders, tf = np.unique(
                np.append(chance, np.repeat(relevant, counts)), return_counts=True
            )
            columns = np.broadcast_arrays(query, term, holders, tf, len(holders))
            rows.append(np.array(columns, np.int32))
    table = dict(zip(("query", "term", "doc", "tf", "df"), np.hstack(rows), strict=True))
    table["doc_length"] = lengths[table["doc"]]
    collection = Collection.from_postings(
        table, qrels, size=documents, average_length=lengths.mean(), name="generated"
    )
    note = "This collection is generated, not real: results on it say nothing about real text."
    return dataclasses.replace(collection, notes=(note,))
