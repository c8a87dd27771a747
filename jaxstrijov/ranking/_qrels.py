"""Relevance judgements, and how they are matched with a collection's ids."""

import math
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

from jaxstrijov.ranking import _fields, _records

Qrels = dict[str, dict[str, int]]
"""The grade of each judged document, for each query. A grade of 1 or more is relevant."""

# As spreadsheets and pandas write a column of booleans.
_TRUTHS = {"true": 1, "false": 0}


def as_qrels(given: Any) -> Qrels:
    """Read `{query: {document: grade}}`, `{query: relevant documents}` or rows, exactly once.

    A row is `(query, document, grade)` or a relevant `(query, document)`. The fields of a
    DataFrame, of named tuples and of dicts are taken by name, if they name a query and a document.
    """
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ValueError(f"qrels must be a dict or rows, not {given!r}; read_qrels reads a file.")
    if getattr(given, "ndim", 2) == 1 and hasattr(given, "to_dict"):
        raise ValueError("qrels is a Series. Pass its to_dict(), or its reset_index() as rows.")
    qrels: Qrels = {}
    if isinstance(given, Mapping):
        qrels = {str(query): {} for query in given}
    for query, document, grade in _rows(given):
        add_judgement(qrels, query, document, grade, "qrels")
    if not any(qrels.values()):
        raise ValueError("qrels holds no judgements. If it is an iterator, it has been used up.")
    return qrels


def _rows(given: Any) -> Iterator[tuple[Any, Any, Any]]:
    if hasattr(given, "itertuples"):
        yield from (_row(record) for _, record in _records.from_frame(given, str))
    elif isinstance(given, Mapping):
        for query, judged in given.items():
            if isinstance(judged, str) or not isinstance(judged, Iterable):
                judged = [judged]
            elif hasattr(judged, "items") and not isinstance(judged, Mapping):
                raise ValueError(
                    f"The Series of query {query!r} in qrels could hold grades or documents. Pass "
                    "its to_dict() for grades, or its tolist() for relevant documents."
                )
            grades = judged if isinstance(judged, Mapping) else dict.fromkeys(judged, 1)
            yield from ((query, document, grade) for document, grade in grades.items())
    else:
        yield from map(_row, given)


def _row(row: Any) -> tuple[Any, Any, Any]:
    row = row._asdict() if hasattr(row, "_asdict") else row
    if not isinstance(row, Mapping):
        fields = list(row) if isinstance(row, Iterable) and not isinstance(row, str) else [row]
    elif _fields.pair_fields(tuple(row)):
        fields = _fields.pair_and_value(row, "grade", "qrels")
    else:
        fields = list(row.values())
    if len(fields) not in (2, 3):
        hint = " Leave TREC's second column out." if len(fields) == 4 else ""
        raise ValueError(f"A row of qrels must be (query, document, grade), not {row!r}.{hint}")
    return fields[0], fields[1], fields[2] if len(fields) > 2 else 1


def checked_pair(query: Any, document: Any, place: object) -> tuple[str, str]:
    """The ids of a query and a document, as text."""
    if type(query) is type(document) is str and query and document:
        return query, document
    if _fields.is_missing(query) or _fields.is_missing(document):
        raise ValueError(f"{place}: the query or the document has no id. Fill it in.")
    return str(query), str(document)


def add_judgement(qrels: Qrels, query: Any, document: Any, grade: Any, place: object) -> None:
    """Record one judgement. It may be repeated, but not contradicted."""
    query, document = checked_pair(query, document, place)
    try:
        value = float(grade)
    except (TypeError, ValueError, OverflowError):
        value = float(_TRUTHS.get(str(grade).lower(), math.nan))
    if not (value.is_integer() and abs(value) < 2**31):
        raise ValueError(f"{place}: the grade {str(grade)[:40]!r} must be a whole number.")
    if (earlier := qrels.setdefault(query, {}).setdefault(document, int(value))) != value:
        raise ValueError(
            f"{place}: document {document!r} is judged twice for query {query!r}, as {earlier} and "
            f"as {value:.0f}. Keep one of the two."
        )


class Ids:
    """Finds an id among known ones, also where one side writes 7 as 007, 7.0 or with spaces."""

    def __init__(self, known: Iterable[str], lookup: Container[str]) -> None:
        self.lookup = lookup
        self.padded = {
            _unpadded(name): name
            for name in known
            if name.startswith(("0", " ")) or name.endswith((".0", " "))
        }

    def __call__(self, name: str) -> str:
        """The known id that is meant, or the name as it is."""
        if name in self.lookup:
            return name
        number = _unpadded(name)
        return number if number in self.lookup else self.padded.get(number, name)


def _unpadded(name: str) -> str:
    digits = (name := name.strip()).removesuffix(".0")
    return digits.lstrip("0") or "0" if digits.isdigit() else name


def respelled(qrels: Qrels, query_id: Ids, document_id: Ids) -> Qrels:
    """The same judgements, with ids as the collection spells them."""
    result: Qrels = {query_id(query): {} for query in qrels}
    for query, grades in qrels.items():
        for document, grade in grades.items():
            add_judgement(result, query_id(query), document_id(document), grade, "qrels")
    return result


def check_match(qrels: Qrels, queries: Any, documents: Any, owner: str) -> list[str]:
    """Notes on the judgements that are of no use, or an error if none of them matches."""
    pairs = [(q, d, grade) for q, grades in qrels.items() for d, grade in grades.items()]
    known = [
        grade for query, document, grade in pairs if query in queries and document in documents
    ]
    if not known:
        query, document, _ = pairs[0]
        raise ValueError(
            f"None of the {len(pairs):,} judgements names a query and a document of {owner}. The "
            f"first names query {query!r} and document {document!r}, but there the ids look like "
            f"{next(iter(queries), '')!r} and {next(iter(documents), '')!r}. Check the ids and the "
            "order of the columns."
        )
    notes = []
    if unknown := sum(query in queries and name not in documents for query, name, _ in pairs):
        notes.append(
            f"{unknown:,} of {len(pairs):,} judgements name a document that is not in {owner}; a "
            "relevant one counts as not retrieved."
        )
    if max(known) < 1:
        notes.append(f"No document of {owner} has a grade of 1 or more, so every ranker scores 0.")
    return notes
