"""Folds and resamples, as functions of a key and of the rows' weights."""

import jax
import jax.numpy as jnp


def row_noise(key: jax.Array, rows: int) -> jax.Array:
    """Random bits for each row, which do not depend on how many rows follow it."""
    with jax.threefry_partitionable(True):
        return jax.random.bits(key, (rows,), jnp.uint32)


def shuffled(key: jax.Array, weights: jax.Array, strata: jax.Array | None = None) -> jax.Array:
    """The rows in random order, stratum by stratum if given.

    Rows of weight zero come last, so padding moves no other row.
    """
    keys = [row_noise(key, len(weights)), *([] if strata is None else [strata]), weights == 0]
    return jnp.lexsort(keys)


def fold_of_row(
    key: jax.Array, weights: jax.Array, folds: int, strata: jax.Array | None = None
) -> jax.Array:
    """Deal the `shuffled` rows into folds in turn, so that the folds are of equal size.

    The copies of a resampled row are one weight, and so never stand on both sides of a split.
    """
    turn = jnp.arange(len(weights), dtype=jnp.int32)
    return jnp.zeros_like(turn).at[shuffled(key, weights, strata)].set(turn % folds)
