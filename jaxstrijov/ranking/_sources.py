"""Collections from a folder of files, or from ir_datasets."""

import collections
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxstrijov._base import decoding
from jaxstrijov._base.text import counted, listed
from jaxstrijov.ranking import _fields, _records
from jaxstrijov.ranking._collection import Collection
from jaxstrijov.ranking._lines import Place
from jaxstrijov.ranking._qrels import Ids, Qrels, add_judgement
from jaxstrijov.ranking._texts import Texts
from jaxstrijov.ranking._trec_files import read_qrels

_OUTPUTS = r"\d+|by_query|front|history|opensearch|rankers|test"
# A file's role, by the first of these that its path within the folder matches.
_ROLES = {
    "nothing": r"(^|/)(\.|__MACOSX|~\$|licen[cs]e(\.\w+)?$)|readme|~$|\.bak$",
    "our own output": rf"(^|/)(discover|evaluate)(_({_OUTPUTS}))*\.\w+$",
    "statistics": r"^statistics\.json",
    "postings": r"^postings",
    "qrels": r"qrel|judg|(^|[._/-])rel(s|evance)?($|[._-])",
    "queries": r"quer(y|ies)|topic|\.qry|\.que$",
    "documents": r"",
}
# Files that are named after their subject may be called "judgement_day.txt" or "topic_models.txt".
_AMONG_DOCUMENTS = re.compile(r"doc(ument)?s/.*\.txt$", re.IGNORECASE)
# BEIR's sets of judgements, in the order in which one is taken by default.
_SPLITS = ("test", "dev", "train")


def read_collection(
    folder: str | Path, analyzer: Callable[[str], Any] | None = None, *, split: str | None = None
) -> Collection:
    """Read a folder of tables, JSON, TREC or SMART files, or postings. Any file may be gzip.

    Judgements are the files with `qrel`, `judg` or `.rel` in their names, and queries those with
    `query`, `queries`, `topic` or `.qry`. Other files are documents if their content says so.
    Where the judgements name .txt files, each of those files is one document.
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
    files = _by_role(path)
    if not files["qrels"]:
        raise ValueError(f"{path} has no judgements: no file has 'qrel' or 'judg' in its name.")
    qrels, notes = _judgements(files["qrels"], split)
    if files["postings"]:
        return _from_table(path, files["postings"], files["statistics"], qrels).noting(*notes)

    texts = Texts(path)
    queries = dict(texts.read(files["queries"], "query"))
    unmatched = set(map(Ids(queries, queries), qrels)) - queries.keys()
    by_position = {str(position): text for position, text in enumerate(queries.values(), 1)}
    if texts.smart and unmatched and set(map(Ids([], by_position), qrels)) <= by_position.keys():
        queries = by_position
        notes.append("Queries are numbered by position, as their printed ids miss judged ones.")
    if count := texts.take_whole(files["documents"], set().union(*qrels.values())):
        notes.append(f"The documents are {counted(count, '.txt file')}, with their names for ids.")
    documents = texts.read(files["documents"], "document")
    collection = Collection.from_texts(
        documents, queries, qrels, analyzer, name=path.resolve().name
    )
    if texts.skipped:
        notes.append(f"Not read, as neither documents nor queries: {listed(texts.skipped, 4)}.")
    return collection.noting(*notes, *_fields.unread_notes(texts.unread))


def _by_role(folder: Path) -> dict[str, list[Path]]:
    files = collections.defaultdict(list)
    names = {file: file.relative_to(folder).as_posix() for file in sorted(folder.rglob("*"))}
    for file in filter(Path.is_file, names):
        role = next(role for role, sign in _ROLES.items() if re.search(sign, names[file], re.I))
        files[role].append(file)
    for role in ("qrels", "queries"):
        if outside := [file for file in files[role] if not _AMONG_DOCUMENTS.match(names[file])]:
            files["documents"] += [file for file in files[role] if file not in outside]
            files[role] = outside
    return files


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


def _from_table(
    folder: Path, tables: list[Path], statistics: list[Path], qrels: Qrels
) -> Collection:
    from jaxstrijov._base.tables import read_table

    if len(tables) > 1:
        raise ValueError(f"{folder} has {listed([path.name for path in tables])}. Keep one.")
    example = 'such as {"documents": 1000, "average_length": 120.5}'
    if not statistics:
        raise ValueError(f"{tables[0]} needs a statistics.json {example}.")
    facts = _records.parse_json(decoding.read_text(statistics[0]), Place(statistics[0], 1))
    match facts:
        # A program that computed the count may have written it as 1000.0.
        case {
            "documents": int() | float() as count,
            "average_length": int() | float() as average,
        } if count % 1 == 0:
            size = int(count)
        case _:
            raise ValueError(f"{statistics[0]} must hold a count and a number, {example}.")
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
