"""Populations from which studies are drawn: kinds of patient, each with a known risk."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from jaxstrijov._base import inputs
from jaxstrijov._base.results import Result, static
from jaxstrijov.samplesize import _pilot
from jaxstrijov.samplesize._formulas import checked_auc, entropy, share
from jaxstrijov.samplesize._pilot import Pilot

# A simulation's time grows with the cube of the parameters.
MOST_PARAMETERS = 200
# Rows that stand for a continuous population. The error of a size falls as parameters / rows.
_FEWEST_ROWS = 1024
_ROWS_PER_PARAMETER = 32
# The most by which a pilot's slopes are stretched. Beyond it lie signals that no model attains.
_LARGEST_SCALE = 3.0
# A fine grid over a standard normal.
_GRID = np.linspace(-8, 8, 3201)


class Population(Result):
    """Kinds of patient with known risks. Build one yourself to plan for a model that you assume.

    Attributes:
        X: The features, [row, parameter].
        probability: Each row's true risk, [row].
        share: How common each row is, [row]; only the proportions matter.
        pilot_rows: The size of the pilot behind it, if any.
        doubt: Why that pilot supports no sample size; empty if it does.
        flaw: The doubt, if it is that the pilot is too small or separates. Its risks mean nothing.
    """

    X: np.ndarray
    probability: np.ndarray
    share: np.ndarray
    pilot_rows: int | None = static(default=None)
    doubt: str = static(default="")
    flaw: str = static(default="")

    @property
    def prevalence(self) -> float:
        """The share of patients with the event."""
        return float(np.average(self.probability, weights=self.share))

    @property
    def auc(self) -> float:
        """The AUC of the true risks."""
        return _true_auc(np.asarray(self.probability), np.asarray(self.share))


def pilot_population(
    X: Any, y: Any, *, categorical: Sequence[str | int] | None = None, event: Any = None
) -> Population:
    """The pilot's rows, with risks from its shrunken fit.

    A fit overstates its own signal, which would make sizes too small. So its slopes are scaled, and
    the intercept refitted to the prevalence, until 2N [H(prevalence) - mean H(risk)] equals the
    likelihood-ratio statistic less the number of parameters. H is the binary entropy.

    >>> import numpy as np
    >>> from jaxstrijov import samplesize
    >>> exposed, ill = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [30, 10, 20, 20], axis=1)
    >>> samplesize.pilot_population(exposed[:, None], ill).probability[[0, -1]].round(3)
    array([0.262, 0.488])
    """
    pilot = _pilot.read(X, y, categorical, event)
    return with_signal(pilot, pilot.signal)


def with_signal(pilot: Pilot, signal: float) -> Population:
    """The pilot's rows, with its slopes scaled to a given noncentrality."""
    rows, prevalence, logits = len(pilot.y), pilot.y.mean(), pilot.logits
    equal = np.full(rows, 1 / rows)

    def risks(scale: float) -> np.ndarray:
        return _risks(scale * logits, equal, prevalence)

    def excess(scale: float) -> float:
        return 2 * (pilot.null_loss - entropy(risks(scale)).sum()) - signal

    scale = 0.0
    if signal > 0 and excess(0) < 0:
        scale = brentq(excess, 0, _LARGEST_SCALE) if excess(_LARGEST_SCALE) > 0 else _LARGEST_SCALE
    probability = risks(scale)
    kept, shares = _thinned(pilot.X, probability)
    return Population(pilot.X[kept], probability[kept], shares, rows, pilot.doubt, pilot.flaw)


def _risks(logits: np.ndarray, shares: np.ndarray, prevalence: float) -> np.ndarray:
    """The risks of logits after the shift that gives them a prevalence."""
    ends = logit(prevalence) - np.array([logits.max() + 1, logits.min() - 1])
    return expit(logits + brentq(lambda shift: shares @ expit(logits + shift) - prevalence, *ends))


def _true_auc(risks: np.ndarray, shares: np.ndarray) -> float:
    """The AUC of the true risks. Rows that tie have equal risks, so their order does not matter."""
    order = np.argsort(risks)
    cases, controls = (shares * risks)[order], (shares * (1 - risks))[order]
    return float(cases @ (np.cumsum(controls) - controls / 2) / (cases.sum() * controls.sum()))


def _enough_rows(parameters: int) -> int:
    return inputs.bucket(max(_FEWEST_ROWS, _ROWS_PER_PARAMETER * parameters))


def _thinned(X: np.ndarray, probability: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows that stand for a large pilot, and their shares. Rare kinds of row are all kept."""
    wanted = 2 * _enough_rows(X.shape[1])
    if len(X) <= wanted:
        return np.arange(len(X)), np.ones(len(X))
    design = np.column_stack([np.ones(len(X)), X - X.mean(axis=0)])
    spread = np.sqrt(probability * (1 - probability))
    leverage = (np.linalg.qr(spread[:, None] * design).Q ** 2).sum(axis=1)
    chance = np.minimum(wanted * (1 / len(X) + leverage / leverage.sum()) / 2, 1)
    # Systematic sampling in order of risk keeps the distribution of risks.
    order = np.argsort(probability, kind="stable")
    kept = order[np.diff(np.floor(np.cumsum(chance[order]) + 0.5), prepend=0) > 0]
    return kept, 1 / chance[kept]


def normal_population(*, parameters: int, prevalence: float, auc: float) -> Population:
    """Normal features under a logistic model with a given prevalence and true AUC.

    The features' correlations, and how the signal is spread over them, change no prediction of an
    unpenalised fit. So they are independent here, and the first carries all the signal.

    >>> from jaxstrijov import samplesize
    >>> people = samplesize.normal_population(parameters=3, prevalence=0.2, auc=0.8)
    >>> round(people.prevalence, 3), round(people.auc, 3)
    (0.2, 0.8)
    """
    parameters = inputs.count(parameters, "parameters", high=MOST_PARAMETERS)
    prevalence, auc = share(prevalence, "prevalence"), checked_auc(auc)
    density = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()

    def excess(slope: float) -> float:
        return _true_auc(_risks(slope * _GRID, density, prevalence), density) - auc

    # A steeper model changes its risk between two points of the grid.
    steepest = 1 / (_GRID[1] - _GRID[0])
    if excess(steepest) < 0:
        raise ValueError(f"An auc of {auc} is separation in all but name. Give a lower one.")
    slope = brentq(excess, 0, steepest)
    risks = _risks(slope * _GRID, density, prevalence)
    # Half of the rows go where the information is, which for a rare event is far out in a tail.
    curvature = risks * (1 - risks)
    boost = 1 + curvature / (density @ curvature)
    pairs = _enough_rows(parameters) // 2
    mass = np.cumsum(density * boost) - density * boost / 2
    first = np.repeat(np.interp((np.arange(pairs) + 0.5) / pairs * 2, mass, _GRID), 2)
    shares = 1 / np.interp(first, _GRID, boost)
    shares /= shares.sum()
    # Mirrored pairs make the other features exactly unrelated to any function of the first. They
    # are a fixed rule of integration, not a random draw, so they take no seed.
    others = np.random.default_rng(0).normal(size=(pairs, 1, parameters - 1)) * [[1], [-1]]
    X = np.column_stack([first, others.reshape(2 * pairs, parameters - 1)])
    return Population(X, _risks(slope * first, shares, prevalence), shares)
