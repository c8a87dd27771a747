"""The picture of a stress test."""

import itertools
import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from jaxstrijov._base import plots
from jaxstrijov._base.text import plot_label
from jaxstrijov.stresstest._result import StressTest
from jaxstrijov.stresstest._winners import RISK_MARGIN

_MARKERS = "osD^vPX*h"
_PANELS_PER_ROW = 4
# From this many values of k or snr on, a curve says more than a panel for each.
_SWEEP = 3
# Above this, sizes go on a logarithmic axis, where small models stay apart.
_FEW_FEATURES = 20
_AXES = {"size": "selected features", "relative_risk": "risk / Var(f)"}


def plot(test: StressTest, ax: Axes | None) -> list[Axes]:
    """A panel for each design, or a pair of them for each design of a sweep."""
    summary = test.summary().query("s0 == @test.s0[0]")
    swept = max(("k", "snr"), key=lambda name: summary[name].nunique())
    if summary[swept].nunique() >= _SWEEP:
        axes = _curves(summary, swept, ax)
    else:
        axes = _trade_offs(test, summary, ax)
    handles, labels = axes[0].get_legend_handles_labels()
    if ax is None:
        axes[0].figure.legend(
            handles,
            labels,
            loc="outside lower center",
            ncols=4 if len(axes) < 3 else 8,
            frameon=False,
        )
    else:
        axes[0].legend(handles, labels, fontsize="small")
    return axes


def _styles(summary: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Hollow markers, so that selectors with the same model can all be seen."""
    looks = zip(
        summary["selector"].unique(), itertools.cycle(plots.COLOURS), itertools.cycle(_MARKERS)
    )
    return {
        # matplotlib hides a label that begins with an underscore, unless a space comes first.
        name: {"label": f" {plot_label(name)}", "color": colour, "marker": marker, "mfc": "none"}
        for name, colour, marker in looks
    }


def _trade_offs(test: StressTest, summary: pd.DataFrame, ax: Axes | None) -> list[Axes]:
    count, styles = len(test.settings), _styles(summary)
    columns = min(count, _PANELS_PER_ROW)
    rows = math.ceil(count / columns)
    axes = plots.panels(ax, rows, columns, size=(max(3.3 * columns, 6), max(3 * rows + 0.4, 4.5)))
    for i, (panel, setting) in enumerate(zip(axes, test.settings, strict=False)):
        part = summary[i * len(styles) : (i + 1) * len(styles)]
        for row in part.fillna({"size_error": 0, "relative_risk_error": 0}).itertuples():
            errors = row.relative_risk_error, row.size_error
            panel.errorbar(
                row.size, row.relative_risk, *errors, ls="", ms=8, **styles[row.selector]
            )
        good = part["relative_risk"].min() + RISK_MARGIN
        if part["relative_risk"].max() > good:
            panel.axhline(good, color="grey", ls=":")
            panel.annotate(
                "good models lie below",
                (1, good),
                xycoords=("axes fraction", "data"),
                ha="right",
                va="bottom",
                color="grey",
                size="small",
            )
        _size_axis(panel, setting.features)
        panel.set_ylim(bottom=-0.04 * panel.get_ylim()[1])
        panel.set(xlabel=_AXES["size"], ylabel=_AXES["relative_risk"])
        panel.set_title(_title(test.label(setting)), size="medium")
    for panel in axes[count:]:
        panel.remove()
    return axes[:count]


def _size_axis(panel: Axes, features: int) -> None:
    if features <= _FEW_FEATURES:
        panel.set_xlim(-0.5, features + 0.5)
        panel.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
        return
    panel.set_xscale("symlog", linthresh=1, linscale=0.4)
    panel.set_xticks([0, *(step * 10**power for power in range(6) for step in (1, 3))])
    panel.set_xlim(-0.2, 1.4 * features)
    panel.xaxis.set_major_formatter("{x:g}")


def _curves(summary: pd.DataFrame, swept: str, ax: Axes | None) -> list[Axes]:
    other, styles = "snr" if swept == "k" else "k", _styles(summary)
    groups = list(summary.groupby(["design", other], dropna=False, sort=False))
    axes = plots.panels(ax, 2, len(groups), size=(max(3.3 * len(groups), 6), 6.4))
    for i, ((design, value), part) in enumerate(groups):
        for panel, name in zip(axes[i :: len(groups)], ("relative_risk", "size"), strict=True):
            for selector, rows in part.sort_values(swept, kind="stable").groupby(
                "selector", sort=False
            ):
                places = rows[swept].fillna(0) if swept == "k" else 1 / rows[swept].fillna(np.inf)
                panel.errorbar(
                    places, rows[name], rows[f"{name}_error"].fillna(0), **styles[selector]
                )
            panel.set(xlabel="k" if swept == "k" else "noise variance / Var(f)", ylabel=_AXES[name])
            if part[swept].isna().all():
                panel.set(xticks=[], xlabel=f"{swept} plays no part")
        axes[i].set_title(
            _title(design if np.isnan(value) else f"{design}, {other} = {value:g}"), size="medium"
        )
    return axes


def _title(label: str) -> str:
    return textwrap.fill(plot_label(label, longest=120).replace("+", " + "), 36)
