"""Which row of a table is its header, and which rows and columns are not data."""

import collections
import itertools
import re
import statistics
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from jaxstrijov._base.cells import is_number, is_word
from jaxstrijov._base.records import Record

# What R, readr and pandas call the column of row labels that they write.
_INDEX_NAME = re.compile(r"|Unnamed: 0|\.\.\.1")
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|summe|gesamt|итого|всего):?", re.I)
# Three letters in a row: a note has them, and a date or an id such as P17 has not.
_WORD = re.compile(r"[^\W\d_]{3}")

# A row of data is this long and sorted only by a rare chance; wavelengths and years always are.
_SHORTEST_AXIS = 10


def find_header(head: Sequence[Record], path: Path) -> int:
    """The header's position among the first records. What stands above it is a title."""
    body = head[len(head) // 2 :]
    numeric = [
        column
        for column, cells in enumerate(itertools.zip_longest(*_cells(body), fillvalue=""))
        if sum(map(is_number, cells)) > sum(map(is_word, cells))
    ]

    def over_numbers(record: Record) -> list[str]:
        return [record.cells[column] for column in numeric if column < len(record.cells)]

    def is_names(record: Record) -> bool:
        cells = over_numbers(record)
        return not any(map(is_number, cells)) and 2 * sum(map(is_word, cells)) > len(numeric)

    width = statistics.median(map(_filled, body))
    header = next(i for i, record in enumerate(head) if 2 * _filled(record) > width)
    for position in range(header + 1, len(head)):
        above, record = head[position - 1], head[position]
        if 2 * sum(map(is_number, over_numbers(above))) > len(numeric):
            break
        # Export details end at an empty line, and group names are fewer than the names below.
        apart = record.line > above.line + 1 and not is_names(head[header])
        if is_names(record) and (apart or _filled(record) > _filled(head[header])):
            header = position
    if header + 1 == len(head):
        raise ValueError(f"{path} has a header but no rows below it.")
    below = head[header + 1]
    if is_names(below) and below.line > head[header].line + 1 and len(head) > header + 2:
        # A title of as many cells as the table is known only by the empty line below it.
        header, below = header + 1, head[header + 2]
    if len(numeric) > 1 and is_names(below):
        word = next(filter(is_word, over_numbers(below))).strip()
        raise ValueError(
            f"{path}, line {below.line}: {word!r} stands above numbers, so this looks like units "
            f"or a second header below line {head[header].line}. Keep one row of names."
        )
    rows = [over_numbers(record) for record in head[header:]]
    if any(map(is_number, rows[0])) and not _are_numbered_names(rows[0], rows[1:]):
        raise ValueError(
            f"{path}, line {head[header].line}: {next(filter(is_number, rows[0])).strip()!r} is a "
            "number where a column's name should be. Add a header row with a name for each column."
        )
    return header


def _cells(records: Sequence[Record]) -> list[list[str]]:
    return [record.cells for record in records]


def _filled(record: Record) -> int:
    """How many cells a row fills. The first always counts, as row labels have no name."""
    return 1 + sum(bool(cell.strip()) for cell in record.cells[1:])


def _are_numbered_names(first: list[str], rows: list[list[str]]) -> bool:
    """Whether a first row with numbers in it names wavelengths, years or positions."""

    def rough(cell: str) -> float:
        return float(pd.to_numeric(cell.replace(",", "."), errors="coerce"))

    columns = [column for column, cell in enumerate(first) if is_number(cell)]
    names = np.array([rough(first[column]) for column in columns])
    steps = np.diff(names)
    ordered = bool((steps > 0).all() or (steps < 0).all())
    if words := sum(map(is_word, first)):
        return ordered or words >= len(columns)
    if not ordered or len(names) < 2:
        return False
    sample = [row for row in rows if len(row) == len(first)][:_SHORTEST_AXIS]
    values = np.array([[rough(row[column]) for column in columns] for row in sample])
    if not values.size:
        return False
    if [first[column] for column in columns] == list(map(str, range(len(columns)))):
        return bool((values % 1 > 0).all())
    spread = np.ptp(values, axis=0)
    far = np.abs(values - names[None]).min(axis=0) > spread
    even = len(names) > 2 and (steps == steps[0]).all()
    return bool(far.mean() > 0.5 and (even or len(names) >= _SHORTEST_AXIS))


def names_labels(name: str) -> bool:
    """Whether a first column of this name may hold row labels."""
    return bool(_INDEX_NAME.fullmatch(name))


def named(frame: pd.DataFrame, names: Sequence[str], line: int, path: Path) -> pd.DataFrame:
    """Name the columns, less the empty ones with no name and a first one of row labels."""
    kept = []
    for position, name in enumerate(names):
        if name and not (position == 0 and names_labels(name)):
            kept.append(position)
            continue
        column = frame.iloc[:, position]
        labels = position == 0 and column.dtype.kind != "f" and column.is_unique
        if not labels and column.notna().any():
            raise ValueError(
                f"{path}, line {line}: column {position + 1} has values, such as "
                f"{str(column.dropna().iloc[0])!r}, but no name. Name it or delete it."
            )
    frame = frame.iloc[:, kept].set_axis([names[position] for position in kept], axis=1)
    for name, count in collections.Counter(frame.columns).items():
        if count > 1:
            raise ValueError(
                f"{path}, line {line}: {count} columns are called {name!r}. Rename all but one."
            )
    return frame


def refuse_notes(frame: pd.DataFrame, cells: pa.Array, header: bool, path: Path) -> None:
    """Raise for words alone in the last row, or in the first if there is no header.

    A spreadsheet pads a note to the table's width. It would pass for a class, or for an object.
    The frame's `cells`, row after row, tell that padding from values that are written as missing.
    """
    rows, width = frame.shape
    for row in [rows - 1] if header else [0, rows - 1]:
        cell, beside = frame.iat[row, 0], cells[row * width + 1 : (row + 1) * width].to_pylist()
        if isinstance(cell, str) and _WORD.search(cell) and not "".join(beside).strip():
            full = np.flatnonzero(frame.notna().to_numpy()[:, 1:].any(axis=1))
            # Where such rows are many, or stand between full ones too, they are data.
            apart = 2 * len(full) > rows and np.ptp(full) < len(full)
            if apart and (frame[0] == cell).sum() == 1:
                raise ValueError(
                    f"{path}, line {frame.index[row]}: {cell[:40]!r} stands alone, like a title "
                    "or a note. Delete it, or write NA in the next cell if it is data."
                )


def refuse_totals(frame: pd.DataFrame, path: Path) -> None:
    """Raise if the last row sums up the others, by its label or by its values."""
    numbers = frame.select_dtypes("number").to_numpy(float)
    if len(frame) < 3 or not numbers.size:
        return
    texts = frame.select_dtypes(exclude="number")
    labels = [
        cell
        for name, cell in texts.iloc[-1].items()
        if _SUMMARY.fullmatch(str(cell)) and (texts[name] == cell).sum() == 1
    ]
    above, last = np.nan_to_num(numbers[:-1], posinf=0, neginf=0), numbers[-1]
    # Three terms or more, because 1 + 1 = 2 is common in short columns of counts.
    sums = np.isclose(last, above.sum(axis=0), rtol=1e-6, atol=0) & (last != 0)
    sums &= np.count_nonzero(above, axis=0) > 2
    if labels or (sums.sum() > 1 and 2 * sums.sum() > np.isfinite(last).sum()):
        sign = f"it is labelled {labels[0]!r}" if labels else "it holds the columns' sums"
        raise ValueError(
            f"{path}, line {frame.index[-1]}: this looks like a row of totals, as {sign}. "
            "Delete it, or move it up if it is data."
        )
