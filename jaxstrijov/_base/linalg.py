"""Small linear algebra that the kernels share."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp


def matmul(a: jax.Array, b: jax.Array) -> jax.Array:
    """`a @ b` at full precision; a GPU's default for float32 is TF32.

    A CPU's default is full already, and asking for it there costs JAX 0.12 its fast kernels.
    """
    if jnp.result_type(a, b) == jnp.float64:
        return jnp.matmul(a, b)
    highest = functools.partial(jnp.matmul, precision=jax.lax.Precision.HIGHEST)
    return jax.lax.platform_dependent(a, b, cpu=jnp.matmul, default=highest)


def epsilon(array: jax.Array) -> float:
    """The rounding unit of an array's dtype, from which every tolerance derives."""
    return float(jnp.finfo(array.dtype).eps)


def divide(numerator: jax.Array | float, denominator: jax.Array) -> jax.Array:
    """The quotient, or 0 with a zero gradient where the denominator is 0."""
    zero = denominator == 0
    return jnp.where(zero, 0, numerator / jnp.where(zero, 1, denominator))


def root(square: jax.Array) -> jax.Array:
    """The square root, or 0 with a zero gradient where `square` is not positive."""
    empty = square <= 0
    return jnp.where(empty, 0, jnp.sqrt(jnp.where(empty, 1, square)))


class Centred(NamedTuple):
    """Columns less their weighted means."""

    values: jax.Array
    mean: jax.Array


def centre(X: jax.Array, weights: jax.Array) -> Centred:
    """Centre the columns of X [row, column], or a vector. A constant becomes exactly zero.

    The mean is taken of differences from one row that counts, so that seven copies of 14.3 leave no
    rounding noise for a later rescaling to blow up.
    """
    origin = jax.lax.stop_gradient(X[jnp.argmax(weights)])
    shifted = X - origin[None]
    # A sum fuses with the subtraction, where a product would store the table once more.
    shift = (jnp.expand_dims(weights / weights.sum(), range(1, X.ndim)) * shifted).sum(axis=0)
    return Centred(shifted - shift[None], origin + shift)
