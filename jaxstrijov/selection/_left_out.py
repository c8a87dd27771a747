"""The derivatives of ridge's leave-one-out predictions and errors.

Their values come from one eigendecomposition, which has no derivative where eigenvalues tie. So
their derivatives come from a solve for each penalty, which is compiled only if they are asked for.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxstrijov._base.inputs import Data
from jaxstrijov._base.linalg import matmul
from jaxstrijov.selection._moments import is_wide


def differentiable_predictions(values: jax.Array, table: Data, penalty: jax.Array) -> jax.Array:
    """`values`, with the derivatives of the left-out predictions at a penalty."""
    return _with_derivatives_of(_predictions, values, table, penalty)


def differentiable_errors(values: jax.Array, table: Data, penalties: jax.Array) -> jax.Array:
    """`values`, with the derivatives of each penalty's leave-one-out error."""
    return _with_derivatives_of(_errors, values, table, penalties)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _with_derivatives_of(function: Callable[..., Any], values: jax.Array, *arguments: Any) -> Any:
    return values


@_with_derivatives_of.defjvp
def _tangent(function: Callable[..., Any], primals: Any, tangents: Any) -> tuple[Any, Any]:
    _, tangent = jax.jvp(function, primals[1:], tangents[1:])
    return _with_derivatives_of(function, *primals), tangent


def _predictions(table: Data, penalty: jax.Array) -> jax.Array:
    return table.y - _residuals(table, penalty).reshape(table.y.shape)


def _errors(table: Data, penalties: jax.Array) -> jax.Array:
    @jax.checkpoint
    def error(penalty: jax.Array) -> jax.Array:
        squares = jnp.square(_residuals(table, penalty)).sum(axis=1)
        return jnp.average(squares, weights=table.weights)

    return jax.lax.map(error, penalties)


def _residuals(table: Data, penalty: jax.Array) -> jax.Array:
    """`(I - H) y / diag(I - H)` [row, target], for the hat matrix H."""
    share = table.weights / table.weights.sum()
    X, y = (a - matmul(share, a)[None] for a in (table.X, table.y.reshape(len(share), -1)))
    identity = jnp.eye(len(X) if is_wide(X) else X.shape[1], dtype=X.dtype)
    if is_wide(X):
        # This is (I - H) / penalty. Subtracting H would lose the digits, because it is nearly I.
        system = matmul(X, X.T) * share[None] + penalty * identity
        rest = jnp.linalg.solve(system, identity - share[None])
        return matmul(rest, y) / jnp.diagonal(rest)[:, None]
    weighted = X.T * share[None]
    to_coef = jnp.linalg.solve(matmul(weighted, X) + penalty * identity, weighted)
    leverages = share + (X * to_coef.T).sum(axis=1)
    return (y - matmul(X, matmul(to_coef, y))) / (1 - leverages)[:, None]
