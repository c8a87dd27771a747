"""Coordinates in which a logistic fit is well conditioned, whatever the columns' units."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base.callers import Array, first_failure
from jaxstrijov._base.linalg import centre, epsilon, matmul
from jaxstrijov._base.spread import spreads
from jaxstrijov._base.status import Status
from jaxstrijov.logistic._designs import Shared


class Basis(NamedTuple):
    """A design with uncorrelated columns of variance 1, after a column of ones.

    Attributes:
        design: For `newton` and `newton_batch`.
        transform: Turns its coefficients into the intercept and the coefficients of X.
        status: Whether the columns of X are independent.
    """

    design: Shared
    transform: jax.Array
    status: jax.Array


@jax.jit
def whiten(X: jax.Array, weights: jax.Array, penalty: Array = 0.0) -> Basis:
    """Centre, scale and decorrelate the columns of X [row, column] by a QR decomposition.

    A fit does not depend on its coordinates, so they are constants to every gradient.
    """
    fixed, weights, strength = jax.lax.stop_gradient((X, weights, penalty))
    columns = X.shape[1]
    identity = jnp.eye(columns, dtype=X.dtype)
    centred, mean = centre(fixed, weights)
    varies = spreads(jnp.sqrt(weights / weights.sum())[:, None] * centred, mean) != 0
    centred = jnp.where(varies[None], centred, 0)
    # A row's curvature is at most 1/4, which puts the penalty on the same scale.
    stacked = jnp.vstack([jnp.sqrt(weights)[:, None] * centred, jnp.sqrt(4 * strength) * identity])
    norms = jnp.linalg.norm(stacked, axis=0)
    scale = jnp.where((norms > 0) & jnp.isfinite(norms), norms, 1)
    triangle = jnp.linalg.qr(stacked / scale[None], mode="r")
    # The part of each column that the earlier ones leave unexplained.
    least = jnp.abs(jnp.diagonal(triangle)).min()
    status = first_failure(
        (~jnp.isfinite(norms).all() | (varies & (norms == 0)).any(), Status.NOT_FINITE),
        (least < epsilon(X) ** 0.75, Status.RANK_DEFICIENT),
        (least < epsilon(X) ** 0.5, Status.ILL_CONDITIONED),
    )
    usable = status == Status.OK
    inverse = jax.scipy.linalg.solve_triangular(jnp.where(usable, triangle, identity), identity)
    slopes = jnp.where(usable, inverse * (jnp.sqrt(weights.sum()) / scale)[:, None], 0)
    slopes = jnp.pad(slopes, ((0, 0), (1, 0)))
    first = jnp.eye(1, columns + 1, dtype=X.dtype)
    design = Shared(matmul(X - mean[None], slopes) + first, penalty * matmul(slopes.T, slopes))
    return Basis(design, jnp.vstack([first - matmul(mean[None], slopes), slopes]), status)
