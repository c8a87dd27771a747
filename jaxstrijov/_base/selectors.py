"""A selector is a function `(key, X, y) -> coef`: ours, a user's own, or a wrapped estimator."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers
from jaxstrijov._base.status import Status

# An estimator predicts this many rows at a time, so that memory is linear in the features.
_PROBES = 256
# The error of a prediction, in units in the last place of its terms.
_ROUNDING = 16

Function = Callable[[jax.Array, Any, Any], Any]
Selectors = str | Function | Sequence[str | Function] | Mapping[str, str | Function]


@dataclasses.dataclass(frozen=True)
class FromEstimator:
    """Fits a fresh copy of a scikit-learn estimator to each data set.

    An estimator that predicts must do so linearly, and its slopes are the coefficients; that serves
    pipelines and grid searches too. One that only selects is followed by least squares.
    """

    estimator: Any

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type):
            name = self.estimator.__name__
            raise ValueError(f"{name} is a class. Pass an estimator, as in {name}().")

    def __call__(self, key: jax.Array, X: Any, y: Any) -> np.ndarray:
        """The coefficients. The estimator's own `random_state` takes the place of the key."""
        X, y = np.asarray(X, float), np.asarray(y, float)
        fitted = copy.deepcopy(self.estimator).fit(X.copy(), y)
        if hasattr(fitted, "predict"):
            return _slopes(lambda rows: np.ravel(fitted.predict(rows)), X, y)
        if not hasattr(fitted, "get_support"):
            raise ValueError(
                f"{name_of(self)} neither predicts nor says which features it keeps. "
                "End a pipeline with LinearRegression()."
            )
        slopes, kept = np.zeros(X.shape[1]), fitted.get_support()
        centred = X[:, kept] - X[:, kept].mean(axis=0)
        spread = np.where(np.ptp(centred, axis=0) > 0, centred.std(axis=0), np.inf)
        slopes[kept] = np.linalg.lstsq(centred / spread, y - y.mean())[0] / spread
        return slopes


def _slopes(
    predict: Callable[[np.ndarray], np.ndarray], X: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """The slopes of a linear predictor, from a step along each column that suits its units."""
    centre, features = X.mean(axis=0), X.shape[1]
    steps = np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    rises = np.empty(features)
    for start in range(0, features, _PROBES):
        count = min(_PROBES, features - start)
        probes = centre + np.eye(count, features, start) * steps
        origin, *moved = predict(np.vstack([centre, probes]))
        rises[start : start + count] = np.array(moved) - origin
    predictions, eps = predict(X.copy()), np.finfo(float).eps
    size = np.abs(y).max() + np.abs(rises / steps) @ (np.abs(centre) + steps)
    # A product's rows are not all summed in one order, so a feature that is left out may rise.
    slopes = np.where(np.abs(rises) > _ROUNDING * eps * size, rises / steps, 0)
    if np.ptp(predictions - (X - centre) @ slopes) > eps**0.5 * size:
        raise ValueError("Its predictions are not linear. Wrap it in SelectFromModel.")
    return slopes


def name_of(function: Any) -> str:
    """What to call a selector or a design that was given without a name."""
    if isinstance(function, functools.partial):
        return name_of(function.func)
    if isinstance(function, FromEstimator):
        return name_of(function.estimator)
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def is_single(selectors: Any) -> bool:
    """Whether this is one selector, and no collection of them."""
    return (
        isinstance(selectors, str)
        or hasattr(selectors, "fit")
        or not isinstance(selectors, Iterable)
    )


def named(selectors: Any, ours: Callable[[str], Function]) -> dict[str, Function]:
    """Functions by name, where `ours` makes one from a name. A repeated name gets a number."""
    selectors = [selectors] if is_single(selectors) else selectors
    given = selectors.values() if isinstance(selectors, Mapping) else selectors
    functions = [
        FromEstimator(one) if hasattr(one, "fit") else one if callable(one) else ours(one)
        for one in given
    ]
    if not functions:
        raise ValueError("Name at least one selector.")
    names = map(str, selectors) if isinstance(selectors, Mapping) else map(name_of, functions)
    found: dict[str, Function] = {}
    for name, function in zip(names, functions, strict=True):
        free, number = name, 1
        while free in found:
            free = f"{name} ({(number := number + 1)})"
        found[free] = function
    return found


def checked_answer(name: str, answer: Any, features: int) -> Any:
    """What a selector returned, or its outline, as an array of coefficients."""
    coef = answer if isinstance(answer, jax.ShapeDtypeStruct | jax.Array) else np.asarray(answer)
    if coef.shape != (features,) or coef.dtype.kind not in "fiu":
        found = type(answer).__name__ if coef.dtype == object else f"{coef.dtype}{[*coef.shape]}"
        raise ValueError(
            f"The selector {name!r} must return a coefficient for each of the {features} features, "
            f"with 0 for those left out, but it returned {found}."
        )
    return coef


def attempts(
    selectors: Mapping[str, Function], errors: dict[str, str], key: jax.Array, X: Any, y: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients [selector, feature] and a status. `errors` keeps each one's first exception."""
    coef = np.zeros((len(selectors), X.shape[1]))
    status = np.full(len(selectors), Status.OK, np.int32)
    for i, (name, selector) in enumerate(selectors.items()):
        try:
            # Each gets its own copy, which it may change.
            answer = selector(key, np.array(X), np.array(y))
        except Exception as error:
            status[i] = Status.RAISED
            errors.setdefault(name, f"{type(error).__name__}: {error}")
        else:
            coef[i] = checked_answer(name, answer, coef.shape[1])
    return coef, status


def cause(name: str, status: int, errors: Iterable[tuple[str, str]]) -> str:
    """Why a selector failed. A resumed run has not seen the exceptions of the run before it."""
    first = dict(errors).get(name) if status == Status.RAISED else None
    return f"The first exception was {first}" if first else Status(status).message


def merged[T](names: Iterable[str], parts: Sequence[tuple[Collection[str], T]], axis: int) -> T:
    """Join the results of groups of selectors along `axis`, in the order of `names`."""
    groups, results = zip(*parts, strict=True)
    if len(parts) == 1:
        return results[0]
    joined = [name for group in groups for name in group]
    order, arrays = np.array([*map(joined.index, names)]), jnp if callers.from_jax(results) else np
    return jax.tree.map(
        lambda *leaves: arrays.concatenate(leaves, axis).take(order, axis), *results
    )
