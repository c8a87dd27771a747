"""The size at which a test finds one feature, from a pilot."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri, expit

from jaxstrijov import logistic
from jaxstrijov._base import inputs
from jaxstrijov._base.encoding import position
from jaxstrijov.samplesize import _pilot
from jaxstrijov.samplesize._answer import Answer, answered, undetermined, whole
from jaxstrijov.samplesize._formulas import proportion_test, quantiles
from jaxstrijov.samplesize._pilot import SIGNAL_LEVEL, Pilot, noncentrality, signal_limits

TESTS = {"wald": "Wald", "score": "score", "likelihood_ratio": "likelihood-ratio"}
# A ridge penalty that gives a column of zeros the coefficient 0, and moves no other.
_NEGLIGIBLE = 1e-100


class Contrast(NamedTuple):
    """A pilot's fit against its fit without one feature."""

    feature: str
    degrees: int
    statistics: dict[str, float]
    reduced_logits: np.ndarray


def feature_power(
    X: Any,
    y: Any,
    feature: str | int,
    test: str = "likelihood_ratio",
    alpha: float = 0.05,
    power: float = 0.8,
    *,
    shrink: bool = True,
    categorical: Sequence[str | int] | None = None,
    event: Any = None,
) -> Answer:
    """The size at which a test finds that one feature adds to all the others.

    The test's statistic is a noncentral chi-square whose noncentrality grows in proportion to the
    size. The pilot's own statistic gives the rate of growth, and the answer's 90% interval.

    Args:
        X: The pilot's features, [row, feature].
        y: Its outcome, [row].
        feature: A name or a position. A categorical feature is tested as a whole.
        test: "wald", "score" or "likelihood_ratio".
        alpha: The level of the test.
        power: The chance of a significant result.
        shrink: Subtract the degrees of freedom from the statistic, and give no size for an effect
            that the pilot cannot tell from noise. False takes the pilot's estimate as the truth.
        categorical: As in `logistic.fit`.
        event: As in `logistic.fit`.

    >>> import numpy as np
    >>> from jaxstrijov import samplesize
    >>> exposed, ill = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [30, 10, 20, 20], axis=1)
    >>> samplesize.feature_power(exposed[:, None], ill, 0, "wald", shrink=False).n
    122
    """
    test = inputs.choice(test, "test", TESTS)
    quantiles(alpha, power)
    pilot = _pilot.read(X, y, categorical, event)
    feature = position(pilot.encoding.features, feature, "feature")
    if pilot.flaw:
        return undetermined(_method(test, pilot.encoding.features[feature], power), pilot.flaw)
    return _size(contrast(pilot, feature), test, len(pilot.y), alpha, power, shrink)


def contrast(pilot: Pilot, feature: int) -> Contrast:
    """The three classical statistics for one feature of a pilot that has a fit."""
    assert pilot.fit is not None
    X, y, tested = pilot.X, pilot.y, pilot.encoding.owners == feature
    # Zeroing the columns keeps the table's shape, so nothing compiles again.
    others = np.where(tested, 0, X)
    reduced = logistic.fit(others, y, penalty=_NEGLIGIBLE)
    logits, loss = reduced.logits(others), reduced.loss
    coef, covariance = pilot.fit.coef[tested], pilot.fit.covariance[1:, 1:][np.ix_(tested, tested)]
    # The score statistic is the squared length of the Pearson residuals' projection on the design.
    spread = np.sqrt(np.maximum(expit(logits) * expit(-logits), np.finfo(float).tiny))
    design = np.column_stack([np.ones(len(y)), X - X.mean(axis=0)])
    projection = np.linalg.qr(spread[:, None] * design).Q.T @ ((y - expit(logits)) / spread)
    statistics = {
        "wald": coef @ np.linalg.solve(covariance, coef),
        "score": projection @ projection,
        "likelihood_ratio": max(2 * (loss - pilot.fit.loss), 0),
    }
    return Contrast(pilot.encoding.features[feature], int(tested.sum()), statistics, logits)


def _method(test: str, feature: str, power: float) -> str:
    return f"{TESTS[test]} test of {feature}, power {power:g}"


def _size(
    found: Contrast,
    test: str,
    rows: int,
    alpha: float = 0.05,
    power: float = 0.8,
    shrink: bool = True,
) -> Answer:
    method = _method(test, found.feature, power)
    statistic, degrees = found.statistics[test], found.degrees
    p, level = chdtrc(degrees, statistic), SIGNAL_LEVEL if shrink else 1
    if p > level or math.isclose(p, 1, rel_tol=1e-6):
        return undetermined(
            method,
            f"The pilot cannot tell this feature's effect from noise (p = {p:.2g}). Assume an odds "
            "ratio that would matter, and use Demidenko's formula.",
        )
    needed = rows * noncentrality(chdtri(degrees, alpha), degrees, 1 - power)
    limits = signal_limits(statistic, degrees, level)
    low, high = (whole(needed / limit) if limit else math.inf for limit in limits)
    return answered(needed / (statistic - shrink * degrees), method, rows, low=low, high=high)


def by_feature(pilot: Pilot) -> dict[str, dict[str, Answer]]:
    """For each feature, the three tests at 80% power, and the paper's formula on the cut-offs."""

    def chance_below_cutoff(logits: np.ndarray) -> float:
        return float(np.clip(expit(-logistic.roc(pilot.y, logits).cutoff), 1e-12, 1 - 1e-12))

    rows, full = len(pilot.y), chance_below_cutoff(pilot.logits)
    answers = {}
    for feature, name in enumerate(pilot.encoding.features):
        found = contrast(pilot, feature)
        formula = proportion_test(chance_below_cutoff(found.reduced_logits), full)
        if formula.n is not None:
            formula = answered(formula.n, formula.method, rows)
        answers[name] = {test: _size(found, test, rows) for test in TESTS} | {"cutoff": formula}
    return answers
