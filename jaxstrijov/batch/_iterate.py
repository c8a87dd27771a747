"""Iterate a step over a state, as a search does over its generations."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov.batch import _checkpoint, _progress

_FILE = "state.npz"
_fold_in = jax.jit(jax.random.fold_in)


def iterate[State](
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
        state: A pytree of arrays. A step returns one of the same structure.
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
        _checkpoint.entry((steps, _checkpoint.numerics()), (step, state, key, until)) as store,
        _progress.task(label, steps) as advance,
    ):
        layout: Any = jax.tree.structure(state)
        number, state, earlier = _restore(store, state)
        advance(number)
        infos: list[list[np.ndarray]] = []
        while True:
            if store is not None:
                if layout != jax.tree.structure(state):
                    raise ValueError(
                        "To be saved, a state must keep its pytree structure from step to step."
                    )
                # A step may change an array in place, or donate it.
                before = [x.copy() if hasattr(x, "copy") else x for x in jax.tree.leaves(state)]
            state, info = step(_fold_in(key, np.uint32(number)), state)
            leaves, structure = jax.tree.flatten(info)
            last = number + 1 == steps or (until is not None and until(state))
            # The state before the step is saved, so a resumed loop always takes one, and learns
            # from it the structure of the infos.
            if store is not None and (last or store.is_due()):
                _save(store, number, before, _stacked(earlier, infos))
            infos.append([np.array(leaf)[None] for leaf in leaves])
            advance(1)
            number += 1
            if last:
                return state, jax.tree.unflatten(structure, _stacked(earlier, infos))


def _stacked(earlier: list[np.ndarray], infos: list[list[np.ndarray]]) -> list[np.ndarray]:
    return [np.concatenate(rows) for rows in zip(*filter(None, [earlier, *infos]), strict=True)]


def _save(
    store: _checkpoint.Store, number: int, leaves: list[Any], infos: list[np.ndarray]
) -> None:
    kinds = np.array([_kind(leaf) for leaf in leaves], str)
    leaves = [jax.random.key_data(leaf) if callers.is_key(leaf) else leaf for leaf in leaves]
    store.write(_FILE, [np.asarray(leaf) for leaf in (number, kinds, *leaves, *infos)])


def _kind(leaf: Any) -> str:
    """What a leaf must come back as. A state that starts as 0 may be a JAX array by now."""
    if callers.is_key(leaf):
        return str(jax.random.key_impl(leaf))
    kinds = {"jax": jax.Array, "array": np.ndarray, "scalar": np.generic, "python": object}
    return next(name for name, kind in kinds.items() if isinstance(leaf, kind))


def _leaf(kind: str, saved: np.ndarray) -> Any:
    match kind:
        case "array":
            return saved
        case "scalar":
            return saved[()]
        case "python":
            return saved.item()
    with callers.float64():
        array = jnp.asarray(saved)
    return array if kind == "jax" else jax.random.wrap_key_data(array, impl=kind)


def _restore[State](
    store: _checkpoint.Store | None, start: State
) -> tuple[int, State, list[np.ndarray]]:
    """The step to go on from, its state, and the stacked infos before it."""
    if store is None or _FILE not in store.names():
        return 0, start, []
    number, kinds, *saved = store.read(_FILE)
    state = jax.tree.unflatten(jax.tree.structure(start), map(_leaf, kinds.tolist(), saved))
    return int(number), state, saved[len(kinds) :]
