"""The classical criteria of a linear model."""

from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy import special

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.inputs import Data
from jaxstrijov._base.linalg import epsilon, matmul
from jaxstrijov._base.results import Result
from jaxstrijov.selection import _sweeps
from jaxstrijov.selection._fit import coefficients
from jaxstrijov.selection._moments import scaled
from jaxstrijov.selection._problem import is_crowded

if TYPE_CHECKING:
    import pandas as pd


class Criteria(Result):
    """Figures for each model, NaN where one does not apply. p counts the intercept.

    Attributes:
        size: The number of selected features.
        rss: The residual sum of squares.
        adjusted_r2: `1 - (RSS / (m - p)) / (TSS / (m - 1))`.
        cp: Mallows' `RSS / variance - m + 2p`, with the full model's variance. There is none where
            the full model fits perfectly, or the columns number 0.8 of the rows or more.
        bic: `m ln(RSS / m) + p ln m`.
        f_test: The upper tail of the F test against the empty model. It ignores the selection.
    """

    size: Array
    rss: Array
    adjusted_r2: Array
    cp: Array
    bic: Array
    f_test: Array

    def to_frame(self) -> "pd.DataFrame":
        """A row for each model."""
        import pandas as pd

        return pd.DataFrame({name: np.ravel(values) for name, values in vars(self).items()})


def bic(rss: jax.Array, size: jax.Array, rows: jax.Array) -> jax.Array:
    """Schwarz's criterion of a model with `size` features and an intercept."""
    return rows * jnp.log(rss / rows) + (size + 1) * jnp.log(rows)


def cp(rss: jax.Array, size: jax.Array, rows: jax.Array, variance: jax.Array) -> jax.Array:
    """Mallows' criterion of a model with `size` features and an intercept."""
    return rss / variance - rows + 2 * (size + 1)


def criteria(X: Any, y: Any, coef: Any, *, weights: Any = None) -> Criteria:
    """The criteria of one model [feature] or several [model, feature], with their best intercept.

    >>> from jaxstrijov import selection
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0.0, 2.0, 1.0, 3.0]
    >>> full = selection.criteria(X, y, selection.least_squares(X, y).coef)
    >>> print(full.rss.round(9), full.cp.round(9))
    1.8 2.0
    """
    table = inputs.padded(inputs.data(X, y, weights, coef))
    coef = coefficients(inputs.in_column_order(coef, X), table.X, stacked=True)
    return callers.call(_criteria, table, coef)


@jax.jit
def _criteria(table: Data, coef: jax.Array) -> Criteria:
    problem = scaled(table)
    X, y = problem.X, problem.y
    rows, distinct = table.weights.sum(), (table.weights > 0).sum()
    full = _sweeps.full_model(problem.moments(), distinct - 1)
    # Residuals come from the table, since moments lose a small RSS to cancellation.
    models = jnp.vstack([coef, full.coef])
    errors = rows * jnp.square(y[None] - matmul(models, X.T)).sum(axis=1)
    rss, total = errors[:-1].reshape(coef.shape[:-1]), rows * matmul(y, y)
    has_noise = errors[-1] > _sweeps.ROUNDING * epsilon(y) * total
    has_cp = has_noise & ~jnp.asarray(is_crowded(X.shape[1], distinct))
    variance = jnp.where(has_cp, errors[-1] / (rows - full.size - 1), jnp.nan)

    count = (coef != 0).sum(axis=-1, dtype=jnp.int32)
    size = count.astype(rss.dtype)
    freedom = rows - size - 1
    testable = (freedom > 0) & (size > 0) & (rss < total)
    tail = special.betainc(
        *(jnp.where(testable, x, 0.5) for x in (freedom / 2, size / 2, rss / total))
    )
    return Criteria(
        size=count,
        rss=rss,
        adjusted_r2=jnp.where(freedom > 0, 1 - (rss / freedom) / (total / (rows - 1)), jnp.nan),
        cp=cp(rss, size, rows, variance),
        bic=jnp.where(
            rss > _sweeps.LEAST_PIVOT**2 * epsilon(y) ** 2 * total, bic(rss, size, rows), jnp.nan
        ),
        f_test=jnp.where((freedom > 0) & (size > 0), jnp.where(testable, tail, 1), jnp.nan),
    )
