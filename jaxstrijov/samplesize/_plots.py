"""Plots of curves and of plans."""

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from jaxstrijov._base.plots import COLOURS, panels
from jaxstrijov._base.text import plot_label, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from jaxstrijov.samplesize._answer import Answer, Curve
    from jaxstrijov.samplesize._plan import Plan

# Sizes at which more studies than this have no fit are left off a curve.
_MOST_FAILED = 0.5
_LABEL_WIDTH = 36


def _wrapped(text: str) -> str:
    return textwrap.fill(plot_label(text, longest=3 * _LABEL_WIDTH), _LABEL_WIDTH)


def _draw(curve: "Curve", ax: "Axes", colour: str, label: str | None, band: bool) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    shown = curve.failed <= _MOST_FAILED
    sizes = curve.sizes[shown]
    ax.plot(sizes, curve.values[shown], ".-", color=colour, label=label)
    if band and not np.isnan(curve.low).all():
        limits = curve.low[shown], curve.high[shown]
        ax.fill_between(sizes, *limits, color=colour, alpha=0.15, lw=0, label="90% of studies")
    for bound in filter(np.isfinite, curve.bounds):
        ax.axhline(bound, color=COLOURS[-1], linewidth=1, linestyle=":")
    ax.set(xscale="log", xlabel="Patients", ylabel=_wrapped(curve.name))
    ax.xaxis.set_major_locator(
        LogLocator(subs=(1, 2, 3, 5) if np.ptp(np.log10(curve.sizes)) < 2 else (1,))
    )
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_formatter(NullFormatter())


def plot_curve(curve: "Curve", ax: "Axes | None") -> "Axes":
    (ax,) = panels(ax, size=(6, 4))
    _draw(curve, ax, COLOURS[0], "simulated", band=True)
    ax.legend(frameon=False)
    return ax


def _mark(answer: "Answer", ax: "Axes") -> None:
    """The size as a line, and its interval as a band that ends with the axis."""
    if answer.n is None:
        return
    ax.axvline(answer.n, color=COLOURS[1], label=f"{answer.n:,} patients")
    if answer.low is not None and answer.high is not None:
        high = min(answer.high, max(ax.get_xlim()[1], 4 * answer.n))
        ax.axvspan(answer.low, high, color=COLOURS[1], alpha=0.1, lw=0, label="its 90% interval")


def _bars(sizes: Mapping[str, int | None], ax: "Axes") -> None:
    known = {name: n for name, n in reversed(list(sizes.items())) if n is not None}
    bars = ax.barh(range(len(known)), list(known.values()), color=COLOURS[0], zorder=2)
    ax.bar_label(bars, fmt="{:,.0f}", padding=3, fontsize="small")
    ax.set_yticks(range(len(known)), map(_wrapped, known), fontsize="small")
    ax.set_xlabel("Patients")
    ax.margins(x=0.12)


def plot_answer(answer: "Answer", ax: "Axes | None") -> "Axes":
    (ax,) = panels(ax, size=(6, 4))
    if answer.curve is None:
        _bars(answer.parts or {answer.method: answer.n}, ax)
    else:
        _draw(answer.curve, ax, COLOURS[0], "simulated", band=True)
    if answer.curve is not None or answer.low is not None:
        _mark(answer, ax)
        # The size's line spans the axes, so the legend needs a ground of its own.
        ax.legend(edgecolor="none", framealpha=0.9)
    ax.set_title(printable(answer.verdict).capitalize())
    return ax


def plot_plan(plan: "Plan", ax: "Axes | None") -> "list[Axes]":
    count = 1 + bool(plan.others) + (plan.roc is not None)
    axes = panels(ax, 1, count, size=(5 * count + 1, 5))
    curves = {auc: answer for auc, answer in plan.assumed.items() if answer.curve is not None}
    if curves:
        for colour, (auc, answer) in zip(COLOURS, curves.items(), strict=False):
            assert answer.curve is not None
            label = f"AUC {auc}: no size"
            if answer.n is not None:
                label = f"AUC {auc}: {answer.n:,} patients, for {answer.binding}"
            _draw(answer.curve, axes[0], colour, label, band=False)
        axes[0].legend(frameon=False, fontsize="small", loc="lower right")
    elif plan.assumed:
        _bars({f"AUC {auc}": answer.n for auc, answer in plan.assumed.items()}, axes[0])
    else:
        plot_answer(plan.recommended, axes[0])
    axes[0].set_title("Under an assumed AUC only" if plan.assumed else "The recommendation")
    if plan.others:
        _bars(
            {answer.method: answer.n for group in plan.others.values() for answer in group}, axes[1]
        )
        _mark(plan.recommended, axes[1])
        axes[1].set_title("Other methods and questions")
    if plan.roc is not None:
        plan.roc.plot(axes[-1]).set_title("The pilot's apparent ROC curve")
    return axes
