"""What a formula needs to know of a collection: where the queries' terms occur, and how often."""

import array
import collections
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxstrijov._base import inputs

if TYPE_CHECKING:
    import pandas as pd


class Terms(NamedTuple):
    """A row for each distinct term of each query."""

    query: np.ndarray
    df: np.ndarray
    cf: np.ndarray
    qtf: np.ndarray


class Postings(NamedTuple):
    """A row for each of those terms in each document that holds it."""

    term: np.ndarray
    document: np.ndarray
    tf: np.ndarray


class Counts(NamedTuple):
    """Documents' ids and lengths, and the two tables, which refer to rows by position."""

    documents: list[str]
    lengths: np.ndarray
    queries: list[str]
    terms: Terms
    postings: Postings


def count_texts(
    documents: Iterable[tuple[str, str]], queries: Mapping[str, str], analyzer: Callable[[str], Any]
) -> Counts:
    """Read the documents once, keeping only the counts of the queries' terms."""

    def analyzed(kind: str, name: str, text: Any) -> list[Any]:
        if not isinstance(text, str):
            raise ValueError(f"The {kind} {name!r} must be text, not {type(text).__name__}.")
        if isinstance(tokens := analyzer(text), str):
            raise ValueError("analyzer must give a list of tokens, not one string.")
        return list(tokens)

    asked = [collections.Counter(analyzed("query", *item)) for item in queries.items()]
    # For each term: a document, its count there, the next document, and so on.
    found = {token: array.array("i") for counts in asked for token in counts}
    ids, lengths = [], []
    for position, (name, text) in enumerate(documents):
        tokens = analyzed("document", name, text)
        ids.append(name)
        lengths.append(len(tokens))
        for token, tf in collections.Counter(filter(found.__contains__, tokens)).items():
            found[token].extend((position, tf))

    rows = [
        (query, qtf, np.frombuffer(found[token], np.intc).reshape(-1, 2))
        for query, counts in enumerate(asked)
        for token, qtf in counts.items()
        if found[token]
    ]
    statistics = [(query, len(pairs), pairs[:, 1].sum(), qtf) for query, qtf, pairs in rows]
    terms = Terms(*np.array(statistics, np.int64).reshape(-1, 4).T)
    occurrences = np.concatenate([np.empty((0, 2), np.intc), *(row[2] for row in rows)])
    postings = Postings(np.repeat(np.arange(len(rows), dtype=np.int32), terms.df), *occurrences.T)
    return Counts(ids, np.array(lengths, np.float64), list(queries), terms, postings)


def count_table(table: "pd.DataFrame", size: int) -> tuple[Counts, bool]:
    """Read a table of postings, and say whether each term's collection frequency is exact."""
    import pandas as pd

    table = table.rename(columns=lambda name: re.sub(r"[\W_]", "", str(name).lower()))
    table = table.rename(columns={"doclength": "doc_length"})
    needed = ["query", "doc", "tf", "doc_length", "df"]
    if missing := [name for name in needed if name not in table]:
        raise ValueError(
            f"The postings have no column {missing[0]!r}. They need {', '.join(needed)}."
        )
    for name in table.columns[table.columns.duplicated()]:
        if name in (*needed, "term", "cf", "qtf"):
            raise ValueError(f"Several columns of the postings read as {name!r}. Keep one.")
    if table.empty:
        raise ValueError("The table of postings has no rows.")

    def refuse(bad: np.ndarray, cause: str) -> None:
        if bad.any():
            row = f"{table.index.name or 'row'} {table.index[np.argmax(bad)]}"
            raise ValueError(f"In {row} of the postings, {cause}. Correct it.")

    def identifiers(name: str) -> tuple[np.ndarray, list[str]]:
        codes, ids = pd.factorize(table[name])
        refuse(codes < 0, f"{name} is missing")
        if ids.dtype.kind == "f":
            refuse(np.asarray(ids % 1 != 0)[codes], f"{name} reads as a fraction, which is no id")
            ids = ids.astype(np.int64)
        return codes.astype(np.int32), list(map(str, ids.tolist()))

    counted = [name for name in ("tf", "doc_length", "df", "cf", "qtf") if name in table]
    values = {name: inputs.numeric(table[name], name) for name in counted}
    for name, column in values.items():
        refuse(column <= 0, f"{name} is not positive")
    refuse(values["df"] > size, f"df exceeds the {size:,} documents of the collection")
    (query, queries), (document, documents) = identifiers("query"), identifiers("doc")
    lengths = np.empty(len(documents))
    lengths[document[::-1]] = values["doc_length"][::-1]
    refuse(lengths[document] != values["doc_length"], "doc_length differs from an earlier row's")

    # Without a column of terms, the statistics tell one term of a query from another.
    keys = [values[name] for name in ("df", "cf", "qtf") if name in values]
    term = group_codes(query, *keys, *([table["term"]] if "term" in table else []))
    if "term" in table:
        pairs = term.astype(np.int64) * len(documents) + document
        # A sort finds that there are none far sooner than a hash table finds where they are.
        if not np.diff(np.sort(pairs)).all():
            refuse(
                pd.Index(pairs).duplicated(),
                "query, term and doc repeat an earlier row's; a repeated term belongs in qtf",
            )
    example = example_rows(term)
    df, listed = values["df"][example], np.bincount(term)
    cf = values["cf"][example] if "cf" in values else df * np.bincount(term, values["tf"]) / listed
    qtf = values["qtf"][example] if "qtf" in values else np.ones(len(df))
    terms = Terms(query[example], df, cf, qtf)
    counts = Counts(documents, lengths, queries, terms, Postings(term, document, values["tf"]))
    return counts, "cf" in values or bool((listed == df).all())


def group_codes(*columns: Any) -> np.ndarray:
    """Number the distinct rows from 0, in order of appearance, in linear time."""
    import pandas as pd

    codes = np.zeros(len(columns[0]), np.int64)
    for position, column in enumerate(columns):
        column_codes, distinct = pd.factorize(column, use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + column_codes)[0] if position else column_codes
    return codes.astype(np.int32)


def example_rows(codes: np.ndarray) -> np.ndarray:
    """The position of a row of each group."""
    rows = np.empty(codes.max(initial=-1) + 1, np.int64)
    rows[codes] = np.arange(len(codes))
    return rows
