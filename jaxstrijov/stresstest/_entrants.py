"""The selectors of a run: ours by name, and the user's own in JAX or in plain Python."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from jaxstrijov import batch, selection
from jaxstrijov._base import callers
from jaxstrijov._base.selectors import Function, attempts, checked_answer, merged
from jaxstrijov.stresstest import _own, _replicate
from jaxstrijov.stresstest._designs import Design, row_weights, shape
from jaxstrijov.stresstest._replicate import Scores


class Entrants:
    """The selectors of one run.

    Attributes:
        selectors: The functions, by name.
        errors: The first exception of each one that raised.
    """

    def __init__(self, selectors: Mapping[str, Function]) -> None:
        self.selectors = selectors
        self.errors: dict[str, str] = {}
        self._in_jax = functools.cache(functools.partial(_in_jax, selectors))

    def check(self, rows: int, features: int) -> None:
        """Refuse data sets of a shape that one of our selectors cannot serve."""
        for one in self.selectors.values():
            if isinstance(one, selection.Selector):
                one.check(rows, features)

    def scores(
        self, design: Design, s0: np.ndarray, replicates: int, key: jax.Array, label: str
    ) -> Scores:
        """All replicates of a design, [replicate, selector]."""
        rows, features = shape(design)
        traceable = self._in_jax(rows, features)
        plain = {name: one for name, one in self.selectors.items() if name not in traceable}
        shared = callers.afresh(design.sampler), design.snr, s0
        run = functools.partial(batch.replicates, seed=key, label=label)

        parts = []
        if traceable:
            kernel = functools.partial(_replicate.kernel, selectors=_replicate.hashable(traceable))
            ours = [one for one in traceable.values() if isinstance(one, selection.Selector)]
            item_bytes = max((one.working_bytes(rows, features) for one in ours), default=None)
            weights = row_weights(design, padded=_replicate.take_weights(traceable.values()))
            parts.append(
                (traceable, run(kernel, replicates, *shared, weights, item_bytes=item_bytes))
            )
        if plain:
            in_python = functools.partial(_in_python, plain, self.errors)
            weights = row_weights(design, padded=True)
            parts.append((plain, run(in_python, replicates, *shared, weights, jit=False)))
        scores = merged(self.selectors, parts, axis=1)
        return dataclasses.replace(scores, selectors=tuple(self.selectors))


def _in_jax(selectors: Mapping[str, Function], rows: int, features: int) -> dict[str, Function]:
    """The selectors that give the same answers when they are compiled, for tables of one shape."""
    X, y = (jax.ShapeDtypeStruct(sizes, np.float64) for sizes in ((rows, features), (rows,)))
    key = callers.as_key(0)
    found: dict[str, Function] = {}
    for name, selector in selectors.items():
        if isinstance(selector, selection.Selector):
            found[name] = selector
            continue
        try:
            pure = _own.as_it_stands(functools.partial(_traced, selector), key, X, y)
        except Exception:
            # Libraries reject tracers in many ways. A real fault shows again in plain Python.
            continue
        if pure is not None:
            with callers.float64():
                checked_answer(name, jax.eval_shape(pure, key, X, y), features)
            found[name] = pure
    return found


def _traced(selector: Function, key: jax.Array, X: jax.Array, y: jax.Array) -> jax.Array:
    coef = selector(key, X, y)
    if not isinstance(coef, jax.core.Tracer):
        # Such as NumPy's random guess, which may well be the same twice, and would be frozen.
        raise TypeError("The answer is not computed from the arguments.")
    return coef


def _in_python(
    selectors: Mapping[str, Function], errors: dict[str, str], key: jax.Array, *design: Any
) -> Scores:
    """A replicate of plain Python selectors, on the data set that the others see."""
    sampler, snr, s0, weights = design
    key, sample, weights = _replicate.prepare(key, sampler, snr, weights)
    X, y = (np.asarray(part)[np.asarray(weights) > 0] for part in sample[:2])
    return _replicate.score(sample, weights, *attempts(selectors, errors, key, X, y), s0)
