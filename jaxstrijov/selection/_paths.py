"""Exact LARS, lasso and elastic-net paths."""

import dataclasses
import functools
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.inputs import Data, Names
from jaxstrijov._base.results import Result, static
from jaxstrijov._base.status import Status
from jaxstrijov.selection import _homotopy, _knots, _sweeps
from jaxstrijov.selection._homotopy import Rule
from jaxstrijov.selection._moments import scaled

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

# How often a NumPy caller's step limit doubles before the path is given up as cycling.
_DOUBLINGS = 6


class Path(Result, axes={"length": 0}):
    """A piecewise linear path of coefficients, with the leading batch axes of X.

    Attributes:
        penalties: The penalty at each knot, falling, [knot].
        coef: The coefficients, [knot, feature]. Knot 0 is zero, and rows past the last repeat it.
        intercept: The intercept, [knot].
        length: The number of knots.
        status: RANK_DEFICIENT if the rank came before `max_features`; ILL_CONDITIONED if the path
            had to leave out a column that is dependent to within rounding, but not exactly.
        names: The columns' names, if X had any.
    """

    penalties: Array
    coef: Array
    intercept: Array
    length: Array
    status: Array
    names: Names | None = static(default=None)

    def at(self, penalty: Any) -> Array:
        """The coefficients at one penalty, [..., feature]. Below the last knot, that knot's."""
        penalty = inputs.number(penalty, "penalty", low=0)
        return callers.call(_at, self.penalties, self.coef, penalty)

    def to_frame(self) -> "pd.DataFrame":
        """One path's coefficients, with a row for each knot's penalty."""
        import pandas as pd

        path = self._single()
        penalties, coef = path.penalties[: path.length], path.coef[: path.length]
        names = inputs.labels(self.names, coef.shape[1])
        return pd.DataFrame(coef, pd.Index(penalties, name="penalty"), list(names))

    def plot(self, ax: "Axes | None" = None) -> "list[Axes]":
        """One path's coefficients as the penalty falls."""
        from jaxstrijov.selection._plot import plot_path

        return plot_path(self.to_frame(), ax)


@jax.jit
@functools.partial(jnp.vectorize, signature="(k),(k,n)->(n)", excluded={2})
def _at(penalties: jax.Array, coef: jax.Array, penalty: jax.Array) -> jax.Array:
    return _knots.interpolate(penalties, coef, jnp.full(1, penalty, coef.dtype))[0]


def lasso_path(
    X: Any,
    y: Any,
    intercept: bool = True,
    *,
    weights: Any = None,
    max_features: int | None = None,
    max_steps: int | None = None,
) -> Path:
    """Every solution of `RSS / (2m) + penalty * |w|_1` (Efron et al., 2004).

    The columns are not rescaled. Ties, duplicates and more columns than rows are ordinary input.

    Args:
        X: The features, [..., row, feature]. Leading axes are a batch, which runs on every core.
        y: The target, [..., row].
        intercept: Fit an intercept, which is not penalised.
        weights: How many times each row counts, [..., row].
        max_features: Stop before one more feature would enter.
        max_steps: The most events, which sets the number of rows for JAX callers. By default they
            get about three for each feature, and NumPy callers as many as the path needs.

    >>> import numpy as np
    >>> from jaxstrijov import selection
    >>> path = selection.lasso_path(np.eye(3), [3.0, 1.5, 0.0], intercept=False)
    >>> path.penalties, path.at(0.25)
    (array([1. , 0.5, 0. ]), array([2.25, 0.75, 0.  ]))
    """
    return _path(Rule.LASSO, X, y, weights, None, intercept, max_features, max_steps)


def lars_path(
    X: Any,
    y: Any,
    intercept: bool = True,
    *,
    weights: Any = None,
    max_features: int | None = None,
) -> Path:
    """Least angle regression: as `lasso_path`, but no feature leaves. It ends at least squares."""
    return _path(Rule.LARS, X, y, weights, None, intercept, max_features, None)


def elastic_net_path(
    X: Any,
    y: Any,
    ridge_penalty: Any,
    intercept: bool = True,
    *,
    weights: Any = None,
    max_features: int | None = None,
    max_steps: int | None = None,
) -> Path:
    """As `lasso_path`, with `ridge_penalty * |w|^2 / 2` added (Zou and Hastie, 2005)."""
    ridge = inputs.number(ridge_penalty, "ridge_penalty", low=0)
    return _path(Rule.LASSO, X, y, weights, ridge, intercept, max_features, max_steps)


class _Plan(NamedTuple):
    """What a program is compiled for: the last three bound the events, features and active set."""

    rule: Rule
    intercept: bool
    steps: int
    most: int | None
    slots: int


def _path(
    rule: Rule,
    X: Any,
    y: Any,
    weights: Any,
    ridge: Any,
    intercept: bool,
    max_features: int | None,
    max_steps: int | None,
) -> Path:
    # Searching a large batch for NaN costs a tenth of its paths, so that waits for a failure.
    table = inputs.data(X, y, weights, ridge, batched=True, finite=False)
    for name, limit in (("max_features", max_features), ("max_steps", max_steps)):
        if limit is not None:
            inputs.count(limit, name)
    axes, features = table.X.shape[:-2], table.X.shape[-1]
    table = table if axes else inputs.padded(table)
    table = Data(*(leaf.reshape(math.prod(axes), *leaf.shape[len(axes) :]) for leaf in table))
    rows, most = table.X.shape[1], max_features and min(max_features, features + 1)
    slots = min(features, most or features, features if ridge is not None else rows)
    steps, most_steps = slots if rule is Rule.LARS else 3 * slots + 16, max_steps or math.inf
    steps = (max_steps or steps) if callers.from_jax(table) else int(min(steps, most_steps))

    for _ in range(_DOUBLINGS + 1):
        plan = _Plan(rule, bool(intercept), steps, most, slots)
        item_bytes = 8 * features * (rows // 4 + steps + slots)
        if axes:
            kernel = functools.partial(_paths, plan=plan)
            path = batch.map(
                kernel, table, ridge, item_bytes=item_bytes, vectorised=True, label="Paths"
            )
        else:
            # The driver would cost a small table more than its path does.
            batch.require_memory(item_bytes, "This path")
            path = callers.call(_paths, table, ridge, plan=plan)
        if callers.from_jax(path) or steps == most_steps or Status.STEP_LIMIT not in path.status:
            break
        steps = int(min(2 * steps, most_steps))

    if not callers.from_jax(path):
        if np.any(path.status == Status.NOT_FINITE):
            inputs.numeric(X, "X")
        used = path.length.max()
        needed = 8 * len(path.length) * int(used) * features
        batch.require_memory(needed, "The coefficients of these paths", on_host=True)
        path = jax.tree.map(lambda leaf: leaf[:, :used] if leaf.ndim > 1 else leaf, path)
    coef = path.coef.dense(features)
    if callers.from_jax(path):
        coef = jnp.where(jnp.isnan(path.intercept)[..., None], jnp.nan, coef)
    else:
        coef[np.isnan(path.intercept)] = np.nan
    path = dataclasses.replace(path, coef=coef)
    path = jax.tree.map(lambda leaf: leaf.reshape(axes + leaf.shape[1:])[()], path)
    asked_for = (Status.STEP_LIMIT,) if max_steps else ()
    callers.require(path.status, allow=(Status.RANK_DEFICIENT, Status.ILL_CONDITIONED, *asked_for))
    return dataclasses.replace(path, names=inputs.column_names(X))


@functools.partial(jax.jit, static_argnames="plan")
def _paths(tables: Data, ridge: jax.Array | None, plan: _Plan) -> Path:
    """The paths of a chunk of tables, with `Points` for coefficients."""
    rule, intercept, steps, most, slots = plan

    def prepare(table: Data) -> tuple[Any, jax.Array, jax.Array]:
        problem = scaled(table, intercept)
        return problem.moments(), problem.x_mean, problem.y_mean

    stack, x_mean, y_mean = batch.map(prepare, tables)
    count, features = x_mean.shape
    rank, invalid = (tables.weights > 0).sum(axis=1) - intercept, (tables.weights < 0).any(axis=1)
    if ridge is not None:
        ridge = jnp.full_like(y_mean, ridge)
        rank, invalid = jnp.where(ridge > 0, features, rank), invalid | (ridge < 0)
    limits = _knots.Limits(rank, jnp.full(count, most or features), jnp.zeros_like(y_mean))
    # A spare slot lets the path see where the first feature beyond the limit would enter.
    path = _knots.knots(stack, ridge, limits, rule=rule, steps=steps, slots=slots + 1)

    system, _ = jax.vmap(_sweeps.empty)(stack, rank, ridge)
    finite = jnp.isfinite(stack.total + system.norms.sum(axis=1))
    last = jax.tree.map(lambda leaf: leaf[:, -1], path.points).dense(features)
    penalty = path.penalties[:, -1]
    optimal = jax.vmap(_homotopy.is_optimal)(system, last, penalty)
    too_few = path.at_rank & (penalty == 0) & ((last != 0).sum(axis=1) < (most or 0))
    status = callers.first_failure(
        (invalid, Status.INVALID_INPUT),
        (~finite, Status.NOT_FINITE),
        (path.cut_short, Status.STEP_LIMIT),
        (~optimal, Status.ILL_CONDITIONED),
        (too_few, Status.RANK_DEFICIENT),
    )
    intercepts = y_mean[:, None] - jax.vmap(_knots.Points.times)(path.points, x_mean)
    intercepts = jnp.where((finite & ~invalid)[:, None], intercepts, jnp.nan)
    return Path(path.penalties, path.points, intercepts, path.length, status)
