"""Closed formulas for a mean, for a proportion, and for a prediction model."""

import functools
import math
from typing import Any

import jax
import numpy as np
from scipy.special import entr, expit, logit, ndtri

from jaxstrijov._base import inputs
from jaxstrijov.samplesize._answer import Answer, answered, undetermined, whole

# Riley's limits on the optimism of Nagelkerke's R², and on the error of the overall risk.
_OPTIMISM = 0.05
_RISK_MARGIN = 0.05
# Riley's third criterion rounds the normal quantile, and the published sizes depend on that.
RILEY_Z = 1.96
# Nodes of the Gauss-Hermite rule. Steep risks, as at an AUC of 0.99, need this many.
_NODES = 200


def number(value: Any, name: str, low: float, high: float = math.inf) -> float:
    """Check that a setting lies between two bounds; a JAX scalar too, as there is no status."""
    value = np.asarray(value) if isinstance(value, jax.Array) else value
    return inputs.number(value, name, low, high, strict=True)


def share(value: Any, name: str) -> float:
    """Check a probability that can be neither 0 nor 1."""
    return number(value, name, 0, 1)


def checked_auc(auc: Any) -> float:
    """Check the AUC of a model with some signal."""
    return number(auc, "auc", 0.5, 1)


def quantiles(alpha: Any, power: Any) -> tuple[float, float]:
    """The normal quantiles of a two-sided test's level and of its power."""
    alpha = share(alpha, "alpha")
    return -ndtri(alpha / 2), ndtri(number(power, "power", alpha, 1))


def entropy(probability: Any) -> Any:
    """The binary entropy, in nats."""
    return entr(probability) + entr(1 - probability)


@functools.cache
def normal_nodes() -> tuple[np.ndarray, np.ndarray]:
    """Points and weights that take the mean of a smooth function of a standard normal."""
    points, weights = np.polynomial.hermite_e.hermegauss(_NODES)
    return points, weights / weights.sum()


def confidence_interval(spread: Any, margin: Any, level: float = 0.95) -> Answer:
    """The size that estimates every feature's mean to within a margin: (z * spread / margin)**2.

    This is the first method of Motrenko, Strijov and Weber (2014). It ignores the outcome.

    Args:
        spread: A standard deviation, or one for each feature.
        margin: The half-width of the interval, in the same units; one, or one for each feature.
        level: The confidence level.

    >>> from jaxstrijov import samplesize
    >>> samplesize.confidence_interval(0.5, 0.05).n
    385
    """
    inputs.check_aligned(spread=spread, margin=margin)
    spread, margin = inputs.numeric(spread, "spread"), inputs.numeric(margin, "margin")
    if not (spread.size and margin.size) or spread.min() < 0 or margin.min() <= 0:
        raise ValueError("spread must be at least 0, and margin above 0.")
    if margin.size != 1 and spread.size != 1 and margin.shape != spread.shape:
        raise ValueError(f"margin needs one value or shape {spread.shape}, not {margin.shape}.")
    z = ndtri((1 + share(level, "level")) / 2)
    return answered(np.max(z * spread / margin) ** 2, f"{100 * level:g}% interval of each mean")


def proportion_test(
    null: float, alternative: float, alpha: float = 0.05, power: float = 0.8
) -> Answer:
    """The size at which a two-sided test tells a proportion from its value under the null.

    This is the paper's "logistic formula", in which the proportions are 1 - cut-off without and
    with a feature: (z_alpha * sqrt(p0 * q0) + z_power * sqrt(p1 * q1))**2 / (p1 - p0)**2.
    It is not the power to detect that feature's coefficient.

    >>> from jaxstrijov import samplesize
    >>> samplesize.proportion_test(0.5, 0.6).n
    194
    """
    null, alternative = share(null, "null"), share(alternative, "alternative")
    z_alpha, z_power = quantiles(alpha, power)
    method = f"test of a proportion, power {power:g}"
    if math.isclose(null, alternative):
        return undetermined(method, "The two proportions are equal.")
    spreads = z_alpha * math.sqrt(null * (1 - null))
    spreads += z_power * math.sqrt(alternative * (1 - alternative))
    return answered((max(spreads, 0) / (alternative - null)) ** 2, method)


def riley(
    *,
    parameters: int,
    prevalence: float,
    r2: float | None = None,
    auc: float | None = None,
    shrinkage: float = 0.9,
) -> Answer:
    """The least size for a prediction model by the three criteria of Riley et al. (2019, 2020).

    With n(S) = parameters / ((S - 1) * log(1 - r2 / S)), the `parts` are "shrinkage", n(shrinkage);
    "optimism", for at most 0.05 in Nagelkerke's R²; and "overall risk", to within 0.05. The first
    is too small for strong models, for which `simulate` is the better guide.

    Args:
        parameters: Coefficients of all candidate features, without the intercept.
        prevalence: The share of patients with the event.
        r2: The Cox-Snell R² that the model is expected to have.
        auc: Its AUC, in place of `r2`, for normal scores of equal variance in both classes.
        shrinkage: The least expected shrinkage factor.

    >>> from jaxstrijov import samplesize
    >>> samplesize.riley(parameters=24, prevalence=0.174, r2=0.288).parts
    {'shrinkage': 623, 'optimism': 662, 'overall risk': 221}
    """
    parameters, prevalence = inputs.count(parameters, "parameters"), share(prevalence, "prevalence")
    if (r2 is None) == (auc is None):
        raise ValueError("Give either r2, the Cox-Snell R², or auc.")
    most = -math.expm1(-2 * entropy(prevalence))
    if r2 is None:
        r2 = r2_of_auc(checked_auc(auc), prevalence)
    r2 = number(r2, f"At prevalence {prevalence:g}, the Cox-Snell r2", 0, most)
    shrinkage = number(shrinkage, "shrinkage", r2, 1)

    def size(factor: float) -> int:
        return whole(parameters / ((factor - 1) * math.log1p(-r2 / factor)))

    parts = {
        "shrinkage": size(shrinkage),
        "optimism": size(r2 / (r2 + _OPTIMISM * most)),
        "overall risk": whole((RILEY_Z / _RISK_MARGIN) ** 2 * prevalence * (1 - prevalence)),
    }
    binding = max(parts, key=parts.__getitem__)
    note = f"The criterion of {binding} binds."
    return answered(parts[binding], "Riley's three criteria", note=note, parts=parts)


def r2_of_auc(auc: float, prevalence: float) -> float:
    """The Cox-Snell R² when controls score N(0, 1) and cases N(gap, 1)."""
    gap = math.sqrt(2) * ndtri(auc)
    points, weights = normal_nodes()
    logits = logit(prevalence) + gap * (points + np.array([[-gap], [gap]]) / 2)
    left = np.array([1 - prevalence, prevalence]) @ entropy(expit(logits)) @ weights
    return -math.expm1(-2 * (entropy(prevalence) - left))
