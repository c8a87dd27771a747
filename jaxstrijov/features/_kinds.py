"""Whether a column of a table holds numbers, dates, free text or categories."""

import re

import numpy as np
import pandas as pd

from jaxstrijov._base import cells
from jaxstrijov._base.tokens import tokenise
from jaxstrijov.features import _dates

# A column with no more different values than this is a short list of categories.
_FEW_VALUES = 20
# Free text has this many words on average.
_TEXT_WORDS = 3
_SAMPLED_VALUES = 1000
# A number may have a currency before it, as in US$5 or EUR 5, and a unit after it, as in 5 kg or
# 5 m2. The end of 2019Q2 is none. Ledgers put a minus last, as in 5-.
_CURRENCY, _UNIT = r"[A-Z]{0,3}[^\w\s#.+-]|[A-Z]{3} ", r"(?![Qq]\d)[^\d\s.,/-][^\d\s]{0,7}[23]?"
_WITH_UNIT = re.compile(rf"[-+(]?(?:{_CURRENCY})? ?(?P<number>.{{0,32}}?\d)(?: ?{_UNIT})?-?")


def of_column(column: pd.Series) -> str:
    """Its kind. Numbers with typing errors or units count as numbers, so reading names the cell."""
    if column.dtype.kind in "biuf":
        return "number"
    if column.dtype.kind == "M":
        return "date"
    if isinstance(column.dtype, pd.CategoricalDtype) or (counts := _counts(column)).empty:
        return "category"
    if _means_numbers(counts, len(column)):
        return "number"
    # A short list of dates, such as the quarters of a year, is a category like any other.
    if _is_varied(counts, len(column)) and _dates.are_dates(pd.Series(counts.index.astype(str))):
        return "date"
    words = np.mean([len(tokenise(str(value))) for value in counts.index])
    return "text" if _is_varied(counts, len(column)) and words >= _TEXT_WORDS else "category"


def means_numbers(column: pd.Series) -> bool:
    """Whether a column of text was meant to hold numbers, whatever is wrong with some cells.

    A short list whose values repeat, such as 1, 2 and 3+, or 36 months and 60 months, was not.
    """
    return _means_numbers(_counts(column), len(column))


def _counts(column: pd.Series) -> pd.Series:
    return column.value_counts(sort=False).iloc[:_SAMPLED_VALUES]


def _means_numbers(counts: pd.Series, rows: int) -> bool:
    plain = pd.notna(pd.to_numeric(counts.index.to_numpy(object), errors="coerce"))
    if plain.all():
        return True
    if _is_varied(counts, rows):
        return bool(np.mean(plain | [_has_number(str(value)) for value in counts.index]) > 1 / 2)
    times = counts.to_numpy()
    typing_errors = (times[~plain] == 1).all() and 2 * times[plain].sum() > times.sum()
    return bool(typing_errors or plain.sum() > max(_FEW_VALUES, len(plain)) / 2)


def _is_varied(counts: pd.Series, rows: int) -> bool:
    return len(counts) > min(_FEW_VALUES, rows / 2)


def _has_number(cell: str) -> bool:
    found = _WITH_UNIT.fullmatch(cell.strip())
    return found is not None and cells.is_number(found["number"])
