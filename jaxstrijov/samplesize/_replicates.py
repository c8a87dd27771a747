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

from jaxstrijov import batch, collinearity, logistic
from jaxstrijov._base import inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.draws import poisson_counts
from jaxstrijov._base.linalg import divide, matmul
from jaxstrijov._base.text import listed
from jaxstrijov.samplesize._population import MOST_PARAMETERS, Population

# The precision of the normal prior on each standardised coefficient, as in the paper.
_PRIOR = 0.01
# Risks of exactly 0 or 1 count as this logit when choosing where Newton's method starts.
_LARGEST_LOGIT = 100.0


class World(NamedTuple):
    """A population, padded and ready to fit.

    Attributes:
        X: A column of ones, then the standardised columns.
        probability: Each row's true risk.
        share: Each row's share of the population.
        table: The standardised columns, for `logistic.fit_many`.
        truth: The true coefficients of X, or those of the nearest linear model.
        contrast: The true logits less their mean, weighted by information.
    """

    X: Array
    probability: jax.Array
    share: jax.Array
    table: logistic.Prepared
    truth: jax.Array
    contrast: jax.Array


class Replicate(NamedTuple):
    """One simulated study and its fit, which a criterion measures.

    The study's patients are counts over the rows of the population. Rows of share 0 are padding.

    Attributes:
        key: For a measure that draws.
        cases: The study's patients with the event, [row].
        controls: Those without it, [row].
        coef: The fit's intercept, then the coefficient of one standard deviation of each column.
        world: The population, as arrays.
    """

    key: jax.Array
    cases: jax.Array
    controls: jax.Array
    coef: jax.Array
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
        return matmul(self.coef, self.world.X.T)

    @property
    def precision(self) -> jax.Array:
        """The inverse covariance of the Laplace posterior of `coef`: X.T W X + 0.01 I."""
        variance = jax.nn.sigmoid(self.logits) * jax.nn.sigmoid(-self.logits)
        curvature = (self.cases + self.controls) * variance
        X = self.world.X
        return matmul(X.T * curvature[None], X) + _PRIOR * jnp.eye(X.shape[1])

    def refit(self, cases: jax.Array, controls: jax.Array) -> "Replicate":
        """The same study with other patients. A fit that fails is NaN."""
        coef = _coefficients(self.world, cases[:, None], controls[:, None], self.coef)
        return self._replace(cases=cases, controls=controls, coef=coef[0])


Measure = Callable[[Replicate], jax.Array]


class Studies(NamedTuple):
    """Fitted studies of one size: the key of each, its fit or NaN, and a control variate."""

    keys: Array
    coef: Array
    control: Array


def prepare(population: Population) -> World:
    """Check a population, and do once what all its studies share."""
    X, probability, share = inputs.data(population.X, population.probability, population.share)
    inputs.count(X.shape[1], "To simulate studies, the number of parameters", high=MOST_PARAMETERS)
    share = share / share.sum()
    information = share * probability * (1 - probability)
    if information.min() < 0 or not information.any():
        raise ValueError("A population's risks must lie from 0 to 1, and not all be 0 or 1.")
    centred, varies = X - share @ X, np.ptp(X[share > 0], axis=0) > 0
    standard = centred / np.where(varies, np.sqrt(share @ centred**2), np.inf)
    logits = np.clip(logit(probability), -_LARGEST_LOGIT, _LARGEST_LOGIT)
    contrast = logits - information @ logits / information.sum()
    standard, probability, share, logits, contrast = map(
        inputs.pad_rows, (standard, probability, share, logits, contrast)
    )
    try:
        table = logistic.prepare(standard, share)
    except ValueError:
        # That message lacks the columns' names, and advises a penalty, which studies cannot take.
        names = inputs.column_names(population.X)
        if not (found := collinearity.dependencies(standard, share, names=names)):
            raise
        raise ValueError(
            f"The population's columns are not independent: {listed(found, most=5)}. "
            "Drop such columns."
        ) from None
    X = np.column_stack([np.ones(len(share)), standard])
    truth = np.linalg.lstsq(np.sqrt(share)[:, None] * X, np.sqrt(share) * logits)[0]
    return World(X, probability, share, table, truth, contrast)


# A study's batches are matched to a checkpoint by their order and length alone. This puts the
# function's name into the match, so rename it whenever `Studies` or the order of sizes changes.
@batch.resumable
def fit_studies(world: World, size: int, replicates: int, seed: int | jax.Array) -> Studies:
    """Draw and fit studies of one size. All sizes share one compilation and the same draws."""
    return batch.replicates(
        _fit,
        replicates,
        world,
        np.float64(size),
        seed=seed,
        item_bytes=world.table.item_bytes,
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
        # A measure may hold a weighted copy of the table, as `Replicate.precision` does.
        item_bytes=2 * world.X.nbytes,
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


def _coefficients(
    world: World, cases: jax.Array, controls: jax.Array, start: jax.Array
) -> jax.Array:
    """The fits to counts of patients, [row, study], with the intercept first; or NaN."""
    patients = cases + controls
    fits = logistic.fit_many(world.table, divide(cases, patients).T, patients.T, start=start)
    return jnp.column_stack([fits.intercept, fits.coef])


def _fit(keys: jax.Array, world: World, size: jax.Array) -> Studies:
    cases, controls = _patients(keys, world, size)
    coef = _coefficients(world, cases, controls, world.truth)
    # The first-order error of the fit's scale has mean zero, and explains most of a slope's noise.
    control = matmul(world.contrast, cases - (cases + controls) * world.probability[:, None])
    return Studies(jax.random.key_data(keys), coef, control)


def _measure(function: Measure, fitted: Studies, world: World, size: jax.Array) -> jax.Array:
    # A failed study is measured at the truth, so that no loop in a measure has to meet a NaN.
    failed, key = jnp.isnan(fitted.coef[0]), jax.random.wrap_key_data(fitted.keys)
    coef = jnp.where(failed, world.truth, fitted.coef)
    cases, controls = (counts[:, 0] for counts in _patients(key[None], world, size))
    study = Replicate(jax.random.fold_in(key, 2), cases, controls, coef, world)
    return jnp.where(failed, jnp.nan, function(study))
