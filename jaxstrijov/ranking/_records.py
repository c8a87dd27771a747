"""Records with named fields, from JSON, delimited text, workbooks, Parquet and DataFrames."""

import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxstrijov._base import decoding
from jaxstrijov.ranking._lines import Place, lines

if TYPE_CHECKING:
    import pandas as pd

    from jaxstrijov._base.records import Record

Records = Iterator[tuple[object, dict[Any, Any]]]
"""Each record's place, for messages, and its fields by name."""

IsHeader = Callable[[Sequence[str]], Any]

# A header stands within so many lines, below any title, and is no longer than this.
_HEAD_LINES, _LONGEST_HEADER = 20, 4096
# A value of JSON takes some hundred bytes, however short its text is.
_MOST_VALUES = 2 * 10**7
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')


def has_suffix(path: Path, *suffixes: str) -> bool:
    """Whether a file is named so, with or without .gz."""
    return path.name.lower().removesuffix(".gz").endswith(suffixes)


def is_binary(path: Path) -> bool:
    """Whether a file is one for `from_binary`."""
    return has_suffix(path, ".xlsx", ".parquet")


def is_json(text: str, path: Path) -> bool:
    """Whether a file is one for `from_json`."""
    return has_suffix(path, ".json", ".jsonl", ".ndjson") or bool(_JSON_START.match(text))


def from_frame(frame: "pd.DataFrame", place: Callable[[Any], object]) -> Records:
    """The rows. An index is a field if it has a name or holds text, and is else a row's number."""
    labels = frame.index
    if any(labels.names):
        frame = frame.reset_index(allow_duplicates=True)
    elif labels.inferred_type == "string" and "id" not in frame:
        frame = frame.reset_index(names="id")
    names = list(frame.columns)
    for label, row in zip(labels, frame.itertuples(index=False, name=None), strict=True):
        yield place(label), dict(zip(names, row, strict=True))


def from_binary(path: Path, is_header: IsHeader) -> Records | None:
    """The rows of a workbook or of Parquet, or None if there is no header."""
    from jaxstrijov._base import records, tables

    if has_suffix(path, ".xlsx"):
        rows = records.from_workbook(decoding.read_bytes(path), path)
        headers = (row for row in itertools.islice(rows, _HEAD_LINES) if is_header(_names(row)))
        return None if (header := next(headers, None)) is None else _named(rows, header, path)
    frame = tables.read_table(path).rename_axis(None)
    if not is_header(list(frame.columns)):
        return None
    return from_frame(frame, lambda row: Place(path, row, "row"))


def from_delimited(
    text: str, path: Path, is_header: IsHeader, *, spaced: bool = False
) -> Records | None:
    """The rows below a header, or None if there is none. If `spaced`, spaces may separate too.

    The header shows the separator, because texts hold all of them.
    """
    from jaxstrijov._base import records

    start = decoding.plain_lines(text[: _HEAD_LINES * _LONGEST_HEADER], path)
    head = [line[:_LONGEST_HEADER] for line in start.split("\n", _HEAD_LINES)[:_HEAD_LINES]]
    for separator in records.SEPARATORS + " " * spaced:
        rows = list(records.Delimited(head, separator).records())
        for row, below in itertools.zip_longest(rows, rows[1:]):
            # A sentence or a comment may hold the words of a header by chance.
            if separator != "\t" and "\t" in head[row.line - 1]:
                continue
            fits = separator != " " and below and len(below.cells) == len(row.cells)
            if row.cells[0].startswith("#") and not fits:
                continue
            if is_header(_names(row)):
                text = text.replace("\t", " ") if separator == " " else text
                table = records.from_text(text, path)._replace(separator=separator)
                return _named(table.records(), row, path)
    return None


def _names(row: "Record") -> list[str]:
    return [cell.strip() for cell in row.cells]


def _named(rows: Iterator["Record"], header: "Record", path: Path) -> Records:
    names = _names(header)
    width = max(position for position, name in enumerate(names, 1) if name)
    if len(set(filled := list(filter(None, names)))) < len(filled):
        raise ValueError(f"{Place(path, header.line)}: two columns have one name. Rename one.")
    for row in itertools.dropwhile(lambda row: row.line <= header.line, rows):
        place, cells = Place(path, row.line), _names(row)
        if len(cells) >= width and not any(cells[width:]):
            # Files that were joined end to end repeat their header.
            if cells != names:
                yield place, {name: cell for name, cell in zip(names, cells, strict=False) if name}
        elif not cells[0].startswith("#"):
            raise ValueError(
                f"{place}: expected {width} fields, as in the header, but found {len(cells)}. Put "
                "quotes around a text that holds the separator or a line break."
            )


def from_json(text: str, path: Path) -> Records:
    """An object on each line, one list of objects, or columns as pandas writes them."""
    items: Iterator[tuple[Place, Any]]
    if text[:_LONGEST_HEADER].lstrip().startswith("["):
        numbered = enumerate(parse_json(text, Place(path, 1)), 1)
        items = ((Place(path, number, "record"), item) for number, item in numbered)
    else:
        items = ((place, parse_json(line, place)) for place, line in lines(text, path))
    for place, item in items:
        if not isinstance(item, dict):
            raise ValueError(f"{place}: expected a JSON object, not {str(item)[:40]!r}.")
        yield from from_columns(item, path) or [(place, item)]


def from_columns(columns: dict[str, Any], path: Path) -> Records | None:
    """The rows of `{field: {row: cell}}`, or None for an object of another shape."""
    rows = next(iter(columns.values()), None)
    if not isinstance(rows, dict) or not all(
        isinstance(cells, dict) and cells.keys() == rows.keys() for cells in columns.values()
    ):
        return None
    return ((f"{path}, row {row}", {name: columns[name][row] for name in columns}) for row in rows)


def parse_json(text: str, start: Place) -> Any:
    """The value of a text that begins on a line of a file."""
    if len(text) > _MOST_VALUES and sum(map(text.count, ",[{")) > _MOST_VALUES:
        raise ValueError(
            f"{start.path} has more than {_MOST_VALUES:,} commas and brackets, which is the limit "
            "for one JSON value. Put each record on a line of its own."
        )
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line, cause = error.lineno, error.msg
    except (ValueError, RecursionError):
        line, cause = 1, "a number or a nesting is too large"
    raise ValueError(
        f"{Place(start.path, start.number + line - 1)}: this is not one JSON value ({cause}). JSON "
        "has no comments, and no comma before a closing bracket. Unless the records are in a list, "
        "put each on a line of its own."
    )
