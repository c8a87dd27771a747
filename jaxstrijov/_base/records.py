"""The rows of delimited text or of a workbook, as cells of text with their line numbers."""

import collections
import csv
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxstrijov._base import decoding
from jaxstrijov._base.text import listed

# How many rows decide a file's separator and its header: more than any title block has.
HEAD_ROWS = 200

ZIP_MAGIC = b"PK\x03\x04"

# While a text is read, a line or a cell takes some 60 bytes, however short it is.
_MOST_LINES, _MOST_CELLS = 10**7, 10**8

# In the order that breaks ties: a comma may also be a decimal mark, and a tab is never text.
SEPARATORS = "\t;,|"

# All that `str.strip` removes, and a cell in quotes that is sure to hold something else.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_QUOTED = r'^"(?P<inside>[^"\pZ\pC][^"]*)"$'

# A worksheet's cells that hold a value, and the memory that calamine takes for each cell.
_FILLED_COLUMN = re.compile(rb'<c r="([A-Z]{1,3})\d+"[^<>/]*>')
_FILLED_ROW = re.compile(rb'<c r="[A-Z]{1,3}(\d{1,9})"[^<>/]*>')
_CELL_BYTES = 32


class Record(NamedTuple):
    """A row that is not empty, with the line on which it starts, counted from 1."""

    line: int
    cells: list[str]


class Delimited(NamedTuple):
    """Lines of text without their ends, and what separates their cells."""

    lines: list[str]
    separator: str

    def records(self) -> Iterator[Record]:
        """Its rows, one at a time."""
        return _records(self.lines, self.separator)

    def regular_cells(self, line: int, width: int) -> tuple[pa.Array, np.ndarray] | None:
        """The cells of the records from `line` on, with their line numbers, all at once.

        None unless every record is one line of `width` cells, in which any quotes stand around a
        whole cell. Most large files are like that, and need no Python string for each cell.
        """
        lines = pa.array(self.lines[line - 1 :], pa.large_string())
        numbers = np.flatnonzero(pc.binary_length(pc.utf8_trim(lines, self.separator + _SPACES)))
        if len(numbers) < len(lines):
            lines = lines.take(numbers)
        rows = pc.split_pattern(lines, self.separator)
        if self.separator not in SEPARATORS or (np.diff(rows.offsets) != width).any():
            return None
        cells = rows.flatten()
        if pc.any(pc.match_substring(lines, '"')).as_py():
            quoted = pc.match_substring(cells, '"')
            inside = pc.extract_regex(cells.filter(quoted), _QUOTED)
            if inside.null_count:
                return None
            cells = pc.replace_with_mask(cells, quoted, inside.field(0))
        return cells, numbers + line


def from_text(text: str, path: Path) -> Delimited:
    """Find the lines of delimited text, and its separator."""
    text = decoding.plain_lines(text.replace("\0", ""), path)
    _check_count(text.count("\n"), _MOST_LINES, "lines", path)
    lines = text.split("\n")
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):
        lines[0] = ""
    separator = declared[1] if declared else _separator(text, lines)
    _check_count(text.count(separator) + len(lines) - 1, _MOST_CELLS, "cells", path)
    return Delimited(lines, separator)


def _check_count(count: int, limit: int, things: str, path: Path) -> None:
    if count > limit:
        raise ValueError(
            f"{path} has {count:,} {things}, and the limit for text is {limit:,}. Take a part of "
            "it, or save it as Parquet."
        )


def _separator(text: str, lines: list[str]) -> str:
    """The separator that gives the most rows one width."""
    filled = list(itertools.islice(filter(str.strip, lines), HEAD_ROWS))
    one_number = re.compile(r"[-+]?\d+(,\d+)?\s*")
    if filled and "," not in filled[0] and all(map(one_number.fullmatch, filled[1:])):
        # One name above "1,5" and "2,25" is one column with decimal commas.
        return "\t"

    def agreement(separator: str) -> int:
        if separator not in text:
            return 0
        head = itertools.islice(_records(lines, separator), HEAD_ROWS)
        widths = collections.Counter(len(record.cells) for record in head)
        rows = max((count for width, count in widths.items() if width > 1), default=0)
        # A comma in a few cells of a single column separates nothing.
        return rows if 2 * rows >= widths[1] else 0

    return max(SEPARATORS, key=agreement)


def _records(lines: list[str], separator: str) -> Iterator[Record]:
    """Quotes count where they are well formed. A stray one is text, and swallows no line."""
    start, gap = 0, re.compile(f"{re.escape(separator)} *")
    while start < len(lines):
        if '"' in lines[start]:
            cells, taken = _with_quotes(lines, start, separator)
        else:
            cells, taken = gap.split(lines[start].lstrip(" ")), 1
        if any(map(str.strip, cells)):
            yield Record(start + 1, cells)
        start += taken


def _with_quotes(lines: list[str], start: int, separator: str) -> tuple[list[str], int]:
    """The cells of the record that begins at `start`, and how many lines it takes."""
    rest = (f"{lines[number]}\n" for number in range(start, len(lines)))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    # The module's limit is too low for a document in a cell, but it is the whole process's.
    usual = csv.field_size_limit(decoding.MAX_LINE)
    try:
        cells, taken = next(reader), reader.line_num
    except csv.Error:
        cells, taken = [], 0
    finally:
        csv.field_size_limit(usual)
    if not taken or (taken > 1 and _are_rows(lines[start : start + taken], separator, len(cells))):
        return list(map(_unquoted, lines[start].split(separator))), 1
    return cells, taken


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether lines that two quotes have joined are each a whole row.

    Only tabs can tell: prose holds commas, and what writes tabs often leaves quotes unescaped.
    """
    rows = (line.count("\t") >= width - 1 for line in lines if line.strip())
    return separator == "\t" and width > 1 and all(rows)


def _unquoted(cell: str) -> str:
    return match[1] if (match := re.fullmatch(r'\s*"([^"]*)"\s*', cell)) else cell


def from_workbook(content: bytes, path: Path) -> Iterator[Record]:
    """The records of a workbook's one table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        # Excel keeps a zipped theme inside an .xls file, so only the first bytes can tell.
        if content.startswith(ZIP_MAGIC):
            _check_archive(zipfile.ZipFile(io.BytesIO(content)), path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(
            f"{path} is no readable workbook ({error}). Save the table as .xlsx or CSV."
        ) from None
    sheets = [sheet for sheet in sheets if sheet.height]
    # A sheet of one column or one row, beside a table, is a page of notes.
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets
    if len(tables) > 1:
        raise ValueError(
            f"{path} has tables on the sheets {listed([repr(sheet.name) for sheet in tables])}. "
            "Hide the other sheets, or save the one to read as a file of its own."
        )
    for sheet in tables:
        for line, row in enumerate(sheet.to_python(skip_empty_area=False), start=1):
            if any(map(str.strip, cells := list(map(_spelled, row)))):
                yield Record(line, cells)


def _check_archive(archive: zipfile.ZipFile, path: Path) -> None:
    """Refuse before calamine does its unpacking, as it fills the rectangle up to the last cell."""
    if "xl/workbook.xml" not in archive.namelist():
        raise ValueError(f"{path} is a zip archive, but no .xlsx. Save the table as .xlsx or CSV.")
    decoding.check_size(sum(member.file_size for member in archive.infolist()), path)
    for name in archive.namelist():
        if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            continue
        sheet = archive.read(name)
        letters = max(_FILLED_COLUMN.findall(sheet), key=lambda a: (len(a), a), default=b"")
        width = sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(letters[::-1]))
        height = max(map(int, _FILLED_ROW.findall(sheet)), default=0)
        if width * height * _CELL_BYTES > decoding.MAX_BYTES:
            raise ValueError(
                f"{path} has values out to column {letters.decode()} and row {height}, past the "
                f"limit of {decoding.MAX_BYTES // _CELL_BYTES:,} cells. Delete any stray cell far "
                "from the table, or save it as CSV."
            )


def _spelled(value: Any) -> str:
    """A workbook's cell as text that reads back exactly, and in one way only."""
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    # A fourth decimal shows that the point in 1.234 does not mark thousands.
    return text + "0" if text[-4:-3] == "." else text
