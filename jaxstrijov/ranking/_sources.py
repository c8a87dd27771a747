"""Collections from a folder of files, or from ir_datasets."""

import collections
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from jaxstrijov._base import decoding
from jaxstrijov._base.text import listed
from jaxstrijov.ranking import _fields, _records
from jaxstrijov.ranking._collection import Collection
from jaxstrijov.ranking._lines import Place
from jaxstrijov.ranking._qrels import Ids, Qrels, add_judgement
from jaxstrijov.ranking._text_formats import Text, read_smart, reader_for
from jaxstrijov.ranking._trec_files import read_qrels

_OUTPUTS = r"\d+|by_query|front|history|opensearch|rankers|test"
# A file's role, by the first of these that its path within the folder matches.
_ROLES = {
    "nothing": r"(^|/)(\.|__MACOSX|~\$)|readme|licen[cs]e|~$|\.bak$",
    "our own output": rf"(^|/)(discover|evaluate)(_({_OUTPUTS}))*\.\w+$",
    "statistics": r"^statistics\.json",
    "postings": r"^postings",
    "qrels": r"qrel|judg|(^|[._/-])rel(s|evance)?($|[._-])",
    "queries": r"quer(y|ies)|topic|\.qry|\.que$",
    "documents": r"",
}
# BEIR's sets of judgements, in the order in which one is taken by default.
_SPLITS = ("test", "dev", "train")
_JSON_ID = re.compile(r'(id|docno)"\s*:', re.IGNORECASE)


def read_collection(
    folder: str | Path, analyzer: Callable[[str], Any] | None = None, *, split: str | None = None
) -> Collection:
    """Read a folder of tables, JSON, TREC or SMART files, or postings. Any file may be gzip.

    Judgements are the files with `qrel`, `judg` or `.rel` in their names, and queries those with
    `query`, `queries`, `topic` or `.qry`. Other files are documents if their content says so.
    Postings are `postings.csv`, beside a `statistics.json` with `documents` and `average_length`.

    Args:
        folder: The folder, or an id of ir_datasets such as "beir/scifact/test".
        analyzer: Turns a text into its terms; by default `Analyzer()`, for English.
        split: Which judgements, where there are several sets; by default "test".

    Raises:
        ValueError: For a malformed file, with its line; for judgements of which none matches.
    """
    path = Path(folder)
    if path.is_file():
        raise ValueError(f"{path} is a file. Give the folder of documents, queries and judgements.")
    if not path.is_dir():
        if not re.fullmatch(r"[a-z0-9][-a-z0-9_./]*", str(folder)):
            raise ValueError(f"There is no folder {str(folder)!r}.")
        if split is not None:
            raise ValueError(f"There is no folder {str(folder)!r}, and an id names its own split.")
        return _from_ir_datasets(str(folder), analyzer)
    files = collections.defaultdict(list)
    for file in sorted(filter(Path.is_file, path.rglob("*"))):
        name = file.relative_to(path).as_posix()
        files[next(r for r, sign in _ROLES.items() if re.search(sign, name, re.I))].append(file)
    if not files["qrels"]:
        raise ValueError(f"{path} has no judgements: no file has 'qrel' or 'judg' in its name.")
    qrels, notes = _judgements(files["qrels"], split)
    if files["postings"]:
        return _from_table(path, files["postings"], files["statistics"], qrels).noting(*notes)

    texts = _Texts(path)
    queries = dict(texts.read(files["queries"], "query"))
    unmatched = set(map(Ids(queries, queries), qrels)) - queries.keys()
    by_position = {str(position): text for position, text in enumerate(queries.values(), 1)}
    if texts.smart and unmatched and set(map(Ids([], by_position), qrels)) <= by_position.keys():
        queries = by_position
        notes.append("Queries are numbered by position, as their printed ids miss judged ones.")
    documents = texts.read(files["documents"], "document")
    collection = Collection.from_texts(
        documents, queries, qrels, analyzer, name=path.resolve().name
    )
    if texts.skipped:
        notes.append(f"Not read, as neither documents nor queries: {listed(texts.skipped, 4)}.")
    return collection.noting(*notes, *_fields.unread_notes(texts.unread))


def _judgements(paths: list[Path], split: str | None) -> tuple[Qrels, list[str]]:
    """Those of one split, or else those of all the files together."""

    def named(word: str) -> list[Path]:
        return [path for path in paths if word.lower() in re.split(r"[._-]", path.name.lower())]

    chosen = named(split) if split else next(filter(None, map(named, _SPLITS)), paths)
    if not chosen:
        raise ValueError(f"No judgements are named {split!r}: {listed([p.name for p in paths])}.")
    qrels = read_qrels(chosen[0])
    for path in chosen[1:]:
        for query, grades in read_qrels(path).items():
            for document, grade in grades.items():
                add_judgement(qrels, query, document, grade, path)
    used = listed([path.name for path in chosen])
    return qrels, [f"The judgements are those of {used}."] if len(paths) > 1 else []


class _Texts:
    """Reads a folder's files of texts, and remembers what it met."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.skipped: list[str] = []
        self.unread: dict[str, None] = {}
        self.smart = False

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
                "table or JSON needs fields called 'id' and 'text'; SMART and TREC are read too."
            )

    def _texts(self, path: Path, kind: str) -> Iterator[Text] | None:
        """A file's texts, or None if it is in no format that holds any."""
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


def _from_table(
    folder: Path, tables: list[Path], statistics: list[Path], qrels: Qrels
) -> Collection:
    from jaxstrijov._base.tables import read_table

    if len(tables) > 1:
        raise ValueError(f"{folder} has {listed([path.name for path in tables])}. Keep one.")
    wanted = 'needs a statistics.json such as {"documents": 1000, "average_length": 120.5}'
    if not statistics:
        raise ValueError(f"{tables[0]} {wanted}.")
    facts = _records.parse_json(decoding.read_text(statistics[0]), Place(statistics[0], 1))
    if not (isinstance(facts, dict) and facts.keys() >= {"documents", "average_length"}):
        raise ValueError(f"{tables[0]} {wanted}.")
    size, average = facts["documents"], facts["average_length"]
    table, name = read_table(tables[0]), folder.resolve().name
    try:
        collection = Collection.from_postings(
            table, qrels, size=size, average_length=average, name=name
        )
    except ValueError as error:
        raise ValueError(f"{tables[0]}: {error}") from None
    return collection.noting(
        "Only the documents in the table are ranked. If it holds a pool of judged documents, these "
        "figures cannot be compared with published runs."
    )


def _from_ir_datasets(name: str, analyzer: Callable[[str], Any] | None) -> Collection:
    try:
        import ir_datasets
    except ImportError:
        raise ValueError(
            f"There is no folder {name!r}. If it is an id of ir_datasets, install the extra 'ir'."
        ) from None
    try:
        dataset = ir_datasets.load(name)
    except KeyError:
        raise ValueError(f"{name!r} is neither a folder nor an id of ir_datasets.") from None
    if not (dataset.has_docs() and dataset.has_queries() and dataset.has_qrels()):
        raise ValueError(
            f"{name!r} lacks queries or judgements. Try a subset, such as '{name}/test'."
        )
    documents = ((item.doc_id, item.default_text()) for item in dataset.docs_iter())
    queries = ((item.query_id, item.default_text()) for item in dataset.queries_iter())
    qrels = ((item.query_id, item.doc_id, item.relevance) for item in dataset.qrels_iter())
    return Collection.from_texts(documents, queries, qrels, analyzer, name=name)
