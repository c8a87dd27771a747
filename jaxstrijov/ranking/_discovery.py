"""What `discover` found, as a report and a plot."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from jaxstrijov._base import plots
from jaxstrijov._base.reports import Report, Table
from jaxstrijov._base.results import Study, static
from jaxstrijov.ranking._comparison import Comparison
from jaxstrijov.ranking._leaves import LEAVES, bm25
from jaxstrijov.ranking._measures import TITLES
from jaxstrijov.superposition import Formula, History

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FOUND, RIVAL = "The formula", "tuned BM25"


class Discovery(Study):
    """The result of `discover`.

    Attributes:
        search_quality: The measure of each formula of the front, on the queries of the search.
        choice_quality: The same on queries kept from the search; NaN for the paper's algorithm.
        history: Quality, size and diversity over the generations.
        test: The formula and the baselines, on queries that had no part in search or choice.
        rounding_cost: What the measure loses, over all queries, with Lucene's one-byte lengths.
        best: The chosen formula.
        front: The Pareto front of quality against size.
        bm25: k1 and b, tuned on the queries of the search and the choice.
        objection: Why a search engine cannot use the formula, or None if it can.
        cross_validated: Whether `test` holds other searches' formulas, each on its own fold.
        paper: Whether this was the paper's algorithm.
    """

    search_quality: np.ndarray
    choice_quality: np.ndarray
    history: History
    test: Comparison
    rounding_cost: float
    best: Formula = static()
    front: tuple[Formula, ...] = static()
    bm25: tuple[float, float] = static()
    objection: str | None = static()
    cross_validated: bool = static()
    paper: bool = static()

    @property
    def p_value(self) -> float:
        """Of the one-sided paired test that the formula beats tuned BM25."""
        return self.test.p_value(FOUND)

    def to_frame(self) -> "pd.DataFrame":
        """The Pareto front."""
        import pandas as pd

        return pd.DataFrame(
            {
                "nodes": [formula.size for formula in self.front],
                "search": self.search_quality,
                "choice": self.choice_quality,
                "formula": list(map(str, self.front)),
            }
        )

    def _verdicts(self) -> list[str]:
        """Against tuned BM25, and against the best baseline too where tuning did not carry over."""
        subject = "The search, cross-validated," if self.cross_validated else FOUND
        strongest = max(self.test.rankers[1:], key=lambda name: self.test.of(name).mean())
        return [
            dataclasses.replace(self.test, reference=name).verdict(FOUND, subject)
            for name in dict.fromkeys([RIVAL, strongest])
        ]

    def report(self) -> Report:
        """The formula, its test against tuned BM25, the Pareto front, and notes on deployment."""
        title, tested = TITLES[self.test.measure], len(self.test.queries)
        summary = ["It is summed over the query's terms that occur in the document."]
        summary += [f"{leaf} is {LEAVES[leaf]}." for leaf in self.best.leaves]
        if self.best == bm25(*self.bm25):
            summary.append("This is tuned BM25, which no other formula beat by a clear margin.")
        elif self.best not in self.front:
            summary.append("It is just off the Pareto front, and did better in the choice.")
        front = self.to_frame().drop(columns=["choice"] if self.paper else [])
        if self.cross_validated:
            test_title = f"Cross-validated over {tested:,} queries"
            method = (
                "With so few queries, each was tested with the formula of a search that never saw "
                "it, so the test is of the method. The formula above is from one more search"
            )
        else:
            test_title = f"On {tested:,} held-out queries"
            method = "No held-out query had a part in the choice, or in the search"
        if self.objection:
            engine = f"A search engine cannot use the formula: {self.objection}."
        else:
            engine = (
                "The formula keeps a search engine's rules, and scores one field. Lucene's rounded "
                f"lengths change its {title} by {-self.rounding_cost:+z.4f}."
            )
        return Report(
            f"Formula: {self.best}",
            [
                " ".join(summary),
                *self._verdicts(),
                *self.test.tables(test_title),
                Table(f"Pareto front, with {title} on the training queries", front),
                f"{method} of {self.history.evaluations[-1]:,} formulas. BM25, tuned on the "
                f"training queries, has k1 = {self.bm25[0]:g} and b = {self.bm25[1]:g}.",
                engine,
                *self.test.notes,
            ],
        )

    def plot(self, ax: "Axes | None" = None) -> "list[Axes]":
        """Draw quality, size and diversity over the generations, and the Pareto front."""
        from matplotlib.ticker import MaxNLocator

        axes = plots.panels(ax, 2, 2, size=(9, 6))
        title, sizes = TITLES[self.test.measure], [formula.size for formula in self.front]
        self.history.draw(axes[:3], f"{title} of the regularised leader")
        axes[3].plot(sizes, self.search_quality, ".-", color=plots.COLOURS[0], label="search")
        if not self.paper:
            axes[3].plot(sizes, self.choice_quality, ".-", color=plots.COLOURS[2], label="choice")
        axes[3].axvline(self.best.size, color=plots.COLOURS[1], linestyle=":", label="chosen")
        axes[3].set(xlabel="nodes", ylabel=f"{title} of the Pareto front")
        axes[3].xaxis.set_major_locator(MaxNLocator(integer=True))
        axes[3].legend(frameon=False)
        return axes
