"""One engine for every simulated criterion: a curve over sizes, and where it meets its goal."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.paired import estimate
from jaxstrijov.samplesize import _replicates
from jaxstrijov.samplesize._answer import Answer, Curve, answered, undetermined
from jaxstrijov.samplesize._criteria import Criterion
from jaxstrijov.samplesize._formulas import share
from jaxstrijov.samplesize._population import Population

# Sizes are tried on a ladder with this many rungs to a doubling, between which curves are straight.
_RUNGS = 4
_TOP_RUNG = 24 * _RUNGS
# A size does not suffice if more than this share of its studies have no fit.
_MOST_FAILED = 0.1
# A size's Monte Carlo error falls with replicates * parameters: at this many it is 1% to 2%.
_REPLICATES_TIMES_PARAMETERS = 1 << 13
_FEWEST_REPLICATES, _MOST_DEFAULT_REPLICATES = 128, 2048
_MOST_REPLICATES = 10**6
# The fits of one size take 128 MiB at most, and this many sizes are kept for other criteria.
_MOST_COEFFICIENTS = 1 << 24
_SIZES_KEPT = 24
_MOST_SIZES = 1000
# A share of studies is noisier than a mean.
_MORE_FOR_ASSURANCE = 4
# Fewer studies cannot estimate the control variate's slope.
_FEWEST_FOR_CONTROL = 30


class _Point(NamedTuple):
    value: float
    error: float
    low: float
    high: float
    failed: float


class Simulation:
    """Studies of one population. Each size is fitted once, for all criteria that ask for it."""

    def __init__(
        self, population: Population, replicates: int | None, seed: int | jax.Array
    ) -> None:
        self.population, key = population, callers.as_key(seed)
        world = _replicates.prepare(population)
        self._parameters = len(world.truth) - 1
        if replicates is not None:
            most = min(_MOST_REPLICATES, _MOST_COEFFICIENTS // len(world.truth))
            replicates = inputs.count(replicates, "replicates", _FEWEST_FOR_CONTROL, most)
        self._replicates = replicates

        @functools.lru_cache(_SIZES_KEPT)
        def studies(size: int, count: int) -> _replicates.Studies:
            return _replicates.fit_studies(world, size, count, key)

        @functools.lru_cache(_SIZES_KEPT)
        def measured(measure: _replicates.Measure, size: int, count: int) -> np.ndarray:
            return _replicates.measure(measure, world, size, studies(size, count))

        self._studies, self._measured = studies, measured
        self._points: dict[Criterion, dict[int, _Point]] = {}

    def _count(self, criterion: Criterion) -> int:
        """How many studies of each size a criterion gets."""
        wanted = 1 << (_REPLICATES_TIMES_PARAMETERS // self._parameters - 1).bit_length()
        default = min(max(wanted, _FEWEST_REPLICATES), _MOST_DEFAULT_REPLICATES)
        return self._replicates or default * (_MORE_FOR_ASSURANCE if criterion.assurance else 1)

    def point(self, criterion: Criterion, size: int) -> _Point:
        """A criterion at one size."""
        points, count = self._points.setdefault(criterion, {}), self._count(criterion)
        if size not in points:
            values = self._measured(criterion.measure, size, count)
            points[size] = _summarise(criterion, values, self._studies(size, count).control)
        return points[size]

    def curve(self, criterion: Criterion, sizes: Sequence[int] = ()) -> Curve:
        """A criterion at these sizes, and at those where it is already known."""
        sizes = sorted({*sizes, *self._points.get(criterion, ())})
        points = np.array([self.point(criterion, size) for size in sizes])
        values, errors, low, high, failed = points.T
        name = criterion.name if criterion.summary else f"mean {criterion.name}"
        if criterion.assurance is not None:
            name = f"share of studies with {criterion.goal.rpartition(' in ')[0]}"
        return Curve(np.array(sizes), values, errors, low, high, failed, _bounds(criterion), name)

    def answer(self, criterion: Criterion) -> Answer:
        """The size that a criterion asks for."""
        # Fifty patients for each parameter is a typical answer.
        start = _RUNGS * round(math.log2(50 * self._parameters))
        search = self._least if criterion.cost is None else self._best
        found = search(criterion, start)
        if found is None:
            cause = f"No study of up to {_size(_TOP_RUNG):,} patients meets this goal."
            return undetermined(criterion.goal, cause, curve=self.curve(criterion))
        size, error, note = found
        rows = self.population.pilot_rows
        return answered(
            size, criterion.goal, rows, note=note, error=error, curve=self.curve(criterion)
        )

    def _margins(self, criterion: Criterion, rung: int) -> np.ndarray:
        """By how much the goal is met, and by how much few enough studies fail."""
        point, (least, most) = self.point(criterion, _size(rung)), _bounds(criterion)
        margin = np.minimum(point.value - least, most - point.value)
        return np.array([margin, _MOST_FAILED - point.failed])

    def _least(self, criterion: Criterion, rung: int) -> tuple[float, float, str] | None:
        """The least size from which the goal stays met, its error, and a note."""

        def met(rung: int) -> bool:
            return bool(np.all(self._margins(criterion, rung) >= 0))

        while not (met(rung) and met(rung + _RUNGS)):
            if (rung := rung + _RUNGS) > _TOP_RUNG:
                return None
        # This ends, because studies of a few patients have no fit.
        while met(rung - _RUNGS):
            rung -= _RUNGS
        below = rung - _RUNGS
        while rung - below > 1:
            middle = (rung + below) // 2
            below, rung = (below, middle) if met(middle) else (middle, rung)
        before, after = self._margins(criterion, below), self._margins(criterion, rung)
        rise = np.where(before >= 0, 1, after - before)
        crossings = np.nan_to_num(np.where(before >= 0, 0, -before / rise), nan=1)
        stride = math.log(_size(rung) / _size(below))
        size = _size(below) * math.exp(crossings.max() * stride)
        if crossings[1] > crossings[0]:
            note = (
                f"In smaller studies the fit fails over {_MOST_FAILED:.0%} of the time, because "
                "they separate, hold one class or miss a rare category."
            )
            error = math.sqrt(_MOST_FAILED * (1 - _MOST_FAILED) / self._count(criterion)) / rise[1]
            return size, size * stride * error, note
        return size, size * stride * self.point(criterion, _size(rung)).error / rise[0], ""

    def _best(self, criterion: Criterion, rung: int) -> tuple[float, float, str] | None:
        """The size at which the mean less the cost peaks, by a parabola in the size's logarithm."""

        def worth(rung: int) -> float:
            point = self.point(criterion, _size(rung))
            fits = point.failed <= _MOST_FAILED
            return point.value - (criterion.cost or 0) * _size(rung) if fits else -math.inf

        while worth(rung + _RUNGS) >= worth(rung):
            if (rung := rung + _RUNGS) > _TOP_RUNG:
                return None
        while worth(rung - _RUNGS) > worth(rung):
            rung -= _RUNGS
        left, middle, right = (worth(rung + step) for step in (-_RUNGS, 0, _RUNGS))
        if left == -math.inf:
            return _size(rung), math.nan, "Studies of half this size often have no fit."
        return _size(rung) * 2 ** ((right - left) / (4 * middle - 2 * (left + right))), math.nan, ""


def _size(rung: int) -> int:
    return round(2 ** (rung / _RUNGS))


def _check(population: Population, criterion: Criterion) -> None:
    if not isinstance(population, Population):
        raise ValueError("population must be a Population, such as pilot_population(X, y).")
    if not isinstance(criterion, Criterion):
        raise ValueError("criterion must be a Criterion, such as samplesize.calibration(0.9).")
    if criterion.assurance is not None:
        share(criterion.assurance, "assurance")


def _bounds(criterion: Criterion) -> tuple[float, float]:
    if criterion.assurance is not None:
        return criterion.assurance, math.inf
    return criterion.at_least, criterion.at_most


def _summarise(criterion: Criterion, values: np.ndarray, control: np.ndarray) -> _Point:
    exists = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    failed = 1 - exists.mean()
    if criterion.assurance is not None:
        # A study without a fit has not met the goal.
        within = exists & (values >= criterion.at_least) & (values <= criterion.at_most)
        return _Point(*_mean(within.astype(float), control), math.nan, math.nan, failed)
    if not exists.any():
        return _Point(math.nan, math.nan, math.nan, math.nan, failed)
    if criterion.summary is not None:
        return _Point(criterion.summary(values[exists]), math.nan, math.nan, math.nan, failed)
    if values.ndim != 1:
        raise ValueError("A criterion's measure must return one number, unless it has a summary.")
    low, high = np.quantile(values[exists], [0.05, 0.95])
    return _Point(*_mean(np.where(exists, values, np.nan), control), low, high, failed)


def _mean(values: np.ndarray, control: np.ndarray) -> tuple[float, float]:
    """A mean and its error, less the noise that a control variate of mean zero explains."""
    exists = ~np.isnan(values)
    deviations = control[exists] - control[exists].mean()
    if exists.sum() < _FEWEST_FOR_CONTROL or not deviations.any():
        return estimate(values)[:2]
    slope = deviations @ values[exists] / (deviations @ deviations)
    # The control has mean zero over all studies, not over those that have a fit.
    mean = values[exists].mean() - slope * control.mean()
    return mean, estimate(values - slope * control).error


def curve(
    population: Population,
    criterion: Criterion,
    sizes: Sequence[int],
    *,
    replicates: int | None = None,
    seed: int | jax.Array = 0,
) -> Curve:
    """A criterion over simulated studies of the given sizes, which all share one compilation.

    Each study draws patients from the population, with replacement and with new outcomes. It is
    fitted, and scored against the known risks. Studies without a fit are counted, not averaged.

    >>> from jaxstrijov import samplesize
    >>> people = samplesize.normal_population(parameters=10, prevalence=0.2, auc=0.85)
    >>> samplesize.curve(people, samplesize.calibration(), [250, 2500]).values.round(1)
    array([0.8, 1. ])
    """
    sizes = list(itertools.islice(sizes if np.iterable(sizes) else (), _MOST_SIZES + 1))
    if not 0 < len(sizes) <= _MOST_SIZES:
        raise ValueError(f"sizes must list from 1 to {_MOST_SIZES:,} numbers of patients.")
    sizes = [inputs.count(size, "A size", high=_size(_TOP_RUNG)) for size in sizes]
    _check(population, criterion)
    if population.flaw:
        raise ValueError(f"{population.flaw} Use normal_population with an assumed AUC.")
    return Simulation(population, replicates, seed).curve(criterion, sizes)


def required_size(
    population: Population,
    criterion: Criterion,
    *,
    replicates: int | None = None,
    seed: int | jax.Array = 0,
) -> Answer:
    """The least size from which a criterion stays met, and at least 90% of studies have a fit.

    Args:
        population: From `pilot_population`, `normal_population`, or your own.
        criterion: Such as `calibration()` or `kullback_leibler()`, or your own.
        replicates: Studies at each size. The default gives the size to within about 2%.
        seed: An integer or a key.

    >>> from jaxstrijov import samplesize
    >>> people = samplesize.normal_population(parameters=10, prevalence=0.2, auc=0.85)
    >>> round(samplesize.required_size(people, samplesize.calibration()).n, -2)
    500
    """
    _check(population, criterion)
    if criterion.cost is None and _bounds(criterion) == (-math.inf, math.inf):
        raise ValueError("The criterion has no goal. Give it at_least, at_most or a cost.")
    if population.doubt:
        return undetermined(criterion.goal, population.doubt)
    return Simulation(population, replicates, seed).answer(criterion)
