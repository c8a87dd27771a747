"""The picture of a comparison of selectors."""

import numpy as np
from matplotlib.axes import Axes

from jaxstrijov._base import inputs, plots
from jaxstrijov._base.text import plot_label
from jaxstrijov.selection._compare import Comparison

_MOST_LABELS = 30


def plot(comparison: Comparison, ax: Axes | None) -> list[Axes]:
    """A row for each selector: its error, and the features in the table's own order."""
    summary, frequency = comparison.summary(), comparison.frequency
    count, features = frequency.shape
    errors, chosen = plots.panels(ax, 1, 2, size=(12, 2.4 + 0.35 * count), width_ratios=[1, 3])
    rows = np.arange(count)

    errors.errorbar(
        summary["rmse"], rows, xerr=summary["rmse_error"], fmt="o", color=plots.COLOURS[0]
    )
    errors.set_yticks(
        rows, [f"{name} ({size})" for name, size in summary[["selector", "size"]].values]
    )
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
