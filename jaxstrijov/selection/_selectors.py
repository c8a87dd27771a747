"""The seven selectors, as plain functions `(key, X, y) -> coef`."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.inputs import Data
from jaxstrijov._base.selectors import Function, Selectors, is_single, merged, named
from jaxstrijov._base.status import Status
from jaxstrijov.selection import _genetic, _own, _qpfs, _shrinkage, _stepwise, _sweeps
from jaxstrijov.selection._fit import Fit, guarded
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
_MOST_FOLDS = 1000
# What XLA allocates, in copies of the table, and of each fold's moments by those that keep paths.
_TABLE_COPIES, _MOMENT_COPIES = 8, 4
_PATH_COPIES = {"lasso": 12, "lars": 4, "elastic_net": 18, "stepwise": 6}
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

    @property
    def __name__(self) -> str:
        return self.method

    def working_bytes(self, rows: int, features: int) -> int:
        """Roughly the memory of one call, for `batch`'s `item_bytes`. Selectors share it."""
        tables = self.folds + 1
        copies = _MOMENT_COPIES * tables
        copies += _PATH_COPIES.get(self.method, 0) * (tables if self.tuning == "cv" else 1)
        # QPFS's similarities and the genetic search's draws have rows of their own.
        others = features if self.method == "qpfs" else dict(self.options).get("population", 0)
        height = _TABLE_COPIES * rows + copies * min(rows, features) + _MOMENT_COPIES * others
        return 8 * features * height

    def check(self, rows: int, features: int, where: str = "") -> None:
        """Refuse a table of a shape that this selector cannot serve."""
        if self.tuning == "cv" and rows < self.folds:
            raise ValueError(
                f"There are fewer rows ({rows}{where}) than folds ({self.folds}). "
                "Use fewer folds, or tune by bic."
            )
        if rows <= _TOO_FEW_ROWS:
            raise ValueError(f"Selection needs at least 3 rows, but there are {rows}{where}.")
        if self.method == "qpfs":
            _qpfs.check_features(features)
        what = f"{self.method} on {rows:,} rows and {features:,} features"
        batch.require_memory(self.working_bytes(rows, features), what)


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
    folds = inputs.count(folds, "folds", 2, _MOST_FOLDS)
    return Selector(method, tuning, folds, tuple(settings.items()))


def split(selectors: Mapping[str, Function]) -> tuple[dict[str, Selector], dict[str, Function]]:
    """Ours, and the user's own."""
    ours = {name: one for name, one in selectors.items() if isinstance(one, Selector)}
    return ours, {name: one for name, one in selectors.items() if name not in ours}


def select(
    X: Any,
    y: Any,
    selectors: Selectors = "lasso",
    *,
    seed: int | jax.Array = 0,
    weights: Any = None,
) -> Fit:
    """Select features and fit them, with one selector or several.

    Args:
        X: The features, [row, feature].
        y: The target, [row].
        selectors: A name, a `selector`, your own function `(key, X, y) -> coef`, or a scikit-learn
            estimator. A sequence of them, or a dict that names them, gives the fit a leading axis;
            ours then share the folds and most of the work.
        seed: Draws the folds and drives the genetic search.
        weights: How many times each row counts. The copies of a row stay in one fold. Your own
            functions take none.

    >>> import numpy as np
    >>> from jaxstrijov import selection
    >>> X = np.random.default_rng(0).normal(size=(40, 6))
    >>> selection.select(X, 2 * X[:, 1] - X[:, 4], "stepwise").selected
    ('x1', 'x4')
    """
    functions = named(selectors, selector)
    ours, own = split(functions)
    key = callers.as_key(seed)
    table = inputs.data(X, y, weights, key)
    if own and weights is not None:
        raise ValueError(
            f"The selector {next(iter(own))!r} takes no weights. Repeat or leave out rows instead."
        )
    parts = [(ours, _our_fits(tuple(ours.values()), key, table))] if ours else []
    fit = merged(functions, [*parts, (own, _own.fits(own, key, table))] if own else parts, axis=0)
    if not is_single(selectors):
        return dataclasses.replace(fit, names=inputs.column_names(X), models=tuple(functions))
    callers.require(fit.status[0])
    return Fit(fit.coef[0], fit.intercept[0], fit.status[0], inputs.column_names(X))


def _our_fits(selectors: tuple[Selector, ...], key: jax.Array, table: Data) -> Fit:
    rows = len(table.y) if callers.from_jax(table) else int(np.count_nonzero(table.weights))
    for one in selectors:
        one.check(rows, table.X.shape[1])
    if not callers.from_jax(table) and (total := table.weights.sum()) <= _TOO_FEW_ROWS:
        raise ValueError(
            f"The weights count rows, and they add up to only {total:g}, which is too few to "
            "select from. Scale them to add up to the number of rows."
        )
    return callers.call(together, inputs.padded(table), key, selectors=selectors)


@functools.partial(jax.jit, static_argnames="selectors")
def together(table: Data, key: jax.Array, selectors: tuple[Selector, ...]) -> Fit:
    """Our selectors on one table, [selector, ...]."""
    fold_key, search_key = jax.random.split(key)

    def kernel(table: Data) -> Fit:
        problem_with = functools.cache(functools.partial(Problem, fold_key, table))
        fits = [_fit(search_key, problem_with(one.folds), one) for one in selectors]
        return jax.tree.map(lambda *parts: jnp.stack(parts), *fits)

    return guarded(kernel, table)


def _fit(key: jax.Array, problem: Problem, one: Selector) -> Fit:
    choice = _METHODS[one.method](key, problem, one.tuning, **dict(one.options))
    system, _ = _sweeps.empty(problem.whole, problem.features)
    coef = problem.in_table_units(_sweeps.without_dust(system, choice.coef))
    status = jnp.where(problem.rows[-1] <= _TOO_FEW_ROWS, Status.INVALID_INPUT, choice.status)
    return Fit(coef, problem.table.intercept(coef), status.astype(jnp.int32))
