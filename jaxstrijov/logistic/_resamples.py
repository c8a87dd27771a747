"""Bootstrap resamples and cross-validation folds, as columns of weights over one table."""

import functools
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array, first_failure
from jaxstrijov._base.draws import resample_counts
from jaxstrijov._base.linalg import divide, matmul
from jaxstrijov._base.resampling import fold_of_row
from jaxstrijov._base.results import Study
from jaxstrijov._base.status import Status
from jaxstrijov.logistic import _reports
from jaxstrijov.logistic._designs import Batched, Multiplied, Shared
from jaxstrijov.logistic._fit import Fit, Start, fit_table
from jaxstrijov.logistic._loss import row_losses
from jaxstrijov.logistic._many import in_units, refit
from jaxstrijov.logistic._newton import Solution
from jaxstrijov.logistic._roc import Scored, area
from jaxstrijov.logistic._table import read

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from jaxstrijov._base.reports import Report

# The most numbers that a bootstrap returns, which is 8 GiB.
_MOST_NUMBERS = 1 << 30


class Bootstrap(Study, axes={"status": 1}):
    """Fits to bootstrap resamples. A resample that failed holds NaN.

    Attributes:
        coef: [resample, column].
        intercept: [resample].
        status: A `Status` code for each resample.
        fit: The fit to the table itself.
    """

    coef: Array
    intercept: Array
    status: Array
    fit: Fit

    def intervals(self, level: float = 0.95) -> Array:
        """Percentile intervals over the resamples that have a fit: [column, (low, high)]."""
        return _reports.percentiles(self.coef, level)

    def to_frame(self, level: float = 0.95) -> "pd.DataFrame":
        """A row for each term, with its standard deviation and percentile interval."""
        return _reports.bootstrap_frame(self._single(), level)

    def report(self) -> "Report":
        """The intervals, and how many resamples failed."""
        return _reports.bootstrap_report(self._single())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The coefficients with their 95% intervals."""
        return _reports.plot_intervals(self.to_frame(), self.fit.event, ax)


class CrossValidation(Study, axes={"status": 2}):
    """A model's quality on rows that it has not seen. What does not exist is NaN.

    Attributes:
        auc: [repeat, fold], on the held-out rows. A fold with one class has none.
        loss: [repeat, fold], the mean negative log-likelihood of the held-out rows.
        status: [repeat, fold]: the fit's code, or ONE_CLASS if the held-out rows have one class.
        fold: [repeat, row], the fold in which each row was held out.
        fit: The fit to all rows.
    """

    auc: Array
    loss: Array
    status: Array
    fold: Array
    fit: Fit

    @property
    def mean_auc(self) -> Array:
        """The mean over the folds that have an AUC."""
        return callers.call(jnp.nanmean, self.auc)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each fold of each repeat."""
        return _reports.validation_frame(self._single())

    def report(self) -> "Report":
        """The mean AUC and loss, and how many folds failed."""
        return _reports.validation_report(self._single())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The spread of the folds' AUC."""
        return _reports.plot_validation(self._single(), ax)


@batch.resumable
def bootstrap(
    X: Any,
    y: Any,
    resamples: int = 2000,
    seed: int | jax.Array = 0,
    *,
    penalty: Any = 0.0,
    firth: bool = False,
    categorical: Sequence[str | int] | None = None,
    event: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Bootstrap:
    """Refit the model to resamples of its rows, drawn with replacement.

    A resample that is separated, holds one class or misses a category gets its status and NaN.
    With `firth`, separated resamples have a fit too. `checkpoint` is a folder in which to save
    progress, and from which to resume. The other arguments are those of `fit`.

    >>> import numpy as np
    >>> from jaxstrijov import logistic
    >>> x = np.linspace(-2, 2, 60)
    >>> result = logistic.bootstrap(x[:, None], x + 2 * np.sin(50 * x) > 0, resamples=100)
    >>> result.coef.shape, bool(result.intervals()[0, 0] > 0)
    ((100, 1), True)
    """
    table = read(X, y, None, penalty, _traced(seed), categorical=categorical, event=event)
    most = _MOST_NUMBERS // (table.data.X.shape[1] + 2)
    resamples = inputs.count(resamples, "resamples", high=most)
    model, start = fit_table(table, penalty, firth)
    many = _for_many(start, firth)
    kernel = functools.partial(_resampled, firth=bool(firth))
    coef, intercept, status = batch.replicates(
        kernel,
        resamples,
        start,
        many,
        seed=seed,
        item_bytes=many.item_bytes,
        vectorised=True,
        label="Resamples",
    )
    return Bootstrap(coef, intercept, status, model)


def cross_validate(
    X: Any,
    y: Any,
    folds: int = 10,
    repeats: int = 10,
    seed: int | jax.Array = 0,
    *,
    penalty: Any = 0.0,
    firth: bool = False,
    categorical: Sequence[str | int] | None = None,
    event: Any = None,
) -> CrossValidation:
    """Repeated cross-validation, with the same share of events in every fold.

    It is honest only for features that were chosen without looking at these rows; `search_subsets`
    validates the choice too. The other arguments are those of `fit`.

    >>> import numpy as np
    >>> from jaxstrijov import logistic
    >>> x = np.linspace(-2, 2, 60)
    >>> logistic.cross_validate(x[:, None], x + 2 * np.sin(50 * x) > 0, 5, 2).auc.shape
    (2, 5)
    """
    table = read(X, y, None, penalty, _traced(seed), categorical=categorical, event=event)
    rows = len(table.data.y)
    folds = inputs.count(folds, "folds", 2, rows)
    repeats = inputs.count(repeats, "repeats", high=_MOST_NUMBERS // max(rows, folds))
    model, start = fit_table(table, penalty, firth)
    many = _for_many(start, firth)
    fold = deal(start.y, start.weights, folds, repeats, seed)
    items = np.divmod(np.arange(repeats * folds, dtype=np.int32), folds)
    kernel = functools.partial(_held_out, folds=folds, firth=bool(firth))
    results = batch.map(
        kernel, items, fold, start, many, item_bytes=many.item_bytes, vectorised=True, label="Folds"
    )
    auc, loss, status = (values.reshape(repeats, folds) for values in results)
    return CrossValidation(auc, loss, status, fold[:, :rows], model)


def _traced(seed: Any) -> Any:
    """A seed under `jit` or `vmap` makes the whole call a JAX caller's."""
    return jnp.zeros(()) if callers.is_traced(seed) else None


def deal(y: Array, weights: Array, folds: int, repeats: int, seed: int | jax.Array) -> Array:
    """Each row's fold in each repeat, [repeat, row], with the classes dealt evenly."""
    kernel = functools.partial(_dealt, folds=folds)
    return batch.replicates(
        kernel, repeats, y, weights, seed=seed, item_bytes=32 * len(y), label="Splits"
    )


def _dealt(key: jax.Array, y: jax.Array, weights: jax.Array, folds: int) -> jax.Array:
    return fold_of_row(key, weights, folds, y)


def _for_many(start: Start, firth: bool) -> Shared | Multiplied:
    return start.basis.design if firth else start.basis.design.for_many()


def _refit(
    weights: jax.Array, start: Start, many: Batched, firth: bool
) -> tuple[jax.Array, jax.Array]:
    """Coefficients in the basis [fit, column] for weights [row, fit]; zero where a fit failed."""
    first = jnp.broadcast_to(start.coef[:, None], (len(start.coef), weights.shape[1]))
    if not firth:
        # The first-order effect of the new weights costs one product, and saves a Newton step.
        pull = many.gradient((weights - start.weights[:, None]) * start.residuals[:, None])
        first += matmul(start.covariance, pull)
    return refit(start.basis, many, start.y[:, None], weights, Solution(first, start.status), firth)


def _resampled(keys: jax.Array, start: Start, many: Batched, firth: bool) -> tuple[jax.Array, ...]:
    counts = jax.vmap(resample_counts, (0, None), 1)(keys, start.weights)
    return in_units(start.basis, *_refit(counts.astype(start.y.dtype), start, many, firth))


def _held_out(
    items: tuple[jax.Array, jax.Array],
    fold: jax.Array,
    start: Start,
    many: Batched,
    folds: int,
    firth: bool,
) -> tuple[jax.Array, ...]:
    repeat, number = items
    test = start.weights[None] * (fold[repeat] == number[:, None])
    white, status = _refit((start.weights[None] - test).T, start, many, firth)
    # Only a fold's own rows are scored and sorted. A short fold ends in rows of weight zero.
    rows = len(start.y)
    (own,) = jax.vmap(functools.partial(jnp.nonzero, size=-(-rows // folds), fill_value=rows))(test)
    test, logits, y = (
        jnp.take_along_axis(values, own, axis=1, fill_value=0)
        for values in (test, matmul(white, start.basis.design.X.T), start.y[None])
    )
    auc = jax.vmap(area)(Scored(logits, test * y, test * (1 - y)))
    loss = divide((test * row_losses(logits, y)).sum(axis=1), test.sum(axis=1))
    failed = status != Status.OK
    status = first_failure((failed, status), (jnp.isnan(auc), Status.ONE_CLASS))
    return jnp.where(failed, jnp.nan, auc), jnp.where(failed, jnp.nan, loss), status
