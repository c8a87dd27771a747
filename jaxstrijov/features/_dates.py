"""The dates of one long series: they must be evenly spaced, and a forecast continues them."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

# Months and years differ in length by less than this factor, and a missing row adds more.
_UNEVEN = 1.25
# pandas finds a frequency in no fewer dates.
_FEWEST_DATES = 3
# Spreadsheets name months so, and pandas does not guess it.
_MONTHS = "%b %Y", "%B %Y", "%b-%y"


class Calendar(NamedTuple):
    """The date of a series' last value, and the step to the next."""

    last: pd.Timestamp
    step: pd.DateOffset

    def around(self, before: int, after: int) -> pd.DatetimeIndex:
        """The dates from so many steps before the last value to so many after it."""
        start = self.last - before * self.step
        return pd.date_range(start, periods=before + 1 + after, freq=self.step)


def parsed(column: pd.Series) -> pd.DatetimeIndex | None:
    """A column as dates, with NaT for a cell that is none, or None if most cells are none.

    Where day and month could stand either way, the reading with the more even steps is taken.
    """
    ends = column.iloc[[0, -1]].astype(str)
    with warnings.catch_warnings():
        # pandas warns when a date can only be read in the other order.
        warnings.simplefilter("ignore", UserWarning)
        guessed = [guess_datetime_format(str(end), way) for end in ends for way in (False, True)]
    forms = dict.fromkeys(["ISO8601", *filter(None, guessed), *_MONTHS])

    def read(cells: pd.Series, form: str) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(pd.to_datetime(cells, "coerce", format=form, utc=True))

    def flaws(dates: pd.DatetimeIndex) -> tuple[int, int]:
        return dates.isna().sum(), np.abs(np.diff(dates.dropna().asi8, 2)).max(initial=0)

    readings = (read(column, form) for form in forms if read(ends, form).notna().any())
    dates = min(readings, key=flaws, default=None)
    if dates is None or dates.isna().mean() > 1 / 2:
        return None
    return dates if any("%z" in form for form in forms) else dates.tz_localize(None)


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
    dates = dates.to_timestamp() if isinstance(dates, pd.PeriodIndex) else dates
    if not isinstance(dates, pd.DatetimeIndex) or len(dates) < _FEWEST_DATES:
        return None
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
