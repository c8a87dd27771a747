"""Constants tuned by their gradients."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import callers, inputs, linalg
from jaxstrijov._base.hashing import ByValue
from jaxstrijov.superposition._descent import minimise
from jaxstrijov.superposition._formula import Formula
from jaxstrijov.superposition._grammar import Grammar
from jaxstrijov.superposition._interpreter import Programs, leaf_columns, run
from jaxstrijov.superposition._primitives import Primitive

# Five thousand times the default, and minutes for a formula on a small table.
_MOST_STEPS = 1_000_000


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
    """The same formulas with constants that lower a loss, by BFGS.

    One compiled program tunes them all. Each goes downhill until its constants have settled.

    Args:
        formulas: The starting points.
        grammar: Their grammar.
        loss: `loss(values, *shared)` is a differentiable scalar, for a formula's values [row].
        X: [row, leaf].
        *shared: Further arrays for `loss`, such as the target. Their numbers must be finite.
        steps: The most steps in a descent. A formula takes two descents, or rarely three.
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
    digits = inputs.count(digits, "digits", high=17)
    descend = functools.partial(
        _descend,
        ByValue(loss),
        inputs.count(steps, "steps", high=_MOST_STEPS),
        inputs.number(learning_rate, "learning_rate", 0, strict=True),
        digits,
    )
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
            # A constant beyond float32's range comes back infinite.
            if np.isfinite(row).all():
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
    digits: int,
    item: tuple[Programs, jax.Array],
    X: jax.Array,
    *shared: Any,
) -> jax.Array:
    program, count = item

    def loss_and_gradient(constants: jax.Array) -> tuple[jax.Array, jax.Array]:
        values, slopes = _slopes(program.with_constants(constants), count, X)
        value, pull = jax.value_and_grad(lambda v: loss(v, *shared).astype(X.dtype))(values)
        return value, linalg.matmul(slopes, pull)

    start = program.constants.astype(X.dtype)
    return minimise(loss_and_gradient, start, steps, learning_rate, digits)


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
