"""Collections from a folder of files, or from ir_datasets."""

import collections
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from jaxstrijov._base import decoding
from jaxstrijov._base.text import listed
from jaxstrijov.ranking._collection import Collection
from jaxstrijov.ranking._lines import Place
from jaxstrijov.ranking._qrels import Ids, Qrels, add_judgement
from jaxstrijov.ranking._text_formats import read_smart, reader_for
from jaxstrijov.ranking._trec_files import read_qrels

# A file's role, by the first of these that its path within the folder matches.
_ROLES = {
    "nothing": r"(^|/)(\.|__MACOSX|~\$)|readme|licen[cs]e|~$|\.bak$",
    "statistics": r"^statistics\.json",
    "postings": r"^postings",
    "qrels": r"qrel|judg|(^|[._/-])rel(s|evance)?($|[._-])",
    "queries": r"quer(y|ies)|topic|\.qry|\.que$",
    "documents": r"",
}
# BEIR's sets of judgements, in the order in which one is taken by default.
_SPLITS = ("test", "dev", "train")


def read_collection(
    folder: str | Path, analyzer: Callable[[str], Any] | None = None, *, split: str | None = None
) -> Collection:
    """Read a folder of TREC, SMART or BEIR files, or a table of postings. Any file may be gzip.

    Judgements are the files with `qrel` or `.rel` in their names, and queries those with `query`,
    `queries`, `topic` or `.qry`. Other files are documents if their content says so. A table is
    `postings.csv`, beside a `statistics.json` with `documents` and `average_length`.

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
        return _from_ir_datasets(str(folder), analyzer)
    files = collections.defaultdict(list)
    for file in sorted(filter(Path.is_file, path.rglob("*"))):
        name = file.relative_to(path).as_posix()
        files[next(r for r, sign in _ROLES.items() if re.search(sign, name, re.I))].append(file)
    if not files["qrels"]:
        raise ValueError(f"{path} has no judgements: no file has 'qrel' or '.rel' in its name.")
    qrels, notes = _judgements(files["qrels"], split)
    if files["postings"]:
        return _from_table(path, files["postings"], files["statistics"], qrels).noting(*notes)

    texts = _Texts(path)
    queries = dict(texts.read(files["queries"], "queries"))
    unmatched = set(map(Ids(queries, queries), qrels)) - queries.keys()
    by_position = {str(position): text for position, text in enumerate(queries.values(), 1)}
    if texts.smart and unmatched and set(map(Ids([], by_position), qrels)) <= by_position.keys():
        queries = by_position
        notes.append("Queries are numbered by position, as their printed ids miss judged ones.")
    documents = texts.read(files["documents"], "documents")
    collection = Collection.from_texts(
        documents, queries, qrels, analyzer, name=path.resolve().name
    )
    if texts.skipped:
        notes.append(f"Not read, as neither documents nor queries: {listed(texts.skipped, 4)}.")
    return collection.noting(*notes)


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
        self.smart = False

    def read(self, paths: Iterable[Path], kind: str) -> Iterator[tuple[str, str]]:
        first: dict[str, Place] = {}
        for path in paths:
            content = decoding.read_bytes(path)
            try:
                text = decoding.decode(content, path)
            except ValueError:
                # A picture or an archive may lie beside the texts, and is named in a note. A part
                # of the corpus must not go the same way.
                if reader_for(content.decode("ascii", "replace"), path):
                    raise
                text = ""
            del content
            if not text.strip() or (reader := reader_for(text, path)) is None:
                self.skipped.append(path.name)
                continue
            self.smart |= reader is read_smart
            for name, body, place in reader(text, path):
                if (earlier := first.setdefault(name, place)) is not place:
                    raise ValueError(f"{place}: the id {name!r} is already used in {earlier}.")
                yield name, body
        if not first:
            hint = ", in a file with 'query' or 'topic' in its name" if kind == "queries" else ""
            skipped = f" Not recognised: {listed(self.skipped)}." if self.skipped else ""
            raise ValueError(
                f"{self.folder} has no {kind} as SMART, TREC, JSON lines or TSV{hint}.{skipped}"
            )


def _from_table(
    folder: Path, tables: list[Path], statistics: list[Path], qrels: Qrels
) -> Collection:
    from jaxstrijov._base.tables import read_table

    if len(tables) > 1:
        raise ValueError(f"{folder} has {listed([path.name for path in tables])}. Keep one.")
    wanted = 'needs a statistics.json such as {"documents": 1000, "average_length": 120.5}'
    if not statistics:
        raise ValueError(f"{tables[0]} {wanted}.")
    try:
        facts = json.loads(decoding.read_text(statistics[0]))
        size, average = facts["documents"], facts["average_length"]
    except json.JSONDecodeError as error:
        raise ValueError(f"{Place(statistics[0], error.lineno)}: not JSON ({error.msg}).") from None
    except (KeyError, TypeError, RecursionError):
        raise ValueError(f"{tables[0]} {wanted}.") from None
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
