"""What every plot shares. matplotlib is imported only when one is drawn."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.gridspec import GridSpecBase

# Okabe and Ito's colours, which people with any colour vision can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")


def panels(
    ax: "Axes | None", rows: int = 1, columns: int = 1, *, size: tuple[float, float], **options: Any
) -> "list[Axes]":
    """Axes to draw on, in reading order: a new figure of `size` inches, or the space of `ax`."""
    grid: GridSpecBase
    if ax is None:
        import matplotlib.pyplot as plt

        figure = plt.figure(figsize=size, layout="constrained")
        grid = figure.add_gridspec(rows, columns, **options)
    elif rows == columns == 1:
        return [ax]
    elif (space := ax.get_subplotspec()) is not None:
        grid = space.subgridspec(rows, columns, **options)
        ax.remove()
    else:
        raise ValueError("This plot has several panels. Pass an ax from plt.subplots, or none.")
    axes = list(grid.subplots(squeeze=False).flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return axes
