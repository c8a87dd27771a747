"""A pilot study: its fit, its strength of signal, and whether it can support an answer."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtr, chdtrc, chdtri, chndtr, chndtrinc

from jaxstrijov import logistic
from jaxstrijov._base import inputs
from jaxstrijov._base.encoding import Encoding, encode
from jaxstrijov._base.outcomes import two_classes
from jaxstrijov._base.text import counted
from jaxstrijov.samplesize._formulas import entropy

# A pilot shows a signal if its likelihood-ratio test is significant at this level.
SIGNAL_LEVEL = 0.05
# The chance that each end of a 90% interval leaves out.
TAIL = 0.05
# With fewer rows of the rarer class for each parameter, the chi-square law of the test fails.
_ROWS_PER_PARAMETER = 2


class Pilot(NamedTuple):
    """An encoded pilot.

    Attributes:
        X: [row, parameter].
        y: [row].
        encoding: The features of X.
        event: The outcome's event, in words.
        fit: The maximum-likelihood fit, if it exists.
        flaw: Why its tests cannot be trusted, if it is too small or separates; otherwise empty.
    """

    X: np.ndarray
    y: np.ndarray
    encoding: Encoding
    event: str
    fit: logistic.Fit | None
    flaw: str

    @property
    def doubt(self) -> str:
        """Why this pilot supports no sample size; empty if it does."""
        if self.flaw or (p := chdtrc(self.X.shape[1], self.statistic)) <= SIGNAL_LEVEL:
            return self.flaw
        return (
            "The pilot shows no signal: the likelihood-ratio test of all its features has "
            f"p = {p:.2g}, which is above {SIGNAL_LEVEL}."
        )

    @property
    def null_loss(self) -> float:
        """The loss of the model without features."""
        return len(self.y) * entropy(self.y.mean())

    @property
    def statistic(self) -> float:
        """The likelihood-ratio statistic of all features together."""
        return 0.0 if self.fit is None else max(2 * (self.null_loss - self.fit.loss), 0.0)

    @property
    def signal(self) -> float:
        """The statistic less what noise alone would give."""
        return max(self.statistic - self.X.shape[1], 0.0)

    def r2(self, signal: float) -> float:
        """The Cox-Snell R² of a noncentrality."""
        # A limit of the interval may lie beyond the strongest model, whose signal is twice the
        # null's loss.
        return -math.expm1(-min(signal, 1.99 * self.null_loss) / len(self.y))

    @property
    def logits(self) -> np.ndarray:
        """The fit's logits on the pilot's rows; zero without a fit."""
        if self.fit is None:
            return np.zeros(len(self.y))
        return self.X @ self.fit.coef + self.fit.intercept


def read(X: Any, y: Any, categorical: Sequence[str | int] | None, event: Any) -> Pilot:
    """Fit a pilot. Bad input raises, and a pilot that is only too weak gets a doubt."""
    inputs.check_aligned(X=X, y=y)
    X, y = (np.asarray(part) if isinstance(part, jax.Array) else part for part in (X, y))
    outcome = two_classes(y, event)
    values, encoding = encode(X, categorical)
    events = inputs.per_row(outcome.values, "y", values)
    parameters = values.shape[1]
    rarer = int(min(events.sum(), len(events) - events.sum()))
    causes, fit = [], None
    if rarer < _ROWS_PER_PARAMETER * parameters:
        causes.append(
            f"The pilot is too small: its rarer class has {counted(rarer, 'row')}, and needs "
            f"{_ROWS_PER_PARAMETER * parameters:,} for {counted(parameters, 'parameter')}."
        )
    # With no more rows than parameters the columns are dependent, but that is not their fault.
    if len(events) > parameters + 1:
        try:
            fit = logistic.fit(X, y, categorical=categorical, event=event)
        except logistic.SeparationError as error:
            causes.append(error.finding)
    return Pilot(values, events, encoding, outcome.event, fit, " ".join(causes))


def noncentrality(statistic: float, degrees: int, below: float) -> float:
    """The noncentrality at which a chi-square stays under `statistic` with the chance `below`."""
    return float(chndtrinc(statistic, degrees, below)) if chdtr(degrees, statistic) > below else 0.0


def signal_limits(statistic: float, degrees: int, level: float) -> tuple[float, float]:
    """The upper and lower ends of a 90% interval for the noncentrality behind a statistic.

    Only a statistic that is significant at `level` gets an interval, and for a faint signal those
    are the lucky ones. So the lower end leaves out 5% of them, not of all statistics.
    """
    critical = chdtri(degrees, level)

    def excess(signal: float) -> float:
        as_large, significant = 1 - chndtr([statistic, critical], degrees, signal)
        return as_large - TAIL * significant

    most = noncentrality(statistic, degrees, TAIL)
    return most, brentq(excess, 0, most) if excess(0) < 0 else 0.0
