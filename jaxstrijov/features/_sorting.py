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
    position = jnp.arange(size, dtype=jnp.int32)

    def after(values: jax.Array, masks: Any, places: jax.Array) -> jax.Array:
        """What stands in these places after an exchange by each mask in turn."""
        if not len(masks):
            return values.at[places].get(mode="promise_in_bounds", wrap_negative_indices=False)
        partners = jnp.where(places ^ masks[-1] < size, places ^ masks[-1], places)
        own, other = (after(values, masks[:-1], each) for each in (places, partners))
        return jnp.where((own < other) == (places < partners)[:, None], own, other)

    # With the rows last, an exchange is one vector operation. Each pass copies the values, so it
    # makes two exchanges; the mask 0 changes nothing.
    pairs = np.array(masks + [0] * (len(masks) % 2), np.int32).reshape(-1, 2)
    return jax.lax.scan(lambda values, two: (after(values, two, position), None), rows.T, pairs)[
        0
    ].T


@_network.def_vmap
def _side_by_side(count: int, batched: Any, rows: jax.Array) -> tuple[jax.Array, bool]:
    return _network(rows.reshape(-1, rows.shape[-1])).reshape(rows.shape), True
