"""The selectors of a run: ours by name, and the user's own in JAX or in plain Python."""

import collections
import functools
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from jaxstrijov import batch, selection
from jaxstrijov._base import callers
from jaxstrijov._base.status import Status
from jaxstrijov.stresstest import _own, _replicate
from jaxstrijov.stresstest._designs import Design, outline
from jaxstrijov.stresstest._estimators import FromEstimator
from jaxstrijov.stresstest._replicate import Scores, Selector


def name_of(function: Any) -> str:
    """What to call a selector or a design that was given without a name."""
    if isinstance(function, functools.partial):
        return name_of(function.func)
    if isinstance(function, FromEstimator):
        return name_of(function.estimator)
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def named(
    selectors: Any,
    tuning: str | None,
    folds: int,
) -> dict[str, Selector]:
    """The selectors as functions, by name."""
    if isinstance(selectors, str) or callable(selectors) or hasattr(selectors, "fit"):
        selectors = [selectors]
    given = list(selectors.values() if isinstance(selectors, Mapping) else selectors)
    given = [FromEstimator(s) if hasattr(s, "fit") else s for s in given]
    functions = [s if callable(s) else selection.selector(s, tuning, folds=folds) for s in given]
    names = [s.method if isinstance(s, selection.Selector) else name_of(s) for s in functions]
    names = list(map(str, selectors)) if isinstance(selectors, Mapping) else names
    if not names:
        raise ValueError("Name at least one selector.")
    [(commonest, count)] = collections.Counter(names).most_common(1)
    if count > 1:
        raise ValueError(
            f"{count} selectors are called {commonest!r}. "
            "Give each once, or name them with a dict from name to selector."
        )
    return dict(zip(names, functions, strict=True))


class Entrants:
    """The selectors of one run.

    Attributes:
        selectors: The functions, by name.
        errors: The first exception of each one that raised.
    """

    def __init__(self, selectors: Mapping[str, Selector]) -> None:
        self.selectors = selectors
        self.errors: dict[str, str] = {}
        self._in_jax = functools.cache(functools.partial(_in_jax, selectors))

    def scores(
        self, design: Design, s0: np.ndarray, replicates: int, key: jax.Array, label: str
    ) -> Scores:
        """All replicates of a design, [replicate, selector]."""
        rows, features = outline(design).X.shape
        traceable = self._in_jax(rows, features)
        plain = {name: one for name, one in self.selectors.items() if name not in traceable}
        shared = design.sampler, design.snr, s0
        run = functools.partial(batch.replicates, seed=key, label=label)

        parts = []
        if traceable:
            kernel = functools.partial(
                _replicate.kernel, selectors=_replicate.hashable([*traceable.values()])
            )
            item_bytes = selection.working_bytes(rows, features, len(traceable))
            parts.append(run(kernel, replicates, *shared, item_bytes=item_bytes))
        if plain:
            in_python = functools.partial(_in_python, plain, self.errors)
            parts.append(run(in_python, replicates, *shared, jit=False))
        if len(parts) == 1:
            return parts[0]
        order = [[*traceable, *plain].index(name) for name in self.selectors]
        return jax.tree.map(lambda *leaves: np.concatenate(leaves, axis=1)[:, order], *parts)


def _in_jax(selectors: Mapping[str, Selector], rows: int, features: int) -> dict[str, Selector]:
    """The selectors that give the same answers when they are compiled, for tables of one shape."""
    X, y = (jax.ShapeDtypeStruct(shape, np.float64) for shape in ((rows, features), (rows,)))
    key = callers.as_key(0)
    found: dict[str, Selector] = {}
    for name, selector in selectors.items():
        if isinstance(selector, selection.Selector):
            selector.check(rows, features)
            found[name] = selector
            continue
        try:
            pure = _own.as_it_stands(functools.partial(_traced, selector), key, X, y)
        except Exception:
            # Libraries reject tracers in many ways. A real fault shows again in plain Python.
            continue
        if pure is not None:
            with callers.float64():
                _checked_answer(name, jax.eval_shape(pure, key, X, y), features)
            found[name] = pure
    return found


def _traced(selector: Selector, key: jax.Array, X: jax.Array, y: jax.Array) -> jax.Array:
    coef = selector(key, X, y)
    if not isinstance(coef, jax.core.Tracer):
        # Such as NumPy's random guess, which may well be the same twice, and would be frozen.
        raise TypeError("The answer is not computed from the arguments.")
    return coef


def _checked_answer(name: str, answer: Any, features: int) -> Any:
    coef = answer if isinstance(answer, jax.ShapeDtypeStruct) else np.asarray(answer)
    if coef.shape != (features,) or coef.dtype.kind not in "fiu":
        found = type(answer).__name__ if coef.dtype == object else f"{coef.dtype}{[*coef.shape]}"
        raise ValueError(
            f"The selector {name!r} must return a coefficient for each of the {features} features, "
            f"with 0 for those left out, but it returned {found}."
        )
    return coef


def _in_python(
    selectors: Mapping[str, Selector], errors: dict[str, str], key: jax.Array, *design: Any
) -> Scores:
    """A replicate of plain Python selectors, on the data set that the others see."""
    sampler, snr, s0 = design
    key, sample = _replicate.prepare(key, sampler, snr)
    coef = np.zeros((len(selectors), sample.X.shape[1]))
    status = np.full(len(selectors), Status.OK, np.int32)
    for i, (name, selector) in enumerate(selectors.items()):
        try:
            # Each gets its own copy, which it may change.
            answer = selector(key, np.array(sample.X), np.array(sample.y))
        except Exception as error:
            status[i] = Status.RAISED
            errors.setdefault(name, f"{type(error).__name__}: {error}")
        else:
            coef[i] = _checked_answer(name, answer, coef.shape[1])
    return _replicate.score(sample, coef, status, s0)
