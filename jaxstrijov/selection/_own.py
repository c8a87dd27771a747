"""A user's own selectors as fits. They take no weights, so they get the rows themselves."""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import callers
from jaxstrijov._base.inputs import Data
from jaxstrijov._base.linalg import matmul
from jaxstrijov._base.selectors import Function, checked_answer
from jaxstrijov._base.status import Status
from jaxstrijov.selection._fit import Fit


def taking_numpy(selectors: Mapping[str, Function], table: Data) -> dict[str, Function]:
    """The selectors for NumPy arrays: one that JAX can trace gets them as JAX arrays.

    Call this, and them, within `batch.float64`.
    """
    shapes = [jax.ShapeDtypeStruct(part.shape, part.dtype) for part in (table.X, table.y)]

    def adapted(selector: Function) -> Function:
        try:
            jax.eval_shape(lambda *given: selector(*given), callers.as_key(0), *shapes)
        except Exception:
            # Libraries reject tracers in many ways. A real fault shows again in plain Python.
            return selector
        return functools.partial(_on_device, selector)

    return {name: adapted(selector) for name, selector in selectors.items()}


def _on_device(selector: Function, key: jax.Array, X: np.ndarray, y: np.ndarray) -> Any:
    return selector(key, jnp.asarray(X), jnp.asarray(y))


def fits(selectors: Mapping[str, Function], key: jax.Array, table: Data) -> Fit:
    """Each selector's model of a checked table, [selector, ...]. Exceptions pass."""
    X, y, _ = table

    def answers(functions: Mapping[str, Function]) -> list[Any]:
        return [
            checked_answer(name, _answer(name, one, key, X.copy(), y.copy()), X.shape[1])
            for name, one in functions.items()
        ]

    if callers.from_jax(table):
        return completed(jnp.array(answers(selectors), X.dtype), Status.OK, X, y)
    with batch.float64(*selectors.values()):
        return completed(np.array(answers(taking_numpy(selectors, table)), float), Status.OK, X, y)


def _answer(name: str, selector: Function, *arguments: Any) -> Any:
    try:
        return selector(*arguments)
    except TypeError as error:
        if not callers.is_traced(arguments):
            raise
        cause = str(error).partition("\n")[0]
        raise ValueError(
            f"The selector {name!r} must be a JAX function here, because it is traced. "
            "stresstest.run takes plain Python and scikit-learn, and so does selection.select "
            f"outside jit and vmap. It raised: {cause}"
        ) from error


def completed(coef: Any, status: Any, X: Any, y: Any) -> Fit:
    """Coefficients [selector, feature] with their best intercepts, or NaN where they failed."""
    arrays, product = (jnp, matmul) if callers.from_jax(X) else (np, np.matmul)
    finite = arrays.isfinite(coef).all(axis=1) & arrays.isfinite(X.sum() + y.sum())
    broken = (status == Status.OK) & ~finite
    status = arrays.where(broken, Status.NOT_FINITE, status).astype(np.int32)
    coef = arrays.where((status == Status.OK)[:, None], coef, np.nan)
    return Fit(coef, y.mean() - product(coef, X.mean(axis=0)), status)
