"""A table shrunk to a small factor that keeps every angle between its columns."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base.callers import first_failure
from jaxstrijov._base.linalg import centre, divide, epsilon, root
from jaxstrijov._base.spread import ROUNDINGS, spreads
from jaxstrijov._base.status import Status


class Columns(NamedTuple):
    """Columns of unit norm, or zero where a column is constant.

    Attributes:
        factor: F [at most column, column], with FᵀF the matrix of cosines. It comes from QR, as
            that matrix itself would square the condition number.
        spread: Each column's weighted root mean square, by which it was divided.
        mean: What was subtracted from each column.
        rows: How many rows have weight.
    """

    factor: jax.Array
    spread: jax.Array
    mean: jax.Array
    rows: jax.Array

    def head(self, count: int) -> "Columns":
        """The first `count` columns, in the same basis."""
        return Columns(self.factor[:, :count], self.spread[:count], self.mean[:count], self.rows)

    def noise(self, largest: jax.Array) -> jax.Array:
        """The size below which a column's part in a combination is rounding.

        This is the usual max(m, n) · eps · `largest` singular value, plus the digits that the
        column lost when a large mean was subtracted.
        """
        size = jnp.maximum(self.rows, len(self.spread))
        lost = ROUNDINGS * divide(jnp.abs(self.mean), self.spread)
        return epsilon(self.factor) * (size * jnp.maximum(largest, 1) + lost)


def unit_columns(X: jax.Array, weights: jax.Array, *, centred: bool = True) -> Columns:
    """Weight the rows of X [row, column], centre its columns if asked, and give them unit norm."""
    values, mean = centre(X, weights) if centred else (X, jnp.zeros_like(X[0]))
    values = values * root(weights / weights.sum())[:, None]
    factor = jnp.linalg.qr(values, mode="r") if len(X) >= X.shape[1] else values
    return _normalised(factor, mean, jnp.count_nonzero(weights).astype(X.dtype))


def uncentred(columns: Columns, *, intercept: bool) -> Columns:
    """Put the means back, after a constant column if `intercept`, with no second pass over X.

    The table's own constants only repeat that one. They stay zero, so that they do not distort the
    other columns' figures.
    """
    factor, spread, mean, rows = columns
    factor = factor * spread[None]
    if intercept:
        factor = jnp.pad(factor, ((0, 0), (1, 0)))
        mean = jnp.pad(jnp.where(spread == 0, 0, mean), (1, 0), constant_values=1)
    return _normalised(jnp.concatenate([mean[None], factor]), jnp.zeros_like(mean), rows)


def _normalised(factor: jax.Array, mean: jax.Array, rows: jax.Array) -> Columns:
    spread = spreads(factor, mean)
    return Columns(divide(factor, spread[None]), spread, mean, rows)


def input_status(columns: Columns, weights: jax.Array) -> jax.Array:
    """What NumPy callers are refused for, as a status for JAX callers."""
    return first_failure(
        ((weights < 0).any() | (columns.rows == 0), Status.INVALID_INPUT),
        (~jnp.isfinite(columns.spread + columns.mean).all(), Status.NOT_FINITE),
    )
