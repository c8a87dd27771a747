"""A known truth, planted in the user's own table."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.hashing import ByValue
from jaxstrijov._base.linalg import centre, divide, matmul
from jaxstrijov._base.spread import spreads
from jaxstrijov.stresstest._designs import Design, Sample, checked_snr, normal, true_size


def planted(X: Any, *, size: int | None = None, snr: float = 4.0) -> Design:
    """X, standardised and fixed, with random coefficients of ±1 planted anew in each replicate.

    The features' covariance is that of these rows, so the risk is in-sample.

    Args:
        X: The features, [row, feature]. A constant column is never planted in.
        size: The number of true features. By default five, or half the columns if that is less.
        snr: Var(f) over the variance of the noise in the target.
    """
    X = inputs.matrix(np.asarray(X) if isinstance(X, jax.Array) else X)
    weights = inputs.pad_rows(np.ones(len(X)))
    standard, varies = callers.call(_standardised, inputs.pad_rows(X), weights)
    if not varies.any():
        raise ValueError("Every column of X is constant, so no signal can be planted in it.")
    size = true_size(size, int(varies.sum()))
    sampler = Partial(ByValue(functools.partial(_sample, size=size)), standard, weights, varies)
    return Design("planted", math.nan, checked_snr(snr), sampler, len(X))


@jax.jit
def _standardised(X: jax.Array, weights: jax.Array) -> tuple[jax.Array, jax.Array]:
    values, mean = centre(X, weights)
    values *= weights[:, None]
    spread = spreads(values / jnp.sqrt(weights.sum()), mean)
    return divide(values, spread[None]), spread > 0


def _sample(
    X: jax.Array,
    weights: jax.Array,
    varies: jax.Array,
    key: jax.Array,
    snr: jax.Array,
    *,
    size: int,
) -> Sample:
    rows, features = X.shape
    draws = normal(key, (features + size + rows,), X)
    lottery, signs, noise = jnp.split(draws, [features, features + size])
    _, support = jax.lax.top_k(jnp.where(varies, lottery, -jnp.inf), size)
    coef = jnp.zeros_like(lottery).at[support].set(jnp.where(signs < 0, -1, 1).astype(X.dtype))
    signal = matmul(X, coef)
    return Sample(X, signal + noise * jnp.sqrt(matmul(signal, signal) / weights.sum() / snr), coef)
