"""Rolling-origin evaluation of forecasts."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jaxstrijov import batch
from jaxstrijov._base import inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.plots import COLOURS, panels
from jaxstrijov._base.reports import Report, Table
from jaxstrijov._base.results import Study, static
from jaxstrijov.features._defaults import Primitives
from jaxstrijov.features._forecast import Forecaster, forecast, least_length, read_values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TESTED_SHARE, _MOST_FITS = 0.25, 10_000
# For each origin and step: three forecasts, their errors and their indices, in float64.
_CELL_BYTES = 64


class Backtest(Study):
    """Forecasts from a run of origins, each as [origin, step].

    Attributes:
        predicted: By models that saw nothing after the origin.
        naive: The value one period earlier or, with no period, the last value.
        observed: What came.
        forecaster: Fitted to the whole series.
        period: That of the naive forecast.
    """

    predicted: Array
    naive: Array
    observed: Array
    forecaster: Forecaster
    period: int = static()

    def to_frame(self) -> pd.DataFrame:
        """A row for each measure. MAPE does not exist if the series touches zero."""
        sizes = np.where(self.observed == 0, np.nan, np.abs(self.observed))
        frame = pd.DataFrame({"measure": ["MAPE, %", "mean absolute error", "RMSE"]})
        for name, values in (("model", self.predicted), ("baseline", self.naive)):
            errors = np.abs(values - self.observed)
            frame[name] = 100 * (errors / sizes).mean(), errors.mean(), np.sqrt((errors**2).mean())
        return frame

    def report(self) -> Report:
        """The errors beside the naive forecast's, then the forecast from the end of the series."""
        origins, horizon = self.observed.shape
        naive = f"value {self.period:,} steps earlier" if self.period > 1 else "last value"
        final = self.forecaster.report()
        table = Table(f"1 to {horizon:,} steps ahead, from {origins:,} origins", self.to_frame())
        return Report(final.title, [table, f"The baseline repeats the {naive}.", *final.parts])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The error at each step ahead, and the forecast from the end of the series."""
        left, right = panels(ax, 1, 2, size=(11, 4), width_ratios=(2, 3))
        steps = np.arange(1, self.observed.shape[1] + 1)
        lines = ("model", self.predicted, COLOURS[1]), ("baseline", self.naive, COLOURS[-1])
        for name, values, colour in lines:
            errors = np.abs(values - self.observed).mean(axis=0)
            left.plot(steps, errors, ".-", color=colour, label=name)
        left.set(xlabel="steps ahead", ylabel="mean absolute error", title="Rolling origin")
        left.set_ylim(0, 1.05 * left.get_ylim()[1])
        left.legend(frameon=False)
        self.forecaster.plot(right)
        return left


def rolling_origin(
    series: Any,
    horizon: int,
    primitives: Primitives = None,
    seed: int = 0,
    *,
    tested: int | None = None,
    fits: int = 4,
    period: int | None = None,
    window: int | None = None,
) -> Backtest:
    """Forecast the end of a series from every origin, with models that know only the past.

    Args:
        series: As in `forecast`, and so are `horizon`, `primitives`, `seed`, `period` and `window`.
        horizon: How many steps ahead.
        primitives: By default lags, rolling statistics and seasonal terms.
        seed: For primitives that draw.
        tested: How many of the last values to forecast. By default a quarter of them.
        fits: How often a model is fitted along the way, at evenly spaced origins.
        period: By default it is found in the values before the first origin.
        window: By default it is set at the first origin too.

    >>> from jaxstrijov import features
    >>> tried = features.rolling_origin([3, 1, 4, 2] * 20, horizon=3, fits=1)
    >>> tried.predicted.shape, tried.period
    ((18, 3), 4)
    """
    values = read_values(series)
    horizon, fits = inputs.count(horizon, "horizon"), inputs.count(fits, "fits", high=_MOST_FITS)
    tested = max(int(_TESTED_SHARE * len(values)), horizon) if tested is None else tested
    if len(values) - inputs.count(tested, "tested", horizon) < (least := least_length(horizon)):
        raise ValueError(
            f"The series has {len(values):,} values, but needs {least:,} to fit before the last "
            f"{tested:,}, which are tested. Shorten the horizon, or give a longer series."
        )
    origins = np.arange(len(values) - tested - 1, len(values) - horizon)
    cells = len(origins) * horizon
    batch.require_memory(_CELL_BYTES * cells, f"{cells:,} forecasts", on_host=True)
    predicted = []
    for run in np.array_split(origins, min(fits, len(origins))):
        model = forecast(
            values[: run[0] + 1], horizon, primitives, seed, period=period, window=window
        )
        period, window = model.period, len(model.recent)
        predicted.append(model.predict_all(values[: run[-1] + 1], start=int(run[0]), offset=0))
    assert period is not None
    steps = np.arange(1, horizon + 1)[None]
    season = period if period <= origins[0] else 1
    naive = values[origins[:, None] + steps - season * -(-steps // season)]
    final = forecast(series, horizon, primitives, seed, period=period, window=window)
    return Backtest(np.vstack(predicted), naive, values[origins[:, None] + steps], final, season)
