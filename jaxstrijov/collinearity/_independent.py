"""Which columns are linear combinations of earlier ones."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base.linalg import matmul


def triangular_inverse(triangle: jax.Array) -> jax.Array:
    """The inverse of an upper triangle; not finite if it is singular."""
    identity = jnp.eye(len(triangle), dtype=triangle.dtype)
    return jax.lax.linalg.triangular_solve(triangle, identity, left_side=True)


def all_independent(factor: jax.Array, noise: jax.Array) -> jax.Array:
    """A cheap test that `dependent` would find nothing in any subset. It may miss, but not err."""
    rows, count = factor.shape
    if rows <= count:
        # Only a factor that kept a spare row is known to be a triangle.
        return jnp.bool_(False)
    return jnp.square(noise[:, None] * triangular_inverse(factor[:count])).sum() < 1


class _Basis(NamedTuple):
    """Orthonormal `vectors` [slot, row], each a `mixture` [slot, slot] of the columns kept."""

    vectors: jax.Array
    mixture: jax.Array
    noise: jax.Array
    size: jax.Array
    waiting: jax.Array
    dependent: jax.Array


def dependent(factor: jax.Array, noise: jax.Array, selected: jax.Array) -> jax.Array:
    """Mark each selected column that the selected ones before it span, by Gram-Schmidt."""
    slots = min(factor.shape)

    def take_next(basis: _Basis) -> _Basis:
        column = jnp.argmax(basis.waiting)
        rest, parts = factor[:, column], jnp.zeros_like(basis.noise)
        # One pass leaves rounding of the column's size in a rest that may be far smaller.
        for _ in range(2):
            overlap = matmul(basis.vectors, rest)
            rest, parts = rest - matmul(overlap, basis.vectors), parts + overlap
        mixture = (-matmul(parts, basis.mixture)).at[basis.size].set(1)
        noises = basis.noise.at[basis.size].set(noise[column])
        length = jnp.linalg.norm(rest)
        # Large coefficients amplify the rounding of the columns that they multiply.
        new = length > jnp.linalg.norm(mixture * noises)
        scale = jnp.where(new, 1 / length, 0)
        return _Basis(
            basis.vectors.at[basis.size].set(rest * scale),
            basis.mixture.at[basis.size].set(mixture * scale),
            noises,
            basis.size + new,
            basis.waiting.at[column].set(False),
            basis.dependent.at[column].set(~new),
        )

    def zeros(*shape: int) -> jax.Array:
        return jnp.zeros((slots, *shape), factor.dtype)

    empty = _Basis(zeros(len(factor)), zeros(slots), zeros(), jnp.int32(0), selected, selected)
    return jax.lax.while_loop(
        lambda basis: basis.waiting.any() & (basis.size < slots), take_next, empty
    ).dependent
