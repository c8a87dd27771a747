"""Choose among a selector's candidate models, by cross-validation or by a criterion."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy import special

from jaxstrijov._base.linalg import epsilon
from jaxstrijov._base.status import Status
from jaxstrijov.selection import _criteria, _sweeps
from jaxstrijov.selection._moments import Moments
from jaxstrijov.selection._problem import Problem, above_rounding

TUNINGS = ("cv", "bic", "cp", "rss")
# Chen and Chen's (2008) gamma, halfway between plain BIC and a flat prior on the model's size.
_GAMMA = 0.5

Score = Callable[[jax.Array, jax.Array], jax.Array]


class Choice(NamedTuple):
    """A selector's standardised coefficients, and its penalty if it has one."""

    coef: jax.Array
    penalty: jax.Array
    status: jax.Array


class Stack(NamedTuple):
    """The tables on which a selector must propose candidates. The last is the whole table."""

    moments: Moments
    rows: jax.Array
    ranks: jax.Array


def stack(problem: Problem, tuning: str) -> Stack:
    """Every training set for cross-validation, and otherwise the whole table alone."""
    everything = Stack(problem.training, problem.rows, problem.ranks)
    return everything if tuning == "cv" else jax.tree.map(lambda leaf: leaf[-1:], everything)


def best(
    problem: Problem,
    tuning: str,
    candidates: jax.Array,
    freedom: jax.Array | None = None,
    *,
    shrunk: bool = True,
) -> jax.Array:
    """The index of the best candidate; of equals the first, which is the simplest.

    Args:
        problem: The table.
        tuning: One of `TUNINGS`.
        candidates: Coefficients, [table of the stack, candidate, feature].
        freedom: Each candidate's degrees of freedom on the whole table; by default its size.
        shrunk: False if the candidates are least-squares fits.
    """
    if tuning == "cv":
        errors = jax.vmap(lambda rows, coef: rows.error(coef))(problem.held_out, candidates[:-1])
        errors = errors.sum(axis=0)
    else:
        errors = problem.whole.error(candidates[-1])
    if tuning in ("cv", "rss"):
        return jnp.argmax(errors <= errors.min() + _sweeps.ROUNDING * epsilon(errors))
    if freedom is None:
        freedom = (candidates[-1] != 0).sum(axis=1)
    score = scorer(problem, cp_variance(problem, tuning), problem.rows[-1], shrunk=shrunk)
    return jnp.argmin(score(errors, freedom.astype(errors.dtype)))


def cp_variance(problem: Problem, tuning: str) -> jax.Array | None:
    """The full model's estimate of the noise, on which Cp rests; None for any other tuning."""
    return problem.once(_noise_variance) if tuning == "cp" else None


def _noise_variance(problem: Problem) -> jax.Array:
    full, rows = _sweeps.full_model(problem.whole, problem.ranks[-1]), problem.rows[-1]
    return above_rounding(full.error) * rows / jnp.maximum(rows - full.size - 1, 1)


def scorer(problem: Problem, variance: jax.Array | None, rows: jax.Array, *, shrunk: bool) -> Score:
    """Cp as a function of a model's error and size; BIC if there is no `variance`.

    A crowded table has no Cp, and its plain BIC runs to a perfect fit. There both give way to the
    extended BIC, on models with fewer features than half the rows.
    """
    extension = _extension(problem.features, rows, shrunk)

    def score(error: jax.Array, size: jax.Array) -> jax.Array:
        rss = rows * above_rounding(error)
        bic = _criteria.bic(rss, size, rows)
        plain = bic if variance is None else _criteria.cp(rss, size, rows, variance)
        return jnp.where(problem.crowded, bic + extension[jnp.round(size).astype(int)], plain)

    return score


def _extension(features: int, rows: jax.Array, shrunk: bool) -> jax.Array:
    """What the extended BIC adds to the plain one, for each size."""
    sizes = jnp.arange(features + 1, dtype=rows.dtype)
    factorials = special.gammaln(sizes + 1)
    log_models = factorials[-1] - factorials - factorials[::-1]
    extension = 2 * _GAMMA * log_models
    if not shrunk:
        # Least squares on the best subset needs more, or it fills half the rows with noise. Chen
        # and Chen's consistency needs this gamma. And a useless feature gains more as the degrees
        # of freedom run out, which Hurvich and Tsai's (1989) factor for AIC makes up for.
        gamma = jnp.maximum(1 - jnp.log(rows) / (2 * math.log(max(features, 2))), _GAMMA)
        plain, factor = sizes * jnp.log(rows), rows / jnp.maximum(rows - sizes - 2, 1)
        extension = factor * (plain + 2 * gamma * log_models) - plain
    return jnp.where(sizes < rows / 2, extension, jnp.inf)


def by_size(problem: Problem, tuning: str, candidates: jax.Array) -> Choice:
    """The best of least-squares candidates."""
    coef = candidates[-1, best(problem, tuning, candidates, shrunk=False)]
    return Choice(coef, jnp.full_like(coef[0], jnp.nan), jnp.int32(Status.OK))
