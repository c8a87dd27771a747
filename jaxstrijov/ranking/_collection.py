"""Documents, queries and judgements, reduced to the counts that formulas read."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov._base.text import counted, listed
from jaxstrijov.ranking import _fields, _records
from jaxstrijov.ranking._analyzer import Analyzer
from jaxstrijov.ranking._postings import Counts, Postings, Terms, count_table, count_texts
from jaxstrijov.ranking._qrels import Ids, Qrels, as_qrels, check_match, respelled

if TYPE_CHECKING:
    import pandas as pd

# Lucene keeps a length in one byte: exactly below this, and the excess to four significant bits.
_LUCENE_EXACT = 24
_LUCENE_BITS = 4


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Collection:
    """A test collection. `from_texts`, `from_postings` and `read_collection` make one.

    Attributes:
        name: What reports call it.
        documents: The ids in descending order, which is how trec_eval breaks ties.
        lengths: The number of terms in each document.
        qrels: For each judged query, the grade of each judged document.
        terms: The statistics of each term of each query.
        postings: How often each of those terms occurs in each document.
        size: N, the number of documents, whether they match a query or not.
        average_length: Their mean length.
        analyzer: What made terms of the texts, or None for a table of postings.
        notes: What a user should know about how it was read.
    """

    name: str
    documents: "pd.Index"
    lengths: np.ndarray
    qrels: Qrels
    terms: Terms
    postings: Postings
    size: int
    average_length: float
    analyzer: Callable[[str], Any] | None
    notes: tuple[str, ...]

    @property
    def queries(self) -> tuple[str, ...]:
        """The ids of the judged queries. Others are ignored."""
        return tuple(self.qrels)

    @classmethod
    def from_texts(
        cls,
        documents: Any,
        queries: Any,
        qrels: Any,
        analyzer: Callable[[str], Any] | None = None,
        *,
        name: str = "collection",
    ) -> "Collection":
        """Index texts. Documents are read once and not kept, so a generator of any size will do.

        Args:
            documents: Texts by id, `(id, text)` pairs, or records such as a DataFrame's rows, with
                fields called `id`, `title` and `text` or the like. Ids are compared as strings.
            queries: The same.
            qrels: `{query: {document: grade}}`, `{query: relevant documents}`, or rows of
                `(query, document, grade)`, such as a DataFrame, whose columns are taken by name
                where they are called `query_id`, `doc_id`, `relevance` or the like. A grade of 1
                or more is relevant.
            analyzer: Turns a text into its terms; by default `Analyzer()`, for English.
            name: What reports call it.

        >>> from jaxstrijov import ranking
        >>> documents = {"d1": "swept wings", "d2": "heat transfer"}
        >>> ranking.Collection.from_texts(documents, {"q": "wing"}, {"q": {"d1": 1}})
        Collection('collection', 2 documents, 1 query, 1 posting)
        """
        analyzer = Analyzer() if analyzer is None else analyzer
        unread: dict[str, None] = {}
        judged, texts = as_qrels(qrels), dict(_identified(queries, "query", unread))
        wanted = set(map(Ids(texts, texts), judged))
        # With no query in common, the check of the judgements says so and shows an id of each side.
        asked = {query: text for query, text in texts.items() if query in wanted} or texts
        counts = count_texts(_identified(documents, "document", unread), asked, analyzer)
        if not counts.documents:
            raise ValueError("There are no documents.")
        size, average = len(counts.documents), counts.lengths.mean()
        collection = _assembled(name, counts, judged, size, average, analyzer)
        collection = collection.noting(*_fields.unread_notes(unread))
        if absent := sorted(wanted - texts.keys()):
            collection = collection.noting(
                f"{len(absent):,} judged queries without text are left out: {listed(absent, 4)}."
            )
        return collection.select(query for query in collection.queries if query in texts)

    @classmethod
    def from_postings(
        cls, table: Any, qrels: Any, *, size: int, average_length: float, name: str = "collection"
    ) -> "Collection":
        """Take the counts that another index has made.

        Args:
            table: A DataFrame or a dict of columns, with a row for each query term that occurs in
                a document: `query`, `doc`, `tf`, `doc_length` and `df`; and optionally `term`, `cf`
                (its count in the collection) and `qtf` (in the query). Without `cf`, that is `df`
                times the term's mean `tf` in the table.
            qrels: As in `from_texts`. A judged query without rows scores 0.
            size: N, the number of documents in the whole collection.
            average_length: Their mean length.
            name: What reports call it.
        """
        import pandas as pd

        size = inputs.count(size, "The number of documents")
        average = inputs.number(average_length, "average_length", 0, strict=True)
        counts, exact = count_table(pd.DataFrame(table), size)
        collection = _assembled(name, counts, as_qrels(qrels), size, average, None)
        if exact:
            return collection
        return collection.noting(
            "The postings have no column cf, so it is estimated from their tf."
        )

    def select(self, queries: str | Iterable[Any]) -> "Collection":
        """The same collection with only these of its queries."""
        wanted = {queries} if isinstance(queries, str) else set(map(str, queries))
        if unknown := wanted - self.qrels.keys():
            raise ValueError(f"{self.name} has no judged query {min(unknown)!r}.")
        if len(wanted) == len(self.qrels):
            return self
        keep = np.array([query in wanted for query in self.qrels])
        kept_terms = keep[self.terms.query]
        terms = Terms(*(column[kept_terms] for column in self.terms))
        kept_postings = kept_terms[self.postings.term]
        postings = Postings(*(column[kept_postings] for column in self.postings))
        return dataclasses.replace(
            self,
            qrels={query: grades for query, grades in self.qrels.items() if query in wanted},
            terms=terms._replace(query=_renumbered(keep)[terms.query]),
            postings=postings._replace(term=_renumbered(kept_terms)[postings.term]),
        )

    def with_lucene_lengths(self) -> "Collection":
        """The same collection with lengths rounded down as Lucene stores them, in one byte."""
        excess = np.maximum(self.lengths - _LUCENE_EXACT, 0)
        unit = 2.0 ** np.maximum(np.frexp(excess)[1] - _LUCENE_BITS, 0)
        return dataclasses.replace(self, lengths=self.lengths - excess % unit)

    def noting(self, *notes: str) -> "Collection":
        """The same collection with further notes for its reports."""
        return dataclasses.replace(self, notes=(*self.notes, *notes))

    def __repr__(self) -> str:
        queries = "1 query" if len(self.qrels) == 1 else f"{len(self.qrels):,} queries"
        postings = counted(len(self.postings.tf), "posting")
        return f"Collection({self.name!r}, {counted(self.size, 'document')}, {queries}, {postings})"


def one_collection(given: Collection) -> Collection:
    """A collection, checked to be one."""
    if not isinstance(given, Collection):
        raise ValueError("Pass one Collection; read_collection reads a folder.")
    return given


def as_collections(given: Collection | Iterable[Collection]) -> list[Collection]:
    """One collection or several, as a list."""
    found = list(given) if isinstance(given, Iterable) else [given]
    if not found or not all(isinstance(item, Collection) for item in found):
        raise ValueError("Pass a Collection or a list of them; read_collection reads a folder.")
    return found


def _identified(given: Any, kind: str, unread: dict[str, None]) -> Iterator[tuple[str, str]]:
    """The id and the text of each "query" or "document"."""
    items: Iterable[tuple[object, Any]]
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ValueError(f"Pass each {kind} with its id; read_collection reads files.")
    if hasattr(given, "itertuples"):
        items = _records.from_frame(given, "Row {}".format)
    else:
        pairs = given.items() if hasattr(given, "items") else given
        items = ((f"Item {number}", item) for number, item in enumerate(pairs))
    seen = set()
    for place, item in items:
        if isinstance(item, Mapping):
            name, text = _fields.id_and_text(item, kind, place, unread)
        elif not isinstance(item, tuple | list) or len(item) != 2:
            raise ValueError(f"Give each {kind} an id: pass a dict, or pairs of (id, text).")
        elif isinstance(item[1], Mapping):
            name, text = _fields.id_and_text({**item[1], "id": item[0]}, kind, place, unread)
        else:
            name, text = str(item[0]), item[1]
            # pandas reads an empty text as NaN.
            text = "" if isinstance(text, float) and math.isnan(text) else text
        if name in seen:
            raise ValueError(f"The {kind} id {name!r} appears twice. Make the ids unique.")
        seen.add(name)
        yield name, text


def _renumbered(keep: np.ndarray) -> np.ndarray:
    return np.cumsum(keep, dtype=np.int32) - 1


def _assembled(
    name: str, counts: Counts, qrels: Qrels, size: int, average_length: float, analyzer: Any
) -> Collection:
    """Order the documents, match the judgements, and drop the queries that have none."""
    import pandas as pd

    ids = counts.documents
    order = np.array(sorted(range(len(ids)), key=ids.__getitem__, reverse=True))
    documents = pd.Index(np.array(ids, object)[order], dtype=object)
    queries = dict.fromkeys(counts.queries)
    qrels = respelled(qrels, Ids(queries, queries), Ids(ids, documents))
    notes = check_match(qrels, queries, documents, name)
    if not len(counts.postings.tf):
        raise ValueError(f"No document of {name} holds a term of any query. Check the analyzer.")
    place = np.empty(len(ids), np.int32)
    place[order] = np.arange(len(ids))
    postings = counts.postings._replace(document=place[counts.postings.document])
    everything = {query: qrels.get(query, {}) for query in (*queries, *qrels)}
    lengths, average = counts.lengths[order], float(average_length)
    return Collection(
        name,
        documents,
        lengths,
        everything,
        counts.terms,
        postings,
        size,
        average,
        analyzer,
        (*notes,),
    ).select(qrels)
