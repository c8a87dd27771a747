"""The leading eigenspace of a small positive semidefinite matrix, by repeated squaring.

A high power of the matrix, scaled to trace 1, tends to the projector on that space divided by its
dimension. So tied eigenvalues need no special case, and clustered ones cost only the logarithm of
their gap. At 50 columns a squaring costs a fiftieth of an eigendecomposition.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base.linalg import matmul


class Power(NamedTuple):
    """A power P of trace 1.

    Attributes:
        matrix: P.
        diagonal: That of P², which costs no product.
        purity: The trace of P². It rises with the power, to 1 over the number of tied eigenvalues.
        previous: The purity one step earlier.
    """

    matrix: jax.Array
    diagonal: jax.Array
    purity: jax.Array
    previous: jax.Array

    def remainder(self) -> jax.Array:
        """A bound on what the eigenvalues of P after the first add to any entry of P²."""
        first = (1 + jnp.sqrt(jnp.maximum(2 * self.purity - 1, 0))) / 2
        return jnp.where(self.purity > 0.5, jnp.square(1 - first), 1)


def _power(matrix: jax.Array, previous: jax.Array) -> Power:
    matrix = matrix * (1 / jnp.diagonal(matrix).sum())
    diagonal = jnp.square(matrix).sum(axis=0)
    return Power(matrix, diagonal, diagonal.sum(), previous)


def raised(matrix: jax.Array, tie: jax.Array, enough: Callable[[Power], jax.Array]) -> Power:
    """Square until the power is `enough`, or all that is left of it is tied to a relative `tie`."""

    def unsettled(power: Power) -> jax.Array:
        # The purity moves by the square of the relative gap between the eigenvalues left.
        return (power.purity > power.previous * (1 + tie * tie)) & ~enough(power)

    def step(power: Power) -> Power:
        square = matmul(power.matrix, power.matrix)
        return _power(matmul(square, square), power.purity)

    return jax.lax.while_loop(unsettled, step, _power(matrix, jnp.zeros((), matrix.dtype)))


def largest_eigenvalue(matrix: jax.Array, tie: jax.Array) -> jax.Array:
    """The largest eigenvalue, to a relative error below `tie`. A zero matrix costs nothing."""
    power = raised(matrix, tie, lambda power: power.remainder() < tie * tie)
    return (power.matrix * matmul(matrix, power.matrix)).sum() / power.purity


def largest_share(inverse: jax.Array, tie: jax.Array) -> jax.Array:
    """The index with the largest share of its diagonal entry in the leading eigenspace.

    For an inverse Gram matrix, that is Belsley's largest variance proportion on the weakest
    components. The last index wins among equals, and zero rows take no part.
    """
    variance = jnp.diagonal(inverse)
    scale = jnp.where(variance > 0, 1 / variance, 0)

    def decided(power: Power) -> jax.Array:
        assured = ((power.diagonal - power.remainder()) * scale).max()
        return (power.diagonal * scale >= assured * (1 - tie)).sum() == 1

    share = raised(inverse, tie, decided).diagonal * scale
    position = jnp.arange(len(share), dtype=jnp.int32)
    return jnp.where(share >= share.max() * (1 - tie), position, 0).max()
