"""Folds and resamples, as functions of a key and of the rows' weights."""

import jax
import jax.numpy as jnp
import numpy as np

# The constants of Threefry-2x32 (Salmon et al., 2011), which is JAX's default generator.
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = np.uint32(0x1BD11BDA)


def row_noise(key: jax.Array, rows: int) -> jax.Array:
    """Random bits for each row, which do not depend on how many rows follow it.

    They are those of `jax.random.bits`, whose rounds run as a loop on a CPU, three times slower.
    """
    first, second = jax.random.key_data(key)[-2:]
    schedule = (first, second, first ^ second ^ _PARITY)
    x, y = jnp.full(rows, first), jnp.arange(rows, dtype=jnp.uint32) + second
    for block in range(1, 6):
        for shift in _ROTATIONS[(block - 1) % 2]:
            x = x + y
            y = ((y << shift) | (y >> (32 - shift))) ^ x
        x, y = x + schedule[block % 3], y + schedule[(block + 1) % 3] + block
    return x ^ y


def shuffled(key: jax.Array, weights: jax.Array, strata: jax.Array | None = None) -> jax.Array:
    """The rows in random order, stratum by stratum if given.

    Rows of weight zero come last, so padding moves no other row.
    """
    keys = [row_noise(key, len(weights)), *([] if strata is None else [strata]), weights == 0]
    return jnp.lexsort(keys)


def fold_of_row(
    key: jax.Array, weights: jax.Array, folds: int | jax.Array, strata: jax.Array | None = None
) -> jax.Array:
    """Deal the `shuffled` rows into folds in turn, so that the folds are of equal size.

    The copies of a resampled row are one weight, and so never stand on both sides of a split.
    """
    turn = jnp.arange(len(weights), dtype=jnp.int32)
    return jnp.zeros_like(turn).at[shuffled(key, weights, strata)].set(turn % folds)
