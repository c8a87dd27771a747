"""The one reader of tables, and the choice of columns by name."""

import difflib
import itertools
import json
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jaxstrijov._base import cells, decoding, layout, records
from jaxstrijov._base.records import Record
from jaxstrijov._base.text import listed

_PARQUET_MAGIC = b"PAR1"
# A zip archive (.xlsx) and a compound document (.xls).
_WORKBOOK_MAGIC = (records.ZIP_MAGIC, b"\xd0\xcf\x11\xe0")

# Cells are Python strings only a block at a time, because those take eight times the memory.
_BLOCK_CELLS = 2**18


def read_table(path: str | Path, *, header: bool = True, labels: bool = False) -> pd.DataFrame:
    """Read delimited text, a workbook or Parquet, plain or gzip; the content tells which.

    Args:
        path: The file.
        header: Whether a row names the columns. Without one they are called "1", "2" and so on.
        labels: Keep row labels that have no name and are no numbers, as the column "index".

    Returns:
        Columns of int64, float64 or text, with NaN for a missing cell. The index holds the file's
        line numbers and is called "line"; Parquet has no lines, so there it is "row", from 1.

    Raises:
        ValueError: If the file has more than one reading. The message names the line and the fix.
    """
    return from_bytes(decoding.read_bytes(path), Path(path), header, labels)


def is_text(content: bytes) -> bool:
    """Whether a file's content is neither a workbook nor Parquet."""
    return not (content.startswith(_WORKBOOK_MAGIC) or _is_parquet(content))


def _is_parquet(content: bytes) -> bool:
    return content.startswith(_PARQUET_MAGIC) and b"\0" in content


def from_bytes(content: bytes, path: Path, header: bool, labels: bool = False) -> pd.DataFrame:
    """`read_table` for a file that has been read already: a pipe can be read only once."""
    if _is_parquet(content):
        return _from_parquet(content, labels, path)
    if content.startswith(_WORKBOOK_MAGIC):
        return _from_records(records.from_workbook(content, path), None, header, labels, path)
    text = records.from_text(decoding.decode(content, path), path)
    del content
    return _from_records(text.records(), text, header, labels, path)


def _from_parquet(content: bytes, labels: bool, path: Path) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(content))
        facts = file.metadata
        stored = sum(facts.row_group(i).total_byte_size for i in range(facts.num_row_groups))
        # Runs of one value take no room in the file, but eight bytes a cell in memory.
        decoding.check_size(max(stored, 8 * facts.num_rows * facts.num_columns), path)
        texts = [column.path for column in file.schema if column.physical_type == "BYTE_ARRAY"]
        table = ParquetFile(pa.BufferReader(content), read_dictionary=texts).read()
        decoding.check_size(sum(map(_text_bytes, table.columns)), path)
        frame = table.cast(file.schema_arrow).to_pandas()
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, KeyError, UnicodeError, json.JSONDecodeError) as error:
        raise ValueError(f"{path} is no readable Parquet file ({error}). Save it again.") from None
    kept = labels and frame.index.dtype.kind in "OM"
    frame = frame.reset_index(drop=not (any(frame.index.names) or kept))
    if frame.empty:
        raise ValueError(f"{path} holds no rows.")
    frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
    return layout.named(frame, [_tidy(str(name)) for name in frame.columns], 1, path)


def _text_bytes(column: pa.ChunkedArray) -> int:
    """What a column takes once each text that the file stores once stands in all of its rows."""
    if not pa.types.is_dictionary(column.type) or pa.types.is_primitive(column.type.value_type):
        return 0
    lengths = (pc.binary_length(part.dictionary).take(part.indices) for part in column.chunks)
    return sum(pc.sum(part).as_py() or 0 for part in lengths)


def _from_records(
    rows: Iterator[Record], text: records.Delimited | None, header: bool, labels: bool, path: Path
) -> pd.DataFrame:
    separator = text.separator if text else None
    head = list(itertools.islice(rows, records.HEAD_ROWS))
    if not head:
        raise ValueError(f"{path} is empty.")
    if header:
        first, *head = head[layout.find_header(head, path) :]
        names = list(map(_tidy, first.cells))
        # R's write.table leaves out the header's cell above the row labels. Between commas, the
        # same shape comes from a decimal comma without quotes.
        if separator != "," and all(r.cells[len(names) :][:1] > [""] for r in head):
            names.insert(0, "")
    else:
        first = head[0]
        names = [str(j + 1) if cell.strip() else "" for j, cell in enumerate(first.cells)]
    least = max(j + 1 for j, name in enumerate(names) if name)

    regular = text.regular_cells(head[0].line, len(names)) if text else None
    found, lines = regular or _cells(itertools.chain(head, rows), least, names, first.line, path)
    frame = cells.to_frame(found, names, pd.Index(lines, name="line"), separator, path)
    layout.refuse_notes(frame, found, header, path)
    layout.refuse_totals(frame, path)
    if not header:
        names = [str(j + 1) if j < least or frame[j].notna().any() else "" for j in frame.columns]
    if labels and frame[0].dtype.kind == "O" and layout.names_labels(names[0]):
        names[0] = "level_0" if "index" in names else "index"  # As pandas names them.
    return layout.named(frame, names, first.line, path)


def _cells(
    rows: Iterator[Record], least: int, names: Sequence[str], first_line: int, path: Path
) -> tuple[pa.Array, list[int]]:
    """The cells of any records, row after row, with their line numbers."""
    lines, blocks = [], []
    while block := list(itertools.islice(rows, _BLOCK_CELLS // len(names) + 1)):
        lines += [record.line for record in block]
        fitted = (_fitted(record, least, len(names), first_line, path) for record in block)
        blocks.append(pa.array(itertools.chain.from_iterable(fitted), pa.large_string()))
    return pa.concat_arrays(blocks), lines


def _fitted(record: Record, least: int, width: int, first_line: int, path: Path) -> list[str]:
    """A row's cells at the table's width. Only empty cells at its end may come or go."""
    found = record.cells
    if len(found) == width:
        return found
    if len(found) < least or any(map(str.strip, found[width:])):
        remedy = (
            "Add the missing cells, or delete the line if it is a note. If line "
            f"{first_line} has more because a text holds the separator, put quotes around texts."
            if len(found) < least
            else "Put quotes around any value that holds the separator, or name every column."
        )
        raise ValueError(
            f"{path}, line {record.line}: the row that starts with {found[0].strip()[:40]!r} has "
            f"{len(found)} {'cell' if len(found) == 1 else 'cells'}, but line {first_line} has "
            f"{least}. {remedy}"
        )
    return found[:width] + [""] * (width - len(found))


def _tidy(name: str) -> str:
    """A name as it is typed: composed accents, and single spaces within it only."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def _matches(columns: Iterable[str], name: str) -> list[str]:
    """The column of exactly this name, or else those that differ in letter case only."""
    loose = [column for column in columns if _tidy(column).casefold() == _tidy(name).casefold()]
    return [column for column in loose if _tidy(column) == _tidy(name)] or loose


def find_column(frame: pd.DataFrame, name: str) -> str:
    """The column that `name` means in any letter case, or a ValueError with the nearest names."""
    found = _matches(frame.columns, name)
    if len(found) == 1:
        return found[0]
    if found:
        options = listed([repr(column) for column in found])
        raise ValueError(f"{name!r} fits the columns {options}. Give it in its exact letter case.")
    folded = {column.casefold(): column for column in frame.columns}
    near = [repr(folded[key]) for key in difflib.get_close_matches(name.casefold(), folded)]
    hint = (
        f"Did you mean {' or '.join(near)}?"
        if near
        else f"Choose among {listed([repr(column) for column in frame.columns])}."
    )
    raise ValueError(f"The table has no column {name!r}. {hint}")


def find_columns(frame: pd.DataFrame, entries: Sequence[str] | None) -> list[str]:
    """The columns that `entries` mean. An entry that is no column's name may list several."""
    names: list[str] = []
    for entry in entries or ():
        names += [entry] if _matches(frame.columns, entry) else filter(_tidy, entry.split(","))
    return list(dict.fromkeys(find_column(frame, name) for name in names))


def split_target(
    frame: pd.DataFrame, target: str | None, drop: Sequence[str] | None = None
) -> tuple[pd.DataFrame, pd.Series | None]:
    """The features and the target, without the columns in `drop`.

    >>> frame = pd.DataFrame({"id": [1, 2], "Dose": [0.5, 1.0], "Yield": [3.1, 4.2]})
    >>> X, y = split_target(frame, "yield", ["ID"])
    >>> list(X.columns), y.name
    (['Dose'], 'Yield')
    """
    name = None if target is None else find_column(frame, target)
    dropped = find_columns(frame, drop)
    if name in dropped:
        raise ValueError(f"{name!r} is the target, so it cannot be dropped.")
    X = frame.drop(columns=dropped if name is None else [name, *dropped])
    if X.columns.empty:
        raise ValueError(
            f"No feature is left: the table has only {listed([repr(c) for c in frame.columns])}."
        )
    return X, None if name is None else frame[name]
