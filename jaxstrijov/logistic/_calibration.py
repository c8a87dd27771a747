"""The calibration slope of a model's logits."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base import callers
from jaxstrijov._base.callers import Array
from jaxstrijov._base.linalg import centre, divide, matmul, root
from jaxstrijov._base.status import Status
from jaxstrijov.logistic import _implicit
from jaxstrijov.logistic._designs import Direction
from jaxstrijov.logistic._newton import newton_batch
from jaxstrijov.logistic._roc import Scored, scored


class _Line(NamedTuple):
    """An intercept and one feature x, as the powers 1, x and x**2, [power, row]."""

    powers: jax.Array

    def logits(self, coef: jax.Array) -> jax.Array:
        return coef[:1] + coef[1:] * self.powers[1, :, None]

    def gradient(self, residuals: jax.Array) -> jax.Array:
        return matmul(self.powers, residuals)[:2]

    def shrinkage(self, coef: jax.Array) -> jax.Array:
        return jnp.zeros_like(coef)

    def direction(self, curvature: jax.Array, gradient: jax.Array) -> Direction:
        total, first, second = matmul(self.powers, curvature)
        variance = second - first**2 / total
        slope = (gradient[1] - gradient[0] * first / total) / variance
        step = jnp.stack([(gradient[0] - first * slope) / total, slope])
        return Direction(step, jnp.minimum(total, variance) / jnp.maximum(total, second))

    def take(self, fits: jax.Array) -> "_Line":
        return self


def calibration_slope(y: Any, logits: Any, weights: Any = None, *, event: Any = None) -> Array:
    """The slope of a logistic regression of new outcomes on a model's logits.

    It is 1 for a calibrated model, and below 1 for one whose predictions are too extreme. The
    arguments are those of `auc`. JAX callers get NaN where the slope does not exist.

    >>> from jaxstrijov import logistic
    >>> print(logistic.calibration_slope([0, 1, 0, 1], [-2, -2, 2, 2], [3, 1, 1, 3]).round(4))
    0.5493
    """
    slope = callers.call(_slope, scored(y, logits, weights, event)[0])
    if not callers.from_jax(slope) and slope != slope:
        raise ValueError(
            "The logits are constant or separate the classes, so they have no calibration slope. "
            "Measure it on more rows."
        )
    return slope


@jax.jit
def _slope(rows: Scored) -> jax.Array:
    weights = rows.cases + rows.controls
    y = divide(rows.cases, weights)
    centred, mean = jax.lax.stop_gradient(centre(rows.score, weights))
    scale = jax.lax.stop_gradient(root(divide((weights * centred**2).sum(), weights.sum())))
    x = divide(rows.score - mean, scale)
    powers = jnp.stack([jnp.ones_like(x), x, x * x])
    fixed = jax.lax.stop_gradient((_Line(powers), y[:, None], weights[:, None]))
    # Start from the model as it is.
    coef, status = newton_batch(*fixed, jnp.stack([mean, scale])[:, None])
    problem = _implicit.Problem(powers[:2].T, y, weights, jnp.zeros((2, 2), x.dtype))
    coef, _ = _implicit.attach(coef[:, 0], status[0] == Status.OK, problem, False)
    return jnp.where(status[0] == Status.OK, divide(coef[1], scale), jnp.nan)
