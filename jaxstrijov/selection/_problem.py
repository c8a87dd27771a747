"""A table made ready for selectors: standardised, and split into folds once for all of them."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxstrijov._base import resampling
from jaxstrijov._base.inputs import Data
from jaxstrijov._base.linalg import divide, epsilon, matmul, root
from jaxstrijov._base.spread import spreads
from jaxstrijov.selection import _sweeps
from jaxstrijov.selection._moments import Moments, Tall, is_wide, moments, scaled

# From this many columns per row on, the full model leaves too little to estimate the noise from.
_CROWDED = 0.8


def is_crowded(features: int, rows: jax.Array | int) -> jax.Array | bool:
    """Whether there are about as many columns as rows, or more."""
    return features >= _CROWDED * rows


class Problem:
    """The moments of the standardised table and of its folds. It lives inside one trace.

    Attributes:
        scales: The standard deviation of each column and, last, of y.
        whole: The moments of all rows, in which every column that varies, and y, have variance 1.
        training: A stack of moments: the rows outside each fold, and last `whole`.
        held_out: The rows of each fold, centred as its training rows are. Their errors add up to
            the cross-validated mean squared error.
        rows: The total weight behind each of `training`.
        ranks: The most independent columns that each of `training` can have.
        once: `once(work, *settings)` is `work(self, *settings)`, shared by the selectors that ask.
            Call it outside JAX's loops, whose values must not be kept.
    """

    def __init__(self, key: jax.Array, table: Data, folds: int) -> None:
        self.table = scaled(table)
        split = _wide_folds if is_wide(table.X) else _tall_folds
        # Row i of the shuffled table goes to fold i mod folds; the index past the end is no row.
        order = resampling.shuffled(key, table.weights)
        order = jnp.pad(order, (0, -len(order) % folds), constant_values=len(order))
        members = order.reshape(-1, folds).T
        share = root(table.weights / table.weights.sum())
        centred = jnp.column_stack([self.table.X, self.table.y])
        self.scales = spreads(centred, jnp.append(self.table.x_mean, self.table.y_mean))
        columns = jnp.column_stack([centred * divide(1, self.scales)[None], share])
        self.training, self.held_out = split(columns, members)
        self.whole: Moments = jax.tree.map(lambda leaf: leaf[-1], self.training)

        inside = table.weights.at[members].get(mode="fill", fill_value=0)
        self.rows = inside.sum() - jnp.pad(inside.sum(axis=1), (0, 1))
        self.ranks = (inside > 0).sum() - jnp.pad((inside > 0).sum(axis=1), (0, 1)) - 1
        self.features = table.X.shape[1]
        self.crowded = is_crowded(self.features, self.ranks[-1] + 1)
        self.once: Callable[..., Any] = functools.cache(lambda work, *more: work(self, *more))

    def in_table_units(self, coef: jax.Array) -> jax.Array:
        """Standardised coefficients in the units of X and y."""
        return coef * divide(self.scales[-1], self.scales[:-1])


def above_rounding(error: jax.Array) -> jax.Array:
    """A standardised error, floored so that all perfect fits are equal and size decides."""
    return jnp.maximum(error, _sweeps.LEAST_PIVOT * epsilon(error))


def _tall_folds(columns: jax.Array, members: jax.Array) -> tuple[Tall, Tall]:
    """One product gives every fold's Gram matrix; a training set's is a difference of two."""
    blocks = columns.at[members].get(mode="fill", fill_value=0)
    inside = matmul(blocks.mT, blocks)
    outside = inside.sum(axis=0, keepdims=True) - jnp.pad(inside, ((0, 1), (0, 0), (0, 0)))

    def training(sums: jax.Array) -> tuple[Tall, jax.Array]:
        mean = sums[-1, :-1] / sums[-1, -1]
        gram = sums[:-1, :-1] / sums[-1, -1] - jnp.outer(mean, mean)
        # A column that varies only within the fold is constant outside it, not rounding noise.
        varies = jnp.diagonal(gram) > _sweeps.ROUNDING * epsilon(gram)
        return Tall.split(jnp.where(varies[:, None] & varies[None], gram, 0)), mean

    def held_out(sums: jax.Array, mean: jax.Array) -> Tall:
        shift = jnp.outer(mean, sums[-1, :-1] - sums[-1, -1] * mean / 2)
        return Tall.split(sums[:-1, :-1] - shift - shift.T)

    trained, means = jax.vmap(training)(outside)
    return trained, jax.vmap(held_out)(inside, means[:-1])


def _wide_folds(columns: jax.Array, members: jax.Array) -> tuple[Moments, Moments]:
    values, share = columns[:, :-1], columns[:, -1]

    def training(fold: jax.Array) -> tuple[Moments, jax.Array]:
        kept = jnp.ones_like(share).at[fold].set(0, mode="drop")
        weight = matmul(kept * share, share)
        mean = matmul(kept * share, values) / weight
        rows = (values - jnp.outer(share, mean)) * (kept / root(weight))[:, None]
        rows = jnp.where(
            jnp.square(rows).sum(axis=0)[None] > _sweeps.ROUNDING * epsilon(rows), rows, 0
        )
        return moments(rows[:, :-1], rows[:, -1]), mean

    def held_out(fold: jax.Array, mean: jax.Array) -> Moments:
        rows = (values - jnp.outer(share, mean)).at[fold].get(mode="fill", fill_value=0)
        return moments(rows[:, :-1], rows[:, -1])

    no_fold = jnp.full_like(members[:1], len(share))
    trained, means = jax.vmap(training)(jnp.concatenate([members, no_fold]))
    return trained, jax.vmap(held_out)(members, means[:-1])
