"""Singular values and variance proportions, which keep exact and near dependence apart."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base.linalg import divide, matmul
from jaxstrijov.collinearity._columns import Columns


class Spectrum(NamedTuple):
    """The components of a table, the strongest first.

    A wide table has only as many as rows. Its other singular values are 0, and their vectors would
    take columns x columns of memory, so those stay implicit as all that `vectors` leave.

    Attributes:
        values: Singular values [component], exactly 0 where they are rounding.
        vectors: Right singular vectors [component, column].
        involved: [column]: whether a column takes part in an exact dependence.
        beyond: [column]: the sum of squares on the implicit vectors.
    """

    values: jax.Array
    vectors: jax.Array
    involved: jax.Array
    beyond: jax.Array

    @property
    def implicit(self) -> int:
        """How many components have no vector."""
        return len(self.involved) - len(self.values)

    def condition_indices(self) -> jax.Array:
        """s_max / s_j, as many as columns."""
        values = jnp.pad(self.values, (0, self.implicit))
        return jnp.where(values == 0, jnp.inf, divide(values[0], values))

    def scaled(self) -> jax.Array:
        """v_ij / s_j, and 0 for s_j = 0: the root of the Gram matrix's pseudo-inverse."""
        return divide(self.vectors, self.values[:, None])

    def null_space(self) -> jax.Array:
        """The vectors of the zero singular values, with zero rows for the others."""
        return jnp.where((self.values == 0)[:, None] & self.involved[None], self.vectors, 0)

    def proportions(self) -> jax.Array:
        """Belsley's q [component, column], in the limit where a singular value is 0.

        One more row holds the sum over the implicit components, if there are any.
        """
        parts = jnp.square(jnp.where(self.involved[None], self.null_space(), self.scaled()))
        if self.implicit:
            parts = jnp.vstack([parts, jnp.where(self.involved, self.beyond, 0)])
        return divide(parts, parts.sum(axis=0, keepdims=True))

    def regression(self) -> jax.Array:
        """Row j: the shortest least-squares coefficients of column j on the other columns."""
        null, scaled = self.null_space(), self.scaled()
        # Row j is that of the null space's projector, or else of the inverse. With implicit
        # vectors, the projector is the identity less that on the other components.
        sign, basis = 1, null
        if self.implicit:
            sign, basis = -1, jnp.where(self.involved[None], self.vectors - null, 0)
        first = jnp.vstack([sign * basis, jnp.where(self.involved[None], 0, scaled)])
        second = jnp.vstack([basis, scaled])
        diagonal = (first * second).sum(axis=0)
        if self.implicit:
            diagonal = jnp.where(
                self.involved, self.beyond + jnp.square(null).sum(axis=0), diagonal
            )
        rows = matmul(-divide(first, diagonal[None]).T, second)
        return jnp.where(jnp.eye(len(rows), dtype=bool), 0, rows)


def spectrum(columns: Columns) -> Spectrum:
    """Decompose unit columns."""
    _, values, vectors = jnp.linalg.svd(columns.factor, full_matrices=False)
    column_noise, beyond = columns.noise(values[0]), _beyond(jax.lax.stop_gradient(vectors))
    noise = jnp.linalg.norm(vectors * column_noise[None], axis=1)
    null = values <= noise
    # Rounding leaks into a null vector in proportion to a column's variance. So a column is
    # involved if the null vectors, at the size of that rounding, would carry most of its variance.
    parts = jnp.square(vectors / jnp.maximum(values, noise)[:, None])
    balance = jnp.where(null[:, None], parts, -parts).sum(axis=0)
    involved = balance + beyond / jnp.square(column_noise.max()) > 0
    order = jnp.argsort(null, stable=True)
    return Spectrum(jnp.where(null, 0, values)[order], vectors[order], involved, beyond)


def _beyond(vectors: jax.Array) -> jax.Array:
    """Each axis's squared distance from the span of orthonormal `vectors`."""
    found, count = vectors.shape
    if found == count:
        return jnp.zeros_like(vectors[0])
    inside = jnp.square(vectors).sum(axis=0)
    # Subtracting from 1 would leave only rounding for an axis within the span, as `found` may be.
    nearest = jax.lax.top_k(inside, found)[1]
    rest = matmul(vectors[:, nearest].T, vectors).at[jnp.arange(found), nearest].add(-1)
    return (1 - inside).at[nearest].set(jnp.square(rest).sum(axis=1))


def inverse_diagonal(factor: jax.Array, scaled: jax.Array) -> jax.Array:
    """The diagonal of (FᵀF)⁺. A wide table has no derivative, and so needs no whole inverse."""
    if len(factor) < factor.shape[1]:
        return jnp.square(scaled).sum(axis=0)
    return jnp.diagonal(_inverse_gram(factor, scaled))


@jax.custom_jvp
def _inverse_gram(factor: jax.Array, scaled: jax.Array) -> jax.Array:
    """(FᵀF)⁺ from its root `scaled`, with a derivative in F that tied values do not break."""
    return matmul(scaled.T, scaled)


@_inverse_gram.defjvp
def _inverse_gram_jvp(
    primals: tuple[jax.Array, jax.Array], tangents: tuple[jax.Array, jax.Array]
) -> tuple[jax.Array, jax.Array]:
    inverse = _inverse_gram(*primals)
    change = matmul(matmul(primals[0], inverse).T, matmul(tangents[0], inverse))
    return inverse, -(change + change.T)
