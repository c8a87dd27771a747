"""Constants tuned by gradient descent."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import callers, inputs, linalg
from jaxstrijov._base.hashing import ByValue
from jaxstrijov.superposition._formula import Formula
from jaxstrijov.superposition._grammar import Grammar
from jaxstrijov.superposition._interpreter import Programs, leaf_columns, run
from jaxstrijov.superposition._primitives import Primitive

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
        *shared: Further arrays for `loss`, such as the target. Their numbers must be finite.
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
    named = {f"shared[{place}]": array for place, array in enumerate(shared)}
    inputs.check_aligned(X=X, **named)
    shared = tuple(_checked(array, name) for name, array in named.items())
    if chosen := [index for index, formula in enumerate(tuned) if formula.constants]:
        programs = grammar.encode([tuned[index] for index in chosen])
        X = leaf_columns(programs, X)
        items = programs, np.array([len(tuned[index].constants) for index in chosen], np.int32)
        # The machine's memory and its derivative, and a row of slopes for each constant.
        item_bytes = (
            8 * len(X) * (2 * (X.shape[1] + programs.registers) + programs.constants.shape[1])
        )
        # On a CPU one descent is work enough, and any number of formulas share its compilation.
        chunk = 1 if batch.on_cpu() else None
        constants = batch.map(
            descend, items, X, *shared, item_bytes=item_bytes, chunk=chunk, label="Tuning"
        )
        for index, row in zip(chosen, np.asarray(constants).tolist(), strict=True):
            tuned[index] = tuned[index].with_constants(row).rounded(digits)
    return tuned


def _checked(value: Any, name: str) -> Any:
    """A list of numbers as an array. A NaN would leave every constant where it is, in silence."""
    if isinstance(value, list) and all(map(np.isscalar, value)):
        value = np.asarray(value)
    if hasattr(value, "ndim") and not (callers.from_jax(value) or np.iscomplexobj(value)):
        inputs.numeric(value, name)
    return value


def _descend(
    loss: ByValue,
    steps: int,
    learning_rate: float,
    item: tuple[Programs, jax.Array],
    X: jax.Array,
    *shared: Any,
) -> jax.Array:
    import optax

    program, count = item
    start = program.constants.astype(X.dtype)
    # Steps are relative, because the constants of one formula differ by orders of magnitude.
    scale = jnp.where(start == 0, 1, jnp.abs(start))
    optimiser = optax.adam(optax.cosine_decay_schedule(learning_rate, steps), b1=0.8, b2=0.95)

    def step(_: jax.Array, state: _Descent) -> _Descent:
        values, slopes = _slopes(program.with_constants(start + scale * state.shift), count, X)
        value, pull = jax.value_and_grad(lambda v: loss(v, *shared).astype(X.dtype))(values)
        gradient = scale * linalg.matmul(slopes, pull)
        best_shift = jnp.where(value < state.best_loss, state.shift, state.best_shift)
        gradient = jnp.where(jnp.isfinite(gradient), gradient, 0)
        update, inner = optimiser.update(gradient, state.optimiser)
        # After a step out of the formula's domain, go halfway back to the best place.
        shift = jnp.where(jnp.isfinite(value), state.shift + update, (state.shift + best_shift) / 2)
        return _Descent(shift, inner, best_shift, jnp.fmin(value, state.best_loss))

    zero = jnp.zeros_like(start)
    first = _Descent(zero, optimiser.init(zero), zero, jnp.array(jnp.inf, X.dtype))
    return start + scale * jax.lax.fori_loop(0, steps + 1, step, first).best_shift


def _slopes(program: Programs, count: jax.Array, X: jax.Array) -> tuple[jax.Array, jax.Array]:
    """A formula's values [row], and their derivatives [j, row] in its `count` constants.

    Constants are few, so forward mode is quicker than reverse mode, which must run the padding.
    """
    operations = tuple(map(_guarded, program.operations))
    programs = jax.tree.map(
        lambda leaf: leaf[None], dataclasses.replace(program, operations=operations)
    )
    constants = program.constants

    def values(constants: jax.Array) -> jax.Array:
        return run(programs.with_constants(constants[None]), X)[0]

    def add(j: jax.Array, found: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        value, slope = jax.jvp(values, (constants,), (jnp.zeros_like(constants).at[j].set(1),))
        return value, found[1].at[j].set(slope)

    blank = jnp.zeros((len(constants), len(X)), X.dtype)
    return jax.lax.fori_loop(0, count, add, (blank[0], blank))


def _guarded(primitive: Primitive) -> Primitive:
    """An argument that does not move adds no slope, even at a point such as sqrt(0)."""

    def plain(*arguments: jax.Array) -> jax.Array:
        return primitive.function(*arguments).astype(arguments[0].dtype)

    def through(place: int, tangent: jax.Array, _: jax.Array, *arguments: jax.Array) -> jax.Array:
        def moved(argument: jax.Array) -> jax.Array:
            return plain(*arguments[:place], argument, *arguments[place + 1 :])

        return jnp.where(tangent == 0, 0, jax.jvp(moved, (arguments[place],), (tangent,))[1])

    function = jax.custom_jvp(plain)
    function.defjvps(*(functools.partial(through, place) for place in range(primitive.arity)))
    return dataclasses.replace(primitive, function=function)
