"""VIF, Belsley's table, and the paper's three definitions of correlated features."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array, first_failure
from jaxstrijov._base.inputs import Names
from jaxstrijov._base.linalg import matmul
from jaxstrijov._base.results import Study, static
from jaxstrijov._base.status import Status
from jaxstrijov.collinearity import _words
from jaxstrijov.collinearity._columns import input_status, uncentred, unit_columns
from jaxstrijov.collinearity._removal import order_of
from jaxstrijov.collinearity._spectrum import Spectrum, inverse_diagonal, spectrum

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from jaxstrijov._base.reports import Report

# A report needs several matrices of columns x columns, each of 0.5 GB at this width.
MAX_COLUMNS = 8000


class Diagnosis(Study, axes={"vif": 1}):
    """How the columns of a table depend on each other. Print it for the findings in words.

    Attributes:
        vif: 1 / (1 - R²) of each column on the others and a constant [column]. Infinite for a
            column in an exact dependence, a constant one included.
        variance: The diagonal of the correlations' pseudo-inverse [column]. It equals the VIF
            wherever that is finite.
        condition_indices: s_max / s_j [component], ascending; infinite beyond the rank.
        rank: That of Belsley's matrix, so it counts the constant where one was added.
        target_correlation: [column], if y was given.
        removal_order: Positions in the order of Belsley's removal, if asked for.
        rows: How many rows have weight.
        status: `RANK_DEFICIENT` is a finding here, and leaves every figure valid. In float32 it is
            `ILL_CONDITIONED`, as exact dependence cannot be told from near dependence.
        names: The column names, if X had any.
    """

    vif: Array
    variance: Array
    condition_indices: Array
    rank: Array
    target_correlation: Array | None
    removal_order: Array | None
    rows: Array
    status: Array
    # The matrices of columns x columns are made from these when asked for, as a wide table's
    # would take gigabytes.
    _factor: Array
    _spectrum: Spectrum
    _proportions: Array
    names: Names | None = static(default=None)

    @property
    def variance_proportions(self) -> Array:
        """Belsley's table [component, column]; each column sums to 1.

        The components beyond a wide table's rows have no basis of their own, and share equally.
        """
        stored, count = self._proportions.shape[-2:]
        shares = np.ones(stored, self._proportions.dtype)
        shares[-1] /= count - stored + 1
        rows = self._proportions * np.broadcast_to(shares[:, None], self._proportions.shape)
        return rows[..., np.minimum(np.arange(count), stored - 1), :]

    @property
    def correlation(self) -> Array:
        """[column, column], 0 for a constant column."""
        return callers.call(_correlation, self._factor)

    @property
    def regression(self) -> Array:
        """Row j holds the coefficients of column j on the others, all standardised."""
        return callers.call(_regression, *self._spectrum)

    @property
    def kappa(self) -> Array:
        """The condition number of the Gram matrix: the square of the largest condition index."""
        return self.condition_indices[..., -1] ** 2

    def multicollinear(self, delta: float = _words.DELTA) -> Array:
        """[column]: |x_j - Σ a_k x_k|² < delta for some a, which means VIF > 1 / delta."""
        return 1 / self.vif < delta

    def correlated(self, delta: float = _words.DELTA) -> Array:
        """[column, column]: |x_i ± x_j|² < delta for i ≠ j, which means |r| > 1 - delta / 2."""
        near = _near(self.correlation, delta)
        return near & np.broadcast_to(~np.eye(near.shape[-1], dtype=bool), near.shape)

    def correlated_with_target(self, delta: float = _words.DELTA) -> Array:
        """[column]: |y ± x_j|² < delta."""
        if self.target_correlation is None:
            raise ValueError("This diagnosis has no target. Call diagnose(X, y=y).")
        return _near(self.target_correlation, delta)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each column: its VIF, and the columns that it is closest to."""
        from jaxstrijov.collinearity import _frames

        return _frames.columns(self._single())

    def belsley_frame(self) -> "pd.DataFrame":
        """A row for each component: its index and proportions. Infinite ones share a row."""
        from jaxstrijov.collinearity import _frames

        return _frames.belsley(self._single())

    def report(self) -> "Report":
        """Which columns depend on which, in words and tables."""
        from jaxstrijov.collinearity import _report

        return _report.report(self._single())

    def plot(self, ax: "Axes | None" = None) -> "list[Axes]":
        """Draw the correlations, the VIF and Belsley's table."""
        from jaxstrijov.collinearity import _plot

        return _plot.plot(self._single(), ax)


def _near(correlation: Array, delta: float) -> Array:
    return (correlation > 1 - delta / 2) | (correlation < delta / 2 - 1)


def _cosines(first: jax.Array, second: jax.Array) -> jax.Array:
    return jnp.clip(matmul(first.mT, second), -1, 1)


@jax.jit
def _correlation(factor: jax.Array) -> jax.Array:
    return _cosines(factor, factor)


@jax.jit
@functools.partial(jnp.vectorize, signature="(k),(k,n),(n),(n)->(n,n)")
def _regression(*parts: jax.Array) -> jax.Array:
    return Spectrum(*parts).regression()


@functools.partial(jax.jit, static_argnames=("center", "intercept", "order"))
def _diagnose(
    X: jax.Array,
    y: jax.Array | None,
    weights: jax.Array,
    *,
    center: bool,
    intercept: bool,
    order: bool,
) -> Diagnosis:
    count = X.shape[1]
    both = unit_columns(X if y is None else jnp.column_stack([X, y]), weights)
    columns = both.head(count)
    centred = spectrum(columns)
    belsley = centred if center else spectrum(uncentred(columns, intercept=intercept))
    variance = inverse_diagonal(columns.factor, centred.scaled())
    with_target = _cosines(both.factor[:, -1:], columns.factor)[0]
    status = input_status(both, weights)
    deficient = (belsley.values[-1] == 0) | (belsley.implicit > 0)
    unresolved = (X.dtype != jnp.float64) & (deficient | centred.involved.any())

    def known(figure: jax.Array) -> jax.Array:
        return jnp.where(status == Status.OK, figure, jnp.nan)

    return Diagnosis(
        vif=known(jnp.where(centred.involved, jnp.inf, variance)),
        variance=known(variance),
        condition_indices=known(belsley.condition_indices()),
        rank=(belsley.values > 0).sum(dtype=jnp.int32),
        target_correlation=None if y is None else known(with_target),
        removal_order=order_of(columns) if order else None,
        rows=columns.rows.astype(jnp.int32),
        status=first_failure(
            (status != Status.OK, status),
            (unresolved & (count < columns.rows), Status.ILL_CONDITIONED),
            (deficient, Status.RANK_DEFICIENT),
        ),
        _factor=known(columns.factor),
        _spectrum=centred._replace(vectors=known(centred.vectors)),
        _proportions=known(belsley.proportions()),
    )


def diagnose(
    X: Any,
    center: bool = False,
    *,
    y: Any = None,
    weights: Any = None,
    intercept: bool = True,
    order: bool = False,
) -> Diagnosis:
    """Measure the collinearity of a table's columns.

    With singular values s and right vectors v of the unit-norm columns, the condition indices are
    s_max / s_j, and the proportions are (v_ij / s_j)² over their sum for column i (Belsley, Kuh and
    Welsch, 1980). The VIF is the diagonal of the inverse correlation matrix, whatever the options.

    Args:
        X: [row, column], with at most 8,000 columns.
        center: Centre the columns for Belsley's table, which then has no constant.
        y: [row], for each column's correlation with the target.
        weights: [row], such as the counts of a resample.
        intercept: Add a constant as the first column of Belsley's table, unless it is centred.
        order: Also find the `removal_order`, which costs most for hundreds of independent columns.

    >>> diagnose([[1, 0, 2], [2, 1, 4], [4, 0, 8], [3, 5, 6]]).vif.round(2)
    array([ inf, 1.05,  inf])
    """
    names = inputs.column_names(X)
    inputs.check_aligned(X=X, y=y, weights=weights)
    X = _checked_width(inputs.matrix(X, y, weights))
    y = None if y is None else inputs.pad_rows(inputs.per_row(y, "y", X))
    weights = inputs.pad_rows(inputs.row_weights(weights, X))
    options = {"center": bool(center), "intercept": bool(intercept), "order": bool(order)}
    result = callers.call(_diagnose, inputs.pad_rows(X), y, weights, **options)
    callers.require(result.status, allow=(Status.RANK_DEFICIENT,))
    return dataclasses.replace(result, names=names)


def _checked_width(X: Array) -> Array:
    if X.shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"X has {X.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}. Check that a row is "
            "an object and a column a feature, or take a part of the columns."
        )
    return X


@functools.partial(jax.jit, static_argnames="centred")
def _exact(X: jax.Array, weights: jax.Array, *, centred: bool) -> tuple[jax.Array, jax.Array]:
    found = spectrum(unit_columns(X, weights, centred=centred))
    return found.involved, found.regression()


def dependencies(
    X: Any, weights: Any = None, intercept: bool = True, *, names: Sequence[str] | None = None
) -> list[str]:
    """Name the exactly dependent columns of a concrete table, for a message.

    Args:
        X: [row, column].
        weights: [row]; rows of weight 0 do not count.
        intercept: Whether the model has a constant, on which columns may depend too.
        names: What to call the columns, if X is no DataFrame.

    Returns:
        A clause for each group of dependent columns; none at full rank.

    >>> dependencies([[1, 0, 1, 7], [2, 1, 3, 7], [4, 0, 4, 7], [3, 5, 8, 7]], names="abck")
    ["'c' is a linear combination of 'a' and 'b'", "'k' is constant"]
    """
    given = inputs.column_names(X) if names is None else tuple(names)
    inputs.check_aligned(X=X, weights=weights)
    X, weights = (np.asarray(value) if callers.from_jax(value) else value for value in (X, weights))
    X = _checked_width(inputs.matrix(X))
    padded = map(inputs.pad_rows, (X, inputs.row_weights(weights, X)))
    involved, regression = callers.call(_exact, *padded, centred=bool(intercept))
    return _words.exact_clauses(involved, regression, inputs.labels(given, X.shape[1]), intercept)
