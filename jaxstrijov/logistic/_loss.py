"""The error function of logistic regression."""

from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.linalg import matmul
from jaxstrijov.logistic._table import read


def row_losses(logits: jax.Array, y: jax.Array) -> jax.Array:
    """Each row's negative log-likelihood, finite for any finite logit."""
    return jax.nn.softplus(logits) - y * logits


def loss(
    coef: Any, X: Any, y: Any, intercept: Any = 0.0, weights: Any = None, penalty: Any = 0.0
) -> Array:
    """The negative log-likelihood with a ridge penalty, which `fit` minimises.

    With logits z = X @ coef + intercept, it is
    sum(weights * (softplus(z) - y * z)) + penalty * sum(coef**2) / 2.

    Args:
        coef: [column].
        X: [row, column].
        y: The outcome, [row].
        intercept: Not penalised.
        weights: [row], ones by default.
        penalty: The strength of the ridge penalty.

    >>> from jaxstrijov import logistic
    >>> print(logistic.loss([0.0], [[1.0], [2.0]], [0, 1]).round(4))
    1.3863
    """
    coef = inputs.in_column_order(coef, X)
    table = read(X, y, weights, coef, intercept, penalty, any_share=True).data
    if callers.from_jax(table):
        coef = jnp.asarray(coef if callers.from_jax(coef) else np.asarray(coef), table.X.dtype)
        chex.assert_shape(coef, table.X.shape[1:])
    elif (coef := inputs.numeric(coef, "coef")).shape != table.X.shape[1:]:
        raise ValueError(f"coef needs shape {table.X.shape[1:]}, but its shape is {coef.shape}.")
    settings = inputs.number(intercept, "intercept"), inputs.number(penalty, "penalty", 0)
    return callers.call(_loss, coef, inputs.padded(table), *settings)


@jax.jit
def _loss(coef: jax.Array, table: inputs.Data, intercept: Array, penalty: Array) -> jax.Array:
    losses = row_losses(matmul(table.X, coef) + intercept, table.y)
    return (table.weights * losses).sum() + penalty * (coef**2).sum() / 2
