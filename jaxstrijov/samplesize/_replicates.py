"""Draw studies of any size from a population, fit them, and measure them.

Fitting and measuring are separate programs, so all criteria share the fits and their compilation.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import logit

from jaxstrijov import batch, logistic
from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.draws import poisson_counts
from jaxstrijov._base.linalg import divide, matmul
from jaxstrijov._base.status import Status
from jaxstrijov.samplesize._population import MOST_PARAMETERS, Population

# The precision of the normal prior on each standardised coefficient, as in the paper.
_PRIOR = 0.01
# Risks of exactly 0 or 1 count as this logit when choosing where Newton's method starts.
_LARGEST_LOGIT = 100.0


class World(NamedTuple):
    """A population, padded and ready to fit.

    Attributes:
        probability: Each row's true risk.
        share: Each row's share of the population.
        basis: Of the standardised columns.
        many: Its design, for a batch of fits.
        truth: The true model in that basis, or the nearest linear one.
        contrast: The true logits less their mean, weighted by information.
    """

    probability: jax.Array
    share: jax.Array
    basis: logistic.Basis
    many: logistic.Shared | logistic.Multiplied
    truth: jax.Array
    contrast: jax.Array


class Replicate(NamedTuple):
    """One simulated study and its fit, which a criterion measures.

    The study's patients are counts over the rows of the population. Rows of share 0 are padding.

    Attributes:
        key: For a measure that draws.
        cases: The study's patients with the event, [row].
        controls: Those without it, [row].
        solution: The fit, in the coordinates of the Newton loop.
        world: The population, as arrays.
    """

    key: jax.Array
    cases: jax.Array
    controls: jax.Array
    solution: jax.Array
    world: World

    @property
    def probability(self) -> jax.Array:
        """Each row's true risk."""
        return self.world.probability

    @property
    def share(self) -> jax.Array:
        """Each row's share of the population."""
        return self.world.share

    @property
    def logits(self) -> jax.Array:
        """The fit's logit for each row."""
        return matmul(self.solution, self.world.basis.design.X.T)

    @property
    def coef(self) -> jax.Array:
        """The intercept, then the coefficient of one standard deviation of each column."""
        return matmul(self.world.basis.transform, self.solution)

    @property
    def precision(self) -> jax.Array:
        """The inverse covariance of the Laplace posterior of `coef`: X.T W X + 0.01 I."""
        variance = jax.nn.sigmoid(self.logits) * jax.nn.sigmoid(-self.logits)
        curvature = (self.cases + self.controls) * variance
        hessian = self.world.basis.design.hessian(curvature[:, None])[..., 0]
        back = jnp.linalg.inv(self.world.basis.transform)
        return matmul(back.T, matmul(hessian, back)) + _PRIOR * jnp.eye(len(back))

    def refit(self, cases: jax.Array, controls: jax.Array) -> "Replicate":
        """The same study with other patients. A fit that fails is NaN."""
        weights = (cases + controls)[:, None]
        y, start = divide(cases[:, None], weights), self.solution[:, None]
        solution = _or_nan(logistic.newton(self.world.basis.design, y, weights, start))
        return self._replace(cases=cases, controls=controls, solution=solution[0])


Measure = Callable[[Replicate], jax.Array]


class Studies(NamedTuple):
    """Fitted studies of one size: the key of each, its fit or NaN, and a control variate."""

    keys: Array
    solutions: Array
    control: Array


def prepare(population: Population) -> World:
    """Check a population, and do once what all its studies share."""
    X, probability, share = inputs.data(population.X, population.probability, population.share)
    inputs.count(X.shape[1], "To simulate studies, the number of parameters", high=MOST_PARAMETERS)
    share = share / share.sum()
    information = share * probability * (1 - probability)
    if information.min() < 0 or not information.any():
        raise ValueError("A population's risks must lie from 0 to 1, and not all be 0 or 1.")
    centred = X - share @ X
    standard = centred / np.where(np.ptp(X, axis=0) > 0, np.sqrt(share @ centred**2), np.inf)
    logits = np.clip(logit(probability), -_LARGEST_LOGIT, _LARGEST_LOGIT)
    contrast = logits - information @ logits / information.sum()
    standard, probability, share, logits, contrast = map(
        inputs.pad_rows, (standard, probability, share, logits, contrast)
    )
    basis = callers.call(logistic.whiten, standard, share)
    callers.require(basis.status)
    # The columns are orthonormal under the shares, so this is least squares.
    truth = (share * logits) @ basis.design.X
    return World(probability, share, basis, basis.design.for_many(), truth, contrast)


def fit(world: World, size: int, replicates: int, seed: int | jax.Array) -> Studies:
    """Draw and fit studies of one size. All sizes share one compilation and the same draws."""
    return batch.replicates(
        _fit,
        replicates,
        world,
        np.float64(size),
        seed=seed,
        item_bytes=world.many.fit_bytes,
        vectorised=True,
        label=f"Studies of {size:,}",
    )


def measure(function: Measure, world: World, size: int, studies: Studies) -> np.ndarray:
    """A measure of each study; NaN for those without a fit."""
    return batch.map(
        functools.partial(_measure, function),
        studies,
        world,
        np.float64(size),
        item_bytes=world.basis.design.fit_bytes,
        vectorised=True,
        label=f"Studies of {size:,}",
    )


def _patients(keys: jax.Array, world: World, size: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Cases and controls, [row, study].

    Independent Poisson counts cost the same at any size. A study's size is then `size` on average,
    which moves a mean by a share of the order of 1 / size.
    """
    keys, expected = jax.vmap(jax.random.split, out_axes=1)(keys), size * world.share
    cases = poisson_counts(keys[0], expected * world.probability)
    controls = poisson_counts(keys[1], expected * (1 - world.probability))
    return cases.astype(float), controls.astype(float)


def _or_nan(solution: logistic.Solution) -> jax.Array:
    return jnp.where((solution.status == Status.OK)[:, None], solution.coef.T, jnp.nan)


def _fit(keys: jax.Array, world: World, size: jax.Array) -> Studies:
    cases, controls = _patients(keys, world, size)
    weights = cases + controls
    start = jnp.broadcast_to(world.truth[:, None], (len(world.truth), len(keys)))
    solution = logistic.fit_many(world.many, divide(cases, weights), weights, start)
    # The first-order error of the fit's scale has mean zero, and explains most of a slope's noise.
    control = matmul(world.contrast, cases - weights * world.probability[:, None])
    return Studies(jax.random.key_data(keys), _or_nan(solution), control)


def _measure(function: Measure, studies: Studies, world: World, size: jax.Array) -> jax.Array:
    def one(key: jax.Array, solution: jax.Array) -> jax.Array:
        # A failed study is measured at the truth, so that no loop in a measure has to meet a NaN.
        failed = jnp.isnan(solution[0])
        solution = jnp.where(failed, world.truth, solution)
        cases, controls = (counts[:, 0] for counts in _patients(key[None], world, size))
        study = Replicate(jax.random.fold_in(key, 2), cases, controls, solution, world)
        return jnp.where(failed, jnp.nan, function(study))

    return jax.vmap(one)(jax.random.wrap_key_data(studies.keys), studies.solutions)
