"""The size at which a test finds one coefficient, from summary figures."""

import math
from typing import Any

import numpy as np
from scipy.special import expit, logit

from jaxstrijov.samplesize._answer import Answer, answered, undetermined
from jaxstrijov.samplesize._formulas import normal_nodes, number, quantiles, share

# In G*Power's variance correction, the weight of the null's variance for a binary feature.
_BINARY_CORRECTION = 0.85
_NO_EFFECT = "An odds ratio of 1 is no effect, so no size detects it."


def _effect(odds_ratio: Any, rate: Any, r2: Any) -> tuple[float, float, float]:
    """The intercept, the coefficient, and the inflation of its variance by the other features."""
    coef = math.log(number(odds_ratio, "odds_ratio", 0))
    explained = 0 if r2 == 0 else share(r2, "Unless it is 0, r2")
    return logit(share(rate, "rate")), coef, 1 / (1 - explained)


def hsieh(
    *,
    odds_ratio: float,
    rate: float,
    exposed: float | None = None,
    r2: float = 0.0,
    alpha: float = 0.05,
    power: float = 0.8,
) -> Answer:
    """The size for a two-sided test of one coefficient, by Hsieh, Bloch and Larsen (1998).

    For a normal feature it is (z_alpha + z_power)**2 / (rate * (1 - rate) * log(odds_ratio)**2),
    and for a binary one the size that compares two proportions. Both are divided by 1 - r2.

    Args:
        odds_ratio: For one standard deviation of a normal feature, or for 1 against 0.
        rate: The probability of the event at the normal feature's mean, or where the binary is 0.
        exposed: The share of ones in a binary feature. None means a normal feature.
        r2: The share of this feature's variance that the other features explain.
        alpha: The level of the test.
        power: The chance of a significant result.

    >>> from jaxstrijov import samplesize
    >>> samplesize.hsieh(odds_ratio=1.5, rate=0.5, power=0.95).n
    317
    """
    intercept, coef, inflation = _effect(odds_ratio, rate, r2)
    z_alpha, z_power = quantiles(alpha, power)
    method = f"Hsieh's formula, power {power:g}"
    if coef == 0:
        return undetermined(method, _NO_EFFECT)
    if exposed is None:
        return answered(inflation * ((z_alpha + z_power) / coef) ** 2 / (rate * (1 - rate)), method)
    groups = np.array([1 - share(exposed, "exposed"), exposed])
    rates = expit([intercept, intercept + coef])
    pooled = groups @ rates
    spreads = z_alpha * math.sqrt(pooled * (1 - pooled) / groups.prod())
    spreads += z_power * math.sqrt((rates * (1 - rates) / groups).sum())
    return answered(inflation * (max(spreads, 0) / (rates[1] - rates[0])) ** 2, method)


def demidenko(
    *,
    odds_ratio: float,
    rate: float,
    exposed: float | None = None,
    r2: float = 0.0,
    alpha: float = 0.05,
    power: float = 0.8,
    correction: bool = False,
) -> Answer:
    """The size for a two-sided Wald test of one coefficient, by Demidenko (2007).

    It is (z_alpha + z_power)**2 * V / log(odds_ratio)**2 / (1 - r2), where V is the coefficient's
    variance for one patient under the alternative. With `correction`, the power's term takes the
    variance under the null, as in G*Power. The other arguments are those of `hsieh`.

    >>> from jaxstrijov import samplesize
    >>> samplesize.demidenko(odds_ratio=1.5, rate=0.5, power=0.95).n
    355
    """
    intercept, coef, inflation = _effect(odds_ratio, rate, r2)
    z_alpha, z_power = quantiles(alpha, power)
    method = f"Demidenko's formula, power {power:g}"
    if coef == 0:
        return undetermined(method, _NO_EFFECT)
    if exposed is None:
        x, weights = normal_nodes()
    else:
        x, weights = np.array([0.0, 1.0]), np.array([1 - share(exposed, "exposed"), exposed])

    def variance(logits: np.ndarray) -> float:
        curvature = weights * expit(logits) * expit(-logits)
        return 1 / (curvature @ (x - curvature @ x / curvature.sum()) ** 2)

    logits = intercept + coef * x
    alternative, null = variance(logits), variance(logit(weights @ expit(logits)))
    mix = 0 if not correction else 1 if exposed is None else _BINARY_CORRECTION
    spreads = z_alpha * math.sqrt(alternative)
    spreads += z_power * math.sqrt(mix * null + (1 - mix) * alternative)
    return answered(inflation * (max(spreads, 0) / coef) ** 2, method)
