"""The seven selectors, as plain functions `(key, X, y) -> coef`."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.inputs import Data
from jaxstrijov._base.status import Status
from jaxstrijov.selection import _genetic, _qpfs, _shrinkage, _stepwise, _sweeps
from jaxstrijov.selection._fit import Fit, fitted, guarded
from jaxstrijov.selection._problem import Problem
from jaxstrijov.selection._tuning import TUNINGS, Choice

_METHODS: dict[str, Callable[..., Choice]] = {
    "lasso": _shrinkage.lasso,
    "lars": _shrinkage.lars,
    "elastic_net": _shrinkage.elastic_net,
    "ridge": _shrinkage.ridge,
    "stepwise": _stepwise.stepwise,
    "genetic": _genetic.genetic,
    "qpfs": _qpfs.qpfs,
}
SELECTORS = tuple(_METHODS)

_OPTION_CHECKS: dict[str, Callable[[Any, str], Any]] = {
    "ridge_penalty": functools.partial(inputs.number, low=0),
    "threshold": functools.partial(inputs.number, low=0),
    "enter": functools.partial(inputs.number, low=0, high=1, strict=True),
    "remove": functools.partial(inputs.number, low=0, high=1, strict=True),
    "population": functools.partial(inputs.count, low=2, high=4096),
    "generations": functools.partial(inputs.count, high=10_000),
}
# QPFS takes the eigenvalues of a matrix of this size for every fold: minutes, and gigabytes.
_MOST_QPFS_FEATURES = 5000
# An intercept and any one feature fit this many rows exactly.
_TOO_FEW_ROWS = 2


@dataclasses.dataclass(frozen=True)
class Selector:
    """A method with its settings. `selector` makes one; call it as `(key, X, y) -> coef`."""

    method: str
    tuning: str
    folds: int
    options: tuple[tuple[str, Any], ...]

    def __call__(self, key: jax.Array, X: Any, y: Any, *, weights: Any = None) -> Array:
        """The coefficients in the units of X, which are 0 for the features left out."""
        return select(X, y, self, seed=key, weights=weights).coef

    def check(self, rows: int, features: int, where: str = "") -> None:
        """Refuse a table of a shape that this selector cannot serve."""
        if self.tuning == "cv" and rows < self.folds:
            raise ValueError(
                f"There are fewer rows ({rows}{where}) than folds ({self.folds}). "
                "Use fewer folds, or tune by bic."
            )
        if rows <= _TOO_FEW_ROWS:
            raise ValueError(f"Selection needs at least 3 rows, but there are {rows}{where}.")
        if self.method == "qpfs" and features > _MOST_QPFS_FEATURES:
            raise ValueError(
                f"qpfs takes at most {_MOST_QPFS_FEATURES:,} features, not {features:,}. "
                "Leave it out of the selectors."
            )


def selector(method: str, tuning: str | None = None, *, folds: int = 5, **options: Any) -> Selector:
    """A selector, which standardises the columns, fits an intercept and tunes itself.

    Args:
        method: One of `SELECTORS`.
        tuning: "cv", "bic", "cp", or "rss" for the least training error. By default "cv", and
            "bic" for the genetic search.
        folds: The number of folds for "cv".
        **options: `ridge_penalty` for elastic_net; `threshold` for ridge; `enter` and `remove` for
            stepwise; `population` and `generations` for genetic.

    >>> from jaxstrijov import selection
    >>> selection.selector("stepwise", "bic", enter=0.01)
    Selector(method='stepwise', tuning='bic', folds=5, options=(('enter', 0.01), ('remove', 0.1)))
    """
    inputs.choice(method, "A selector", SELECTORS)
    if method == "genetic" and tuning in (None, "rss"):
        # The least training error of all masks needs no search: it is the full model's.
        tuning = "bic"
    tuning = inputs.choice(tuning or "cv", "tuning", TUNINGS)
    parameters = inspect.signature(_METHODS[method]).parameters.values()
    settings = {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}
    for name, value in options.items():
        if name not in settings:
            raise ValueError(f"{method} has no option {name!r}; it has {list(settings) or 'none'}.")
        settings[name] = _OPTION_CHECKS[name](np.asarray(value)[()], name)
    if settings.get("enter", 0) > settings.get("remove", 1):
        raise ValueError(
            "enter must not exceed remove, or a feature could enter and leave forever."
        )
    return Selector(method, tuning, inputs.count(folds, "folds", low=2), tuple(settings.items()))


def resolved(
    methods: str | Selector | Sequence[str | Selector], tuning: str | None = None, folds: int = 5
) -> tuple[Selector, ...]:
    """One or several selectors, where `tuning` and `folds` complete those given by name."""
    methods = [methods] if isinstance(methods, str) or callable(methods) else list(methods)
    if not methods:
        raise ValueError("Name at least one selector.")
    if any(callable(one) and not isinstance(one, Selector) for one in methods):
        raise ValueError(
            "Only names, and what selection.selector makes, can be given here. "
            "To compare a function of your own, pass it to stresstest.run."
        )
    return tuple(
        m if isinstance(m, Selector) else selector(m, tuning, folds=folds) for m in methods
    )


def distinct_names(selectors: Sequence[Selector]) -> tuple[str, ...]:
    """The methods' names, numbered from the second use of one."""
    methods = [one.method for one in selectors]
    uses = (methods[: i + 1].count(method) for i, method in enumerate(methods))
    return tuple(m if use == 1 else f"{m} ({use})" for m, use in zip(methods, uses, strict=True))


def working_bytes(rows: int, features: int, selectors: int) -> int:
    """Roughly the memory of `select`: copies of the table, and each fold's moments and path."""
    return 8 * features * (8 * rows + 40 * selectors * min(rows, features))


def select(
    X: Any,
    y: Any,
    method: str | Selector | Sequence[str | Selector] = "lasso",
    *,
    seed: int | jax.Array = 0,
    weights: Any = None,
) -> Fit:
    """Select features and fit them, with one selector or several.

    Args:
        X: The features, [row, feature].
        y: The target, [row].
        method: A name or a `selector`. A sequence of them shares the folds and most of the work,
            and gives the fit a leading axis.
        seed: Draws the folds and drives the genetic search.
        weights: How many times each row counts. The copies of a row stay in one fold.

    >>> import numpy as np
    >>> from jaxstrijov import selection
    >>> X = np.random.default_rng(0).normal(size=(40, 6))
    >>> selection.select(X, 2 * X[:, 1] - X[:, 4], "stepwise").selected
    ('x1', 'x4')
    """
    single = isinstance(method, str | Selector)
    selectors = resolved(method)
    key = callers.as_key(seed)
    table = inputs.data(X, y, weights, key)
    rows = len(table.y) if callers.from_jax(table) else int(np.count_nonzero(table.weights))
    for one in selectors:
        one.check(rows, table.X.shape[1])
    needed = working_bytes(len(table.y), table.X.shape[1], len(selectors))
    batch.require_memory(needed, "Selection from this table")
    if not callers.from_jax(table) and (total := table.weights.sum()) <= _TOO_FEW_ROWS:
        raise ValueError(
            f"The weights count rows, and they add up to only {total:g}, which is too few to "
            "select from. Scale them to add up to the number of rows."
        )
    return fitted(_select, table, inputs.column_names(X), key, selectors=selectors, single=single)


@functools.partial(jax.jit, static_argnames=("selectors", "single"))
def _select(table: Data, key: jax.Array, selectors: tuple[Selector, ...], single: bool) -> Fit:
    fold_key, search_key = jax.random.split(key)

    def kernel(table: Data) -> Fit:
        problem_with = functools.cache(functools.partial(Problem, fold_key, table))
        fits = [_fit(search_key, problem_with(one.folds), one) for one in selectors]
        return fits[0] if single else jax.tree.map(lambda *parts: jnp.stack(parts), *fits)

    return guarded(kernel, table)


def _fit(key: jax.Array, problem: Problem, one: Selector) -> Fit:
    choice = _METHODS[one.method](key, problem, one.tuning, **dict(one.options))
    system, _ = _sweeps.empty(problem.whole, problem.features)
    coef = problem.in_table_units(_sweeps.without_dust(system, choice.coef))
    status = jnp.where(problem.rows[-1] <= _TOO_FEW_ROWS, Status.INVALID_INPUT, choice.status)
    return Fit(coef, problem.table.intercept(coef), status.astype(jnp.int32))
