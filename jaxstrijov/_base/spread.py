"""How much a column varies, and when that is only rounding."""

import jax
import jax.numpy as jnp

from jaxstrijov._base.linalg import divide, epsilon, root

# The roundings that a stored value may have been through, such as a sum or a change of units.
ROUNDINGS = 4


def norms(columns: jax.Array) -> jax.Array:
    """The norm of each column of [row, column], even where its squares would overflow or vanish."""
    peak = jax.lax.stop_gradient(jnp.abs(columns).max(axis=0))
    return peak * root(jnp.square(divide(columns, peak[None])).sum(axis=0))


def is_rounding(spread: jax.Array, mean: jax.Array) -> jax.Array:
    """Whether a standard deviation is that of a constant, such as 0.3 and 0.1 + 0.2.

    Such a column must not pass for a direction, which rescaling would make as long as any other.
    """
    return spread <= ROUNDINGS * epsilon(spread) * abs(mean)


def spreads(centred: jax.Array, mean: jax.Array) -> jax.Array:
    """The standard deviations of centred columns whose rows carry the roots of their shares."""
    spread = norms(centred)
    return jnp.where(is_rounding(spread, mean), 0, spread)
