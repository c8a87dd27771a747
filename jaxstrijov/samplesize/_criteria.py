"""Criteria for simulated studies. Each is a short function of one `Replicate`, and a bound."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import erf, ndtri

from jaxstrijov import logistic
from jaxstrijov._base.linalg import divide, matmul
from jaxstrijov.samplesize._formulas import number, share
from jaxstrijov.samplesize._replicates import Measure, Replicate

# With one weak feature the slope is a ratio with no mean. Larger values are clipped to this.
_WILDEST_SLOPE = 10.0


class Criterion(NamedTuple):
    """What a study of sufficient size achieves.

    Attributes:
        name: What is measured, in words.
        measure: A JAX function from one `Replicate` to a number.
        at_least: The mean over studies must be at least this.
        at_most: The mean over studies must be at most this.
        assurance: In place of the mean, this share of the studies must lie within the bounds.
        summary: In place of the mean, a function of all studies' measures, [study, ...].
        cost: In place of bounds, find the size at which the mean less cost * size is largest.

    >>> import jax
    >>> from jaxstrijov import samplesize
    >>> def risk_error(study):
    ...     return study.share @ abs(jax.nn.sigmoid(study.logits) - study.probability)
    >>> samplesize.Criterion("error of a risk", risk_error, at_most=0.05).goal
    'mean error of a risk at most 0.05'
    """

    name: str
    measure: Measure
    at_least: float = -math.inf
    at_most: float = math.inf
    assurance: float | None = None
    summary: Callable[[np.ndarray], float] | None = None
    cost: float | None = None

    @property
    def goal(self) -> str:
        """The criterion in words."""
        if self.cost is not None:
            return f"best mean {self.name} less {self.cost:g} for each patient"
        sides = ("at least", self.at_least), ("at most", self.at_most)
        bounds = " and ".join(f"{side} {bound:g}" for side, bound in sides if math.isfinite(bound))
        if self.assurance is not None:
            return f"{self.name} {bounds} in {100 * self.assurance:g}% of studies"
        return f"{'' if self.summary else 'mean '}{self.name} {bounds}"


def calibration(slope: float = 0.9, assurance: float | None = None) -> Criterion:
    """The calibration slope on new patients reaches `slope`, on average or with an assurance."""
    return Criterion("calibration slope", _slope, share(slope, "slope"), assurance=assurance)


def _slope(study: Replicate) -> jax.Array:
    slope = logistic.calibration_slope(study.probability, study.logits, study.share)
    return jnp.clip(slope, -_WILDEST_SLOPE, _WILDEST_SLOPE)


def auc_loss(loss: float = 0.02, assurance: float | None = None) -> Criterion:
    """The AUC on new patients is within `loss` of the true model's."""
    loss = number(loss, "auc_loss", 0, 0.5)
    return Criterion("loss of AUC", _auc_loss, at_most=loss, assurance=assurance)


def _new_auc(study: Replicate) -> jax.Array:
    return logistic.auc(study.probability, study.logits, study.share)


def _auc_loss(study: Replicate) -> jax.Array:
    return logistic.auc(study.probability, study.probability, study.share) - _new_auc(study)


def auc_ratio(tolerance: float = 0.02) -> Criterion:
    """The paper's cross-validation method: AUC(test) / AUC(train) is at least 1 - tolerance."""
    return Criterion("test AUC / training AUC", _auc_ratio, 1 - share(tolerance, "tolerance"))


def _auc_ratio(study: Replicate) -> jax.Array:
    patients = study.cases + study.controls
    return _new_auc(study) / logistic.auc(divide(study.cases, patients), study.logits, patients)


def kullback_leibler(tolerance: float = 0.01) -> Criterion:
    """The paper's fourth method: one more patient moves the posterior by at most `tolerance`.

    The divergence between the two Laplace posteriors tends to coefficients / (2 * size), whether or
    not there is a signal. So it measures stability, not accuracy.
    """
    tolerance = number(tolerance, "tolerance", 0)
    return Criterion("Kullback-Leibler divergence", _divergence, at_most=tolerance)


def _divergence(study: Replicate) -> jax.Array:
    row_draw, outcome_draw = jax.random.uniform(study.key, (2,), jnp.float32)
    added = jnp.arange(len(study.share)) == jnp.argmax(jnp.cumsum(study.share) > row_draw)
    is_case = outcome_draw < study.probability
    larger = study.refit(study.cases + (added & is_case), study.controls + (added & ~is_case))
    before, after = jnp.linalg.cholesky(jnp.stack([study.precision, larger.precision]))
    ratio = jax.scipy.linalg.solve_triangular(before, after, lower=True)
    move = matmul(larger.coef - study.coef, after)
    squares = (ratio**2).sum() + (move**2).sum()
    return (squares - len(move)) / 2 - jnp.log(jnp.diagonal(ratio)).sum()


def bootstrap_width(width: float = 0.5, level: float = 0.95) -> Criterion:
    """Over repeated studies, every standardised coefficient's interval is at most `width` wide."""
    summary = functools.partial(_widest, level=share(level, "level"))
    name = f"widest {100 * level:g}% bootstrap interval"
    return Criterion(name, _slopes, at_most=number(width, "width", 0), summary=summary)


def _slopes(study: Replicate) -> jax.Array:
    return study.coef[1:]


def _widest(coef: np.ndarray, level: float) -> float:
    return np.diff(np.quantile(coef, [(1 - level) / 2, (1 + level) / 2], axis=0), axis=0).max()


def posterior_variance(variance: float = 0.02) -> Criterion:
    """The largest posterior variance of a standardised coefficient is at most `variance`."""
    return Criterion("posterior variance", _variance, at_most=number(variance, "variance", 0))


def _variance(study: Replicate) -> jax.Array:
    factor = jnp.linalg.cholesky(study.precision)
    inverse = jax.scipy.linalg.solve_triangular(factor, jnp.eye(len(factor)), lower=True)
    return (inverse**2).sum(axis=0)[1:].max()


def average_coverage(width: float = 0.5, level: float = 0.95) -> Criterion:
    """An interval of `width` holds `level` of each standardised coefficient's posterior."""
    # Summarising the variances on the host shares their compilation and their values.
    summary = functools.partial(_coverage, width=number(width, "width", 0))
    name = f"mean coverage by a width of {width:g}"
    return Criterion(name, _variance, share(level, "level"), summary=summary)


def _coverage(variances: np.ndarray, width: float) -> float:
    return erf(width / np.sqrt(8 * variances)).mean()


def average_length(width: float = 0.5, level: float = 0.95) -> Criterion:
    """Every standardised coefficient's credible interval of `level` is at most `width` long."""
    summary = functools.partial(_length, level=share(level, "level"))
    name = f"mean length of a {100 * level:g}% credible interval"
    return Criterion(name, _variance, at_most=number(width, "width", 0), summary=summary)


def _length(variances: np.ndarray, level: float) -> float:
    return 2 * ndtri((1 + level) / 2) * np.sqrt(variances).mean()


def utility(cost: float = 1e-5) -> Criterion:
    """The best size for a new patient's log-likelihood, less `cost` for each one recruited."""
    return Criterion("log-likelihood", _log_likelihood, cost=number(cost, "cost", 0))


def _log_likelihood(study: Replicate) -> jax.Array:
    return -logistic.loss(
        jnp.ones(1), study.logits[:, None], study.probability, weights=study.share
    )
