"""Gradients of a fit, by implicit differentiation at its optimum."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base.linalg import matmul
from jaxstrijov.logistic._loss import row_losses


class Problem(NamedTuple):
    """What one optimum depends on."""

    X: jax.Array
    y: jax.Array
    weights: jax.Array
    ridge: jax.Array


def information(coef: jax.Array, problem: Problem) -> jax.Array:
    """X.T W X plus the ridge matrix, where W holds each row's weighted variance."""
    logits = matmul(problem.X, coef)
    curvature = problem.weights * jax.nn.sigmoid(logits) * jax.nn.sigmoid(-logits)
    return matmul(problem.X.T * curvature[None], problem.X) + problem.ridge


def attach(
    coef: jax.Array, succeeded: jax.Array, problem: Problem, firth: bool
) -> tuple[jax.Array, Problem]:
    """An optimum that was found without gradients, with those that its problem implies.

    A failure is replaced by zero, on a problem with a ridge. Nothing computed from the two is then
    NaN, so masking it gives a zero gradient.
    """
    safety = jnp.where(succeeded, 0, jnp.eye(len(coef), dtype=coef.dtype))
    problem = problem._replace(ridge=problem.ridge + safety)
    return _optimum(firth, jnp.where(succeeded, coef, 0), problem), problem


def _objective(firth: bool, coef: jax.Array, problem: Problem) -> jax.Array:
    losses = problem.weights * row_losses(matmul(problem.X, coef), problem.y)
    total = losses.sum() + matmul(coef, matmul(problem.ridge, coef)) / 2
    if firth:
        total -= jnp.log(jnp.diagonal(jnp.linalg.cholesky(information(coef, problem)))).sum()
    return total


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _optimum(firth: bool, coef: jax.Array, problem: Problem) -> jax.Array:
    return coef


@_optimum.defjvp
def _optimum_tangent(firth: bool, primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    (found, problem), (_, change) = primals, tangents
    # Calling the function itself makes this rule differentiable in turn, to any order.
    coef = _optimum(firth, found, problem)
    gradient = jax.grad(functools.partial(_objective, firth))
    hessian = jax.jacfwd(gradient)(coef, problem) if firth else information(coef, problem)
    _, imbalance = jax.jvp(functools.partial(gradient, coef), (problem,), (change,))
    return coef, -jnp.linalg.solve(hessian, imbalance)
