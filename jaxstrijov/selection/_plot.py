"""The pictures of a comparison of selectors, and of a path."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from jaxstrijov._base import inputs, plots
from jaxstrijov._base.status import Status
from jaxstrijov._base.text import plot_label
from jaxstrijov.selection._compare import Comparison

_MOST_LABELS = 30
_CURVE_POINTS = 200


def plot_comparison(comparison: Comparison, ax: Axes | None) -> list[Axes]:
    """A row for each selector: its error, and the features in the table's own order."""
    summary, frequency = comparison.summary(), comparison.frequency
    count, features = frequency.shape
    errors, chosen = plots.panels(ax, 1, 2, size=(12, 2.4 + 0.35 * count), width_ratios=[1, 3])
    rows = np.arange(count)

    errors.errorbar(
        summary["rmse"], rows, xerr=summary["rmse_error"], fmt="o", color=plots.COLOURS[0]
    )
    sizes = np.where(comparison.fit.status == Status.OK, summary["size"].astype(str), "failed")
    labels = map(plot_label, comparison.selectors)
    errors.set_yticks(rows, [f"{name} ({size})" for name, size in zip(labels, sizes, strict=True)])
    errors.set(xlabel="held-out RMSE", ylim=(count - 0.5, -0.5), title="Error (and features)")

    image = chosen.imshow(
        frequency, aspect="auto", cmap="Blues", vmin=0, vmax=1, interpolation="nearest"
    )
    selector, feature = np.nonzero(np.nan_to_num(comparison.fit.coef))
    chosen.scatter(
        feature, selector, s=30 if features <= _MOST_LABELS else 6, color=plots.COLOURS[4]
    )
    names = inputs.labels(comparison.fit.names, features)
    ticks = range(0, features, -(-features // _MOST_LABELS))
    chosen.set_xticks(ticks, [plot_label(names[j], 24) for j in ticks], rotation=45, ha="right")
    chosen.set(yticks=[], title="How often each feature is chosen (dots: chosen on all rows)")
    chosen.figure.colorbar(image, ax=chosen, label="share of resamples", pad=0.01)
    return [errors, chosen]


def plot_path(knots: pd.DataFrame, ax: Axes | None) -> list[Axes]:
    """A line for each feature that enters. The first to enter get a colour and a name."""
    [ax] = plots.panels(ax, size=(7.5, 4.5))
    penalties, coef = knots.index.to_numpy(), knots.to_numpy()
    entered = np.flatnonzero(coef.any(axis=0))
    entered = entered[np.argsort((coef[:, entered] != 0).argmax(axis=0), kind="stable")]
    first, later = np.split(entered, [len(plots.COLOURS) - 1])
    # Between knots a path is straight only on a linear axis, so the lines need more points.
    positive = penalties[penalties > 0] if len(entered) else np.ones(1)
    grid = np.union1d(np.geomspace(positive[0], positive[-1] / 2, _CURVE_POINTS), penalties)

    def curve(feature: int) -> np.ndarray:
        return np.interp(grid, penalties[::-1], coef[::-1, feature])

    for feature in later:
        ax.plot(grid, curve(feature), color=plots.COLOURS[-1], lw=0.6)
    lines = [ax.plot(grid, curve(j), color=plots.COLOURS[i])[0] for i, j in enumerate(first)]
    names = [plot_label(knots.columns[j]) for j in first]
    ax.legend(lines, names, title="first to enter", loc="upper left", bbox_to_anchor=(1, 1))
    ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive[-1])), linscale=0.3)
    ax.set(xlabel="penalty", ylabel="coefficient", xlim=(positive[0], penalties[-1]))
    return [ax]
