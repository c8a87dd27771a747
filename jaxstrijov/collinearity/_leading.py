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


def total(array: jax.Array) -> jax.Array:
    """The sum over the last axis as a product: one kernel on a CPU, where `sum` takes two."""
    return matmul(array, jnp.ones(array.shape[-1], array.dtype))


def _power(matrix: jax.Array, previous: jax.Array) -> Power:
    matrix = matrix * (1 / total(jnp.diagonal(matrix)))
    diagonal = total(jnp.square(matrix))
    return Power(matrix, diagonal, total(diagonal), previous)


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
    return total(total(power.matrix * matmul(matrix, power.matrix))) / power.purity


def largest_share(inverse: jax.Array, tie: jax.Array) -> jax.Array:
    """The index with the largest share of its diagonal entry in the leading eigenspace.

    For an inverse Gram matrix, that is Belsley's largest variance proportion on the weakest
    components. The last index wins among equals, and zero rows take no part.
    """
    variance = jnp.diagonal(inverse)
    scale = jnp.where(variance > 0, 1 / variance, 0)

    def decided(power: Power) -> jax.Array:
        share = power.diagonal * scale
        best = jnp.argmax(share)
        assured = share[best] - power.remainder() * scale[best]
        return total((share >= assured * (1 - tie)).astype(share.dtype)) == 1

    # A shift below half the largest eigenvalue keeps that one in the lead, and widens its gap.
    shifted = inverse - jnp.diag(jnp.where(variance > 0, 0.45 * variance.max(), 0))
    share = raised(matmul(shifted, shifted), tie, decided).diagonal * scale
    return last(share >= share.max() * (1 - tie))


def last(mask: jax.Array) -> jax.Array:
    """The position of the last true entry."""
    return len(mask) - 1 - jax.lax.argmax(mask[::-1], 0, jnp.int32)
