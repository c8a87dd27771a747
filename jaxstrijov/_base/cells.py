"""Cells of text become columns of numbers, in whichever convention the file writes them."""

import contextlib
import functools
import re
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# As R, pandas, databases and spreadsheets write a value that is missing, in lower case.
MISSING = ("", "na", "n/a", "nan", "null", "#n/a", "<na>")

# Spaces of several widths, and Swiss apostrophes: these mark thousands in either convention.
_GAPS = " \u00a0\u2009\u202f'\u2019"
_MINUS = "\u2212"

# What a spreadsheet's number formats add to a cell: a currency sign, or per cent.
_UNIT = r"(?P<unit>\p{Sc}|%$)"

# Enough rows for a column of measurements to show its decimal mark.
_HEAD_ROWS = 16


def _pattern(decimal: str, thousands: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_GAPS}][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return rf"^[-+{_MINUS}]?(?:{digits}(?:[eE][-+]?[0-9]+)?|[iI]nf|[iI]nfinity)$"


_NUMBER = re.compile(f"{_pattern('.', ',')}|{_pattern(',', '.')}")


def is_number(cell: str) -> bool:
    """Whether a cell is a number in either convention."""
    return bool(_NUMBER.match(cell.strip()))


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor missing."""
    return cell.strip().lower() not in MISSING and not is_number(cell)


def _numbers(cells: pa.Array, decimal: str) -> np.ndarray:
    """The nearest float64 to each cell under one decimal mark, or NaN where it is no number."""
    thousands = "," if decimal == "." else "."
    valid = pc.match_substring_regex(cells, _pattern(decimal, thousands))
    plain = cells.filter(valid)
    # One look at all the bytes is far cheaper than a pass over the cells for each rare mark.
    everything = plain.buffers()[-1].to_pybytes()
    for old, new in [*((mark, "") for mark in thousands + _GAPS), (",", "."), (_MINUS, "-")]:
        if old.encode() in everything:
            plain = pc.replace_substring(plain, old, new)
    values = np.full(len(cells), np.nan)
    values[np.asarray(valid)] = plain.cast(pa.float64())
    return values


def _readings(cells: pa.Array, missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's number with a decimal point and with a decimal comma, or NaN."""
    width = missing.shape[1]
    head = cells[: _HEAD_ROWS * width]
    only_point = ~np.isnan(_numbers(head, ".")) & np.isnan(_numbers(head, ","))
    pointed = only_point.reshape(-1, width).any(axis=0)
    point, comma = np.full((2, *missing.shape), np.nan)
    # Columns that have shown a decimal point need no pattern, if their cells all convert.
    with contextlib.suppress(pa.ArrowInvalid):
        plain = ~missing & pointed[None]
        point[plain] = (cells if plain.all() else cells.filter(plain.ravel())).cast(pa.float64())
    rest = ~missing & ~np.isfinite(point)
    with ThreadPoolExecutor() as pool:
        read = functools.partial(_numbers, cells.filter(rest.ravel()))
        point[rest], comma[rest] = pool.map(read, ".,")
    return point, comma


def _without_units(cells: pa.Array, missing: np.ndarray) -> pa.Array:
    """Respell the columns whose every cell has one unit: ($5) as -5, and 12% as 12e-2."""
    width = missing.shape[1]
    first = pc.extract_regex(cells.take(missing.argmin(axis=0) * width + np.arange(width)), _UNIT)
    units = np.asarray(first.field(0))
    for unit in set(units) - {""}:
        marked = np.asarray(pc.match_substring(cells, unit)).reshape(missing.shape)
        chosen = (marked & ((units == unit) & (marked | missing).all(axis=0))[None]).ravel()
        amounts, sign = cells.filter(chosen), rf"\pZ*{re.escape(unit)}\pZ*"
        # Accountants put a debt in brackets, and write a dash for nothing.
        money = [
            (rf"^([-+{_MINUS}(]?){sign}|{sign}$", r"\1"),
            (r"^\((.*)\)$", r"-\1"),
            ("^-$", "0"),
        ]
        for old, new in [(f"{sign}$", "e-2")] if unit == "%" else money:
            amounts = pc.replace_substring_regex(amounts, old, new)
        cells = pc.replace_with_mask(cells, chosen, amounts)
    return cells


def to_frame(
    cells: pa.Array, names: Sequence[str], lines: pd.Index, separator: str | None, path: Path
) -> pd.DataFrame:
    """Type the cells, which come row after row. A column with any word in it stays text.

    The frame's columns are numbered from 0; `names` and `path` are for messages.
    """
    shape = len(lines), len(names)
    cells = pc.utf8_trim_whitespace(cells)
    missing = np.asarray(pc.binary_length(cells)) <= max(map(len, MISSING))
    missing[missing] = pc.is_in(pc.ascii_lower(cells.filter(missing)), pa.array(MISSING))
    missing = missing.reshape(shape)
    point, comma = _readings(_without_units(cells, missing), missing)
    number = ~(np.isnan(point) & np.isnan(comma))
    words = (~number & ~missing).sum(axis=0)
    numeric = number.sum(axis=0) >= words

    values, doubtful = _settled(point, comma, numeric, separator)
    if doubtful.any():
        row, column = np.argwhere(doubtful)[0].tolist()
        raise ValueError(
            f"{path}, line {lines[row]}: {cells[row * shape[1] + column].as_py()!r} in column "
            f"{names[column]!r} may mean {point[row, column]:g} or {comma[row, column]:g}. Save "
            "the table as .xlsx, or as comma-separated CSV with decimal points and no thousands "
            "marks."
        )

    columns = {}
    for column in range(len(names)):
        if words[column]:
            texts = cells.take(np.arange(column, len(cells), shape[1]))
            known = values[:, column] if numeric[column] else np.full(shape[0], np.nan)
            columns[column] = _text_column(texts, known, missing[:, column])
        else:
            columns[column] = narrowed(values[:, column])
    return pd.DataFrame(columns, index=lines)


def column_numbers(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers in one column's cells, with NaN for a word, and the cells that are in doubt."""
    point, comma = _readings(pa.array(texts), np.zeros((len(texts), 1), bool))
    values, doubtful = _settled(point, comma, np.array([True]), None)
    return values[:, 0], doubtful[:, 0]


def _settled(
    point: np.ndarray, comma: np.ndarray, numeric: np.ndarray, separator: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value out of its two readings, and the cells that are left in doubt.

    Only 1.234 and 1,234 read both ways. They follow the cells of their column that read one way,
    or else those of the table.
    """
    dotted = (np.abs(point) < np.abs(comma)) & numeric
    with_comma = (np.abs(point) > np.abs(comma)) & numeric
    points = (np.isnan(comma) & ~np.isnan(point)).any(axis=0) & numeric
    commas = (np.isnan(point) & ~np.isnan(comma)).any(axis=0) & numeric
    by_point = np.where(points | commas, ~commas, points.any() and not commas.any())
    by_comma = np.where(points | commas, ~points, commas.any() and not points.any())
    # A point is a decimal point until the whole table says otherwise. Semicolons cast doubt on it,
    # as they are what spreadsheets write where the decimal mark is a comma.
    usual = separator == "," or (separator != ";" and not commas.any())
    as_point = by_point | (dotted & ~commas & usual)
    as_comma = by_comma & (with_comma | (dotted & (separator != "," and not points.any())))
    values = np.where(np.isnan(point) | as_comma, comma, point)
    return values, (dotted | with_comma) & ~as_point & ~as_comma


def narrowed(values: np.ndarray) -> np.ndarray:
    """Integers where float64 holds them exactly, so that a class is 1 and not 1.0."""
    whole = (np.abs(values) <= 2**53).all() and (values == np.round(values)).all()
    return values.astype(np.int64) if whole else values


def _text_column(cells: pa.Array, numbers: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Text, in which numbers are respelled so that only the true words fail to convert."""
    texts = cells.to_numpy(zero_copy_only=False)
    column = texts.copy()
    # macOS stores an accent apart from its letter, which would split one category in two.
    accented = ~np.asarray(pc.string_is_ascii(cells))
    column[accented] = [unicodedata.normalize("NFC", text) for text in texts[accented]]
    for row in np.flatnonzero(~np.isnan(numbers)):
        if not texts[row].isdigit():
            column[row] = repr(float(numbers[row])).removesuffix(".0")
    if all(text.lower() in ("true", "false") for text in column[~missing]):
        return narrowed(np.where(missing, np.nan, [text.lower() == "true" for text in texts]))
    column[missing] = np.nan
    return column
