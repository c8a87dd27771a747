"""Quadratic programming feature selection (Katrutsa and Strijov, 2017)."""

from typing import Any

import jax
import jax.numpy as jnp

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.inputs import Data
from jaxstrijov._base.linalg import divide, epsilon, root
from jaxstrijov.selection import _homotopy, _sweeps, _tuning
from jaxstrijov.selection._moments import Moments, Tall, each, scaled
from jaxstrijov.selection._problem import Problem
from jaxstrijov.selection._tuning import Choice

# The eigenvalues of a matrix of this size, for every fold, take minutes and gigabytes.
_MOST_FEATURES = 5000


def check_features(features: int) -> None:
    """Refuse a table with too many features."""
    if features > _MOST_FEATURES:
        raise ValueError(
            f"qpfs takes at most {_MOST_FEATURES:,} features, not {features:,}. "
            "Leave it out of the selectors, or give it fewer columns."
        )


def qpfs(key: jax.Array, problem: Problem, tuning: str) -> Choice:
    """Least squares on the features of greatest importance; tuning says how many."""

    def propose(moments: Moments, rank: jax.Array) -> jax.Array:
        importance = _importance(moments)
        priority = jnp.where(importance > 0, -importance, jnp.inf)
        return _sweeps.up_to(*_sweeps.enter_in_order(*_sweeps.empty(moments, rank), priority))

    tables = _tuning.stack(problem, tuning)
    return _tuning.by_size(problem, tuning, each(propose, tables.moments, tables.ranks))


def qpfs_importance(X: Any, y: Any, *, weights: Any = None) -> Array:
    """The point a of the simplex that minimises `(1 - alpha) a'Qa - alpha b'a`.

    Q is |corr(X)|, shifted to be positive semidefinite; b is |corr(X, y)|; and alpha is
    `mean(Q) / (mean(Q) + mean(b))`. A constant column gets 0. A DataFrame gives a Series.

    >>> from jaxstrijov import selection
    >>> X = [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]]
    >>> selection.qpfs_importance(X, [1.0, 1.0, -1.0, -1.0]).round(6)
    array([0.75, 0.25])
    """
    table, names = inputs.data(X, y, weights), inputs.column_names(X)
    check_features(table.X.shape[1])
    importance = callers.call(_importance_of_table, inputs.padded(table))
    if names is None or callers.from_jax(table):
        return importance
    import pandas as pd

    return pd.Series(importance, names, name="importance")


@jax.jit
def _importance_of_table(table: Data) -> jax.Array:
    return _importance(scaled(table).moments())


def _importance(moments: Moments) -> jax.Array:
    """The programme is a lasso with no negative coefficient, at the penalty where they sum to 1."""
    unit = divide(1, root(moments.diagonal))
    varies, identity = unit > 0, jnp.eye(len(unit), dtype=unit.dtype)
    similarity = jnp.abs(moments.gram) * jnp.outer(unit, unit)
    relevance = jnp.abs(moments.cross) * unit * divide(1, root(moments.total))
    # The shift leaves Q singular. A little more makes the answer unique, so copies share equally.
    shift = jnp.maximum(-jnp.linalg.eigvalsh(similarity)[0], 0) + epsilon(unit) ** 0.5
    similarity += shift * identity * varies[None]
    # Dividing by 2(1 - alpha) leaves a'Qa/2 - trade b'a. On the simplex a constant may be added
    # to the linear term, and Q's largest entry is enough for the sum to reach 1 by penalty 0.
    trade = divide(similarity.sum(), 2 * varies.sum() * relevance.sum())
    linear = jnp.where(varies, trade * relevance + similarity.max(), 0)
    system, fit = _sweeps.empty(Tall(similarity, linear, jnp.ones_like(shift)), len(unit))
    segment = _homotopy.advance(
        system, fit, _homotopy.Rule.POSITIVE, lambda segment: segment.coef(segment.end).sum() < 1
    )
    rate = jnp.where(segment.fit.active, segment.slope, 0).sum()
    return jnp.maximum(segment.coef(divide(1 - segment.fit.coef.sum(), rate)), 0)
