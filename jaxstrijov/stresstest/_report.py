"""A stress test in tables and words."""

import math

import numpy as np
import pandas as pd

from jaxstrijov._base import paired
from jaxstrijov._base.reports import ERROR_SUFFIX, Report, Table
from jaxstrijov._base.selectors import cause
from jaxstrijov._base.status import Status
from jaxstrijov._base.text import counted, listed
from jaxstrijov.stresstest import _winners
from jaxstrijov.stresstest._result import StressTest

# The columns that fit on a terminal, with their headings. The summary has all the others.
_WITH_NOISE = {
    "relative_risk": "risk",
    "size": "size",
    "removable": "d",
    "removable_share": "has d",
    "f1": "F1",
    "false_selections": "false",
    "stability": "R",
}
_WITHOUT_NOISE = {
    "relative_risk": "risk",
    "size": "size",
    "removable": "d",
    "removable_share": "has d",
    "f1": "F1",
    "rss": "RSS",
    "max_vif": "VIF",
    "kappa": "kappa",
}
_GLOSSARY = {
    "risk": "the error beyond that of the true model, over the signal's variance",
    "size": "selected features",
    "d": "how many of them can go before the error passes s0",
    "has d": "how often the model starts within s0",
    "F1": "agreement with the true features",
    "false": "selected features that are not true",
    "R": "the log of the selected features' condition number",
    "RSS": "the residual sum of squares, over the total",
    "VIF": "the largest among the selected features",
    "kappa": "their condition number",
}
# Below this F1, a selector's features are more wrong than right.
_POOR_F1 = 0.5


def report(test: StressTest) -> Report:
    """A table for each design, then the winners."""
    summary, per_setting = test.summary(), len(test.s0) * len(test.selectors)
    tables = [
        _design_table(
            test.label(setting), summary[i * per_setting : (i + 1) * per_setting], test.s0
        )
        for i, setting in enumerate(test.settings)
    ]
    if exact := [one for one in test.settings if not math.isnan(one.kappa)]:
        rows = [
            {"design": test.label(one), "VIF": one.max_vif, "kappa": one.kappa} for one in exact
        ]
        tables.insert(0, Table("All columns", pd.DataFrame(rows)))
    shown = {name for table in tables for name in table.frame}
    glossary = "; ".join(f"{name}: {text}" for name, text in _GLOSSARY.items() if name in shown)
    shapes = dict.fromkeys(f"{one.rows} x {one.features}" for one in test.settings)
    ratios = dict.fromkeys(f"{one.snr:g}" for one in test.settings if not math.isnan(one.snr))
    title = f"Stress test: {counted(test.replicates, 'replicate')} of {listed([*shapes])}"
    title += f", signal-to-noise ratio {listed([*ratios])}" * bool(ratios.keys() - {"inf"})
    title += f", s0 = {listed([f'{bound:g}' for bound in test.s0])}"
    parts: list[Table | str] = [*tables, f"Means ± Monte Carlo errors. {glossary}."]
    return Report(title, [*parts, *_verdict(test), *_cautions(test, summary)])


def _design_table(label: str, summary: pd.DataFrame, s0: tuple[float, ...]) -> Table:
    exact = math.isinf(summary["snr"].iloc[0])
    share = summary["removable_share"]
    summary = summary.assign(
        kappa=np.exp(summary["stability"]),
        removable_share=share.map("{:.0%}".format) if share.any() else np.nan,
    )
    for name in ("relative_risk", "rss"):
        summary.loc[summary[name] < _winners.ROUNDING, [name, name + ERROR_SUFFIX]] = 0.0
    columns = {name: summary[name] for name in ["selector"] + ["s0"] * (len(s0) > 1)}
    for name, heading in (_WITHOUT_NOISE if exact else _WITH_NOISE).items():
        if summary[name].notna().any():
            columns[heading] = summary[name]
            if name + ERROR_SUFFIX in summary:
                columns[heading + ERROR_SUFFIX] = summary[name + ERROR_SUFFIX]
    if summary["failures"].any():
        columns["failed"] = summary["failures"]
    return Table(label, pd.DataFrame(columns))


def _verdict(test: StressTest) -> list[Table | str]:
    def in_words(names: list[str]) -> str:
        if len(names) == len(test.selectors) > 1:
            return "all tie"
        return f"tie: {', '.join(names)}" if len(names) > 1 else "".join(names) or "unknown"

    winners = test.winners()
    table = {
        "design": list(map(test.label, test.settings)),
        "least risk": winners["least_risk"].map(in_words),
        "smallest good model": winners["smallest"].map(in_words),
    }
    return [
        Table("Winners", pd.DataFrame(table)),
        f"A good model's risk is within {_winners.RISK_MARGIN} of the least. Selectors tie unless "
        f"a paired test on the same data sets tells them apart at the {paired.LEVEL:.0%} level.",
    ]


def _cautions(test: StressTest, summary: pd.DataFrame) -> list[str]:
    notes = []
    planted = summary[summary["design"].str.startswith("planted")]
    if len(planted):
        notes.append(
            "The planted design keeps your features and replaces your target by a known one. "
            "Its risk is in-sample: it is measured on your rows."
        )
    if (best_f1 := planted["f1"].max()) < _POOR_F1:
        notes.append(
            f"No selector recovers the planted features (the best F1 is {best_f1:.2f}): "
            "with these rows and this noise, they choose other columns too, or in their place. "
            "Compare by risk and size, and do not read a selected feature as a cause."
        )
    codes = np.concatenate([scores.status for scores in test.scores])
    for name, column in zip(test.selectors, codes.T, strict=True):
        for code in np.unique(column[column != Status.OK]):
            times = f"{(column == code).sum():,} of {len(column):,} times"
            notes.append(f"{name} failed {times}. {cause(name, code, test.errors)}")
    if not codes.any():
        return [*notes, "No selector failed."]
    return [
        *notes,
        f"Failures stay out of the means, and a selector that fails in over "
        f"{_winners.MOST_FAILURES:.0%} of a design's replicates cannot win it.",
    ]
