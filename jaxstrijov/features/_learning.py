"""Tuning the primitives' parameters on validation loss, through the model's own fit."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import scipy.sparse

from jaxstrijov import batch, logistic, selection
from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.linalg import centre, divide, matmul, root
from jaxstrijov.features import _blocks, _targets, _windows
from jaxstrijov.features._extractor import Extractor
from jaxstrijov.features._frame import Parameters, Target
from jaxstrijov.features._objects import Fields
from jaxstrijov.features._programs import Program
from jaxstrijov.features._solving import METHODS

# Each step draws this many objects at most, and holds out this share of them.
_OBJECTS_PER_STEP, _HELD_OUT_SHARE = 256, 1 / 3
_LEARNING_RATE = 0.05
_PENALTY = 0.01


def validation_loss(
    design: Any, y: Any, held_out: Any, penalty: Any = _PENALTY, method: str = "ridge"
) -> Array:
    """Fit a model on some rows of a design matrix, and give its mean loss on the others.

    The columns are standardised on the training rows. For JAX callers it is differentiable in the
    design and the penalty, by implicit differentiation of the fit.

    Args:
        design: [object, column].
        y: [object] or [object, target]. For classes, indicators.
        held_out: [object], true for the rows to validate on.
        penalty: Of `selection.ridge`, also for the logistic fit: per training row.
        method: "ridge" gives the squared error, and "logistic" the negative log-likelihood.

    >>> from jaxstrijov import features
    >>> loss = features.validation_loss([[0], [2], [4]], [0, 2, 5], [0, 0, 1], penalty=1e-9)
    >>> print(loss.round(6))
    1.0
    """
    inputs.choice(method, "method", METHODS)
    penalty = inputs.number(penalty, "penalty", 0, strict=True)
    inputs.check_aligned(design=design, y=y, held_out=held_out)
    design = inputs.matrix(design, y, held_out, penalty)
    held_out = inputs.per_row(held_out, "held_out", design)
    y = jnp.asarray(y, design.dtype) if callers.from_jax(design) else inputs.numeric(y, "y")
    inputs.per_row(y[:, 0] if y.ndim == 2 else y, "y", design)
    if not callers.from_jax(design) and set(held_out.tolist()) != {0, 1}:
        raise ValueError("held_out must be true for some rows and false for the others.")
    rows = map(inputs.pad_rows, (design, y.reshape(len(y), -1), 1 - held_out, held_out))
    return callers.call(_loss, *rows, penalty, method=method)


@functools.partial(jax.jit, static_argnames="method")
def _loss(
    design: jax.Array,
    y: jax.Array,
    weights: jax.Array,
    held_out: jax.Array,
    penalty: jax.Array,
    method: str,
) -> jax.Array:
    X, _ = centre(design, weights)
    X *= divide(1, root(matmul(weights / weights.sum(), X**2)))[None]

    def deviance(y: jax.Array) -> jax.Array:
        fit = logistic.fit(X, y, weights, penalty * weights.sum())
        return logistic.loss(fit.coef, X, y, fit.intercept, held_out)

    if method == "logistic":
        return jax.vmap(deviance, 1)(y).sum() / held_out.sum()
    errors = selection.ridge(X, y, penalty, weights=weights).predict(X) - y.T
    return matmul(errors**2, held_out).sum() / held_out.sum()


class _State(NamedTuple):
    parameters: list[Parameters]
    optimiser: optax.OptState


def tune(
    extractor: Extractor,
    fields: Fields,
    target: Target,
    method: str,
    steps: int,
    optimiser: optax.GradientTransformation | None,
    generator: np.random.Generator,
) -> tuple[Extractor, np.ndarray]:
    """The extractor with tuned parameters, and the loss at each step.

    Every step has a new split, so the parameters cannot adapt to one validation set.
    """
    blocks = extractor.blocks
    if not any(extractor.parameters):
        raise ValueError(
            "No primitive has parameters to learn. Add shapelets, bands, histogram or steps, or "
            "set steps to 0."
        )
    items = [_items(block, fields) for block in blocks]
    y = target.values
    if target.classes is None:
        y = y / (y.std() or 1)
    optimiser = optimiser or _adam(steps)
    programs = [_blocks.program([block]) if block.learnt.parameters else None for block in blocks]
    size = min(len(y), _OBJECTS_PER_STEP)
    held_out = (np.arange(size) < max(size * _HELD_OUT_SHARE, 1)).astype(np.float64)
    split = inputs.pad_rows(1 - held_out), inputs.pad_rows(held_out)

    def step(key: jax.Array, state: _State) -> tuple[_State, jax.Array]:
        rows = _targets.generator_of(key).choice(len(y), size, replace=False)
        rows = np.resize(rows, inputs.bucket(size))
        drawn = jax.tree.map(lambda leaf: leaf[rows], items)
        return _update(state, programs, drawn, y[rows], split, method, optimiser)

    with callers.float64():
        start = _State(extractor.parameters, optimiser.init(extractor.parameters))
        seed = int(generator.integers(2**31))
        state, losses = batch.iterate(step, start, steps, seed=seed, label="Learning")
    if not np.isfinite(losses).any():
        raise ValueError("No step of learning had a finite loss. Add objects, or use ridge.")
    return extractor.with_parameters(state.parameters), losses


@functools.cache
def _adam(steps: int) -> optax.GradientTransformation:
    """The same object each time, so that a second fit compiles nothing."""
    return optax.adam(optax.cosine_decay_schedule(_LEARNING_RATE, steps))


@functools.partial(jax.jit, static_argnames=("method", "optimiser"))
def _update(
    state: _State,
    programs: list[Program | None],
    items: list[Any],
    y: jax.Array,
    split: tuple[jax.Array, jax.Array],
    method: str,
    optimiser: optax.GradientTransformation,
) -> tuple[_State, jax.Array]:
    def loss(parameters: list[Parameters]) -> jax.Array:
        parts = [
            own if program is None else program.run(own, [tunable])[0]
            for program, own, tunable in zip(programs, items, parameters, strict=True)
        ]
        return _loss(jnp.concatenate(parts, axis=1), y, *split, _PENALTY, method)

    value, gradient = jax.value_and_grad(loss)(state.parameters)
    changes, inner = optimiser.update(gradient, state.optimiser, state.parameters)
    moved = _State(optax.apply_updates(state.parameters, changes), inner)
    # A draw may leave a class out of the training rows. Its step is skipped, and its loss is NaN.
    return optax.tree.where(jnp.isfinite(value + optax.tree.norm(gradient)), moved, state), value


def _items(block: _blocks.Block, fields: Fields) -> Any:
    """What a block with parameters is applied to, or else its finished columns."""
    if block.learnt.parameters and block.primitive.takes == "series":
        series = fields[block.fields[0].name]
        return _blocks.padded(series, _windows.padded_length(block.fields[0].longest))
    if block.learnt.parameters:
        return _blocks.encoded(block, fields)
    if block.learnt.training is not None:
        return block.learnt.training
    (matrix,) = _blocks.matrices([block], fields, [{}])
    if scipy.sparse.issparse(matrix):
        raise ValueError(
            f"Learning needs dense columns, but {block.primitive.name} gives sparse ones. Leave "
            "the text out, or set steps to 0."
        )
    return matrix
