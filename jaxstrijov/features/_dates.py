"""Dates as people write them. A series' dates must be evenly spaced; a forecast continues them."""

import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

# Months and years differ in length by less than this factor, and a missing row adds more.
_UNEVEN = 1.25
# pandas finds a frequency in no fewer dates.
_FEWEST_DATES = 3
# Spreadsheets write dates so, and pandas does not guess it.
_DAYS = "%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y"
_SPREADSHEET_FORMS = (
    *("%b %Y", "%B %Y", "%b-%y", "%b-%Y", "%m/%Y", "%m/%d/%Y %I:%M:%S %p", "%m/%d/%Y %I:%M %p"),
    *(day + time for day in _DAYS for time in ("", " %H:%M", " %H:%M:%S")),
)
# A date is short, and has a year of at least two digits.
_DATE_LIKE = re.compile(r"(?=.{4,48}$).*\d\d.*")
_SAMPLED_CELLS = 256
_QUARTER = re.compile(r"^(?=.*(?P<year>\d{4}))(?:\d{4}\W?)?Q(?P<quarter>[1-4])(?:\W?\d{4})?$", re.I)


class Calendar(NamedTuple):
    """The date of a series' last value, and the step to the next."""

    last: pd.Timestamp
    step: pd.DateOffset

    def around(self, before: int, after: int) -> pd.DatetimeIndex:
        """The dates from so many steps before the last value to so many after it."""
        start = self.last - before * self.step
        return pd.date_range(start, periods=before + 1 + after, freq=self.step)


def are_dates(column: pd.Series) -> bool:
    """Whether most of a column's cells are dates."""
    return bool(_forms(_without_quarters(column)))


def parsed(column: pd.Series) -> pd.DatetimeIndex | None:
    """A column as dates, with NaT for a cell that is none, or None if most cells are none.

    Where day and month could stand either way, the reading with the more even steps is taken.
    """
    if isinstance(column.dtype, pd.PeriodDtype):
        return pd.DatetimeIndex(column.dt.to_timestamp())
    column = _without_quarters(column)
    readings = {form: _read(column, form) for form in _forms(column)}

    def flaws(form: str) -> tuple[int, int]:
        dates = readings[form]
        return dates.isna().sum(), np.abs(np.diff(dates.dropna().asi8, 2)).max(initial=0)

    if not readings:
        return None
    form = min(readings, key=flaws)
    # Summer time gives a column two offsets. A forecast goes on in the last one, if there is any.
    last = pd.to_datetime(column[readings[form].notna()].iloc[-1], format=form)
    return readings[form].tz_convert(last.tz)


def _without_quarters(column: pd.Series) -> pd.Series:
    """2019Q4 and Q4 2019 as their first month, since a date's format has no code for quarters."""

    def month(match: re.Match[str]) -> str:
        return f"{match['year']}-{3 * int(match['quarter']) - 2:02}"

    if not any(_QUARTER.match(str(cell)) for cell in column.iloc[:_FEWEST_DATES]):
        return column
    return column.astype(str).str.replace(_QUARTER, month, regex=True)


def _guessed(column: pd.Series) -> Iterator[str]:
    """The forms that pandas sees in the first, middle and last cell. It is slow, so this waits."""
    ends = map(str, column.iloc[[0, len(column) // 2, -1]])
    with warnings.catch_warnings():
        # pandas warns when a date can only be read in the other order.
        warnings.simplefilter("ignore", UserWarning)
        guesses = [guess_datetime_format(end, way) for end in ends for way in (False, True)]
    yield from dict.fromkeys(filter(None, guesses))


def _forms(column: pd.Series) -> list[str]:
    """The forms that read the most cells of a sample, if that is over half of them."""
    sample = column.iloc[:: len(column) // _SAMPLED_CELLS + 1].dropna()
    # Most columns of words end here.
    if 2 * sum(bool(_DATE_LIKE.fullmatch(str(cell))) for cell in sample) <= len(sample):
        return []
    for forms in (["ISO8601"], _guessed(column), _SPREADSHEET_FORMS):
        found = {form: _read(sample, form).notna().mean() for form in forms}
        if (most := max(found.values(), default=0)) > 1 / 2:
            return [form for form, share in found.items() if share == most]
    return []


def _read(cells: pd.Series, form: str) -> pd.DatetimeIndex:
    dates = pd.DatetimeIndex(pd.to_datetime(cells, "coerce", format=form, utc=True, cache=False))
    if "%y" not in form:
        return dates
    # Python takes the year 49 for 2049, but what was observed lies in the past.
    return dates.where(dates.year <= pd.Timestamp.now().year + 1, dates - pd.DateOffset(years=100))


def check_oldest_first(dates: pd.DatetimeIndex) -> None:
    """Many exports put the newest row first, and their forecast would run into the past."""
    if dates[0] > dates[-1]:
        raise ValueError(
            f"The series runs from {shown(dates[0])} back to {shown(dates[-1])}. Sort the rows "
            "with the oldest first."
        )


def calendar(series: Any) -> Calendar | None:
    """The calendar of a pandas series that is indexed by dates, which must be evenly spaced."""
    dates = getattr(series, "index", None)
    if isinstance(dates, pd.PeriodIndex):
        dates = dates.to_timestamp()
    elif isinstance(dates, pd.Index) and dates.inferred_type in ("string", "date"):
        # As `read_csv` leaves them, unless it is told to parse them.
        dates = parsed(dates.to_series())
    if not isinstance(dates, pd.DatetimeIndex) or len(dates) < _FEWEST_DATES:
        return None
    if dates.hasnans:
        raise ValueError(
            f"The series has no date at position {dates.isna().argmax()}. Give it one."
        )
    check_oldest_first(dates)
    if (step := dates.freq or pd.DatetimeIndex(dates, freq="infer").freq) is not None:
        return Calendar(dates[-1], step)
    steps = np.diff(dates.asi8)
    usual = max(np.median(steps), 1)
    worst = int(np.abs(steps - usual).argmax())
    if not usual / _UNEVEN < steps[worst] < usual * _UNEVEN:
        raise ValueError(
            f"The series is not evenly spaced: {shown(dates[worst + 1])} follows "
            f"{shown(dates[worst])}. Give each date one row, in order. To count every row as one "
            "step, leave the dates out, with --drop or .to_numpy()."
        )
    # Such as the 15th of each month, or a clock that jitters.
    return None


def shown(date: pd.Timestamp) -> str:
    """A date, with its time only if it has one."""
    return str(date).removesuffix(" 00:00:00")
