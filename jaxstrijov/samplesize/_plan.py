"""A whole plan: the recommendation, the other methods by question, and the assumptions."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np

from jaxstrijov import batch, logistic
from jaxstrijov._base.results import Study, static
from jaxstrijov.samplesize import _criteria, _pilot, _pilot_power, _plots, _recommend, _reports
from jaxstrijov.samplesize._answer import Answer, answered
from jaxstrijov.samplesize._engine import Simulation
from jaxstrijov.samplesize._formulas import confidence_interval, riley
from jaxstrijov.samplesize._pilot import Pilot

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from jaxstrijov._base.reports import Report

_PREDICTION = "How many patients for a model that predicts well?"
_PRECISION = "How many to estimate each coefficient, per standard deviation of its feature?"
_STABILITY = "How many until one more patient changes little? (This is stability, not accuracy.)"
_MEANS = "How many to estimate each feature's mean? (This ignores the outcome.)"

_PERFORMANCE = (_criteria.calibration(assurance=0.8), _criteria.auc_loss())
_ASSUMED_AUCS = (0.7, 0.8, 0.9)
# Sizes under assumptions are only a guide, so beyond this many parameters they use Riley's formula.
_MOST_SIMULATED = 64
# The margin of the paper's first method, as a share of a feature's range.
_MARGIN = 0.05


class Setting(NamedTuple):
    """The figures on which a plan rests. Those of a pilot are None for summary figures.

    Attributes:
        parameters: Coefficients of all candidate features, without the intercept.
        prevalence: The share of patients with the event.
        auc: The AUC of the model that is simulated, if there is one.
        rows: The pilot's size.
        event: The pilot's event, in words.
        features: The pilot's features.
    """

    parameters: int
    prevalence: float
    auc: float | None
    rows: int | None = None
    event: str | None = None
    features: tuple[str, ...] | None = None


class Plan(Study):
    """How many patients to recruit.

    Attributes:
        recommended: The one answer to use.
        others: The other methods' answers, by the question that they answer.
        features: For each feature of a pilot, the sizes for "wald", "score" and "likelihood_ratio"
            tests at 80% power, and by the paper's formula on the "cutoff".
        assumed: If there is no recommendation, the sizes for assumed AUCs.
        roc: The pilot's apparent ROC curve.
        setting: The figures on which all this rests.
    """

    recommended: Answer
    others: Mapping[str, tuple[Answer, ...]]
    features: Mapping[str, Mapping[str, Answer]]
    assumed: Mapping[float, Answer]
    roc: logistic.Roc | None
    setting: Setting = static()

    @property
    def low(self) -> float | None:
        """The lower end of the recommendation's 90% interval."""
        return self.recommended.low

    @property
    def high(self) -> float | None:
        """The upper end, which may be infinite."""
        return self.recommended.high

    @property
    def assumptions(self) -> str:
        """A paragraph for a study protocol."""
        return _reports.protocol(self)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each answer, with its question."""
        return _reports.plan_frame(self)

    def curves_frame(self) -> "pd.DataFrame":
        """A row for each point of each simulated answer's curve."""
        return _reports.curves_frame(self)

    def report(self) -> "Report":
        """The recommendation, the other methods, and the assumptions."""
        return _reports.plan_report(self)

    def plot(self, ax: "Axes | None" = None) -> "list[Axes]":
        """The recommendation's curve, all methods side by side, and a pilot's ROC curve."""
        return _plots.plot_plan(self, ax)


@batch.resumable
def from_pilot(
    X: Any,
    y: Any,
    seed: int | jax.Array = 0,
    *,
    slope: float | None = 0.9,
    auc_loss: float | None = None,
    assurance: float | None = None,
    replicates: int | None = None,
    categorical: Sequence[str | int] | None = None,
    event: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Plan:
    """Recommend a size from a pilot, with a 90% interval that includes the pilot's uncertainty.

    Studies are simulated from `pilot_population` until the mean calibration slope reaches 0.9. The
    size is also at least Riley's for optimism and for the overall risk, enough to estimate the
    rarer class's share to within a third, and enough for a significant model in 90% of studies.

    A pilot that separates, has under two rows of its rarer class for each parameter, or shows no
    signal gets no size: `recommended.note` gives the cause, and `assumed` gives sizes for an AUC of
    0.7, 0.8 and 0.9.

    Args:
        X: Every candidate feature, not only those that this pilot favours, [row, feature].
        y: The outcome, [row]. Its prevalence must be that of the planned study.
        seed: An integer or a key.
        slope: As in `simulate`.
        auc_loss: As in `simulate`.
        assurance: As in `simulate`.
        replicates: As in `simulate`.
        categorical: As in `logistic.fit`.
        event: As in `logistic.fit`.
        checkpoint: A folder in which to save progress, and from which to resume.
    """
    wanted = _recommend.goals(slope, auc_loss, assurance, replicates, seed)
    pilot = _pilot.read(X, y, categorical, event)
    (rows, parameters), prevalence = pilot.X.shape, float(pilot.y.mean())
    recommended, simulation = _recommend.for_pilot(pilot, wanted)
    roc = (
        None
        if pilot.fit is None
        else logistic.roc(pilot.y, pilot.logits).in_probabilities(pilot.event)
    )
    setting = Setting(parameters, prevalence, None, rows, pilot.event, pilot.encoding.features)
    if simulation is None:
        assumed = {auc: _assuming(parameters, prevalence, auc, wanted) for auc in _ASSUMED_AUCS}
        return Plan(recommended, {}, {}, assumed, roc, setting)
    setting = setting._replace(auc=simulation.population.auc)
    others = _other_methods(pilot, simulation)
    return Plan(recommended, others, _pilot_power.by_feature(pilot), {}, roc, setting)


@batch.resumable
def from_summary(
    *,
    parameters: int,
    prevalence: float,
    auc: float,
    slope: float | None = 0.9,
    auc_loss: float | None = None,
    assurance: float | None = None,
    replicates: int | None = None,
    seed: int | jax.Array = 0,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Plan:
    """Recommend a size without a pilot: `simulate`, with the same floors as `from_pilot`.

    >>> from jaxstrijov import samplesize
    >>> plan = samplesize.from_summary(parameters=10, prevalence=0.2, auc=0.85)
    >>> round(plan.recommended.n, -2), str(plan.recommended.verdict)
    (500, 'reached')
    """
    wanted = _recommend.goals(slope, auc_loss, assurance, replicates, seed)
    recommended, simulation = _recommend.for_summary(parameters, prevalence, auc, wanted)
    formula = riley(parameters=parameters, prevalence=prevalence, auc=auc)
    others = {_PREDICTION: (formula, *map(simulation.answer, _PERFORMANCE))}
    return Plan(recommended, others, {}, {}, None, Setting(parameters, prevalence, auc))


def _assuming(parameters: int, prevalence: float, auc: float, wanted: _recommend.Goals) -> Answer:
    if parameters > _MOST_SIMULATED:
        return riley(parameters=parameters, prevalence=prevalence, auc=auc)
    return _recommend.for_summary(parameters, prevalence, auc, wanted)[0]


def _other_methods(pilot: Pilot, simulation: Simulation) -> dict[str, tuple[Answer, ...]]:
    def from_formula(answer: Answer, detail: str = "") -> Answer:
        verdict = answered(answer.n or 1, answer.method, len(pilot.y)).verdict
        return dataclasses.replace(answer, method=answer.method + detail, verdict=verdict)

    prediction = (*_PERFORMANCE, _criteria.auc_ratio(), _criteria.utility())
    precision = (
        _criteria.bootstrap_width(),
        _criteria.posterior_variance(),
        _criteria.average_coverage(),
        _criteria.average_length(),
    )
    figures = {"prevalence": pilot.y.mean(), "r2": pilot.r2(pilot.signal)}
    formula = from_formula(riley(parameters=pilot.X.shape[1], **figures))
    means = confidence_interval(pilot.X.std(axis=0, ddof=1), _MARGIN * np.ptp(pilot.X, axis=0))
    return {
        _PREDICTION: (formula, *map(simulation.answer, prediction)),
        _PRECISION: tuple(map(simulation.answer, precision)),
        _STABILITY: (simulation.answer(_criteria.kullback_leibler()),),
        _MEANS: (from_formula(means, f" within {_MARGIN:.0%} of the feature's range"),),
    }
