"""Which named field holds what: the same for JSON's keys, a file's header and a DataFrame."""

import functools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jaxstrijov._base.text import listed

# Each tuple is in order of preference. Names are compared in lower case, without spaces or marks.
_NUMBERED = "(id|no|num|number)"
_QUERY_IDS = (f"qid|(query|topic|question){_NUMBERED}",)
_DOCUMENT_IDS = (f"pid|(corpus|doc|document|passage){_NUMBERED}",)
_ANY_ID = ("id", ".+id")
_VALUES = {
    "grade": ("(is)?relevan.*|rel|grade|judge?ment", "label|rating", "score"),
    "score": ("score", "sim|similarity"),
}
_QUERY_TEXTS = ("query(text)?", "text", "question(text)?", "title", "contents?")
_TITLE = "title|headline|subject"
_BODY = "(doc|document|full)?text|contents?|body|abstract|summary|description|passage|doc|document"


class _TextFields(NamedTuple):
    """The keys of a record that hold its id and its text, and the others."""

    id: Any
    texts: tuple[Any, ...]
    others: tuple[Any, ...]


def _plain(name: Any) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def _first(names: Sequence[Any], patterns: Sequence[str]) -> list[Any]:
    """The names that fit the first pattern that any name fits."""
    fitting = ([name for name in names if re.fullmatch(p, _plain(name))] for p in patterns)
    return next(filter(None, fitting), [])


def _ids(names: Sequence[Any], kind: str) -> list[Any]:
    """The names that may hold a query's or a document's id. One of the other kind never does."""
    own, other = (_QUERY_IDS, _DOCUMENT_IDS) if kind == "query" else (_DOCUMENT_IDS, _QUERY_IDS)
    rest = [name for name in names if not _first([name], other)]
    return _first(names, own) or _first(rest, (*_ANY_ID, _NUMBERED))


def is_text_header(names: Sequence[str]) -> bool:
    """Whether a row heads ids and texts, and is neither a record nor the header of a run."""
    ids = _first(names, (*_QUERY_IDS, *_DOCUMENT_IDS, "id"))
    if _first(names, (*_QUERY_TEXTS, _TITLE, _BODY)):
        ids = ids or _first(names, (*_ANY_ID, _NUMBERED))
    elif pair_fields(tuple(names)):
        return False
    return bool(ids) and sum(map(bool, names)) > 1 and not any(map(str.isdigit, names))


@functools.lru_cache(maxsize=64)
def _text_fields(names: tuple[Any, ...], kind: str) -> _TextFields:
    shown = listed([repr(str(name)[:40]) for name in names], 12) or "no fields"
    if len(ids := _ids(names, kind)) != 1:
        remedy = f"Keep one of {listed([repr(i) for i in ids])}" if ids else "Call that one 'id'"
        raise ValueError(f"the {kind} has {shown}, but which is its id? {remedy}.")
    rest = [name for name in names if name != ids[0] and _plain(name) not in ("", "unnamed0")]
    if kind == "query":
        texts = _first(rest, _QUERY_TEXTS)[:1]
    else:
        # Beside unknown fields a title alone is refused: the body would be lost in silence.
        texts = _first(rest, [f"{_TITLE}|{_BODY}"]) if _first(rest, [_BODY]) else []
    if not texts and len(rest) != 1:
        raise ValueError(f"the {kind} has {shown}, but which is its text? Call that one 'text'.")
    texts = texts or rest
    return _TextFields(ids[0], tuple(texts), tuple(name for name in rest if name not in texts))


def is_missing(value: Any) -> bool:
    """Whether a cell is empty, as JSON, pandas or a spreadsheet has it."""
    if isinstance(value, str):
        return not value.strip()
    return math.isnan(value) if isinstance(value, float) else str(value) in ("None", "<NA>")


def id_and_text(
    record: Mapping[Any, Any], kind: str, place: object, unread: dict[str, None]
) -> tuple[str, str]:
    """A "query" or a "document". `unread` gains the names of other fields that hold words."""
    try:
        fields = _text_fields(tuple(record), kind)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
    for key in (fields.id, *fields.texts):
        if not isinstance(record[key], str) and hasattr(record[key], "__len__"):
            raise ValueError(f"{place}: {key!r} must be text, not {type(record[key]).__name__}.")
    if is_missing(name := record[fields.id]):
        raise ValueError(f"{place}: the {kind} has no id in {fields.id!r}.")
    for key in fields.others:
        if isinstance(value := record[key], str) and " " in value.strip():
            unread[str(key)] = None
    texts = (str(record[key]) for key in fields.texts if not is_missing(record[key]))
    return str(name).strip(), " ".join(texts)


def unread_notes(unread: Mapping[str, None]) -> list[str]:
    """A note on the fields that `id_and_text` passed over, if there are any."""
    names = listed([repr(name) for name in unread])
    return [f"The words in {names} are not read. To use them, join them to the text."][
        : len(unread)
    ]


@functools.lru_cache(maxsize=64)
def pair_fields(names: tuple[Any, ...]) -> tuple[Any, ...]:
    """The names of the query and the document in judgements or a run; none if it is no header."""
    query = _first(names, (*_QUERY_IDS, "query|topic"))[:1]
    rest = [name for name in names if name not in query]
    document = _first(rest, (*_DOCUMENT_IDS, "(relevant)?doc(ument)?", ".+id", "id"))
    return (*query, *document) if query and len(document) == 1 else ()


@functools.lru_cache(maxsize=64)
def _value_field(names: tuple[Any, ...], value: str) -> list[Any]:
    # A column such as relevant_doc_id holds documents.
    return _first([name for name in names if name not in pair_fields(names)], _VALUES[value])[:1]


def pair_and_value(record: Mapping[Any, Any], value: str, place: object) -> list[Any]:
    """A record's query, its document, and its "grade" or "score". A pair alone is relevant."""
    names = tuple(record)
    if not (pair := pair_fields(names)):
        raise ValueError(f"{place}: expected the fields 'query_id', 'doc_id' and {value!r}.")
    if not (found := _value_field(names, value)) and (value == "score" or len(names) > 2):
        raise ValueError(f"{place}: no column holds the {value}. Call that one {value!r}.")
    return [record[name] for name in (*pair, *found)]
