"""Documents and queries in the formats of SMART, TREC and BEIR, and as `id<TAB>text`."""

import html
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from jaxstrijov.ranking._lines import Place, lines, marks, with_plain_line_ends

# A file's format shows within this many characters.
_HEAD = 4096

_SMART_MARK = re.compile(r"^[ \t]*\.(?:I\b(?P<id>.*)|(?P<field>[A-Z])[ \t]*$)", re.MULTILINE)
# Title and abstract. The others hold authors, citations and the like.
_SMART_FIELDS = ("T", "W")

_TREC_RECORD = re.compile(r"<(?P<end>/?)(?P<kind>doc|top)(?:\s[^<>]*)?>", re.IGNORECASE)
_TREC_ID = re.compile(r"<(?:docno|num)>\s*(?:number:)?([^<]*)", re.IGNORECASE)
_TREC_TITLE = re.compile(r"<title>\s*(?:topic:)?([^<]*)", re.IGNORECASE)
_TREC_MARKUP = re.compile(
    r"<(?:docno|docid|docoldno|dochdr)>[^<]*|<(?:/?[a-z]|!--)[^<>]*>", re.IGNORECASE
)

_COMMENT_BUT_NO_ID = re.compile(r"#(?!\S*\t)")
_JSON_IDS = ("_id", "id", "docid", "doc_id", "qid", "query_id")
_JSON_BODIES = ("text", "contents", "query")


class Record(NamedTuple):
    """A document or a query, and where it begins."""

    id: str
    text: str
    place: Place


Reader = Callable[[str, Path], Iterator[Record]]


def reader_for(text: str, path: Path) -> Reader | None:
    """The reader for a file's content, or None if it holds neither documents nor queries."""
    head = with_plain_line_ends(text[:_HEAD]).lstrip()
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if ".jsonl" in suffixes or (head.startswith("{") and '"_id"' in head):
        return read_json_lines
    if ".tsv" in suffixes:
        return read_tab_separated
    found = [(pattern.search(head), reader) for pattern, reader in _SIGNS]
    starts = {reader: match.start() for match, reader in found if match}
    return min(starts, key=starts.__getitem__, default=None)


def read_smart(text: str, path: Path) -> Iterator[Record]:
    """Records that begin with `.I id`, and whose fields begin with a line such as `.W`."""
    text = with_plain_line_ends(text)
    place, line = next(lines(text, path))
    if not line.startswith(".I"):
        raise ValueError(f"{place}: expected .I and an id, but found {line[:40]!r}.")
    # The final mark only ends the last record.
    text += "\n.I end"
    name, parts, field, start = "", [], None, 0
    for here, mark in marks(_SMART_MARK, text, path):
        if field in _SMART_FIELDS:
            parts.append(text[start : mark.start()])
        elif name and field is None and text[start : mark.start()].strip():
            raise ValueError(f"{place}: text follows .I without a line such as .W before it.")
        field, start = mark["field"], mark.end()
        if field is None:
            if name:
                yield Record(name, " ".join(parts), place)
            if len(words := mark["id"].split()) != 1:
                raise ValueError(f"{here}: expected .I and one id, but found {mark[0][:40]!r}.")
            name, parts, place = words[0], [], here


def read_trec(text: str, path: Path) -> Iterator[Record]:
    """`<DOC>` records with a `<DOCNO>`, or `<top>` records with a `<num>` and a `<title>`."""
    text = with_plain_line_ends(text)
    opened = None
    for place, mark in marks(_TREC_RECORD, text, path):
        if not mark["end"]:
            if opened is not None:
                break
            opened = place, mark
        elif opened is None:
            raise ValueError(f"{place}: {mark[0][:40]} closes nothing. Add its opening tag.")
        else:
            body = text[opened[1].end() : mark.start()]
            yield _trec_record(body, mark["kind"].lower() == "top", opened[0])
            opened = None
    if opened is not None:
        raise ValueError(f"{opened[0]}: {opened[1][0][:40]} is never closed. Add its closing tag.")


def _trec_record(body: str, topic: bool, place: Place) -> Record:
    names = [name.strip() for name in _TREC_ID.findall(body)]
    if len(names) != 1 or len(names[0].split()) != 1:
        raise ValueError(f"{place}: the record needs one {'<num>' if topic else '<DOCNO>'} and id.")
    if not topic:
        return Record(names[0], html.unescape(_TREC_MARKUP.sub(" ", body)), place)
    if (title := _TREC_TITLE.search(body)) is None:
        raise ValueError(f"{place}: the topic has no <title>, which is the query.")
    return Record(names[0], html.unescape(title[1]), place)


def read_json_lines(text: str, path: Path) -> Iterator[Record]:
    """An object on each line, with `_id`, `text` and perhaps `title`."""
    for place, line in lines(text, path):
        try:
            item = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is too large")
            raise ValueError(f"{place}: the line is not one JSON object ({cause}).") from None
        item = item if isinstance(item, dict) else {}
        name = next((item[key] for key in _JSON_IDS if key in item), None)
        texts = [item[key] or "" for key in ("title", *_JSON_BODIES) if key in item]
        # A title alone is refused: the body would be under another name, and lost in silence.
        whole = item.keys() & _JSON_BODIES and all(isinstance(text, str) for text in texts)
        if not (isinstance(name, str | int) and whole):
            raise ValueError(f'{place}: expected an object with an "_id" and a "text".')
        yield Record(str(name).strip(), " ".join(texts), place)


def read_tab_separated(text: str, path: Path) -> Iterator[Record]:
    """An id, a tab and the text on each line, as in MS MARCO."""
    for index, (place, line) in enumerate(lines(text, path, _COMMENT_BUT_NO_ID)):
        name, _, rest = line.partition("\t")
        if len(name.split()) != 1:
            raise ValueError(f"{place}: expected an id, a tab and a text, but found {line[:40]!r}.")
        if index or name.strip('"# ').lower() not in _JSON_IDS:
            yield Record(name.strip('" '), rest, place)


_SIGNS = ((_SMART_MARK, read_smart), (_TREC_RECORD, read_trec))
