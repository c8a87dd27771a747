"""Singular values and variance proportions, which keep exact and near dependence apart."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base.linalg import divide, matmul
from jaxstrijov.collinearity._columns import Columns


class Spectrum(NamedTuple):
    """As many components as columns, the strongest first.

    Attributes:
        values: Singular values [component], exactly 0 where they are rounding.
        vectors: Right singular vectors [component, column].
        involved: [column]: whether a column takes part in an exact dependence.
        most: How many values can be above 0. Products over those alone are cheap on a wide table.
    """

    values: jax.Array
    vectors: jax.Array
    involved: jax.Array
    most: int

    def condition_indices(self) -> jax.Array:
        """s_max / s_j [component]."""
        return jnp.where(self.values == 0, jnp.inf, divide(self.values[0], self.values))

    def scaled(self) -> jax.Array:
        """v_ij / s_j, and 0 for s_j = 0: the root of the Gram matrix's pseudo-inverse."""
        return divide(self.vectors[: self.most], self.values[: self.most, None])

    def null_space(self) -> jax.Array:
        """The vectors of the zero singular values, with zero rows for the others."""
        return jnp.where((self.values == 0)[:, None] & self.involved[None], self.vectors, 0)

    def proportions(self) -> jax.Array:
        """Belsley's q [component, column], in the limit where a singular value is 0."""
        finite = divide(self.vectors, self.values[:, None])
        parts = jnp.square(jnp.where(self.involved[None], self.null_space(), finite))
        return divide(parts, parts.sum(axis=0, keepdims=True))

    def regression(self) -> jax.Array:
        """Row j: the shortest least-squares coefficients of column j on the other columns."""
        null, found = self.null_space()[: self.most], self.vectors[: self.most]
        scaled = self.scaled()
        projector = matmul(null.T, null)
        if self.most < len(self.values):
            beyond = jnp.eye(len(self.values), dtype=found.dtype) - matmul(found.T, found)
            projector += jnp.where(self.involved[None], beyond, 0)
        rows = jnp.where(self.involved[:, None], projector, matmul(scaled.T, scaled))
        return jnp.fill_diagonal(-divide(rows, jnp.diagonal(rows)[:, None]), 0, inplace=False)


def spectrum(columns: Columns) -> Spectrum:
    """Decompose unit columns."""
    _, values, vectors = jnp.linalg.svd(columns.factor, full_matrices=False)
    found, count = vectors.shape
    if found < count:
        completed = jnp.linalg.qr(jax.lax.stop_gradient(vectors.T), mode="complete")[0].T
        vectors = jnp.concatenate([vectors, completed[found:]])
        values = jnp.pad(values, (0, count - found))
    noise = jnp.linalg.norm(vectors * columns.noise(values[0])[None], axis=1)
    null = values <= noise
    # Rounding leaks into a null vector in proportion to a column's variance. So a column is
    # involved if the null vectors, at the size of that rounding, would carry most of its variance.
    parts = jnp.square(vectors / jnp.maximum(values, noise)[:, None])
    involved = jnp.where(null[:, None], parts, -parts).sum(axis=0) > 0
    order = jnp.argsort(null, stable=True)
    return Spectrum(jnp.where(null, 0, values)[order], vectors[order], involved, found)


@jax.custom_jvp
def inverse_gram(factor: jax.Array, scaled: jax.Array) -> jax.Array:
    """(FᵀF)⁺ from its root `scaled`, with a derivative in F that tied values do not break."""
    return matmul(scaled.T, scaled)


@inverse_gram.defjvp
def _inverse_gram_jvp(
    primals: tuple[jax.Array, jax.Array], tangents: tuple[jax.Array, jax.Array]
) -> tuple[jax.Array, jax.Array]:
    inverse = inverse_gram(*primals)
    change = matmul(matmul(primals[0], inverse).T, matmul(tangents[0], inverse))
    return inverse, -(change + change.T)
