"""The one recommended size, from summary figures or from a pilot."""

import dataclasses
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
from scipy.special import ndtri

from jaxstrijov import batch
from jaxstrijov._base import callers
from jaxstrijov._base.text import listed
from jaxstrijov.samplesize import _criteria, _floors, _pilot
from jaxstrijov.samplesize._answer import Answer, answered, undetermined, whole
from jaxstrijov.samplesize._criteria import Criterion
from jaxstrijov.samplesize._engine import Simulation
from jaxstrijov.samplesize._formulas import r2_of_auc, share
from jaxstrijov.samplesize._pilot import SIGNAL_LEVEL, TAIL, Pilot, signal_limits
from jaxstrijov.samplesize._population import Population, normal_population, with_signal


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


def largest(simulation: Simulation, wanted: Goals, floors: Mapping[str, int]) -> Answer:
    """The size that meets every goal and floor, with the first goal's curve through it."""
    answers = {criterion.goal: simulation.answer(criterion) for criterion in wanted.criteria}
    parts = {}
    for goal, answer in answers.items():
        if answer.n is None:
            return answer
        parts[goal] = answer.n
    parts |= floors
    binding = max(parts, key=parts.__getitem__)
    note, error = "" if len(parts) == 1 else f"The goal that binds is {binding}.", None
    if binding in answers:
        note, error = f"{note} {answers[binding].note}".strip(), answers[binding].error
    curve = simulation.curve(wanted.criteria[0], [parts[binding]])
    details = {"note": note, "error": error, "parts": parts, "curve": curve}
    method = f"{wanted.words}, {_floors.WORDS}" if floors else wanted.words
    return answered(parts[binding], method, simulation.population.pilot_rows, **details)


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

    This is the simulated goal alone. With few parameters or a rare outcome it can be far too small
    for a study, so plan with `from_summary`, which adds floors.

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
    return largest(wanted.simulation(population), wanted, {})


def recommend(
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
) -> Answer:
    """The recommendation of `from_pilot` alone, without the time that the other methods take."""
    wanted = goals(slope, auc_loss, assurance, replicates, seed)
    return for_pilot(_pilot.read(X, y, categorical, event), wanted)[0]


def for_summary(
    parameters: int, prevalence: float, auc: float, wanted: Goals
) -> tuple[Answer, Simulation]:
    """The recommendation for normal features, and the studies behind it."""
    population = normal_population(parameters=parameters, prevalence=prevalence, auc=auc)
    simulation = wanted.simulation(population)
    prevalence, auc = float(prevalence), float(auc)
    floors = _floors.floors(parameters, prevalence, r2_of_auc(auc, prevalence))
    return largest(simulation, wanted, floors), simulation


def for_pilot(pilot: Pilot, wanted: Goals) -> tuple[Answer, Simulation | None]:
    """Simulate at the pilot's shrunken signal, and at both ends of that signal's interval.

    The studies at the shrunken signal come back too, if they give a size.
    """
    if pilot.doubt:
        return undetermined(wanted.words, pilot.doubt), None
    (rows, parameters), prevalence = pilot.X.shape, pilot.y.mean()

    def at(signal: float) -> tuple[Answer, Simulation]:
        simulation = wanted.simulation(with_signal(pilot, signal))
        floors = _floors.floors(parameters, prevalence, pilot.r2(signal))
        return largest(simulation, wanted, floors), simulation

    answer, simulation = at(pilot.signal)
    if answer.n is None:
        return answer, None
    limits = signal_limits(pilot.statistic, parameters, SIGNAL_LEVEL)
    # A very strong model needs more patients again, so either limit may give either end.
    sizes = [answer.n, *((limit and at(limit)[0].n) or math.inf for limit in limits)]
    # The pilot only estimates the prevalence's log odds. The floor for a rare class varies with the
    # odds, and other sizes inversely with prevalence * (1 - prevalence).
    elasticity = 1 if answer.binding == _floors.RARE else 1 - 2 * prevalence
    error = elasticity / math.sqrt(rows * prevalence * (1 - prevalence))
    # That and the Monte Carlo error widen both sides, in quadrature on the log scale.
    widening = ndtri(1 - TAIL) * math.hypot(error, (answer.error or 0) / answer.n)
    low = answer.n / math.exp(math.hypot(math.log(answer.n / min(sizes)), widening))
    high = answer.n * math.exp(math.hypot(math.log(max(sizes) / answer.n), widening))
    high = whole(high) if high < math.inf else high
    return dataclasses.replace(answer, low=int(low), high=high), simulation
