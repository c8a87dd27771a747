"""Iterate a step over a state, as a search does over its generations."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov.batch import _checkpoint, _progress

State = TypeVar("State")

_FILE = "state.npz"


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
        state: A pytree of arrays. A step returns one of the same structure, and changes none.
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
    with (
        _checkpoint.entry(step, state, steps, key, until) as store,
        _progress.task(label, steps) as advance,
    ):
        number, state, earlier = _restore(store, state)
        advance(number)
        infos: list[list[np.ndarray]] = []
        while True:
            before = state
            state, info = step(jax.random.fold_in(key, number), state)
            leaves, structure = jax.tree.flatten(info)
            last = number + 1 == steps or (until is not None and until(state))
            # The state before the step is saved, so a resumed loop always takes one, and learns
            # from it the structure of the infos.
            if store is not None and (last or store.is_due()):
                _save(store, number, before, state, _stacked(earlier, infos))
            infos.append([np.asarray(leaf)[None] for leaf in leaves])
            advance(1)
            number += 1
            if last:
                return state, jax.tree.unflatten(structure, _stacked(earlier, infos))


def _stacked(earlier: list[np.ndarray], infos: list[list[np.ndarray]]) -> list[np.ndarray]:
    return [np.concatenate(rows) for rows in zip(*filter(None, [earlier, *infos]), strict=True)]


def _save(
    store: _checkpoint.Store, number: int, state: Any, following: Any, infos: list[np.ndarray]
) -> None:
    if len({jax.tree.structure(state), jax.tree.structure(following)}) > 1:
        raise ValueError("To be saved, a state must keep its pytree structure from step to step.")
    leaves = [jax.random.key_data(x) if callers.is_key(x) else x for x in jax.tree.leaves(state)]
    store.write(_FILE, [np.asarray(leaf) for leaf in (number, *leaves, *infos)])


def _restore(store: _checkpoint.Store | None, start: State) -> tuple[int, State, list[np.ndarray]]:
    """The step to go on from, its state, and the stacked infos before it."""
    if store is None or _FILE not in store.names():
        return 0, start, []

    def like(model: Any, saved: np.ndarray) -> Any:
        if callers.is_key(model):
            return jax.random.wrap_key_data(jnp.asarray(saved), impl=jax.random.key_impl(model))
        if isinstance(model, jax.Array):
            return jnp.asarray(saved)
        return (
            saved[()] if saved.ndim or isinstance(model, np.ndarray | np.generic) else saved.item()
        )

    number, *saved = store.read(_FILE)
    models, structure = jax.tree.flatten(start)
    return (
        int(number),
        jax.tree.unflatten(structure, map(like, models, saved)),
        saved[len(models) :],
    )
