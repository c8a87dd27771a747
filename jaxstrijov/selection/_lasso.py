"""The lasso and the elastic net at one penalty, differentiable at the optimum."""

import functools
from typing import Any

import chex
import jax
import jax.numpy as jnp

from jaxstrijov import batch
from jaxstrijov._base import callers, inputs
from jaxstrijov._base.inputs import Data
from jaxstrijov._base.linalg import matmul
from jaxstrijov._base.status import Status
from jaxstrijov.selection import _homotopy, _sweeps
from jaxstrijov.selection._fit import Fit, fitted, guarded, is_zero, labelled
from jaxstrijov.selection._moments import scaled
from jaxstrijov.selection._optimum import optimum
from jaxstrijov.selection._ridge import ridge

# A wide elastic net holds the inverse of its active block, whose memory is this number squared.
_WIDE_ELASTIC_NET_FEATURES = 512


def lasso(X: Any, y: Any, penalty: Any, intercept: bool = True, *, weights: Any = None) -> Fit:
    """Minimise `RSS / (2m) + penalty * |w|_1`, exactly.

    The columns are not rescaled. Differentiable in X, y, the weights and the penalty, with the
    active set held fixed. The other arguments are those of `least_squares`.

    >>> import numpy as np
    >>> from jaxstrijov import selection
    >>> selection.lasso(np.eye(3), np.ones(3), penalty=0.001, intercept=False).coef
    array([0.997, 0.997, 0.997])
    """
    return elastic_net(X, y, penalty, 0.0, intercept, weights=weights)


def elastic_net(
    X: Any,
    y: Any,
    penalty: Any,
    ridge_penalty: Any,
    intercept: bool = True,
    *,
    weights: Any = None,
    max_features: int | None = None,
) -> Fit:
    """As `lasso`, with `ridge_penalty * |w|^2 / 2` added.

    With more columns than rows, memory grows as the square of `max_features`. By default that is
    512 or the number of rows, whichever is more; a fit that needs more ends with STEP_LIMIT.
    """
    penalty = inputs.number(penalty, "penalty", low=0)
    ridge_penalty = inputs.number(ridge_penalty, "ridge_penalty", low=0)
    if is_zero(penalty) and not callers.from_jax(ridge_penalty):
        return ridge(X, y, ridge_penalty, intercept, weights=weights)
    slots = 0 if is_zero(ridge_penalty) else _WIDE_ELASTIC_NET_FEATURES
    if max_features is not None:
        slots = inputs.count(max_features, "max_features")
    table = inputs.data(X, y, weights, penalty, ridge_penalty)
    slots = min(slots, table.X.shape[1])
    batch.require_memory(2 * 8 * slots**2, f"An elastic net of up to {slots:,} features")
    fit = fitted(_elastic_net, table, penalty, ridge_penalty, intercept=intercept, slots=slots)
    return labelled(fit, X, y)


@functools.partial(jax.jit, static_argnames=("intercept", "slots"))
def _elastic_net(
    table: Data, penalty: jax.Array, ridge: jax.Array, intercept: bool, slots: int
) -> Fit:
    def kernel(table: Data, penalty: jax.Array, ridge: jax.Array) -> Fit:
        chex.assert_rank([penalty, ridge], 0)
        problem = scaled(table, intercept)
        X, y = problem.X, problem.y
        fixed, stop, fixed_ridge = jax.lax.stop_gradient((problem.moments(), penalty, ridge))
        rank = jnp.where(ridge > 0, X.shape[1], (table.weights > 0).sum() - intercept)
        system, fit = _sweeps.empty(fixed, rank, fixed_ridge, max(slots, len(X)))
        segment = _homotopy.advance(system, fit, _homotopy.Rule.LASSO, lambda s: s.end > stop)
        active = segment.fit.active

        def gradient(w: jax.Array) -> jax.Array:
            inside = jnp.where(active, w, 0)
            slope = matmul(matmul(X, inside) - y, X) + ridge * inside + penalty * segment.signs
            return jnp.where(active, slope, 0)

        inverse = functools.partial(_sweeps.solve, segment.fit)
        coef = optimum(gradient, inverse, segment.coef(stop))
        coef = _sweeps.without_dust(system, jnp.where(coef * segment.signs < 0, 0, coef))
        optimal = _homotopy.is_optimal(system, jax.lax.stop_gradient(coef), stop)
        full = (segment.fit.size == system.most) & (system.most < rank)
        status = callers.first_failure(
            ((segment.end > stop) | (full & ~optimal), Status.STEP_LIMIT),
            (~optimal, Status.ILL_CONDITIONED),
        )
        return Fit(coef, problem.intercept(coef), status)

    return guarded(kernel, table, penalty, ridge)
