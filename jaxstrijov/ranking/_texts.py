"""The documents and the queries of a folder, in whichever format each file has."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from jaxstrijov._base import decoding
from jaxstrijov._base.text import listed
from jaxstrijov.ranking import _fields, _records
from jaxstrijov.ranking._qrels import Ids
from jaxstrijov.ranking._text_formats import Text, read_smart, reader_for

# How judgements may name documents/law/a.txt: a, a.txt, law/a.txt or documents/law/a.txt.
_FILE_IDS: tuple[Callable[[Path, tuple[str, ...]], str], ...] = (
    lambda path, _: path.stem,
    lambda path, _: path.name,
    lambda _, parts: "/".join(parts[1:]),
    lambda _, parts: "/".join(parts),
)
_JSON_ID = re.compile(r'(id|docno)"\s*:', re.IGNORECASE)


class Texts:
    """Reads a folder's files of texts, and remembers what it met."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.skipped: list[str] = []
        self.unread: dict[str, None] = {}
        self.smart = False
        self.whole: dict[Path, str] = {}

    def take_whole(self, paths: list[Path], judged: set[str]) -> int:
        """If the judgements name .txt files, take each for one document, and count them."""
        parts = {p: p.relative_to(self.folder).parts for p in paths if p.suffix.lower() == ".txt"}
        spellings = [{path: spell(path, parts[path]) for path in parts} for spell in _FILE_IDS]
        spelled = Ids(judged, judged)
        ids, named = max(
            ((ids, [path for path in ids if spelled(ids[path]) in judged]) for ids in spellings),
            key=lambda pair: len(pair[1]),
        )
        # The parts of a corpus may be called 1.txt and 2.txt too.
        if any(self._texts(path, "document") is None for path in named):
            # Notes and runs may lie above the folder of documents.
            depth = min(len(parts[path]) for path in named)
            self.whole = {path: ids[path] for path in ids if len(parts[path]) >= depth}
        return len(self.whole)

    def read(self, paths: Iterable[Path], kind: str) -> Iterator[tuple[str, str]]:
        """The id and the text of each "query" or "document"."""
        first: dict[str, object] = {}
        for path in paths:
            if (texts := self._texts(path, kind)) is None:
                self.skipped.append(path.name)
            for name, body, place in texts or ():
                if name in first:
                    raise ValueError(f"{place}: the id {name!r} is already used in {first[name]}.")
                first[name] = place
                yield name, body
        if not first:
            wanted = "queries, in a file with 'query' or 'topic' in its name"
            skipped = f" Not recognised: {listed(self.skipped)}." if self.skipped else ""
            raise ValueError(
                f"{self.folder} has no {wanted if kind == 'query' else 'documents'}.{skipped} A "
                "table or JSON needs fields called 'id' and 'text'; SMART and TREC are read too. "
                "With a .txt file for each document, the judgements must give the files' names."
            )

    def _texts(self, path: Path, kind: str) -> Iterator[Text] | None:
        """A file's texts, or None if it is in no format that holds any."""
        if path in self.whole:
            return iter([Text(self.whole[path], decoding.read_text(path), path)])
        if _records.is_binary(path):
            return self._named(_records.from_binary(path, _fields.is_text_header), kind)
        text = _decoded(path)
        if _records.is_json(text, path):
            # Settings and the like may lie beside the texts.
            if _records.has_suffix(path, ".json") and not _JSON_ID.search(text):
                return None
            return self._named(_records.from_json(text, path), kind)
        reader = reader_for(text, path)
        if reader is None or _records.has_suffix(path, ".csv", ".tsv"):
            table = _records.from_delimited(text, path, _fields.is_text_header)
            if table is not None or reader is None:
                return self._named(table, kind)
        self.smart |= reader is read_smart
        return reader(text, path)

    def _named(self, records: _records.Records | None, kind: str) -> Iterator[Text] | None:
        if records is None:
            return None
        return (Text(*_fields.id_and_text(r, kind, at, self.unread), at) for at, r in records)


def _decoded(path: Path) -> str:
    """A file's text, or none for a picture or an archive. A part of the corpus must be text."""
    content = decoding.read_bytes(path)
    try:
        return decoding.decode(content, path)
    except ValueError:
        text = content.decode("ascii", "replace")
        named = _records.is_json(text, path) or _records.has_suffix(path, ".csv")
        if named or reader_for(text, path):
            raise
        return ""
