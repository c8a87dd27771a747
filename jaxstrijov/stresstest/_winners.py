"""Who wins a design. The criteria disagree, so there are two winners, and either may be a tie."""

from typing import NamedTuple

import numpy as np

from jaxstrijov._base import paired
from jaxstrijov._base.status import Status
from jaxstrijov.stresstest._replicate import Scores

# A small model is good enough if its risk is within this share of Var(f) of the least.
RISK_MARGIN = 0.05
# A selector's successes may be the easy data sets, so one that fails more often cannot win.
MOST_FAILURES = 0.1
# Selectors that reach the same model by different arithmetic differ in risk by less than this.
ROUNDING = 1e-12


class Winners(NamedTuple):
    """Selectors by index, best first. Several are a tie, and none means that risk is unknown."""

    least_risk: list[int]
    smallest: list[int]


def winners(scores: Scores) -> Winners:
    """The least risk, and the smallest model among those whose risk is near it."""
    risk = np.array([paired.estimate(column).mean for column in scores.relative_risk.T])
    eligible = ((scores.status != Status.OK).mean(axis=0) <= MOST_FAILURES) & ~np.isnan(risk)
    if not eligible.any():
        return Winners([], [])
    good = eligible & (risk <= risk[eligible].min() + RISK_MARGIN)
    return Winners(
        paired.least(scores.relative_risk, eligible, ROUNDING), paired.least(scores.size, good)
    )
