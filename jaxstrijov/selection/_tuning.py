"""Choose among a selector's candidate models, by cross-validation or by a criterion."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base.linalg import epsilon
from jaxstrijov._base.status import Status
from jaxstrijov.selection import _criteria, _sweeps
from jaxstrijov.selection._moments import Moments
from jaxstrijov.selection._problem import Problem, above_rounding

TUNINGS = ("cv", "bic", "cp", "rss")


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
    problem: Problem, tuning: str, candidates: jax.Array, freedom: jax.Array | None = None
) -> jax.Array:
    """The index of the best candidate; of equals the first, which is the simplest.

    Args:
        problem: The table.
        tuning: One of `TUNINGS`.
        candidates: Coefficients, [table of the stack, candidate, feature].
        freedom: Each candidate's degrees of freedom on the whole table; by default its size.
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
    score = scorer(problem, tuning, problem.rows[-1])
    return jnp.argmin(score(errors, freedom.astype(errors.dtype)))


def scorer(
    problem: Problem, tuning: str, rows: jax.Array
) -> Callable[[jax.Array, jax.Array], jax.Array]:
    """Cp or BIC as a function of a model's error and size.

    A crowded table has no Cp, and its plain BIC runs to a perfect fit. There both give way to the
    extended BIC, on models with fewer features than half the rows.
    """
    variance = problem.noise_variance if tuning == "cp" else None
    sizes = jnp.arange(problem.features + 1, dtype=rows.dtype)
    extension = jnp.where(
        sizes < rows / 2, _criteria.bic_extension(sizes, problem.features), jnp.inf
    )

    def score(error: jax.Array, size: jax.Array) -> jax.Array:
        rss = rows * above_rounding(error)
        bic = _criteria.bic(rss, size, rows)
        plain = bic if variance is None else _criteria.cp(rss, size, rows, variance)
        return jnp.where(problem.crowded, bic + extension[jnp.round(size).astype(int)], plain)

    return score


def by_size(problem: Problem, tuning: str, candidates: jax.Array) -> Choice:
    """The best of candidates that have no penalty."""
    coef = candidates[-1, best(problem, tuning, candidates)]
    return Choice(coef, jnp.full_like(coef[0], jnp.nan), jnp.int32(Status.OK))
