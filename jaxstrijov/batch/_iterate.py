"""Iterate a step over a state, as a search does over its generations."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov.batch import _progress

State = TypeVar("State")


def iterate(
    step: Callable[[jax.Array, State], tuple[State, Any]],
    state: State,
    steps: int,
    *,
    seed: int | jax.Array = 0,
    until: Callable[[State], bool] | None = None,
    label: str = "Steps",
) -> tuple[State, Any]:
    """Repeat `state, info = step(key, state)`, and return the last state and the stacked infos.

    Step i gets `jax.random.fold_in(key, i)`. The loop runs in Python, so a step may be jitted, be
    plain Python, or call `batch.map` itself.

    Args:
        step: Depends on nothing that changes, apart from its key and the state.
        state: A pytree of arrays.
        steps: The most steps to take.
        seed: An integer or a key.
        until: Ends the loop after the first step whose state satisfies it.
        label: The name of the progress bar.

    >>> from jaxstrijov import batch
    >>> batch.iterate(lambda key, total: (2 * total, total), 1, 4)
    (16, array([1, 2, 4, 8]))
    """
    steps = inputs.count(steps, "The number of steps")
    key = callers.as_key(seed)
    infos = []
    with _progress.task(label, steps) as advance:
        for number in range(steps):
            state, info = step(jax.random.fold_in(key, number), state)
            infos.append(jax.tree.map(np.asarray, info))
            advance(1)
            if until is not None and until(state):
                break
    return state, jax.tree.map(lambda *rows: np.stack(rows), *infos)
