"""Ridge regression whose penalty has the least leave-one-out error, from one eigendecomposition."""

import dataclasses
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.inputs import Data
from jaxstrijov._base.linalg import divide, epsilon, matmul, root
from jaxstrijov._base.results import Result
from jaxstrijov._base.status import Status
from jaxstrijov.selection._fit import Fit, guarded, labelled
from jaxstrijov.selection._left_out import differentiable_errors, differentiable_predictions
from jaxstrijov.selection._moments import is_wide
from jaxstrijov.selection._ridge import each_target, smaller_gram, solved, with_targets

if TYPE_CHECKING:
    import pandas as pd

_GRID_POINTS = 48
# This multiple of the columns' total variance shrinks every coefficient at least a hundredfold.
_GREATEST_SHARE = 100


class LeaveOneOut(Result, axes={"penalty": 0}):
    """A ridge model, and the errors by which its penalty was chosen.

    Attributes:
        fit: The model on all rows, with a leading axis if there are several targets.
        penalty: The one with the least error.
        predictions: Each row's value under the model fitted without it, in the shape of y.
        penalties: Those that were tried.
        errors: The mean squared leave-one-out error of each, summed over the targets.
    """

    fit: Fit
    penalty: Array
    predictions: Array
    penalties: Array
    errors: Array

    def to_frame(self) -> "pd.DataFrame":
        """A row for each penalty, with its error."""
        import pandas as pd

        one = self._single()
        chosen = one.penalties == one.penalty
        return pd.DataFrame({"penalty": one.penalties, "error": one.errors, "chosen": chosen})


def ridge_leave_one_out(
    X: Any, y: Any, penalties: Any = None, *, weights: Any = None
) -> LeaveOneOut:
    """`ridge` with an intercept, at the penalty that predicts left-out rows best.

    Row i's residual without it is `(y_i - fitted_i) / (1 - h_i)`, where h is the hat matrix's
    diagonal, so nothing is refitted. With more columns than rows, the work is done in the dual. The
    fit, the predictions and the errors are differentiable, with the penalties held fixed.

    Args:
        X: [row, column]. The columns are not rescaled.
        y: [row], or [row, target] for several targets that share the penalty.
        penalties: Positive values to try. By default, a wide grid around the columns' variance.
        weights: [row]. A row is left out with all of its weight.

    >>> from jaxstrijov import selection
    >>> found = selection.ridge_leave_one_out([[0], [1], [2], [3]], [1, 3, 5, 7], [1e-9, 1])
    >>> float(found.penalty), found.predictions.round(3)
    (1e-09, array([1., 3., 5., 7.]))
    """
    table = with_targets(X, y, weights, penalties)
    if not callers.from_jax(table):
        if np.count_nonzero(table.weights) < 2:
            raise ValueError("Leaving a row out needs at least two rows.")
        if penalties is not None:
            penalties = inputs.numeric(penalties, "penalties")
            if penalties.ndim != 1 or not penalties.size or penalties.min() <= 0:
                raise ValueError(f"penalties must be a list of numbers above 0, not {penalties}.")
    found = callers.call(_leave_one_out, inputs.padded(table), penalties)
    callers.require(found.fit.status.max())
    fit = labelled(found.fit, X, y)
    return dataclasses.replace(found, fit=fit, predictions=found.predictions[: len(table.y)])


@jax.jit
def _leave_one_out(table: Data, given: jax.Array | None) -> LeaveOneOut:
    details: list[jax.Array] = []

    def kernel(table: Data, given: jax.Array | None = None) -> Fit:
        problem = each_target(table)
        X, y, weights = jax.lax.stop_gradient((problem.X, problem.y, table.weights))
        values, vectors = jnp.linalg.eigh(smaller_gram(X), symmetrize_input=False)
        values = jnp.maximum(values, 0)
        # Below the root of the rounding unit, a penalty would amplify noise in the null space.
        shares = np.geomspace(_GREATEST_SHARE, epsilon(X) ** 0.5, _GRID_POINTS, dtype=X.dtype)
        grid = jnp.where(values.any(), values.sum(), 1) * shares if given is None else given
        grid = jax.lax.stop_gradient(grid)
        components = vectors * root(values)[None] if is_wide(X) else matmul(X, vectors)
        loadings, share = matmul(y, components), weights / weights.sum()
        filters = 1 / (values[None] + grid[:, None])
        leverages = share[None] + matmul(filters, jnp.square(components).T)

        def residuals(index: jax.Array) -> jax.Array:
            fitted = matmul(loadings * filters[index][None], components.T)
            return (y - fitted) / (1 - leverages[index])[None]

        errors = jax.lax.map(lambda i: jnp.square(residuals(i)).sum(), jnp.arange(len(grid)))
        best = jnp.nanargmin(errors)

        def inverse(b: jax.Array) -> jax.Array:
            return matmul(matmul(b, vectors) * filters[best][None], vectors.T)

        unresolved = grid[best] < epsilon(X) ** 0.75 * values.max()
        status = callers.first_failure((unresolved, Status.ILL_CONDITIONED))
        fit = solved(problem, table.y, grid[best], inverse, status)
        missed = divide(residuals(best), root(share)[None]).T.reshape(table.y.shape)
        # A row of weight zero is left out already.
        plain = (matmul(fit.coef, table.X.T) + fit.intercept[..., None]).T
        counts = (weights > 0).reshape(-1, *[1] * (table.y.ndim - 1))
        predictions = jax.lax.stop_gradient(jnp.where(counts, table.y - missed, plain))
        predictions = differentiable_predictions(predictions, table, grid[best])
        details.extend([grid[best], predictions, grid, differentiable_errors(errors, table, grid)])
        return fit

    fit = guarded(kernel, table, *([] if given is None else [given]))
    failed = (fit.status != Status.OK).any()
    return LeaveOneOut(fit, *(jnp.where(failed, jnp.nan, detail) for detail in details))
