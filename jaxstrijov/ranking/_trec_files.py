"""Files of judgements, and run files."""

import collections
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jaxstrijov._base import decoding, files
from jaxstrijov.ranking import _fields, _records
from jaxstrijov.ranking._lines import Place, all_lines, lines
from jaxstrijov.ranking._qrels import Qrels, add_judgement
from jaxstrijov.ranking._runs import Run, add_result, as_run

_Rows = Iterator[tuple[object, list[Any]]]

_LAYOUTS = {
    4: "query, iteration, document and grade",
    3: "query, document and grade",
    2: "query and document",
}
# The layout is that of most of the first lines, so that one bad line cannot decide it.
_HEAD_LINES = 50
_ZERO = re.compile(r"0+(\.0*)?")
# A mark that only a spreadsheet puts in a number, or a point that may mark thousands.
_FORMATTED = re.compile(r"[^\w.+-]|^[-+]?[1-9]\d{0,2}(\.\d{3})+$")
# What TREC's second column holds, with few exceptions.
_ITERATIONS = ("0", "Q0")
# A query whose grades or scores add up to less has none that is out of range.
_SURELY_IN_RANGE = 2**31
# As pytrec_eval and ranx keep judgements and runs.
_NESTED_JSON = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\{')


def _text(path: Path) -> str:
    return "" if _records.is_binary(path) else decoding.read_text(path)


def _regular(
    text: str, path: Path, width: int, column: int, number: Callable[[str], Any]
) -> dict[str, dict[str, Any]]:
    """A file in TREC's own layout, read quickly. Empty if any line needs a closer look."""
    found, count = collections.defaultdict[str, dict[str, Any]](dict), 0
    try:
        for fields in filter(None, map(str.split, all_lines(text, path))):
            if len(fields) != width or fields[1] not in _ITERATIONS:
                return {}
            found[fields[0]][fields[2]] = number(fields[column])
            count += 1
    except ValueError:
        return {}
    bare = '"' not in text and not any(query[0] == "#" or query[-1] in ",;" for query in found)
    in_range = all(sum(map(abs, values.values())) < _SURELY_IN_RANGE for values in found.values())
    return dict(found) if bare and in_range and sum(map(len, found.values())) == count else {}


def _rows(text: str, path: Path, value: str) -> tuple[_Rows, bool]:
    """A file's rows, and whether names have made each a query, a document and any `value`."""

    def is_header(names: Any) -> bool:
        return bool(_fields.pair_fields(tuple(names)))

    if _records.is_binary(path):
        if (records := _records.from_binary(path, is_header)) is None:
            raise ValueError(f"{path} needs the columns 'query_id', 'doc_id' and {value!r}.")
    elif _NESTED_JSON.match(text):
        nested = _records.parse_json(text, Place(path, 1))
        if not (is_header(nested) and (records := _records.from_columns(nested, path))):
            return _nested_rows(nested, path, value), True
    elif _records.is_json(text, path):
        records = _records.from_json(text, path)
    elif (records := _records.from_delimited(text, path, is_header, spaced=True)) is None:
        return _plain_rows(text, path), False
    rows = ((at, _fields.pair_and_value(record, value, at)) for at, record in records)
    return _with_numbers(rows), True


def _with_numbers(rows: _Rows) -> _Rows:
    """Values such as 0,5 and 1,234.5 wait, to be read together as a table's column is."""
    waiting = []
    for place, fields in rows:
        if len(fields) > 2 and isinstance(fields[2], str) and _FORMATTED.search(fields[2]):
            waiting.append((place, fields))
        else:
            yield place, fields
    if not waiting:
        return
    from jaxstrijov._base.cells import column_numbers

    numbers = column_numbers([fields[2].strip() for _, fields in waiting])
    for (place, (*pair, cell)), number, doubtful in zip(waiting, *numbers, strict=True):
        if doubtful:
            raise ValueError(
                f"{place}: the comma in {cell[:40]!r} may mark decimals or thousands. Save the "
                "table as .xlsx, or with decimal points and no thousands marks."
            )
        yield place, [*pair, cell if np.isnan(number) else number]


def _nested_rows(nested: dict[str, Any], path: Path, value: str) -> _Rows:
    for query, documents in nested.items():
        place = f"{path}, query {query[:40]!r}"
        if not isinstance(documents, dict):
            raise ValueError(f"{place}: expected an object with the {value} of each document.")
        yield from ((place, [query, *item]) for item in documents.items())


def _plain_rows(text: str, path: Path) -> _Rows:
    """Rows split at white space, or else as a spreadsheet saves them."""
    for place, line in lines(text, path):
        fields = line.split()
        if len(fields) == 1 or fields[0].endswith((",", ";")):
            fields = [field.strip() for field in re.split("[,;]", line.rstrip(",; \t"))]
        elif _has_spaced_id(line, fields):
            fields = [field.strip() for field in line.split("\t")]
        if '"' in line:
            fields = [field.strip('" ') for field in fields]
        if any(fields):
            yield place, fields


def _has_spaced_id(line: str, words: list[str]) -> bool:
    """Whether only tabs separate the fields, and this is no TREC or SMART line with mixed gaps."""
    if len(words) <= (cells := line.count("\t") + 1):
        return False
    return cells == 6 or (cells == 3 and words[1] not in _ITERATIONS and not _ends_in_zeros(words))


def read_qrels(path: str | Path) -> Qrels:
    """Read judgements, plain or gzip, as `{query: {document: grade}}`.

    A line is `query iteration document grade` (TREC), `query document grade` (BEIR, Cranfield), or
    a relevant `query document`, which SMART follows with two zeros. A table or JSON may name its
    fields, as `query_id`, `doc_id` and `relevance` or the like.

    Raises:
        ValueError: For a malformed line, which it names.
    """
    text = _text(path := Path(path))
    if qrels := _regular(text, path, 4, 3, int):
        return qrels
    rows, named = _rows(text, path, "grade")
    for place, (query, document, *grade) in rows if named else _by_layout(rows):
        add_judgement(qrels, query, document, grade[0] if grade else 1, place)
    if not qrels:
        raise ValueError(f"{path} holds no judgements.")
    return qrels


def _by_layout(rows: _Rows) -> _Rows:
    """The query, the document and any grade of rows that have no names."""
    head = list(itertools.islice(rows, _HEAD_LINES))
    widths = collections.Counter(len(fields) for _, fields in head if len(fields) in _LAYOUTS)
    width = max(widths, key=widths.__getitem__, default=4)
    smart = 2 * sum(_ends_in_zeros(fields) for _, fields in head) > len(head)
    for place, fields in itertools.chain(head, rows):
        if len(fields) > width and fields[width].startswith("#"):
            fields = fields[:width]
        if len(fields) != width or not all(fields) or (smart and not _ends_in_zeros(fields)):
            layout = "query, document and two zeros" if smart else _LAYOUTS[width]
            raise ValueError(f"{place}: expected {layout}, but found {' '.join(fields)[:80]!r}.")
        yield place, fields[:2] if smart or width == 2 else [fields[0], *fields[-2:]]


def _ends_in_zeros(fields: list[str]) -> bool:
    return len(fields) == 4 and all(map(_ZERO.fullmatch, fields[2:]))


def read_run(path: str | Path) -> Run:
    """Read lines of `query Q0 document rank score tag`. As in trec_eval, the rank is ignored.

    A table or JSON may name its fields instead, as `query_id`, `doc_id` and `score` or the like.
    """
    text = _text(path := Path(path))
    if run := _regular(text, path, 6, 4, float):
        return run
    rows, named = _rows(text, path, "score")
    for place, fields in rows:
        # Words may follow the tag. One in the rank's place is the rest of an id.
        if not named and (len(fields) < 6 or (len(fields) > 6 and not fields[3].isdigit())):
            raise ValueError(
                f"{place}: expected query, Q0, document, rank, score and tag, but found "
                f"{' '.join(fields)[:80]!r}."
            )
        query, document, score = fields if named else fields[:5:2]
        add_result(run, query, document, score, place)
    if not run:
        raise ValueError(f"{path} holds no results.")
    return run


def write_run(run: Any, path: str | Path, tag: str = "jaxstrijov") -> None:
    """Write a TREC run file, ranked as trec_eval ranks it. `run` is as in `measure_run`."""
    with files.atomic(Path(path)) as scratch, scratch.open("w", encoding="utf-8") as file:
        for query, scores in as_run(run).items():
            rounded = np.array(list(scores.values()), np.float32).tolist()
            ranked = sorted(zip(rounded, scores, strict=True), reverse=True)
            for rank, (score, document) in enumerate(ranked, 1):
                # Nine digits tell any two float32 numbers apart.
                line = f"{query} Q0 {document} {rank} {score:.9g} {tag}"
                if line.count(" ") != 5 or len(line.split()) != 6 or not line.isprintable():
                    raise ValueError(f"A run file's ids and tag must be single words: {line!r}.")
                if line.startswith("#"):
                    raise ValueError(f"In a run file, the query {query!r} would be a comment.")
                file.write(line + "\n")
