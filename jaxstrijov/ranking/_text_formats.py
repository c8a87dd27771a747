"""Documents and queries without named fields: SMART, TREC, and `id<TAB>text`."""

import html
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from jaxstrijov._base import decoding
from jaxstrijov.ranking._lines import Place, lines, marks
from jaxstrijov.ranking._records import has_suffix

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


class Text(NamedTuple):
    """A document or a query, and where it begins."""

    id: str
    text: str
    place: object


Reader = Callable[[str, Path], Iterator[Text]]


def reader_for(text: str, path: Path) -> Reader | None:
    """The reader for a file's content, or None if it holds neither documents nor queries."""
    head = decoding.plain_lines(text[:_HEAD], path).lstrip()
    if has_suffix(path, ".tsv"):
        return read_tab_separated
    found = [(pattern.search(head), reader) for pattern, reader in _SIGNS]
    starts = {reader: match.start() for match, reader in found if match}
    return min(starts, key=starts.__getitem__, default=None)


def read_smart(text: str, path: Path) -> Iterator[Text]:
    """Records that begin with `.I id`, and whose fields begin with a line such as `.W`."""
    text = decoding.plain_lines(text, path)
    place, line = next(lines(text[:_HEAD], path), (Place(path, 1), ""))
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
                yield Text(name, " ".join(parts), place)
            if len(words := mark["id"].split()) != 1:
                raise ValueError(f"{here}: expected .I and one id, but found {mark[0][:40]!r}.")
            name, parts, place = words[0], [], here


def read_trec(text: str, path: Path) -> Iterator[Text]:
    """`<DOC>` records with a `<DOCNO>`, or `<top>` records with a `<num>` and a `<title>`."""
    text = decoding.plain_lines(text, path)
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


def _trec_record(body: str, topic: bool, place: Place) -> Text:
    names = [name.strip() for name in _TREC_ID.findall(body)]
    if len(names) != 1 or len(names[0].split()) != 1:
        raise ValueError(f"{place}: the record needs one {'<num>' if topic else '<DOCNO>'} and id.")
    if not topic:
        return Text(names[0], html.unescape(_TREC_MARKUP.sub(" ", body)), place)
    if (title := _TREC_TITLE.search(body)) is None:
        raise ValueError(f"{place}: the topic has no <title>, which is the query.")
    return Text(names[0], html.unescape(title[1]), place)


def read_tab_separated(text: str, path: Path) -> Iterator[Text]:
    """An id, a tab and the text on each line, as in MS MARCO."""
    if text.startswith("\t"):
        # As pandas heads its row numbers, which would pass for ids.
        raise ValueError(f"{Place(path, 1)}: name the columns 'id' and 'text'.")
    for place, line in lines(text, path, _COMMENT_BUT_NO_ID):
        name, tab, rest = line.partition("\t")
        if not tab or len(name.split()) != 1:
            raise ValueError(
                f"{place}: expected an id, a tab and a text, but found {line[:40]!r}. Any other "
                "table needs a header with 'id' and 'text'."
            )
        yield Text(name.strip('" '), rest, place)


_SIGNS = ((_SMART_MARK, read_smart), (_TREC_RECORD, read_trec))
