"""Samples of a table's rows, as counts. In a batch these cost a few nanoseconds a row."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base.resampling import row_noise

# Up to this rate a Poisson count is read from its exact distribution, and never exceeds
# _LARGEST_EXACT (the chance is 5e-8). Above it, the expansion's probabilities are within 0.002.
_EXACT_RATE = 4.0
_LARGEST_EXACT = 18


def resample_counts(key: jax.Array, weights: jax.Array) -> jax.Array:
    """How often each row is drawn in one bootstrap resample, as int32.

    The resample is drawn with replacement and equal chances from the rows whose weight is not zero,
    and is as large as their number. Rows of weight zero, such as padding, change no other count.
    """
    present = weights != 0
    rows = len(weights)
    size = present.sum(dtype=jnp.int32)
    drawn = _below(row_noise(key, rows), size.astype(jnp.uint32)).astype(jnp.int32)
    wanted = (jnp.arange(rows, dtype=jnp.int32) < size).astype(jnp.int32)
    counts = jnp.zeros(rows, jnp.int32).at[drawn].add(wanted, mode="promise_in_bounds")
    return jnp.where(present, counts[jnp.cumsum(present, dtype=jnp.int32) - 1], 0)


def _below(bits: jax.Array, bound: jax.Array) -> jax.Array:
    """floor(bits * bound / 2**32), in 16-bit halves because 64-bit integers may be turned off."""
    high, low = bits >> 16, bits & 0xFFFF
    bound_high, bound_low = bound >> 16, bound & 0xFFFF
    middle = high * bound_low + ((low * bound_low) >> 16)
    carry = (low * bound_high + (middle & 0xFFFF)) >> 16
    return high * bound_high + (middle >> 16) + carry


def poisson_counts(keys: jax.Array, rates: jax.Array) -> jax.Array:
    """Poisson counts for a vector of rates and a vector of keys: float32 [rate, key].

    Each is the quantile of one uniform draw. So the cost does not grow with the rates, and with the
    same key a larger rate gives a larger count, which makes curves over sample sizes smooth. Large
    rates use the Cornish-Fisher expansion of the quantile.
    """
    rates = rates.astype(jnp.float32)[:, None]
    noise = jax.vmap(row_noise, (0, None), 1)(keys, len(rates))
    uniform = ((noise >> 9).astype(jnp.float32) + 0.5) / 2**23
    ratios = rates[None] / np.arange(1, _LARGEST_EXACT, dtype=np.float32)[:, None, None]
    chances = jnp.cumprod(jnp.concatenate([jnp.exp(-rates)[None], ratios]), axis=0)
    exact = sum((uniform > bound).astype(jnp.float32) for bound in jnp.cumsum(chances, axis=0))
    z = 2**0.5 * jax.lax.erf_inv(2 * uniform - 1)
    spread = jnp.sqrt(jnp.maximum(rates, _EXACT_RATE))
    expansion = rates + spread * z + (2 + z * z) / 6 - z * (2 + z * z) / (72 * spread)
    return jnp.where(rates <= _EXACT_RATE, exact, jnp.maximum(jnp.floor(expansion), 0))
