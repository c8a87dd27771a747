"""The selectors of a run: ours by name, and the user's own in JAX or in plain Python."""

import collections
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np

from jaxstrijov import batch, selection
from jaxstrijov._base import callers
from jaxstrijov._base.status import Status
from jaxstrijov.stresstest import _replicate
from jaxstrijov.stresstest._designs import Design, outline
from jaxstrijov.stresstest._replicate import Scores, Selector


def name_of(function: Any) -> str:
    """What to call a selector or a design that was given without a name."""
    if isinstance(function, functools.partial):
        return name_of(function.func)
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def named(
    selectors: Sequence[str | Selector] | Mapping[str, str | Selector],
    tuning: str | None,
    folds: int,
) -> dict[str, Selector]:
    """The selectors as functions, by name."""
    if isinstance(selectors, str) or callable(selectors):
        selectors = [selectors]
    given = list(selectors.values() if isinstance(selectors, Mapping) else selectors)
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


def scores(
    selectors: Mapping[str, Selector],
    design: Design,
    s0: np.ndarray,
    replicates: int,
    key: jax.Array,
    label: str,
    errors: dict[str, str],
) -> Scores:
    """All replicates of a design, [replicate, selector]. `errors` gets each first exception."""
    sample = outline(design)
    with callers.float64():
        traceable = {
            name: one for name, one in selectors.items() if _is_jax(name, one, key, sample)
        }
    plain = {name: one for name, one in selectors.items() if name not in traceable}
    rows, features = sample.X.shape
    run = functools.partial(batch.replicates, seed=key, label=label)

    parts = []
    if traceable:
        kernel = functools.partial(
            _replicate.kernel, selectors=_replicate.hashable([*traceable.values()])
        )
        item_bytes = selection.working_bytes(rows, features, len(traceable))
        parts.append(run(kernel, replicates, design.sampler, design.snr, s0, item_bytes=item_bytes))
    if plain:
        in_python = functools.partial(_in_python, plain, errors)
        parts.append(run(in_python, replicates, design.sampler, design.snr, s0, jit=False))
    if len(parts) == 1:
        return parts[0]
    order = [[*traceable, *plain].index(name) for name in selectors]
    return jax.tree.map(lambda *leaves: np.concatenate(leaves, axis=1)[:, order], *parts)


def _is_jax(name: str, selector: Selector, key: Any, sample: Any) -> bool:
    """Whether a selector computes its answer from traced data."""
    if isinstance(selector, selection.Selector):
        selector.check(*sample.X.shape)
        return True

    def traced(key: jax.Array, X: jax.Array, y: jax.Array) -> Any:
        # An answer that is no tracer, such as NumPy's random guess, would be frozen by jit.
        coef = selector(key, X, y)
        return coef if isinstance(coef, jax.core.Tracer) else None

    try:
        coef = jax.eval_shape(traced, key, sample.X, sample.y)
    except Exception:
        # Libraries reject tracers in many ways. A real fault shows again in plain Python.
        return False
    if coef is not None:
        _check_answer(name, coef, sample.X.shape[1])
    return coef is not None


def _check_answer(name: str, coef: Any, features: int) -> None:
    if coef.shape != (features,) or coef.dtype.kind not in "fiu":
        raise ValueError(
            f"The selector {name!r} must return a coefficient for each of the {features} features, "
            f"with 0 for those left out, but it returned {coef.dtype}{list(coef.shape)}."
        )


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
            answer = np.asarray(selector(key, np.array(sample.X), np.array(sample.y)))
        except Exception as error:
            status[i] = Status.RAISED
            errors.setdefault(name, f"{type(error).__name__}: {error}")
        else:
            _check_answer(name, answer, coef.shape[1])
            coef[i] = answer
    return _replicate.score(sample, coef, status, s0)
