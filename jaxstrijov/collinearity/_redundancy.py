"""The redundancy criterion of Katrutsa and Strijov (2015), with a model's VIF and stability."""

import dataclasses
from typing import TYPE_CHECKING, Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array, first_failure
from jaxstrijov._base.linalg import divide, epsilon, matmul
from jaxstrijov._base.results import Result
from jaxstrijov._base.status import Status
from jaxstrijov.collinearity._columns import input_status, unit_columns
from jaxstrijov.collinearity._removal import remover

if TYPE_CHECKING:
    import pandas as pd


class Redundancy(Result):
    """How redundant and how collinear each model's selected columns are.

    Attributes:
        s0: The thresholds [s0?].
        removable: d [model?, s0?], as a float. NaN where the model's error starts above s0.
        max_vif: The largest VIF [model?]. Infinite for dependent columns, NaN for an empty model.
        stability: R = ln kappa [model?], likewise.
        status: [model?]. Dependent columns are no failure, unless float32 cannot tell them from
            nearly dependent ones.
    """

    s0: Array
    removable: Array
    max_vif: Array
    stability: Array
    status: Array

    def to_frame(self) -> "pd.DataFrame":
        """A row for each model and threshold."""
        from jaxstrijov.collinearity import _frames

        return _frames.redundancy(self._single())

    def _is_batch(self) -> bool:
        # Its axes are optional, so only the sizes tell.
        return np.size(self.s0) * np.size(self.status) != np.size(self.removable)


class _Tally(NamedTuple):
    """A model that loses features: `within` [s0] holds until its error first passes a threshold."""

    coef: jax.Array
    residual: jax.Array
    within: jax.Array
    removable: jax.Array


@jax.jit
def _redundancy(table: inputs.Data, coef: jax.Array, s0: jax.Array) -> Redundancy:
    (X, y, weights), coef, s0 = jax.lax.stop_gradient((table, coef, s0))
    count = X.shape[1]
    both = unit_columns(jnp.column_stack([X, y]), weights)
    columns, target = both.head(count), both.factor[:, count]
    scale = divide(columns.spread, both.spread[count])
    # An error that equals s0 but for rounding is within it, as the empty model's is at s0 = 1.
    rounding = 16 * count * epsilon(X)
    bounds = s0.ravel() + rounding
    shared_status = first_failure(
        ((status := input_status(both, weights)) != Status.OK, status),
        ((both.spread[count] == 0) | ~(s0 >= 0).all(), Status.INVALID_INPUT),
    )

    def record(tally: _Tally, feature: jax.Array) -> _Tally:
        residual = tally.residual + columns.factor[:, feature] * tally.coef[feature]
        within = tally.within & (jnp.square(residual).sum() <= bounds)
        return _Tally(tally.coef, residual, within, tally.removable + within)

    run = remover(columns, record, lambda tally: tally.within.any())

    def judge(coef: jax.Array) -> Redundancy:
        selected, finite = coef != 0, jnp.isfinite(coef).all()
        residual = target - matmul(columns.factor, coef * scale)
        adequate = jnp.square(residual).sum() <= bounds
        start = jnp.where(adequate, 0, jnp.nan).astype(X.dtype)
        valid = finite & (shared_status == Status.OK)
        end = run(selected & valid, _Tally(coef * scale, residual, adequate, start))
        # As many columns as rows are dependent at any precision.
        unresolved = (X.dtype != jnp.float64) & jnp.isinf(end.kappa) & (selected.sum() < both.rows)
        return Redundancy(
            None,
            jnp.where(valid, end.tally.removable, jnp.nan).reshape(s0.shape),
            end.max_vif,
            jnp.log(jnp.where(end.kappa < 1 + rounding, 1, end.kappa)),
            first_failure(
                (shared_status != Status.OK, shared_status),
                (~finite, Status.NOT_FINITE),
                (unresolved, Status.ILL_CONDITIONED),
            ),
        )

    return dataclasses.replace(judge(coef) if coef.ndim == 1 else jax.lax.map(judge, coef), s0=s0)


def redundancy(X: Any, y: Any, coef: Any, s0: Any = 0.5, *, weights: Any = None) -> Redundancy:
    """Count the selected features that a linear model can lose before its error passes s0.

    Features with a coefficient other than 0 are removed in `removal_order`, without refitting,
    while S = |y - X coef|² / |y|² stays at or below s0; X and y are centred. Smaller is better
    (Katrutsa and Strijov, 2015). The result has no gradient.

    Args:
        X: [row, feature].
        y: [row].
        coef: [feature] or [model, feature], in the units of X and y.
        s0: A threshold or a vector of them, as a share of the total sum of squares.
        weights: [row], such as the counts of a resample.

    With equal weights on 50 near-copies of y, S = (d / 50)², which is 0.49 at d = 35:

    >>> rng = np.random.default_rng(0)
    >>> y = rng.normal(size=200)
    >>> X = y[:, None] + 1e-3 * rng.normal(size=(200, 50))
    >>> float(redundancy(X, y, np.full(50, 1 / 50)).removable)
    35.0
    """
    table, coef = inputs.data(X, y, weights, coef, s0), inputs.in_column_order(coef, X)
    count = table.X.shape[1]
    if callers.from_jax(table):
        coef, s0 = (jnp.asarray(value, table.X.dtype) for value in (coef, s0))
        chex.assert_rank([coef, s0], [{1, 2}, {0, 1}])
        chex.assert_axis_dimension(coef, -1, count)
    else:
        coef, s0 = inputs.numeric(coef, "coef"), inputs.numeric(s0, "s0")
        if coef.ndim not in (1, 2) or coef.shape[-1] != count:
            raise ValueError(
                f"coef needs one value for each of the {count} columns of X, as [feature] or "
                f"[model, feature], but its shape is {coef.shape}."
            )
        if s0.ndim > 1 or (s0 < 0).any():
            raise ValueError(f"s0 must be a number of at least 0, or a vector of such, not {s0}.")
    result = callers.call(_redundancy, inputs.padded(table), coef, s0)
    if not callers.from_jax(table) and np.any(result.status == Status.INVALID_INPUT):
        raise ValueError("y is constant, so no error is relative to it. Choose another target.")
    callers.require(result.status)
    return result
