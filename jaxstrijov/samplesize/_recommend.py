"""The one recommended size, from summary figures or from a pilot."""

import dataclasses
import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
from scipy.special import ndtri

from jaxstrijov import batch
from jaxstrijov._base import callers
from jaxstrijov._base.text import listed
from jaxstrijov.samplesize import _criteria, _pilot
from jaxstrijov.samplesize._answer import Answer, answered, undetermined, whole
from jaxstrijov.samplesize._criteria import Criterion
from jaxstrijov.samplesize._engine import Simulation
from jaxstrijov.samplesize._formulas import riley, share
from jaxstrijov.samplesize._pilot import TAIL, Pilot, noncentrality
from jaxstrijov.samplesize._population import Population, normal_population, with_signal

# The criteria of Riley's that stay as floors, since simulation replaces the first.
_FLOORS = {
    "optimism": "optimism of R² at most 0.05 (Riley)",
    "overall risk": "overall risk to within 0.05 (Riley)",
}


class Goals(NamedTuple):
    """What a recommendation simulates, and how."""

    criteria: tuple[Criterion, ...]
    replicates: int | None
    key: jax.Array

    @property
    def words(self) -> str:
        """All the goals, in words."""
        return listed([criterion.goal for criterion in self.criteria])

    def simulation(self, population: Population) -> Simulation:
        """Studies of a population under these settings."""
        return Simulation(population, self.replicates, self.key)


def goals(
    slope: float | None,
    auc_loss: float | None,
    assurance: float | None,
    replicates: int | None,
    seed: int | jax.Array,
) -> Goals:
    """Check the settings of a simulation."""
    assurance = None if assurance is None else share(assurance, "assurance")
    criteria = [] if slope is None else [_criteria.calibration(slope, assurance)]
    criteria += [] if auc_loss is None else [_criteria.auc_loss(auc_loss, assurance)]
    if not criteria:
        raise ValueError("There is no goal. Give slope, auc_loss or both.")
    return Goals(tuple(criteria), replicates, callers.as_key(seed))


def largest(simulation: Simulation, wanted: Goals, floor: Answer | None = None) -> Answer:
    """The size that meets every goal and Riley's floors, with the first goal's curve through it."""
    answers = {criterion.goal: simulation.answer(criterion) for criterion in wanted.criteria}
    parts = {}
    for goal, answer in answers.items():
        if answer.n is None:
            return answer
        parts[goal] = answer.n
    if floor is not None:
        parts |= {words: floor.parts[name] for name, words in _FLOORS.items()}
    binding = max(parts, key=parts.__getitem__)
    note, error = "" if len(parts) == 1 else f"The goal that binds is {binding}.", None
    if binding in answers:
        note, error = f"{note} {answers[binding].note}".strip(), answers[binding].error
    curve = simulation.curve(wanted.criteria[0], [parts[binding]])
    details = {"note": note, "error": error, "parts": parts, "curve": curve}
    method = wanted.words if floor is None else f"{wanted.words}, and Riley's last two criteria"
    return answered(parts[binding], method, simulation.pilot_rows, **details)


@batch.resumable
def simulate(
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
) -> Answer:
    """The size at which a model of normal features does well on new patients, by simulation.

    Args:
        parameters: Coefficients of all candidate features, without the intercept.
        prevalence: The share of patients with the event.
        auc: The AUC of the true model.
        slope: The calibration slope to reach; None for no such goal.
        auc_loss: The most AUC to lose against the true model. With both goals, both are met.
        assurance: The share of studies that must meet a goal. None means on average.
        replicates: Studies at each size. The default gives the size to within about 2%.
        seed: An integer or a key.
        checkpoint: A folder in which to save progress, and from which to resume.

    >>> from jaxstrijov import samplesize
    >>> round(samplesize.simulate(parameters=10, prevalence=0.2, auc=0.85).n, -2)
    500
    """
    wanted = goals(slope, auc_loss, assurance, replicates, seed)
    population = normal_population(parameters=parameters, prevalence=prevalence, auc=auc)
    return largest(wanted.simulation(population), wanted)


def recommend(
    X: Any,
    y: Any,
    seed: int | jax.Array = 0,
    *,
    slope: float | None = 0.9,
    auc_loss: float | None = None,
    assurance: float | None = None,
    replicates: int | None = None,
    categorical: Sequence[str | int] = (),
    event: Any = None,
) -> Answer:
    """The recommendation of `from_pilot` alone, without the time that the other methods take."""
    wanted = goals(slope, auc_loss, assurance, replicates, seed)
    return for_pilot(_pilot.read(X, y, categorical, event), wanted)


def riley_for_pilot(pilot: Pilot, signal: float) -> Answer:
    """Riley's criteria at the Cox-Snell R² of a noncentrality."""
    # A limit of the interval may lie beyond the strongest model, which has twice the null's loss.
    r2 = -math.expm1(-min(signal, 1.99 * pilot.null_loss) / len(pilot.y))
    return riley(parameters=pilot.X.shape[1], prevalence=pilot.y.mean(), r2=r2)


def for_pilot(pilot: Pilot, wanted: Goals) -> Answer:
    """Simulate at the pilot's shrunken signal, and at both ends of that signal's interval."""
    if pilot.doubt:
        return undetermined(wanted.words, pilot.doubt)

    def at(signal: float) -> Answer:
        simulation = wanted.simulation(with_signal(pilot, signal))
        return largest(simulation, wanted, riley_for_pilot(pilot, signal))

    answer = at(pilot.signal)
    if answer.n is None:
        return answer
    rows, parameters = pilot.X.shape
    limits = (noncentrality(pilot.statistic, parameters, below) for below in (TAIL, 1 - TAIL))
    # A very strong model needs more patients again, so either limit may give either end.
    sizes = [answer.n, *((limit and at(limit).n) or math.inf for limit in limits)]
    # A size varies inversely with prevalence * (1 - prevalence), which the pilot only estimates.
    # That and the Monte Carlo error widen both sides, in quadrature on the log scale.
    prevalence = pilot.y.mean()
    widening = (
        ndtri(1 - TAIL) * (1 - 2 * prevalence) / math.sqrt(rows * prevalence * (1 - prevalence))
    )
    widening = math.hypot(widening, ndtri(1 - TAIL) * (answer.error or 0) / answer.n)
    low = answer.n / math.exp(math.hypot(math.log(answer.n / min(sizes)), widening))
    high = answer.n * math.exp(math.hypot(math.log(max(sizes) / answer.n), widening))
    return dataclasses.replace(answer, low=int(low), high=whole(high) if high < math.inf else high)
