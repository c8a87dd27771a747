"""Sorting many short rows side by side. XLA's own sort is ten times slower on a CPU."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap


@jax.custom_jvp
def ordered(rows: jax.Array) -> jax.Array:
    """Each of `rows` [row, value] in ascending order. They may hold infinity, but no NaN."""
    return _network(rows)


@ordered.defjvp
def _tangent(primals: Any, tangents: Any) -> Any:
    return jax.jvp(jnp.sort, primals, tangents)


@custom_vmap
def _network(rows: jax.Array) -> jax.Array:
    """Batcher's bitonic network, in which every exchange puts the smaller value first."""
    size = rows.shape[1]
    masks = [
        mask
        for level in range((size - 1).bit_length())
        for mask in (2 ** (level + 1) - 1, *(2**bit for bit in reversed(range(level))))
    ]
    position = np.arange(size, dtype=np.int32)

    def exchange(values: jax.Array, mask: Any) -> tuple[jax.Array, None]:
        partner = jnp.where(position ^ mask < size, position ^ mask, position)
        other = values.at[partner].get(mode="promise_in_bounds")
        return jnp.where((values < other) == (position < partner)[:, None], values, other), None

    # With the rows last, an exchange is one vector operation.
    return jax.lax.scan(exchange, rows.T, np.array(masks, np.int32))[0].T


@_network.def_vmap
def _side_by_side(count: int, batched: Any, rows: jax.Array) -> tuple[jax.Array, bool]:
    return _network(rows.reshape(-1, rows.shape[-1])).reshape(rows.shape), True
