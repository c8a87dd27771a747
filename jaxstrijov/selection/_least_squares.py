"""Least squares by the singular value decomposition, which resolves far more than a Gram matrix."""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.inputs import Data
from jaxstrijov._base.linalg import divide, epsilon, matmul, root
from jaxstrijov._base.spread import spreads
from jaxstrijov._base.status import Status
from jaxstrijov.selection._fit import Fit, fitted, guarded, labelled
from jaxstrijov.selection._moments import is_wide, scaled
from jaxstrijov.selection._sweeps import LEAST_PIVOT


def least_squares(X: Any, y: Any, intercept: bool = True, *, weights: Any = None) -> Fit:
    """Minimise the residual sum of squares. Differentiable in X, y and the weights.

    With dependent columns, or more columns than rows, this is the solution of least norm, and the
    status is RANK_DEFICIENT.

    Args:
        X: The features, [row, feature].
        y: The target, [row].
        intercept: Fit an intercept.
        weights: How many times each row counts.

    >>> from jaxstrijov import selection
    >>> selection.least_squares([[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0])
    Fit(coef=[2.], intercept=1., status=OK, names=None, models=None)
    """
    table = inputs.data(X, y, weights)
    return labelled(fitted(_least_squares, table, intercept=intercept), X, y)


@functools.partial(jax.jit, static_argnames="intercept")
def _least_squares(table: Data, intercept: bool) -> Fit:
    def kernel(table: Data) -> Fit:
        problem = scaled(table, intercept)
        centred, mean = jax.lax.stop_gradient((problem.X, problem.x_mean))
        spread = spreads(centred, mean)
        X, y = jnp.where(spread[None] > 0, problem.X, 0), problem.y
        # A column's rounding noise follows its size before centring, so rank is judged on that.
        sizes = jnp.hypot(spread, mean)
        extent = jnp.maximum((table.weights > 0).sum(), X.shape[1]).astype(X.dtype)
        coef, singular = _solution(X, y, sizes, extent)
        weakest = _weakest(singular)
        status = callers.first_failure(
            (weakest < LEAST_PIVOT * epsilon(X), Status.ILL_CONDITIONED),
            ((singular > 0).sum() < X.shape[1], Status.RANK_DEFICIENT),
        )
        return Fit(coef, problem.intercept(coef), status)

    return guarded(kernel, table)


def _weakest(singular: jax.Array) -> jax.Array:
    return jnp.where(singular > 0, singular, jnp.inf).min()


@jax.custom_jvp
def _solution(
    X: jax.Array, y: jax.Array, sizes: jax.Array, extent: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """As `_by_pseudoinverse`, where a long table is first reduced to a square one."""
    if is_wide(X):
        return _by_pseudoinverse(X, y, sizes, extent)
    reduced = _reduced(jnp.vstack([X.T, y]))
    inverse, singular = _pseudoinverse(reduced[:, :-1], sizes, extent)
    coef = matmul(inverse, reduced[:, -1])
    # Without Q the residual must pass through the normal equations, which need twice the digits.
    step = matmul(inverse, matmul(matmul(y - matmul(X, coef), X), inverse))
    helps = (_weakest(singular) ** 2 > LEAST_PIVOT * epsilon(X)) & jnp.isfinite(step).all()
    return coef + jnp.where(helps, step, 0), singular


def _reduced(columns: jax.Array) -> jax.Array:
    """Q'[X y] for an orthonormal basis Q of X, from the rows of `columns`.

    The Gram matrix gives it fastest, and QR where that matrix would lose over half the digits.
    """
    gram = matmul(columns, columns.T)
    norms = root(jnp.diagonal(gram)[:-1])
    unit = divide(1, norms)
    values, vectors = jnp.linalg.eigh(gram[:-1, :-1] * jnp.outer(unit, unit))
    target = divide(matmul(gram[-1, :-1] * unit, vectors), root(values))
    by_gram = jnp.column_stack([root(values)[:, None] * vectors.T * norms[None], target])
    # Squares must also stay within the range of the dtype.
    in_range = jnp.isfinite(by_gram).all() & (
        gram.diagonal().min() > jnp.finfo(gram.dtype).tiny ** 0.5
    )
    return jax.lax.cond(
        in_range & (values[0] > epsilon(gram) ** 0.5 * values[-1]),
        lambda: by_gram,
        lambda: jnp.linalg.qr(columns.T, mode="r")[: len(norms)],
    )


@_solution.defjvp
def _solution_jvp(primals: Any, tangents: Any) -> Any:
    return jax.jvp(_by_pseudoinverse, primals, tangents)


def _by_pseudoinverse(
    X: jax.Array, y: jax.Array, sizes: jax.Array, extent: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The coefficients of least norm, and the singular values of `_pseudoinverse`."""
    inverse, singular = _pseudoinverse(X, sizes, extent)
    coef = matmul(inverse, y)
    # One pass over the residual wins back the digits that forming the inverse lost.
    return coef + matmul(inverse, y - matmul(X, coef)), singular


@jax.custom_jvp
def _pseudoinverse(
    X: jax.Array, sizes: jax.Array, extent: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The pseudoinverse of X, and the relative singular values of X / sizes, 0 below rounding."""
    left, singular, right = jnp.linalg.svd(X * divide(1, sizes)[None], full_matrices=False)
    largest = jnp.maximum(singular[0], 1)
    kept = singular > jnp.minimum(extent, LEAST_PIVOT) * epsilon(X) * largest
    singular = jnp.where(kept, singular, 0)
    varies = (X != 0).any(axis=0)
    right = jnp.where(varies[:, None], right.T, 0)
    half = divide(1, sizes)[:, None] * right * divide(1, singular)[None]
    # Among equal fits, take the least norm in the units of X: project on its row space.
    basis = jnp.where(kept[None] & varies[:, None], jnp.linalg.qr(sizes[:, None] * right)[0], 0)
    half = jnp.where(kept.sum() < varies.sum(), matmul(basis, matmul(basis.T, half)), half)
    return matmul(half, left.T), singular / largest


@_pseudoinverse.defjvp
def _pseudoinverse_jvp(primals: Any, tangents: Any) -> Any:
    """Golub and Pereyra's derivative at constant rank. It is finite where singular values tie."""
    X, change = primals[0], tangents[0]
    inverse, singular = _pseudoinverse(*primals)

    def product(*matrices: jax.Array) -> jax.Array:
        return jnp.linalg.multi_dot(matrices, precision=jax.lax.Precision.HIGHEST)

    across_rows = product(inverse, inverse.T, change.T)
    across_columns = product(change.T, inverse.T, inverse)
    tangent = (
        across_rows
        - product(across_rows, X, inverse)
        + across_columns
        - product(inverse, X, across_columns)
        - product(inverse, change, inverse)
    )
    return (inverse, singular), (tangent, jnp.zeros_like(singular))
