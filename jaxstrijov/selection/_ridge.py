"""Ridge regression at one penalty, differentiable at the optimum."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
import scipy.sparse

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.inputs import Data
from jaxstrijov._base.linalg import epsilon, matmul
from jaxstrijov._base.status import Status
from jaxstrijov.selection import _sweeps
from jaxstrijov.selection._fit import Fit, fitted, guarded, is_zero, labelled, sparse_matrix
from jaxstrijov.selection._least_squares import least_squares
from jaxstrijov.selection._moments import Scaled, is_wide, scaled
from jaxstrijov.selection._optimum import Vector, optimum
from jaxstrijov.selection._sparse import sparse_ridge


def ridge(X: Any, y: Any, penalty: Any, intercept: bool = True, *, weights: Any = None) -> Fit:
    """Minimise `RSS / (2m) + penalty * |w|^2 / 2`; scikit-learn's alpha is `m * penalty`.

    The columns are not rescaled. Differentiable in X, y, the weights and the penalty. The other
    arguments are those of `least_squares`.

    With a penalty above zero, y may be [row, target], which gives a model for each target from one
    factorisation. X may then also be a SciPy sparse matrix, which is solved by conjugate gradients
    and has no derivatives.

    >>> from jaxstrijov import selection
    >>> selection.ridge([[-1.0], [1.0]], [-2.0, 2.0], penalty=1.0).coef
    array([1.])
    """
    sparse = scipy.sparse.issparse(X)
    penalty = inputs.number(penalty, "penalty", low=0, strict=sparse)
    if sparse:
        X = sparse_matrix(X)
        table = with_targets(np.ones((X.shape[0], 1)), y, weights)
        fit = sparse_ridge(X, jax.tree.map(np.asarray, table), float(penalty), intercept)
        return labelled(fit, X, y)
    if is_zero(penalty):
        return least_squares(X, y, intercept, weights=weights)
    table = with_targets(X, y, weights, penalty)
    return labelled(fitted(_ridge, table, penalty, intercept=intercept), X, y)


def with_targets(X: Any, y: Any, weights: Any, *others: Any) -> Data:
    """A checked table whose y is [row], or [row, target] with several targets."""
    inputs.check_aligned(X=X, y=y, weights=weights)
    y = y if callers.from_jax(y) else inputs.numeric(y, "y")
    if y.ndim != 2 or (y.shape[1] < 2 and not callers.from_jax(X, y, weights, others)):
        return inputs.data(X, y, weights, *others)
    table = inputs.data(X, y[:, 0], weights, *others)
    return table._replace(y=jnp.asarray(y, table.X.dtype) if callers.from_jax(table) else y)


def each_target(table: Data, intercept: bool = True) -> Scaled:
    """The scaled table, whose y is [target, row] even if there is only one."""

    def one(y: jax.Array) -> Scaled:
        return scaled(table._replace(y=y), intercept)

    axes: Any = Scaled(None, 0, None, 0)  # type: ignore[arg-type]
    return jax.vmap(one, 1, axes)(table.y.reshape(len(table.y), -1))


def smaller_gram(X: jax.Array) -> jax.Array:
    """X'X or, with more columns than rows, the dual's XX'. It carries no gradient."""
    side = jax.lax.stop_gradient(X if is_wide(X) else X.T)
    return matmul(side, side.T)


def solved(problem: Scaled, y: jax.Array, penalty: jax.Array, inverse: Vector, status: Any) -> Fit:
    """The fit of `each_target`, shaped as `y` asks. `inverse` applies the inverse Hessian."""
    X = problem.X

    def gradient(w: jax.Array) -> jax.Array:
        if is_wide(X):
            return matmul(matmul(w, X), X.T) - problem.y + penalty * w
        return matmul(matmul(w, X.T) - problem.y, X) + penalty * w

    coef = optimum(gradient, inverse, jnp.zeros((len(problem.y), min(X.shape)), X.dtype))
    coef = matmul(coef, X) if is_wide(X) else coef
    fit = Fit(coef, problem.intercept(coef), jnp.full(len(coef), status))
    return fit if y.ndim == 2 else jax.tree.map(lambda leaf: leaf[0], fit)


@functools.partial(jax.jit, static_argnames="intercept")
def _ridge(table: Data, penalty: jax.Array, intercept: bool) -> Fit:
    def kernel(table: Data, penalty: jax.Array) -> Fit:
        problem = each_target(table, intercept)
        identity = jnp.eye(min(table.X.shape), dtype=table.X.dtype)
        gram = smaller_gram(problem.X) + jax.lax.stop_gradient(penalty) * identity
        factor = jnp.linalg.cholesky(gram)
        least = _sweeps.LEAST_PIVOT * epsilon(gram) * jnp.diagonal(gram)
        resolved = (jnp.square(jnp.diagonal(factor)) > least).all()
        factor = jnp.where(resolved, factor, identity)

        def inverse(b: jax.Array) -> jax.Array:
            return jax.scipy.linalg.cho_solve((factor, True), b.T).T

        status = callers.first_failure((~resolved, Status.ILL_CONDITIONED))
        return solved(problem, table.y, penalty, inverse, status)

    return guarded(kernel, table, penalty)
