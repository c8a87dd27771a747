"""A diagnosis as a picture."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from jaxstrijov._base.inputs import Names
from jaxstrijov._base.plots import COLOURS, panels
from jaxstrijov._base.reports import cell
from jaxstrijov._base.text import plot_label
from jaxstrijov.collinearity import _frames
from jaxstrijov.collinearity._words import HIGH_INDEX, HIGH_VIF

if TYPE_CHECKING:
    from jaxstrijov.collinearity._diagnosis import Diagnosis

# As many labels as fit along an axis, and as many components as can have their figures printed.
_LABELS = 32
_COMPONENTS = 6
# More columns than this cannot be seen, and matplotlib would hold several copies of their colours.
_PIXELS = 1000


def plot(found: "Diagnosis", ax: Axes | None) -> list[Axes]:
    """Correlations, VIF and Belsley's table; or the indices where every VIF is infinite."""
    if np.isfinite(found.vif).any():
        drawings, widths = [_correlations, _vif, _proportions], [1.3, 0.8, 1]
    else:
        drawings, widths = [_correlations, _indices], [1.3, 1]
    axes = panels(ax, 1, len(widths), size=(4.4 * sum(widths), 4.8), width_ratios=widths)
    for draw, panel in zip(drawings, axes, strict=True):
        draw(found, panel)
    return axes


def _label(axis: Axis, names: Names, rotation: float = 0) -> None:
    shown = range(0, len(names), -(-len(names) // _LABELS))
    labels = [plot_label(names[j], 22) for j in shown]
    axis.set_ticks(shown, labels, rotation=rotation, fontsize="small")


def _correlations(found: "Diagnosis", ax: Axes) -> None:
    step, edge = -(-len(found.vif) // _PIXELS), len(found.vif) - 0.5
    image = ax.imshow(
        found.correlation[::step, ::step],
        cmap="RdBu_r",
        vmin=-1,
        vmax=1,
        aspect="auto",
        extent=(-0.5, edge, edge, -0.5),
    )
    ax.figure.colorbar(image, ax=ax, ticks=[-1, -0.5, 0, 0.5, 1], aspect=30)
    _label(ax.xaxis, _frames.names_of(found), rotation=90)
    _label(ax.yaxis, _frames.names_of(found))
    ax.set_title("Correlation")


def _vif(found: "Diagnosis", ax: Axes) -> None:
    finite, position = np.isfinite(found.vif), np.arange(len(found.vif))
    edge = 3 * max(found.vif[finite].max(), HIGH_VIF)
    ax.barh(position[finite], found.vif[finite] - 1, left=1, color=COLOURS[0])
    if not finite.all():
        ax.barh(position[~finite], edge - 1, left=1, color=COLOURS[1], label="infinite")
    ax.axvline(HIGH_VIF, color="black", linestyle="--", linewidth=1, label="threshold")
    ax.set(xscale="log", xlim=(1, edge), ylim=(len(position) - 0.5, -0.5))
    ax.set_title("Variance inflation factor")
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.07), ncols=2, frameon=False)
    _label(ax.yaxis, _frames.names_of(found))


def _proportions(found: "Diagnosis", ax: Axes) -> None:
    indices, proportions = (part[-_COMPONENTS:] for part in _frames.components(found))
    ax.imshow(proportions.T, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    if proportions.shape[1] <= _LABELS:
        for (component, column), share in np.ndenumerate(proportions):
            ink = "white" if share > 0.6 else "black"
            ax.text(component, column, f"{share:.2f}", ha="center", va="center", color=ink, size=7)
    ax.set_xticks(range(len(indices)), [cell(float(index)) for index in indices], fontsize="small")
    _label(ax.yaxis, _frames.belsley_names(found))
    ax.set(title="Variance proportions (0 to 1)", xlabel="condition index of the component")


def _indices(found: "Diagnosis", ax: Axes) -> None:
    indices = found.condition_indices[: found.rank]
    ax.plot(np.arange(1, len(indices) + 1), indices, "o-", color=COLOURS[0], markersize=3)
    ax.axhline(HIGH_INDEX, color="black", linestyle="--", linewidth=1, label="threshold")
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set(yscale="log", xlabel="component")
    ax.set_title(f"Condition indices ({len(found.condition_indices) - len(indices)} more infinite)")
    ax.legend(frameon=False)
