"""Ridge regression at one penalty, differentiable at the optimum."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.inputs import Data
from jaxstrijov._base.linalg import epsilon, matmul
from jaxstrijov._base.status import Status
from jaxstrijov.selection import _sweeps
from jaxstrijov.selection._fit import Fit, fitted, guarded, is_zero
from jaxstrijov.selection._least_squares import least_squares
from jaxstrijov.selection._moments import is_wide, scaled
from jaxstrijov.selection._optimum import optimum


def ridge(X: Any, y: Any, penalty: Any, intercept: bool = True, *, weights: Any = None) -> Fit:
    """Minimise `RSS / (2m) + penalty * |w|^2 / 2`; scikit-learn's alpha is `m * penalty`.

    The columns are not rescaled. Differentiable in X, y, the weights and the penalty. The other
    arguments are those of `least_squares`.

    >>> from jaxstrijov import selection
    >>> selection.ridge([[-1.0], [1.0]], [-2.0, 2.0], penalty=1.0).coef
    array([1.])
    """
    penalty = inputs.number(penalty, "penalty", low=0)
    if is_zero(penalty):
        return least_squares(X, y, intercept, weights=weights)
    table = inputs.data(X, y, weights, penalty)
    return fitted(_ridge, table, inputs.column_names(X), penalty, intercept=intercept)


@functools.partial(jax.jit, static_argnames="intercept")
def _ridge(table: Data, penalty: jax.Array, intercept: bool) -> Fit:
    def kernel(table: Data, penalty: jax.Array) -> Fit:
        problem = scaled(table, intercept)
        X, y = problem.X, problem.y
        # With more columns than rows, solve the dual: a coefficient for each row.
        side = X.T if is_wide(X) else X
        identity = jnp.eye(side.shape[1], dtype=X.dtype)
        gram = jax.lax.stop_gradient(matmul(side.T, side) + penalty * identity)
        factor = jnp.linalg.cholesky(gram)
        least = _sweeps.LEAST_PIVOT * epsilon(X) * jnp.diagonal(gram)
        resolved = (jnp.square(jnp.diagonal(factor)) > least).all()
        factor = jnp.where(resolved, factor, identity)

        def gradient(w: jax.Array) -> jax.Array:
            if is_wide(X):
                return matmul(X, matmul(w, X)) - y + penalty * w
            return matmul(matmul(X, w) - y, X) + penalty * w

        inverse = functools.partial(jax.scipy.linalg.cho_solve, (factor, True))
        coef = optimum(gradient, inverse, jnp.zeros_like(gram[0]))
        coef = matmul(coef, X) if is_wide(X) else coef
        status = callers.first_failure((~resolved, Status.ILL_CONDITIONED))
        return Fit(coef, problem.intercept(coef), status)

    return guarded(kernel, table, penalty)
