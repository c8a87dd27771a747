"""Constants tuned by gradient descent."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import inputs
from jaxstrijov._base.hashing import ByValue
from jaxstrijov.superposition._formula import Formula
from jaxstrijov.superposition._grammar import Grammar
from jaxstrijov.superposition._interpreter import Programs, evaluate, leaf_columns

# Five thousand times the default, and minutes for a formula on a small table.
_MOST_STEPS = 1_000_000


class _Descent(NamedTuple):
    """Where the descent stands, and the best place that it has passed."""

    shift: jax.Array
    optimiser: Any
    best_shift: jax.Array
    best_loss: jax.Array


def tune(
    formulas: Iterable[str | Formula],
    grammar: Grammar,
    loss: Callable[..., jax.Array],
    X: Any,
    *shared: Any,
    steps: int = 200,
    learning_rate: float = 0.1,
    digits: int = 4,
) -> list[Formula]:
    """The same formulas with constants that lower a loss, by Adam on a cosine schedule.

    One compiled program tunes them all. Each keeps the best constants that it passed.

    Args:
        formulas: The starting points.
        grammar: Their grammar.
        loss: `loss(values, *shared)` is a differentiable scalar, for a formula's values [row].
        X: [row, leaf].
        *shared: Further arrays for `loss`, such as the target.
        steps: Gradient steps for each formula.
        learning_rate: The first step, as a share of each constant.
        digits: The significant digits that a constant keeps.

    >>> import numpy as np
    >>> from jaxstrijov import superposition
    >>> X = np.linspace(1, 2, 9)[:, None]
    >>> def loss(values, y):
    ...     return ((values - y) ** 2).mean()
    >>> superposition.tune(["2 * x"], superposition.Grammar(["x"], ["*"]), loss, X, 3.5 * X[:, 0])
    [Formula('3.5 * x')]
    """
    descend = functools.partial(
        _descend,
        ByValue(loss),
        inputs.count(steps, "steps", high=_MOST_STEPS),
        inputs.number(learning_rate, "learning_rate", 0, strict=True),
    )
    digits = inputs.count(digits, "digits", high=17)
    tuned = grammar.parse_all(formulas)
    inputs.check_aligned(X=X, **{f"shared[{place}]": array for place, array in enumerate(shared)})
    if chosen := [index for index, formula in enumerate(tuned) if formula.constants]:
        programs = grammar.encode([tuned[index] for index in chosen])
        X = leaf_columns(programs, X)
        # A gradient keeps the rows of every step.
        item_bytes = 8 * X.size * programs.constants.shape[1]
        # On a CPU one descent is work enough, and any number of formulas share its compilation.
        chunk = 1 if batch.on_cpu() else None
        constants = batch.map(
            descend, programs, X, *shared, item_bytes=item_bytes, chunk=chunk, label="Tuning"
        )
        for index, row in zip(chosen, np.asarray(constants).tolist(), strict=True):
            tuned[index] = tuned[index].with_constants(row).rounded(digits)
    return tuned


def _descend(
    loss: ByValue, steps: int, learning_rate: float, program: Programs, X: jax.Array, *shared: Any
) -> jax.Array:
    import optax

    programs = jax.tree.map(lambda leaf: leaf[None], program)
    start = program.constants.astype(X.dtype)
    # Steps are relative, because the constants of one formula differ by orders of magnitude.
    scale = jnp.where(start == 0, 1, jnp.abs(start))
    optimiser = optax.adam(optax.cosine_decay_schedule(learning_rate, steps), b1=0.8, b2=0.95)

    def objective(shift: jax.Array) -> jax.Array:
        moved = programs.with_constants((start + scale * shift)[None])
        return loss(evaluate(moved, X)[0], *shared).astype(X.dtype)

    def step(_: jax.Array, state: _Descent) -> _Descent:
        value, gradient = jax.value_and_grad(objective)(state.shift)
        best_shift = jnp.where(value < state.best_loss, state.shift, state.best_shift)
        gradient = jnp.where(jnp.isfinite(gradient), gradient, 0)
        update, inner = optimiser.update(gradient, state.optimiser)
        # After a step out of the formula's domain, go halfway back to the best place.
        shift = jnp.where(jnp.isfinite(value), state.shift + update, (state.shift + best_shift) / 2)
        return _Descent(shift, inner, best_shift, jnp.fmin(value, state.best_loss))

    zero = jnp.zeros_like(start)
    first = _Descent(zero, optimiser.init(zero), zero, jnp.array(jnp.inf, X.dtype))
    return start + scale * jax.lax.fori_loop(0, steps + 1, step, first).best_shift
