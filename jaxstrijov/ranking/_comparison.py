"""Rankers side by side on the same queries, with a paired test."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxstrijov._base import inputs, paired, plots
from jaxstrijov._base.reports import Report, Table
from jaxstrijov._base.results import Study, static
from jaxstrijov._base.text import listed, plot_label
from jaxstrijov.ranking import _scoring
from jaxstrijov.ranking._collection import Collection, one_collection
from jaxstrijov.ranking._engine import engine_objection
from jaxstrijov.ranking._leaves import GRAMMAR, bm25, dirichlet, lgd
from jaxstrijov.ranking._measures import BY_QUERY, TITLES, Measures, measure_run
from jaxstrijov.ranking._qrels import Ids
from jaxstrijov.ranking._runs import Run, as_run
from jaxstrijov.superposition import Formula

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def baselines(collection: Collection) -> dict[str, Formula]:
    """BM25, LGD and Dirichlet smoothing by name, with their usual settings."""
    average_length = one_collection(collection).average_length
    return {"BM25": bm25(), "LGD": lgd(), "Dirichlet": dirichlet(average_length)}


class Comparison(Study):
    """The measures of several rankers on the same queries.

    Attributes:
        values: [ranker, measure, query]: average precision, nDCG@10, P@10 and the judged share.
        rankers: Their names.
        queries: The collection and the id of each query.
        reference: The ranker against which the others are tested.
        measure: The measure that is tested, "map" or "ndcg".
        notes: On how the collections were read.
    """

    values: np.ndarray
    rankers: tuple[str, ...] = static()
    queries: tuple[tuple[str, str], ...] = static()
    reference: str = static()
    measure: str = static()
    notes: tuple[str, ...] = static()

    def of(self, ranker: str) -> np.ndarray:
        """A ranker's tested measure, query by query."""
        inputs.choice(ranker, "ranker", self.rankers)
        return self.values[self.rankers.index(ranker), list(TITLES).index(self.measure)]

    def p_value(self, ranker: str) -> float:
        """Of a one-sided paired t test over the queries, that the ranker beats the reference."""
        return paired.p_greater(self.of(ranker), self.of(self.reference))

    def to_frame(self) -> "pd.DataFrame":
        """A row for each ranker, with its means over the queries and its p-value."""
        import pandas as pd

        means = dict(zip(TITLES.values(), self.values.mean(axis=2).T, strict=True))
        tests = [np.nan if name == self.reference else self.p_value(name) for name in self.rankers]
        return pd.DataFrame({"ranker": self.rankers, **means, "p": tests})

    def by_query(self) -> "pd.DataFrame":
        """A row for each ranker and query."""
        import pandas as pd

        rows = [(ranker, *query) for ranker in self.rankers for query in self.queries]
        frame = pd.DataFrame(rows, columns=["ranker", "collection", "query"])
        columns = self.values.swapaxes(0, 1).reshape(len(TITLES), -1)
        return frame.assign(**dict(zip(BY_QUERY, columns, strict=True)))

    def tables(self, title: str) -> list[Table]:
        """The means and, where there are several collections, each one's."""
        import pandas as pd

        tables = [Table(f"{title}; p tests a gain over {self.reference}", self.to_frame())]
        owners = np.array([collection for collection, _ in self.queries])
        if len(names := list(dict.fromkeys(owners.tolist()))) > 1:
            values = np.column_stack(list(map(self.of, self.rankers)))
            rows = [[n, sum(owners == n), *values[owners == n].mean(axis=0)] for n in names]
            frame = pd.DataFrame(rows, columns=["collection", "queries", *self.rankers])
            tables.append(
                Table(f"{TITLES[self.measure]} by collection", frame, users_headings=True)
            )
        return tables

    def verdict(self, ranker: str, subject: str | None = None) -> str:
        """Whether a ranker beats the reference, in a sentence about it or about `subject`."""
        gains = self.of(ranker) - self.of(self.reference)
        gain, p = paired.estimate(gains), self.p_value(ranker)
        if p < paired.LEVEL:
            finding = f"is better than {self.reference}"
        elif gain.mean > 0:
            finding = f"is no better than {self.reference}, as far as these queries can tell"
        else:
            finding = f"is no better than {self.reference}"
        error = f" ± {gain.error:.4f}" if gain.size > 1 else ""
        return (
            f"{subject or ranker} {finding}: {TITLES[self.measure]} differs by "
            f"{gain.mean:+z.4f}{error} (p = {p:.2g}). It wins on {sum(gains > 0)} and loses on "
            f"{sum(gains < 0)} of the queries."
        )

    def _challengers(self) -> Sequence[str]:
        return self.rankers[: self.rankers.index(self.reference)]

    def report(self) -> Report:
        """The measures, and a verdict on each ranker that was asked for."""
        names = ", ".join(dict.fromkeys(collection for collection, _ in self.queries))
        tables = self.tables(f"Means over {len(self.queries):,} queries")
        return Report(
            f"Rankers on {names}", [*tables, *map(self.verdict, self._challengers()), *self.notes]
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each query's gain over the reference, from the largest down."""
        (panel,) = plots.panels(ax, size=(6, 3.5))
        edges = np.arange(len(self.queries) + 1)
        shown = self._challengers() or self.rankers[1:]
        for ranker, colour in zip(shown, plots.COLOURS, strict=False):
            gains = np.sort(self.of(ranker) - self.of(self.reference))[::-1]
            panel.stairs(gains, edges, baseline=None, color=colour, label=plot_label(ranker, 48))
        panel.axhline(0, color="grey", linewidth=0.5)
        title = BY_QUERY[list(TITLES).index(self.measure)]
        panel.set(xlabel="queries", ylabel=f"{title}, less that of {self.reference}")
        panel.legend(frameon=False)
        return panel


class Trial(NamedTuple):
    """Rankers' measures on the queries of one collection."""

    collection: Collection
    measures: dict[str, Measures]


def trial(collection: Collection, measures: Mapping[str, Measures], depth: int | None) -> Trial:
    """Put the baselines' measures after those given."""
    classics = baselines(collection).items()
    others = {name: _scoring.measure(formula, collection, depth) for name, formula in classics}
    return Trial(collection, {**measures, **others})


def combined(
    trials: Sequence[Trial], reference: str, measure: str, notes: Iterable[str]
) -> Comparison:
    """One comparison over the queries of all the trials."""
    values = [
        [[m.average_precision, m.ndcg, m.precision, m.judged] for m in part.measures.values()]
        for part in trials
    ]
    queries = tuple((c.name, query) for c, _ in trials for query in c.queries)
    rankers = tuple(trials[0].measures)
    return Comparison(
        np.concatenate(values, axis=2), rankers, queries, reference, measure, tuple(notes)
    )


def rounding_cost(
    formula: Formula, collections: Sequence[Collection], measure: str, depth: int | None
) -> float:
    """How much a formula's mean over all the queries falls with Lucene's rounded lengths."""

    def values(collection: Collection) -> np.ndarray:
        measures = _scoring.measure_or_zero(formula, collection, depth)
        return measures.average_precision if measure == "map" else measures.ndcg

    # Copies are laid out for one use, and do not stay in memory with the caller's collections.
    losses = [values(c.noting()) - values(c.with_lucene_lengths()) for c in collections]
    return float(np.concatenate(losses).mean())


def compare(
    rankers: str | Formula | Iterable[str | Formula] | Mapping[str, Any],
    collection: Collection,
    depth: int | None = 1000,
) -> Comparison:
    """Measure formulas or runs beside BM25, LGD and Dirichlet, and test each against BM25.

    Args:
        rankers: Formulas, or a dict from names to formulas and to runs as in `measure_run`.
        collection: The queries and judgements.
        depth: How many documents of each query count; None for all.
    """
    if not isinstance(rankers, Mapping):
        if hasattr(rankers, "itertuples"):
            raise ValueError('Give the run a name: {"my run": run}.')
        rankers = {str(formula): formula for formula in GRAMMAR.parse_all(rankers)}
    if taken := rankers.keys() & baselines(one_collection(collection)).keys():
        raise ValueError(f"{min(taken)} is the name of a baseline. Give your ranker another.")
    measures, notes = {}, []
    for name, ranker in zip(map(str, rankers), rankers.values(), strict=True):
        if not isinstance(ranker, str | Formula):
            measures[name] = measure_run(run := as_run(ranker), collection.qrels, depth)
            notes += _lacking(name, run, collection)
            continue
        measures[name] = _scoring.measure(ranker, collection, depth)
        if objection := engine_objection(ranker):
            notes.append(f"A search engine cannot use {name}: {objection}.")
    trials = [trial(collection, measures, depth)]
    return combined(trials, "BM25", "map", [*notes, *collection.notes])


def _lacking(name: str, run: Run, collection: Collection) -> list[str]:
    """A note on the judged queries that a run lacks, which drag its means down."""
    queries = set(run)
    spelled = Ids(queries, queries)
    if not (absent := [query for query in collection.queries if spelled(query) not in queries]):
        return []
    return [
        f"{name} lacks {len(absent):,} of the {len(collection.queries):,} judged queries, and "
        f"scores 0 on them: {listed(absent, 4)}."
    ]
