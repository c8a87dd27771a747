"""The selectors that tune a penalty: the lasso, LARS, the elastic net and ridge."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers
from jaxstrijov._base.linalg import epsilon, matmul
from jaxstrijov._base.status import Status
from jaxstrijov.selection import _homotopy, _knots, _sweeps, _tuning
from jaxstrijov.selection._homotopy import Rule
from jaxstrijov.selection._moments import Moments, Tall, each
from jaxstrijov.selection._problem import Problem
from jaxstrijov.selection._tuning import Choice

_GRID_POINTS = 100
# Cross-validation tries penalties down to this share of the largest, and then 0. A crowded table's
# path soon interpolates its rows, so it stops earlier and never reaches 0.
_LEAST_SHARE, _LEAST_SHARE_IF_CROWDED = 1e-5, 1e-3
# The elastic net can select more features than there are rows. It stops at this multiple.
_ELASTIC_NET_FEATURES_PER_ROW = 3
# On standardised columns, this ridge penalty shrinks an uncorrelated coefficient a thousandfold.
_GREATEST_RIDGE = 1e3


def lasso(key: jax.Array, problem: Problem, tuning: str) -> Choice:
    """The best point of the lasso path."""
    return problem.once(_on_path, tuning, Rule.LASSO)


def lars(key: jax.Array, problem: Problem, tuning: str) -> Choice:
    """The best point of the LARS path."""
    return _on_path(problem, tuning, Rule.LARS)


def elastic_net(
    key: jax.Array, problem: Problem, tuning: str, *, ridge_penalty: float | None = None
) -> Choice:
    """The best point of the path at one ridge penalty.

    By default that is the lasso's own tuned penalty, which follows the noise, and weighs the two
    penalties about equally, as scikit-learn and glmnet's users do by convention.
    """
    ridge = lasso(key, problem, tuning).penalty if ridge_penalty is None else ridge_penalty
    return _on_path(problem, tuning, Rule.LASSO, jnp.asarray(ridge, problem.rows.dtype))


def _on_path(problem: Problem, tuning: str, rule: Rule, ridge: jax.Array | None = None) -> Choice:
    moments, rows, ranks = _tuning.stack(problem, tuning)
    slots, most = len(problem.table.y), ranks
    ridges = None if ridge is None else jnp.full_like(rows, ridge)
    if ridge is not None:
        slots *= _ELASTIC_NET_FEATURES_PER_ROW
        most = _ELASTIC_NET_FEATURES_PER_ROW * ranks
        ranks = jnp.where(ridge > 0, problem.features, ranks)
    slots = min(slots, problem.features)

    least = jnp.where(problem.crowded, _LEAST_SHARE_IF_CROWDED, _LEAST_SHARE).astype(rows.dtype)
    grid = jnp.abs(problem.whole.cross).max() * least ** jnp.linspace(
        0, 1, _GRID_POINTS, dtype=rows.dtype
    )
    grid = grid.at[-1].multiply(jnp.where(problem.crowded, 1, 0))
    limits = _knots.Limits(ranks, most, jnp.full_like(rows, 0 if tuning == "rss" else grid[-1]))
    steps = slots if rule is Rule.LARS else 5 * slots + 16
    path = _knots.knots(moments, ridges, limits, rule=rule, steps=steps, slots=slots + 1)

    # A criterion is least at a knot. Folds have different knots, so they meet on a grid.
    penalties, candidates = path.penalties[-1], path.points.dense(problem.features)
    if tuning == "cv":
        penalties = jnp.maximum(grid, penalties[-1])
        candidates = jax.vmap(_knots.interpolate, (0, 0, None))(
            path.penalties, candidates, penalties
        )
    index = _tuning.best(problem, tuning, candidates)
    coef, penalty = candidates[-1, index], penalties[index]
    system, _ = _sweeps.empty(problem.whole, ranks[-1], ridge)
    status = callers.first_failure(
        (path.cut_short.any(), Status.STEP_LIMIT),
        (~_homotopy.is_optimal(system, coef, penalty), Status.ILL_CONDITIONED),
    )
    return Choice(coef, penalty, status)


def ridge(key: jax.Array, problem: Problem, tuning: str, *, threshold: float = 1e-6) -> Choice:
    """The best ridge fit, less the standardised coefficients that do not exceed `threshold`."""
    dtype = problem.rows.dtype
    # Below the root of the rounding unit, a penalty would amplify noise in the null space.
    grid = jnp.asarray(
        np.geomspace(_GREATEST_RIDGE, epsilon(problem.rows) ** 0.5, _GRID_POINTS), dtype
    )

    def propose(moments: Moments) -> tuple[jax.Array, jax.Array]:
        if isinstance(moments, Tall):
            values, vectors = jnp.linalg.eigh(moments.gram)
            loadings, directions = matmul(moments.cross, vectors), vectors
        else:
            values, vectors = jnp.linalg.eigh(matmul(moments.columns.T, moments.columns))
            loadings, directions = matmul(moments.target, vectors), matmul(moments.columns, vectors)
        filters = 1 / (jnp.maximum(values, 0)[None] + grid[:, None])
        return matmul(filters * loadings[None], directions.T), matmul(
            filters, jnp.maximum(values, 0)
        )

    candidates, freedom = each(propose, _tuning.stack(problem, tuning).moments)
    index = _tuning.best(problem, tuning, candidates, freedom[-1])
    coef = candidates[-1, index]
    return Choice(jnp.where(jnp.abs(coef) > threshold, coef, 0), grid[index], jnp.int32(Status.OK))
