"""Exhaustive search for the best subset of features, and an honest AUC for that search."""

import decimal
import itertools
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import inputs
from jaxstrijov._base.paired import estimate
from jaxstrijov._base.results import Study, static
from jaxstrijov._base.status import Status
from jaxstrijov.logistic import _diagnosis, _enumeration, _leaders, _search_report, _subsets
from jaxstrijov.logistic._resamples import deal
from jaxstrijov.logistic._roc import Roc, roc
from jaxstrijov.logistic._table import read

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from jaxstrijov._base.reports import Report

# Work is subsets times padded rows. One search of the most takes some minutes on two cores.
_MOST_WORK = 1 << 32
# Beyond this many columns, a subset's work also grows with their square.
_WIDE = 24
# By default, cross-validation is repeated while it takes no more than a few seconds.
_DEFAULT_WORK = 1 << 27
_MOST_DEFAULT_REPEATS = 10
_FOLDS = 5
# Limits on cross-validation: its rounds, their work, and their rows, which take 15 bytes each.
_MOST_REPEATS = 1000
_MOST_VALIDATION_WORK = 1 << 38
_MOST_DEALT = 1 << 26
# Every slab of subsets is merged with those that are kept.
_MOST_KEPT = 1 << 20
# False positive rates at which the folds' ROC curves are averaged.
_RATES = np.linspace(0, 1, 101)


class Subsets(NamedTuple):
    """Subsets with their apparent quality. `members` is [subset, feature], the rest [subset]."""

    members: np.ndarray
    auc: np.ndarray
    bic: np.ndarray
    status: np.ndarray


class Search(Study):
    """The best subsets, and what to expect of the winner on new patients.

    Attributes:
        top: The best subsets, best first.
        by_size: The best subset of each size.
        coef: The winner's coefficients, for the columns in `names`; NaN if it separates.
        intercept: The winner's intercept.
        roc: The winner's ROC curve on the rows that chose it, with probabilities as thresholds.
        fold_auc: [split], the held-out AUC of the subset that won on the other rows.
        fold_auc_by_size: [split, size], the same for the winner of each size from 0.
        fold_members: [split, feature], the winner of each split.
        honest_sensitivity: The held-out ROC curves' mean, at false positive rates 0, 0.01, ..., 1.
        counts: How many subsets ended with each `Status` code.
        features: The features' names.
        names: The winner's columns.
        criterion: "auc" or "bic".
        folds: Folds in each repeat of cross-validation.
        classes: How many rows have the event, and how many do not.
    """

    top: Subsets
    by_size: Subsets
    coef: np.ndarray
    intercept: float
    roc: Roc
    fold_auc: np.ndarray
    fold_auc_by_size: np.ndarray
    fold_members: np.ndarray
    honest_sensitivity: np.ndarray
    counts: np.ndarray
    features: tuple[str, ...] = static()
    names: tuple[str, ...] = static()
    criterion: str = static()
    folds: int = static()
    classes: tuple[int, int] = static()

    @property
    def best(self) -> tuple[str, ...]:
        """The features of the best subset. By BIC there may be none."""
        return tuple(self.features[j] for j in np.flatnonzero(self.top.members[0]))

    @property
    def apparent_auc(self) -> float:
        """The best subset's AUC on the rows that chose it, which is too high."""
        return float(self.top.auc[0])

    @property
    def honest_auc(self) -> float:
        """The mean held-out AUC when the whole search is repeated in each fold."""
        return estimate(self.fold_auc).mean

    @property
    def frequencies(self) -> np.ndarray:
        """Each feature's share of the top subsets."""
        return self.top.members.mean(axis=0)

    def to_frame(self, table: str = "top") -> "pd.DataFrame":
        """One of the tables "top", "sizes", "features", "model" and "roc"."""
        return _search_report.FRAMES[inputs.choice(table, "table", _search_report.FRAMES)](self)

    def report(self) -> "Report":
        """The winner, the honest AUC, and the tables."""
        return _search_report.report(self)

    def plot(self, ax: "Axes | None" = None) -> "list[Axes]":
        """ROC curves, AUC against size, and the features' frequencies."""
        return _search_report.plot(self, ax)


@batch.resumable
def search_subsets(
    X: Any,
    y: Any,
    max_size: int | None = None,
    criterion: str = "auc",
    *,
    keep: int = 20,
    repeats: int | None = None,
    seed: int | jax.Array = 0,
    categorical: Sequence[str | int] | None = None,
    event: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Search:
    """Fit every subset of the features, and rank them (Motrenko, Strijov and Weber, 2014).

    The winner's AUC is too high, because the same rows chose it, fitted it and scored it. So the
    whole search is repeated inside each fold of a stratified 5-fold cross-validation. Ties go to
    the smaller subset, then to the smaller loss. It computes in float64 and cannot be traced.

    Args:
        X: [row, feature]. A categorical feature enters or leaves with all its indicators.
        y: [row], with two values.
        max_size: The most features in a subset; all by default.
        criterion: "auc", or "bic" = 2 * loss + coefficients * log(rows). By BIC the model without
            features competes too.
        keep: How many of the best subsets to return and to count frequencies among.
        repeats: Rounds of cross-validation: by default from 10 for a small search to 1 for a large
            one. With 0 there is no honest AUC.
        seed: For the folds.
        categorical: As in `fit`.
        event: As in `fit`.
        checkpoint: A folder in which to save progress, and from which to resume.

    >>> import numpy as np
    >>> from jaxstrijov import logistic
    >>> X = np.sin(np.arange(60)[:, None] * [1.0, 2.3, 3.7, 5.1])
    >>> logistic.search_subsets(X[:, :3], X[:, 1] + X[:, 3] > 0, criterion="bic", repeats=0).best
    ('x1',)
    """
    X, y = (np.asarray(part) if isinstance(part, jax.Array) else part for part in (X, y))
    table = read(X, y, categorical=categorical, event=event)
    (X, y, ones), encoding, event = table
    features = len(encoding.features)
    max_size = min(features, features if max_size is None else inputs.count(max_size, "max_size"))
    criterion = inputs.choice(criterion, "criterion", ("auc", "bic"))
    keep = inputs.count(keep, "keep", high=_MOST_KEPT)
    widths = np.bincount(encoding.owners)
    work = _work(widths, max_size, len(y))
    classes = int(y.sum()), int(len(y) - y.sum())
    folds = min(_FOLDS, *classes)
    if repeats is None:
        repeats = min(max(_DEFAULT_WORK // (work * _FOLDS), 1), _MOST_DEFAULT_REPEATS)
    most = min(_MOST_REPEATS, _MOST_VALIDATION_WORK // (work * _FOLDS), _MOST_DEALT // len(y))
    repeats = inputs.count(repeats, "repeats", 0, max(most, 1)) if folds > 1 else 0

    widest = int(np.sort(widths)[-max_size:].sum())
    layout = _subsets.lay_out(X, y, widest)
    present = layout.source >= 0
    held_out = np.zeros((0, len(present)), bool)
    if repeats:
        fold = deal(inputs.pad_rows(y), inputs.pad_rows(ones), folds, repeats, seed)
        held_out = present & (fold[:, None, layout.source] == np.arange(folds)[:, None])
        held_out = held_out.reshape(-1, len(present))
    searched = np.vstack([present, present & ~held_out])
    job = _leaders.Job(layout, encoding.owners, searched, max_size, criterion, keep)
    counts, (whole, *splits) = _leaders.search(job)
    if counts[Status.OK] < counts.sum() and (wild := _diagnosis.wild_value(table)):
        raise ValueError(wild)
    if not whole.members.any():
        raise ValueError("Every feature is constant, so no subset has a fit. Add one that varies.")

    def subsets(index: np.ndarray) -> Subsets:
        return Subsets(
            whole.members[index], whole.auc[index], whole.bic[index], whole.status[index]
        )

    used = whole.members[0][encoding.owners]
    standard = np.where(whole.status[0] == Status.OK, whole.coef[0], np.nan)
    coef = standard[1:-1] / layout.scale
    return Search(
        subsets(np.arange(min(keep, len(whole.auc)))),
        subsets(_leaders.first_of_each_size(whole.members.sum(axis=1))),
        coef[used],
        standard[0] - coef @ layout.mean,
        _roc(layout, whole.coef[0], present).in_probabilities(event),
        **_validate(job, splits, held_out),
        counts=counts,
        features=encoding.features,
        names=tuple(itertools.compress(encoding.columns, used)),
        criterion=criterion,
        folds=folds,
        classes=classes,
    )


def _work(widths: np.ndarray, max_size: int, rows: int) -> int:
    """The work of one search over features of these widths, unless it is too much."""
    features, widest = len(widths), np.cumsum(np.sort(widths)[::-1])

    def work(size: int) -> int:
        each = inputs.bucket(rows) * max(int(widest[size - 1]) ** 2 // _WIDE**2, 1)
        return each * _enumeration.count(features, size)

    if work(max_size) <= _MOST_WORK:
        return work(max_size)
    most = next(size for size in range(1, max_size + 1) if work(size) > _MOST_WORK) - 1
    total = _enumeration.count(features, max_size)
    shown = f"{total:,}" if total < 10**21 else f"{decimal.Decimal(total):.2e}"
    remedy = f"Set the maximum size to {most} or less, or drop" if most else "Drop"
    raise ValueError(
        f"There are {shown} subsets of up to {max_size:,} of {features:,} features, too many to "
        f"search on {rows:,} rows. {remedy} some features."
    )


def _roc(layout: _subsets.Layout, coef: np.ndarray, rows: np.ndarray) -> Roc:
    """A model's curve on some rows, which are weights so that all curves share one compilation."""
    # Equal rows must get equal logits to tie, which a BLAS product does not promise.
    used = coef != 0
    return roc(layout.y, (layout.X[:, used] * coef[used]).sum(axis=1), rows)


def _validate(
    job: _leaders.Job, splits: list[_leaders.Leaders], held_out: np.ndarray
) -> dict[str, np.ndarray]:
    """Score each split's winners on the rows that it held out."""
    overall = np.full(len(splits), np.nan)
    by_size = np.full((len(splits), job.max_size + 1), np.nan)
    members = np.zeros((len(splits), job.owners[-1] + 1), bool)
    curves = []
    for split, (leaders, rows) in enumerate(zip(splits, held_out, strict=True)):
        found = [_roc(job.layout, coef, rows) for coef in leaders.coef]
        by_size[split, leaders.members.sum(axis=1)] = [curve.auc for curve in found]
        if found:
            best = found[0]
            overall[split], members[split] = best.auc, leaders.members[0]
            curves.append(np.interp(_RATES, best.false_positive_rate, best.true_positive_rate))
    return {
        "fold_auc": overall,
        "fold_auc_by_size": by_size,
        "fold_members": members,
        "honest_sensitivity": np.mean(curves or [np.nan * _RATES], axis=0),
    }
