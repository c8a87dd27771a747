"""What a genetic search found, as a table and a plot."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxstrijov._base import plots
from jaxstrijov._base.reports import Report, Table
from jaxstrijov._base.results import Study, static
from jaxstrijov.superposition._formula import Formula

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

# A relative gain this small is rounding, and earns no place on the front.
_ROUNDING = 1e-12


def pareto_front(formulas: Sequence[Formula], quality: Sequence[float] | np.ndarray) -> list[int]:
    """The positions of the formulas that beat all that are no larger, from the smallest up.

    >>> from jaxstrijov import superposition
    >>> formulas = list(map(superposition.Grammar(["x"]).parse, ["x + x", "x", "exp(x)"]))
    >>> superposition.pareto_front(formulas, [0.9, 0.5, 0.4])
    [1, 0]
    """
    finite = np.flatnonzero(np.isfinite(quality)).tolist()
    front: list[int] = []
    for index in sorted(finite, key=lambda index: (formulas[index].size, -quality[index])):
        if not front or quality[index] - quality[front[-1]] > _ROUNDING * abs(quality[index]):
            front.append(index)
    return front


class History(NamedTuple):
    """A search, generation by generation.

    Attributes:
        quality: The fitness of the formula that leads after regularising.
        size: That formula's size.
        mean_size: The population's mean size.
        diversity: The population's `diversity`, or NaN where it was not measured.
        reseeded: Whether stagnation was found, and the worse half replaced.
        evaluations: The formulas scored so far.
    """

    quality: Any
    size: Any
    mean_size: Any
    diversity: Any
    reseeded: Any
    evaluations: Any

    def to_frame(self) -> "pd.DataFrame":
        """A row for each generation."""
        import pandas as pd

        return pd.DataFrame({"generation": np.arange(len(self.size)) + 1, **self._asdict()})

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(index=False, max_rows=60)

    def draw(self, axes: "Sequence[Axes]", quality: str = "quality") -> None:
        """Draw quality, size and diversity over the generations on three axes."""
        from matplotlib.ticker import MaxNLocator

        generation, measured = np.arange(len(self.size)) + 1, ~np.isnan(self.diversity)
        blue, red, green = plots.COLOURS[:3]
        axes[0].plot(generation, self.quality, color=blue)
        axes[1].plot(generation, self.size, color=blue, label="leader")
        axes[1].plot(generation, self.mean_size, color=green, label="mean")
        axes[1].legend(frameon=False)
        axes[2].plot(generation[measured], self.diversity[measured], ".-", color=blue)
        axes[2].set_ylim(bottom=0)
        if (reseeded := self.reseeded).any():
            axes[2].plot(
                generation[reseeded], self.diversity[reseeded], "v", color=red, label="reseeded"
            )
            axes[2].legend(frameon=False)
        for panel, label in zip(axes, (quality, "nodes", "diversity"), strict=True):
            panel.set(xlabel="generation", ylabel=label)
            panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))


class Evolution(Study):
    """The result of `evolve`.

    Attributes:
        quality: The fitness of each formula of the front.
        history: Quality, size and diversity over the generations.
        best: The formula that leads after regularising.
        front: The Pareto front of quality against size, over all that was scored.
        population: The last generation, best first.
    """

    quality: np.ndarray
    history: History
    best: Formula = static()
    front: tuple[Formula, ...] = static()
    population: tuple[Formula, ...] = static()

    def to_frame(self) -> "pd.DataFrame":
        """The Pareto front."""
        import pandas as pd

        sizes, texts = [formula.size for formula in self.front], list(map(str, self.front))
        return pd.DataFrame({"nodes": sizes, "quality": self.quality, "formula": texts})

    def report(self) -> Report:
        """The best formula and the Pareto front."""
        history = self.history
        return Report(
            f"Best formula: {self.best}",
            [
                Table("Pareto front", self.to_frame()),
                f"{history.evaluations[-1]:,} formulas were scored in {len(history.size):,} "
                f"generations, {history.reseeded.sum()} of which were reseeded.",
            ],
        )

    def plot(self, ax: "Axes | None" = None) -> "list[Axes]":
        """Draw quality, size and diversity over the generations."""
        axes = plots.panels(ax, 1, 3, size=(10, 3))
        self.history.draw(axes)
        return axes
