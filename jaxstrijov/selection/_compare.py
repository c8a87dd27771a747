"""Compare selectors on one real table: their features, their held-out error, their stability."""

import functools
import math
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import callers, inputs, paired, resampling
from jaxstrijov._base.callers import Array
from jaxstrijov._base.inputs import Data, Names
from jaxstrijov._base.results import Study, static
from jaxstrijov._base.selectors import Function, Selectors, attempts, merged, named
from jaxstrijov._base.status import Status
from jaxstrijov.selection import _own, _selectors
from jaxstrijov.selection._fit import Fit
from jaxstrijov.selection._selectors import SELECTORS, Selector

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from jaxstrijov._base.reports import Report

TEST_FOLDS = 10
# A resample has as many distinct rows as a bootstrap's, without the copies that would make every
# test and criterion select too much (De Bin et al., 2016).
RESAMPLE_SHARE = 1 - math.exp(-1)
_MOST_RESAMPLES = 100_000


class Comparison(Study):
    """Selectors side by side.

    Attributes:
        fit: Each selector's model on all rows, [selector, ...].
        residuals: Each row's error when it took no part in the selection, the tuning or the fit,
            [selector, row]. NaN where that fit failed.
        baseline: The same for the model with no features, [row].
        frequency: The share of resamples in which a feature was selected, [selector, feature].
        failures: How many fits to folds and resamples failed, [selector].
        selectors: The selectors' names.
        resamples: The number of resamples.
        errors: The name and first exception of each of the user's selectors that raised one.
    """

    fit: Fit
    residuals: Array
    baseline: Array
    frequency: Array
    failures: Array
    selectors: Names = static()
    resamples: int = static()
    errors: tuple[tuple[str, str], ...] = static(default=())

    def summary(self) -> "pd.DataFrame":
        """A row for each selector: its features, and its held-out RMSE with a standard error."""
        import pandas as pd

        rows = []
        for i, name in enumerate(self.selectors):
            error, features = paired.estimate(self.residuals[i] ** 2), list(self.fit.selected[i])
            rmse = math.sqrt(error.mean)
            rows.append(
                {
                    "selector": name,
                    "status": Status(self.fit.status[i]).name,
                    "size": len(features),
                    "rmse": rmse,
                    "rmse_error": error.error / (2 * rmse) if rmse else 0.0,
                    "r2": 1 - error.mean / np.mean(self.baseline**2),
                    "failures": self.failures[i],
                    "intercept": self.fit.intercept[i],
                    "features": features,
                }
            )
        return pd.DataFrame(rows)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each selector and feature, with its coefficient and its frequency."""
        import pandas as pd

        features = inputs.labels(self.fit.names, self.frequency.shape[1])
        index = pd.MultiIndex.from_product(
            [self.selectors, features], names=["selector", "feature"]
        )
        columns = {"coef": self.fit.coef.ravel(), "frequency": self.frequency.ravel()}
        return pd.DataFrame(columns, index).reset_index()

    def report(self) -> "Report":
        """The tables, and which selectors predict best."""
        from jaxstrijov.selection._report import report

        return report(self)

    def plot(self, ax: "Axes | None" = None) -> "list[Axes]":
        """Held-out errors, beside how often each selector chooses each feature."""
        from jaxstrijov.selection._plot import plot_comparison

        return plot_comparison(self, ax)


@batch.resumable
def compare(
    X: Any,
    y: Any,
    selectors: Selectors = SELECTORS,
    *,
    resamples: int = 100,
    seed: int | jax.Array = 0,
    tuning: str | None = None,
    folds: int = 5,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Comparison:
    """Run selectors on a table, on ten folds of it and on resamples, all with the same rows.

    Every fit selects and tunes afresh, so the held-out error is honest.

    Args:
        X: The features, [row, feature].
        y: The target, [row].
        selectors: As for `select`. Your own run one fit at a time, and an exception in one counts
            as a failure.
        resamples: How many times to draw 63% of the rows, without replacement.
        seed: An integer or a key.
        tuning: For the selectors that are given by name; see `selector`.
        folds: Likewise.
        checkpoint: A folder in which to save progress, and from which to resume.
    """
    resamples = inputs.count(resamples, "resamples", high=_MOST_RESAMPLES)
    functions = named(selectors, functools.partial(_selectors.selector, tuning=tuning, folds=folds))
    table = inputs.data(*(np.asarray(a) if isinstance(a, jax.Array) else a for a in (X, y)))
    rows, features = table.X.shape
    if np.ptp(table.y) == 0:
        raise ValueError("The target is constant, so there is nothing to predict.")
    kept, last_fold = round(RESAMPLE_SHARE * rows), min(TEST_FOLDS, rows)
    for one in _selectors.split(functions)[0].values():
        one.check(rows, features)
        one.check(kept, features, f" in a resample of the {rows}")

    key, table = callers.as_key(seed), inputs.padded(table)
    with callers.float64():
        trials = _Trials(
            table, key, jax.random.fold_in(key, 0), np.int32(last_fold), np.int32(kept)
        )
    errors: dict[str, str] = {}
    fits = _fits(functions, errors, trials, 1 + last_fold + resamples)

    fold = callers.call(_test_fold, trials.splits, table.weights, trials.last_fold)[:rows]
    residuals, baseline = np.empty((len(functions), rows)), np.empty(rows)
    for number in range(last_fold):
        inside, fit = fold == number, jax.tree.map(lambda leaf, i=number: leaf[1 + i], fits)
        X_test, y_test = table.X[:rows][inside], table.y[:rows][inside]
        residuals[:, inside] = y_test - fit.coef @ X_test.T - fit.intercept[:, None]
        baseline[inside] = y_test - table.y[:rows][~inside].mean()

    succeeded = fits.status == Status.OK
    chosen = (fits.coef[-resamples:] != 0) & succeeded[-resamples:, :, None]
    with np.errstate(invalid="ignore"):
        frequency = chosen.sum(axis=0) / succeeded[-resamples:].sum(axis=0)[:, None]
    names, failures = tuple(functions), (~succeeded[1:]).sum(axis=0)
    whole = Fit(fits.coef[0], fits.intercept[0], fits.status[0], inputs.column_names(X), names)
    return Comparison(
        whole, residuals, baseline, frequency, failures, names, resamples, tuple(errors.items())
    )


class _Trials(NamedTuple):
    """A table, and what decides the rows and the key of each fit to it."""

    table: Data
    key: jax.Array
    splits: jax.Array
    last_fold: Array
    kept: Array


def _fits(
    selectors: Mapping[str, Function], errors: dict[str, str], trials: _Trials, count: int
) -> Fit:
    """Every selector's fits, [fit, selector, ...]."""
    ours, own = _selectors.split(selectors)
    run = functools.partial(batch.map, label="Fits")
    numbers, parts = np.arange(count, dtype=np.int32), []
    if ours:
        kernel = functools.partial(_our_trial, selectors=tuple(ours.values()))
        item_bytes = max(one.working_bytes(*trials.table.X.shape) for one in ours.values())
        parts.append(([*ours], run(kernel, numbers, trials, item_bytes=item_bytes)))
    if own:
        with batch.float64(*own.values()):
            plain = functools.partial(_own_trial, _own.taking_numpy(own, trials.table), errors)
            parts.append(([*own], run(plain, numbers, trials, jit=False)))
    return merged(selectors, parts, axis=1)


@jax.jit
def _test_fold(splits: jax.Array, weights: jax.Array, folds: jax.Array) -> jax.Array:
    return resampling.fold_of_row(splits, weights, folds)


@jax.jit
def _trial(number: jax.Array, trials: _Trials) -> tuple[jax.Array, jax.Array]:
    """A fit's key and row weights: all rows first, then all but each test fold, then resamples."""
    table, key, splits, last_fold, kept = trials
    is_resample = number > last_fold
    own = jax.random.fold_in(splits, number)
    # With as many folds as rows, a row's fold is its place in a random order.
    place = resampling.fold_of_row(jnp.where(is_resample, own, splits), table.weights, len(table.y))
    used = jnp.where(is_resample, place < kept, place % last_fold != number - 1)
    return jnp.where(number == 0, key, jax.random.fold_in(own, 0)), table.weights * used


def _our_trial(number: jax.Array, trials: _Trials, *, selectors: tuple[Selector, ...]) -> Fit:
    key, weights = _trial(number, trials)
    return _selectors.together(trials.table._replace(weights=weights), key, selectors)


def _own_trial(
    selectors: Mapping[str, Function], errors: dict[str, str], number: Array, trials: _Trials
) -> Fit:
    key, weights = _trial(number, trials._replace(table=trials.table._replace(X=None)))
    X, y = (part[np.asarray(weights) > 0] for part in trials.table[:2])
    return _own.completed(*attempts(selectors, errors, key, X, y), X, y)
