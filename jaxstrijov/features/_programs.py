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
from jaxstrijov.features._windows import HEAVY_BYTES

# Roughly the working memory for each value of an object in a light program.
_LIGHT_BYTES = 64
# On a CPU a chunk holds about this many values, and outlasts its dispatch. Long series overflow
# the cache up to the last size, as too few of them would not fill the vector loops that sort them.
_HEAVY_CHUNK, _LIGHT_CHUNK, _LONGEST_CHUNK = 2**12, 2**16, 2**17
_FEWEST_SIDE_BY_SIDE, _MOST_IN_CHUNK = 64, 1024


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
        size = values.size // len(values)
        return batch.map(
            functools.partial(_rows, self.stages, self.heavy),
            items,
            *shared,
            item_bytes=(HEAVY_BYTES if self.heavy else _LIGHT_BYTES) * size,
            vectorised=True,
            chunk=self._chunk(size) if batch.on_cpu() else None,
            label="Features",
        )

    def _chunk(self, size: int) -> int:
        """It does not depend on the number of objects, so one compilation serves for any number."""
        light = max(_LIGHT_CHUNK // size, min(_FEWEST_SIDE_BY_SIDE, _LONGEST_CHUNK // size))
        fitting = min(_HEAVY_CHUNK // size if self.heavy else light, _MOST_IN_CHUNK)
        return 1 << max(fitting.bit_length() - 1, 0)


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
