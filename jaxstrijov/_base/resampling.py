"""Folds and resamples, as functions of a key and of the rows' weights."""

import jax
import jax.numpy as jnp


def row_noise(key: jax.Array, rows: int) -> jax.Array:
    """Random bits for each row, which do not depend on how many rows follow it."""
    with jax.threefry_partitionable(True):
        return jax.random.bits(key, (rows,), jnp.uint32)


def fold_of_row(
    key: jax.Array, weights: jax.Array, folds: int, strata: jax.Array | None = None
) -> jax.Array:
    """Deal the rows into `folds` random folds of equal size, within each stratum if given.

    Rows of weight zero are dealt last, so padding changes no other row's fold. The copies of a
    resampled row are one weight, and so never stand on both sides of a split.
    """
    rows = len(weights)
    keys = [row_noise(key, rows), *([] if strata is None else [strata]), weights == 0]
    turn = jnp.arange(rows, dtype=jnp.int32)
    return jnp.zeros_like(turn).at[jnp.lexsort(keys)].set(turn % folds)
