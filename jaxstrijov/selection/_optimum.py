"""The minimum of a quadratic, with gradients by implicit differentiation."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp

Vector = Callable[[jax.Array], jax.Array]

# Each pass gains at least the three digits that the least pivot guarantees.
_REFINEMENTS = 3


def optimum(gradient: Vector, inverse: Vector, start: jax.Array) -> jax.Array:
    """The zero of a quadratic's gradient, differentiated implicitly, to any order.

    `inverse` need only be near the inverse Hessian: residuals from the table itself refine it.
    """

    def refined(residual: Vector, w: jax.Array) -> jax.Array:
        return jax.lax.fori_loop(0, _REFINEMENTS, lambda _, w: w - inverse(residual(w)), w)

    def solve(hessian: Vector, b: jax.Array) -> jax.Array:
        return refined(lambda w: hessian(w) - b, jnp.zeros_like(b))

    tangent_solve = functools.partial(jax.lax.custom_linear_solve, solve=solve, symmetric=True)
    return jax.lax.custom_root(gradient, start, refined, tangent_solve)
