"""ln(1 + x) in vector instructions.

In float64, JAX 0.9 calls the C library for each element on a CPU. That takes as long as seven other
operations, and is then a third of the time that a ranking formula needs.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np

_MANTISSA_BITS = 52
_ROOT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.int64).item()
# With |s| at most 0.172, the next term is below 1e-18 of the sum.
_TERMS = 11


def log1p(x: jax.Array) -> jax.Array:
    """`jnp.log1p`, to within three units of the last place."""
    return _compiled(x) if jnp.result_type(x) == jnp.float64 else jnp.log1p(x)


@jax.custom_jvp
def _series(x: jax.Array) -> jax.Array:
    """With 1 + x = 2^k (1 + f) and s = f / (2 + f), it is k ln 2 + 2 (s + s^3 / 3 + ...)."""
    whole = 1 + x
    bits = jax.lax.bitcast_convert_type(whole, jnp.int64)
    k = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    scaled = jax.lax.bitcast_convert_type(bits - (k << _MANTISSA_BITS), jnp.float64)
    # Near zero, adding 1 has lost the last digits of x.
    f = jnp.where(k == 0, x, scaled - 1)
    s = f / (2 + f)
    tail = jnp.zeros_like(s)
    for term in range(_TERMS - 1, 0, -1):
        tail = (tail + 2 / (2 * term + 1)) * (s * s)
    # 2 s is f - s f, in which the rounding of s matters less.
    value = k.astype(jnp.int32) * math.log(2) + (f - s * (f - tail))
    beyond = jnp.where(x == -1, -jnp.inf, jnp.where(x > 0, x, jnp.nan))
    return jnp.where((x > -1) & (x < jnp.inf), value, beyond)


_series.defjvps(lambda tangent, _, x: tangent / (1 + x))
_compiled = jax.jit(_series)
