"""Primitives' functions as one compiled program, which `batch` runs over chunks of objects."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import callers
from jaxstrijov._base.results import Result, static
from jaxstrijov.features._frame import Parameters, Vocabulary

# Roughly the working memory for each value of an object, in a light and in a heavy program.
_LIGHT_BYTES, _HEAVY_BYTES = 64, 512
# A CPU's cache holds too few longer series to fill the vector loops that sort them side by side.
# Chunks that overflow it by this factor are nearly twice as fast.
_LONGEST_CACHED, _OVERFLOW = 512, 4


class _Stage(NamedTuple):
    """What compilation depends on."""

    apply: Callable[..., jax.Array]
    settings: tuple[tuple[str, Any], ...]


class Program(Result):
    """Several `apply` functions with their vocabularies, whose arrays are data and not code."""

    arrays: list[dict[str, Any]]
    stages: tuple[_Stage, ...] = static()
    heavy: bool = static()

    @classmethod
    def of(cls, pairs: Sequence[tuple[Any, Vocabulary]], heavy: bool) -> "Program":
        """Split each vocabulary into arrays and settings. Its lists of words stay behind."""
        stages, arrays = [], []
        for apply, vocabulary in pairs:
            entries = vocabulary.items()
            arrays.append({key: value for key, value in entries if isinstance(value, np.ndarray)})
            settings = [pair for pair in entries if not isinstance(pair[1], np.ndarray | list)]
            stages.append(_Stage(apply, tuple(sorted(settings))))
        return cls(arrays, tuple(stages), heavy)

    def run(self, items: Any, parameters: Sequence[Parameters]) -> Sequence[Any]:
        """Each function's matrix [object, column], from padded series or encoded rows."""
        shared = [list(parameters), self.arrays]
        if callers.from_jax(items, parameters):
            dtype = callers.float_dtype(items, parameters)
            # Copies, because JAX remembers an array's 32-bit form and would use it in float64 too.
            items, shared = jax.tree.map(
                lambda leaf: jnp.asarray(
                    leaf.astype(dtype if leaf.dtype.kind == "f" else leaf.dtype)
                ),
                (items, shared),
            )
        values = jax.tree.leaves(items)[0]
        item_bytes = (_HEAVY_BYTES if self.heavy else _LIGHT_BYTES) * values.size // len(values)
        if not self.heavy and values.shape[-1] > _LONGEST_CACHED and batch.on_cpu():
            item_bytes //= _OVERFLOW
        function = functools.partial(_rows, self.stages, self.heavy)
        return batch.map(
            function, items, *shared, item_bytes=item_bytes, vectorised=True, label="Features"
        )


def _rows(
    stages: tuple[_Stage, ...],
    heavy: bool,
    items: Any,
    parameters: list[Parameters],
    arrays: list[dict[str, jax.Array]],
) -> list[jax.Array]:
    def one(item: Any) -> list[jax.Array]:
        return [
            jnp.ravel(stage.apply(own, item, {**dict(stage.settings), **vocabulary}))
            for stage, own, vocabulary in zip(stages, parameters, arrays, strict=True)
        ]

    return jax.lax.map(one, items) if heavy and batch.on_cpu() else jax.vmap(one)(items)
