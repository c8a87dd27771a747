"""The linear algebra of a Newton step. Fits lie side by side on the last axis of every array."""

from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.linalg import matmul

# Beyond this many columns LAPACK's blocked Cholesky beats elimination across the batch.
_MOST_ELIMINATED = 20
# The most products of pairs of columns to store, which is 128 MiB.
_MOST_PRODUCTS = 1 << 25


class Direction(NamedTuple):
    """A solution [column, fit], and each matrix's least pivot over its largest diagonal entry."""

    step: jax.Array
    pivot: jax.Array


class Design(Protocol):
    """What `newton` needs to know about a design matrix X and a ridge matrix R.

    X includes the intercept's column, and its columns have a scale near 1.
    """

    def logits(self, coef: jax.Array) -> jax.Array:
        """X @ coef, [row, fit]."""

    def gradient(self, residuals: jax.Array) -> jax.Array:
        """X.T @ residuals, [column, fit]."""

    def shrinkage(self, coef: jax.Array) -> jax.Array:
        """R @ coef, the gradient of the ridge penalty."""

    def direction(self, curvature: jax.Array, gradient: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Solve (X.T diag(curvature) X + R) step = gradient.

        It returns the steps, [column, fit], and each matrix's least pivot over its largest diagonal
        entry, [fit]. An iterative solver gives pivots of 1.
        """


class Batched(Design, Protocol):
    """A design for `newton_batch`, whose directions may have less precision than its gradients."""

    def take(self, fits: jax.Array) -> Design:
        """The design of some fits alone, at full precision."""


def solve(matrices: jax.Array, vectors: jax.Array) -> Direction:
    """Solve positive definite systems, [column, column, fit], in the dtype of the matrices."""
    size, vectors = len(vectors), vectors.astype(matrices.dtype)
    largest = jnp.diagonal(matrices).max(axis=-1)
    if size > _MOST_ELIMINATED:
        factors = jax.lax.linalg.cholesky(jnp.moveaxis(matrices, -1, 0), symmetrize_input=False)
        step = jax.scipy.linalg.cho_solve((factors, True), vectors.T[..., None])[..., 0].T
        return Direction(step, jnp.diagonal(factors, axis1=1, axis2=2).min(axis=-1) ** 2 / largest)

    def eliminate(k: jax.Array, state: Direction) -> Direction:
        tableau = state.step
        row = tableau[k] / tableau[k, k][None]
        reduced = (tableau - tableau[:, k, None] * row[None]).at[k].set(row)
        return Direction(reduced, jnp.minimum(state.pivot, tableau[k, k]))

    # With the batch last, each step of Gauss-Jordan elimination is one vector operation.
    start = Direction(jnp.concatenate([matrices, vectors[:, None]], axis=1), largest)
    tableau, pivot = jax.lax.fori_loop(0, size, eliminate, start)
    return Direction(tableau[:, -1], pivot / largest)


def _pair_index(columns: int) -> np.ndarray:
    """Where the product of columns i and j stands among the stored products."""
    i, j = np.triu_indices(columns)
    index = np.empty((columns, columns), np.int32)
    index[i, j] = index[j, i] = np.arange(len(i))
    return index


class Shared(NamedTuple):
    """One X [row, column] for all fits, which differ in their rows' weights or outcomes."""

    X: Array
    ridge: Array

    def for_many(self) -> "Shared | Multiplied":
        """The design to give `newton_batch`: with products, unless they take too much memory."""
        rows, columns = self.X.shape
        if rows * columns * (columns + 1) // 2 > _MOST_PRODUCTS:
            return self
        transposed = self.X.T.copy()
        rough = transposed.astype(np.float32)
        pairs = [(rough[j : j + 1], rough[j:]) for j in range(columns)]
        if not isinstance(rough, np.ndarray):
            return Multiplied(self, transposed, jnp.concatenate([a * b for a, b in pairs]))
        # Written where JAX will read them: each copy takes longer than the multiplication.
        products = inputs.aligned_empty((columns * (columns + 1) // 2, rows), rough.dtype)
        for pair, start in zip(pairs, np.diagonal(_pair_index(columns)), strict=True):
            np.multiply(*pair, out=products[start : start + len(pair[1])])
        return Multiplied(self, transposed, products)

    @property
    def item_bytes(self) -> int:
        """Roughly the memory of one fit, for the batch driver."""
        rows, columns = self.X.shape
        return 8 * (rows + columns) * (columns + 2)

    def logits(self, coef: jax.Array) -> jax.Array:
        return matmul(self.X, coef)

    def gradient(self, residuals: jax.Array) -> jax.Array:
        # For one fit, a CPU computes this several times as fast as X.T @ residuals.
        return matmul(residuals.T, self.X).T

    def shrinkage(self, coef: jax.Array) -> jax.Array:
        return matmul(self.ridge, coef)

    def hessian(self, curvature: jax.Array) -> jax.Array:
        """X.T diag(curvature) X + R, [column, column, fit]."""
        weighted = curvature.T[:, None, :] * self.X.T[None]
        return jnp.moveaxis(matmul(weighted, self.X), 0, -1) + self.ridge[..., None]

    def direction(self, curvature: jax.Array, gradient: jax.Array) -> Direction:
        return solve(self.hessian(curvature), gradient)

    def take(self, fits: jax.Array) -> "Shared":
        return self


class Multiplied(NamedTuple):
    """A shared X with the products of all pairs of its columns, [pair, row].

    The Hessians of a whole batch are then one matrix product. They are rounded to float32, which is
    twice as fast and costs no accuracy: the gradient alone says where the optimum is.
    """

    shared: Shared
    transposed: Array
    products: Array

    @property
    def item_bytes(self) -> int:
        """Roughly the memory of one fit, for the batch driver."""
        rows, columns = self.shared.X.shape
        size = 12 * (rows + columns**2)
        # Products that have left a CPU's cache are read again for each chunk, so chunks must be
        # wide there, even if that takes more memory than the driver would like.
        return min(size, max(1 << 15, rows)) if batch.on_cpu() else size

    def logits(self, coef: jax.Array) -> jax.Array:
        return self.shared.logits(coef)

    def gradient(self, residuals: jax.Array) -> jax.Array:
        return matmul(self.transposed, residuals)

    def shrinkage(self, coef: jax.Array) -> jax.Array:
        return self.shared.shrinkage(coef)

    def direction(self, curvature: jax.Array, gradient: jax.Array) -> Direction:
        gram = matmul(self.products, curvature.astype(jnp.float32))[_pair_index(len(gradient))]
        return solve(gram + self.shared.ridge[..., None].astype(jnp.float32), gradient)

    def take(self, fits: jax.Array) -> Shared:
        return self.shared


class Selected(NamedTuple):
    """Each fit uses some columns of one X, [slot, fit]. X's last column is zero, for idle slots."""

    table: Shared | Multiplied
    columns: jax.Array

    def _own(self, table: Shared) -> jax.Array:
        return table.X.T[self.columns.T]

    def logits(self, coef: jax.Array) -> jax.Array:
        if isinstance(self.table, Shared):
            return matmul(coef.T[:, None], self._own(self.table))[:, 0].T
        fits = jnp.arange(coef.shape[1])[None]
        spread = jnp.zeros((len(self.table.transposed), coef.shape[1]), coef.dtype)
        return self.table.logits(spread.at[self.columns, fits].set(coef))

    def gradient(self, residuals: jax.Array) -> jax.Array:
        if isinstance(self.table, Shared):
            return matmul(self._own(self.table), residuals.T[..., None])[..., 0].T
        return _pick(self.table.gradient(residuals), self.columns)

    def shrinkage(self, coef: jax.Array) -> jax.Array:
        return jnp.zeros_like(coef)

    def direction(self, curvature: jax.Array, gradient: jax.Array) -> Direction:
        if isinstance(self.table, Shared):
            total, own = self.table.X.shape[1], self._own(self.table)
            gram = jnp.moveaxis(matmul(own * curvature.T[:, None], own.mT), 0, -1)
        else:
            total = len(self.table.transposed)
            i, j = np.triu_indices(len(self.columns))
            low, high = self.columns[i], self.columns[j]
            pairs = low * total - low * (low + 1) // 2 + high
            packed = _pick(matmul(self.table.products, curvature.astype(jnp.float32)), pairs)
            gram = packed[_pair_index(len(self.columns))]
        idle = np.eye(len(gram), dtype=bool)[..., None] & (self.columns == total - 1)[None]
        return solve(jnp.where(idle, gram[:1, :1], gram), gradient)

    def take(self, fits: jax.Array) -> "Selected":
        return Selected(self.table.take(fits), self.columns[:, fits])


def _pick(values: jax.Array, index: jax.Array) -> jax.Array:
    return jnp.take_along_axis(values, index, axis=0, mode="promise_in_bounds")
