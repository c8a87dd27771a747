"""A comparison of selectors in tables and words."""

import numpy as np
import pandas as pd

from jaxstrijov._base import inputs, paired
from jaxstrijov._base.reports import Report, Table
from jaxstrijov._base.selectors import cause
from jaxstrijov._base.status import Status
from jaxstrijov._base.text import counted, listed
from jaxstrijov.selection._compare import RESAMPLE_SHARE, TEST_FOLDS, Comparison

_MOST_FEATURES_SHOWN = 20
# Selectors that reach the same model differ in error by less than this share of the variance.
_ROUNDING = 1e-12


def report(comparison: Comparison) -> Report:
    """Each selector's model and error, the verdict, and the features chosen most often."""
    summary, (_, rows) = comparison.summary(), comparison.residuals.shape
    features = inputs.labels(comparison.fit.names, comparison.frequency.shape[1])

    def in_words(chosen: list[str], status: str) -> str:
        if status != Status.OK.name:
            return "failed"
        return "all" if len(chosen) == len(features) > 1 else listed(chosen) or "none"

    models = summary[["selector", "size", "rmse", "rmse_error", "r2"]].rename(
        columns={"rmse": "held-out RMSE", "rmse_error": "held-out RMSE_error", "r2": "held-out R²"}
    )
    models["features"] = list(map(in_words, summary["features"], summary["status"]))

    shown = np.argsort(-np.nansum(comparison.frequency, axis=0), kind="stable")[
        :_MOST_FEATURES_SHOWN
    ]
    shares = pd.DataFrame(
        [
            [features[j], *map(_share, comparison.frequency[:, j], comparison.fit.coef[:, j])]
            for j in shown
        ],
        columns=["feature", *comparison.selectors],
    )
    which = (
        f"the {len(shown)} leading features are"
        if len(shown) < len(features)
        else "each feature is"
    )
    return Report(
        f"Selectors on {rows:,} rows and {counted(len(features), 'feature')}",
        [
            Table("Models", models),
            f"Errors come from {min(TEST_FOLDS, rows)}-fold cross-validation that repeats the "
            f"selection and its tuning in every fold. {_verdict(comparison, summary)}",
            Table(f"How often {which} chosen", shares, users_headings=True),
            f"Shares of {counted(comparison.resamples, 'resample')}, each with "
            f"{RESAMPLE_SHARE:.0%} of the rows. A star marks the features chosen on all rows. "
            "Collinear features stand in for one another, and so share their frequency.",
            *_failures(comparison),
        ],
    )


def _share(frequency: float, coef: float) -> str:
    return "   -" if np.isnan(frequency) else f"{frequency:4.0%}{'*' * bool(np.nan_to_num(coef))}"


def _verdict(comparison: Comparison, summary: pd.DataFrame) -> str:
    errors = np.square(comparison.residuals.T)
    complete = np.isfinite(errors).all(axis=0) & (comparison.fit.status == Status.OK)
    if not complete.any():
        return ""
    baseline = np.square(comparison.baseline)
    margin = _ROUNDING * baseline.mean()
    best = paired.least(errors, complete, margin)
    if paired.p_positive(baseline - errors[:, best[0]] - margin) >= paired.LEVEL:
        return (
            "No selector predicts better than the target's mean by enough to pass a paired test, "
            "so the selected features may be chance."
        )
    untested = [name for name, ok in zip(comparison.selectors, complete, strict=True) if not ok]
    caveat = f"The paired tests leave out {listed(untested)}, for failing. " if untested else ""
    if complete.sum() == 1:
        return caveat.strip()
    leader, *level = (comparison.selectors[i] for i in best)
    if not level:
        return f"{caveat}{leader} predicts best, by a paired test."
    smallest = min(best, key=lambda i: summary["size"][i])
    return (
        f"{caveat}{leader} has the least error, but a paired test cannot tell it from "
        f"{listed(level)}. Of these, {comparison.selectors[smallest]} has the smallest model."
    )


def _failures(comparison: Comparison) -> list[str]:
    notes = []
    for name, status, count in zip(
        comparison.selectors, comparison.fit.status, comparison.failures, strict=True
    ):
        if count:
            notes.append(
                f"{name} failed on {count} of the folds and resamples, which are left out."
            )
        if status != Status.OK:
            why = cause(name, status, comparison.errors)
            notes.append(f"{name} failed on the whole table. {why}")
        elif name in dict(comparison.errors):
            notes[-1] += f" {cause(name, Status.RAISED, comparison.errors)}"
    return notes
