"""Forecasts of one long series: each time is an object, and its next values are the targets."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jaxstrijov._base import inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.plots import COLOURS, panels
from jaxstrijov._base.reports import Report, Table
from jaxstrijov._base.results import Study, static
from jaxstrijov._base.text import plot_label
from jaxstrijov.features import _dates
from jaxstrijov.features._defaults import Primitives
from jaxstrijov.features._fit import fit
from jaxstrijov.features._history import LONGEST_WINDOW, lags, rolling, seasonal
from jaxstrijov.features._model import Model
from jaxstrijov.features._period import LONGEST_PERIOD, find_period

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The default window is a tenth of the series within these bounds. It grows to cover two periods and
# two horizons, up to the longest period and a third of the series. Shares of the series are rounded
# down to a multiple of the last number, so that a few more values do not compile again.
_PLAIN_WINDOWS, _WINDOW_STEP = (16, 256), 8
_FEWEST_ROWS = 8
# A rolling window must fit into the series this often. A statistic that changes more slowly tells
# the model the date, from which it recalls the training targets.
_ROLLING_SIZES, _LEAST_SPANS = (4, 16, 64, 256), 100
_LONGEST_HORIZON = 4096
# Only the latest times are fitted, as many as make this many numbers in windows and targets.
_MOST_CELLS = 2**26
# A new series is placed in time by a period of the fitted one's last values, and at least so many,
# which may have been rounded to this share of their range.
_LEAST_OVERLAP, _OVERLAP_TOLERANCE = 16, 1e-3


class Forecaster(Study):
    """What `features.forecast` returns.

    Attributes:
        model: Predicts each step's change from the last value.
        recent: The last window of the series.
        length: How long the series was.
        period: Its seasonal period, or 1 if it has none.
        name: Its name, if pandas gave it one.
        calendar: Its last date and the step between dates, if they were its index. A saved
            forecaster takes them from the series that it continues.
    """

    model: Model
    recent: Array
    length: int = static()
    period: int = static()
    name: str = static(default="")
    calendar: _dates.Calendar | None = static(default=None)

    def predict(self, series: Any = None, *, offset: int | None = None) -> np.ndarray:
        """The next values [step] of the fitted series, or of `series`.

        Args:
            series: [time], such as the fitted series with newer values.
            offset: How many steps after the fitted series it starts, which seasonal terms need to
                know. By default that is found from where it holds the fitted series' last values.
        """
        now = self if series is None else self.after(series, offset=offset)
        return self._ahead({"history": now.recent[None], "time": [now.length - 1]})[0]

    def predict_all(self, series: Any, start: int = 0, *, offset: int | None = None) -> np.ndarray:
        """The forecasts [origin, step] from each time, from `start` on, that ends a full window."""
        return self._ahead(self._objects(read_values(series), start, offset))

    def transform(self, series: Any, start: int = 0, *, offset: int = 0) -> np.ndarray:
        """The design matrix for the same origins. The row for a time sees no later value."""
        return self.model.transform(self._objects(read_values(series), start, offset))

    def _objects(self, values: np.ndarray, first: int, offset: int | None) -> dict[str, Any]:
        if len(values) < len(self.recent):
            raise ValueError(
                f"This forecaster needs the last {len(self.recent):,} values, but the series has "
                f"{len(values):,}. Give a longer one."
            )
        first = max(inputs.count(first, "start", 0, len(values) - 1), len(self.recent) - 1)
        objects = _windows(values, len(self.recent), first, len(values))
        offset = self._offset(values) if offset is None else inputs.count(offset, "offset", 0)
        return objects | {"time": objects["time"] + offset}

    def _offset(self, values: np.ndarray) -> int:
        """How many steps after the fitted series `values` start, if the model reads the time."""
        if all(field.name != "time" for field in self.model.extractor.schema):
            return 0
        last = self.recent[-max(self.period, _LEAST_OVERLAP) :]
        tolerance = _OVERLAP_TOLERANCE * np.ptp(last)
        starts = np.arange(len(values) - len(last) + 1)
        for step, value in enumerate(last):
            starts = starts[np.abs(values[starts + step] - value) <= tolerance]
        if not len(starts):
            raise ValueError(
                "This forecaster needs to know where in its season the series stands, but the "
                f"series does not hold the last {len(last):,} values of the fitted one. Include "
                "them, or fit again. In Python, offset= can say how many steps later it starts."
            )
        return int(min(self.length - len(last) - starts, key=abs))

    def _ahead(self, objects: dict[str, Any]) -> np.ndarray:
        return self.model.scores(objects) + objects["history"][:, -1:]

    def save(self, path: str | Path) -> None:
        """Write the forecaster to one .npz file, which `features.load` reads."""
        from jaxstrijov.features._storage import save

        save(self, Path(path))

    def after(self, series: Any, *, offset: int | None = None) -> "Forecaster":
        """The same model, set to forecast from the end of `series`; see `predict`."""
        values = read_values(series)
        last = self._objects(values, len(values) - 1, offset)
        length = int(last["time"][0]) + 1
        recent, calendar = last["history"][0].copy(), _dates.calendar(series)
        return dataclasses.replace(self, recent=recent, length=length, calendar=calendar)

    def to_frame(self) -> pd.DataFrame:
        """The forecast for each step, with its date if the series had dates."""
        ahead = self.predict()
        dates = {} if self.calendar is None else {"date": self.calendar.around(0, len(ahead))[1:]}
        return pd.DataFrame({"step": np.arange(1, len(ahead) + 1), **dates, "forecast": ahead})

    def report(self) -> Report:
        """The settings and the forecast."""
        frame = self.to_frame()
        if "date" in frame:
            frame["date"] = frame["date"].astype(str)
        season = f"a period of {self.period:,}" if self.period > 1 else "no period"
        summary = (
            f"Ridge regression on {len(self.model.columns):,} features of the last "
            f"{len(self.recent):,} values, with {season}."
        )
        title = f"Forecast{' of ' * bool(self.name)}{self.name} after {self.length:,} values"
        return Report(title, [summary, Table("Forecast", frame)])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The last window and the forecast."""
        (ax,) = panels(ax, size=(8, 4))
        ahead = np.r_[self.recent[-1], self.predict()]
        before = len(self.recent) - 1
        if self.calendar is None:
            times = np.arange(-before, len(ahead))
            ax.set(xlabel="steps after the last value")
        else:
            times = self.calendar.around(before, len(ahead) - 1)
            ax.tick_params(axis="x", labelrotation=30)
        ax.plot(times[: before + 1], self.recent, color=COLOURS[0], label="series")
        ax.plot(times[before:], ahead, color=COLOURS[1], label="forecast")
        ax.set(ylabel=plot_label(self.name), title="Forecast")
        ax.legend(frameon=False)
        return ax


def forecast(
    series: Any,
    horizon: int,
    primitives: Primitives = None,
    seed: int = 0,
    *,
    period: int | None = None,
    window: int | None = None,
) -> Forecaster:
    """Fit a ridge model for each of the next `horizon` steps of one series.

    Args:
        series: [time], evenly spaced and with no missing value. An index of dates is continued.
        horizon: How many steps ahead.
        primitives: By default lags, rolling statistics and seasonal terms. An object has the fields
            "history", which is the window up to a time, and "time", its position in the series.
        seed: For primitives that draw.
        period: The length of the longest season, or 1 for none. By default it is found from
            the autocorrelation of the changes.
        window: How many values a row sees. By default at least two periods and two horizons.

    >>> from jaxstrijov import features
    >>> features.forecast([3, 1, 4, 2] * 20, horizon=3).predict().round(3)
    array([3., 1., 4.])
    """
    values = read_values(series)
    horizon = inputs.count(horizon, "horizon", high=_LONGEST_HORIZON)
    period = find_period(values) if period is None else period
    period = inputs.count(period, "period", high=LONGEST_WINDOW)
    if window is None:
        plain = np.clip(_rounded(len(values) // 10), *_PLAIN_WINDOWS).item()
        wanted = max(2 * period + 1, 2 * horizon, plain)
        window = max(min(wanted, LONGEST_PERIOD, _rounded((len(values) - horizon) // 3)), 2)
    window = inputs.count(window, "window", 2, LONGEST_WINDOW)
    stop = len(values) - horizon
    if len(values) < (least := least_length(horizon, window)):
        raise ValueError(
            f"A window of {window:,} and a horizon of {horizon:,} need a series of at least "
            f"{least:,} values to fit, not {len(values):,}. Shorten them."
        )
    if primitives is None:
        longest = min(window, len(values) // _LEAST_SPANS)
        sizes = [size for size in _ROLLING_SIZES if size <= longest]
        primitives = [lags(window), *([rolling(sizes)] if sizes else [])]
        primitives += [seasonal(period)] if period > 1 else []
    first = max(window - 1, stop - _MOST_CELLS // (window + horizon))
    later = np.lib.stride_tricks.sliding_window_view(values[first + 1 :], horizon)
    changes = later - values[first:stop, None]
    model = fit(_windows(values, window, first, stop), changes, primitives, seed, task="regression")
    names = getattr(series, "columns", [getattr(series, "name", None)])
    name = names[0] if isinstance(names[0], str) else ""
    recent = values[-window:].copy()
    return Forecaster(model, recent, len(values), period, name, _dates.calendar(series))


def least_length(horizon: int, window: int = 2) -> int:
    """How many values a fit needs, by default with the shortest window."""
    return window + horizon + _FEWEST_ROWS - 1


def _rounded(size: int) -> int:
    return size if size < 2 * _WINDOW_STEP else size - size % _WINDOW_STEP


def read_values(series: Any) -> np.ndarray:
    """One series as [time]. A missing value or date is refused: filling it would look ahead."""
    values = inputs.numeric(series, "series")
    if values.size < 2 or values.size != len(values):
        raise ValueError(f"series must be one list of values, but its shape is {values.shape}.")
    _dates.calendar(series)
    return values.ravel()


def _windows(values: np.ndarray, window: int, first: int, stop: int) -> dict[str, Any]:
    """The objects for the times from `first` up to `stop`."""
    history = np.lib.stride_tricks.sliding_window_view(values[first - window + 1 : stop], window)
    return {"history": history, "time": np.arange(first, stop)}
