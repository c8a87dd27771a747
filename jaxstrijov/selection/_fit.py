"""A fitted linear model, its error function, and what every single fit does around its kernel."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.inputs import Data, Names
from jaxstrijov._base.linalg import matmul
from jaxstrijov._base.results import Result, static
from jaxstrijov._base.status import Status
from jaxstrijov._base.text import listed

if TYPE_CHECKING:
    import pandas as pd


class Fit(Result):
    """A linear model, or several along a leading axis.

    Attributes:
        coef: The coefficients in the units of X, [feature]. NaN where the fit failed.
        intercept: The intercept, or 0 if none was asked for.
        status: RANK_DEFICIENT is no failure: the fit is one of several that are equally good.
        names: The columns' names, if X had any.
        models: The names of several models: those of their selectors, or of their targets.
    """

    coef: Array
    intercept: Array
    status: Array
    names: Names | None = static(default=None)
    models: Names | None = static(default=None)

    @property
    def selected(self) -> Any:
        """The names of the features with a coefficient other than zero, for each model."""
        names = inputs.labels(self.names, self.coef.shape[-1])

        def of(coef: np.ndarray) -> Any:
            if coef.ndim > 1:
                return tuple(map(of, coef))
            return tuple(names[j] for j in np.flatnonzero(np.nan_to_num(coef)))

        return of(np.asarray(self.coef))

    def predict(self, X: Any) -> Array:
        """Each row's fitted value, or NaN if the fit failed; [model, row] for several models.

        A DataFrame's columns go by name. X may be a SciPy sparse matrix.
        """
        if scipy.sparse.issparse(X):
            _check_shape(self.coef, X := sparse_matrix(X), stacked=True)
            return (X @ np.asarray(self.coef).T).T + np.asarray(self.intercept)[..., None]
        given = inputs.column_names(X)
        if self.names is not None and given is not None and given != self.names:
            if missing := [repr(name) for name in self.names if name not in given]:
                raise ValueError(
                    f"X lacks columns that the model was fitted on: {listed(missing)}."
                )
            X = X.iloc[:, [given.index(name) for name in self.names]]
        X = inputs.matrix(X, self.coef)
        _check_shape(self.coef, X, stacked=True)
        product = matmul if callers.from_jax(X) else np.matmul
        return product(self.coef, X.T) + self.intercept[..., None]

    def to_frame(self) -> "pd.DataFrame":
        """The coefficients, with a column for each feature and a row for each model."""
        import pandas as pd

        names = inputs.labels(self.names, self.coef.shape[-1])
        coef = np.reshape(self.coef, (-1, len(names)))
        has_names = self.models and self.coef.shape[-2:-1] == (len(self.models),)
        index = np.resize(self.models or (), len(coef)) if has_names else None
        return pd.DataFrame(coef, index, list(names))

    def _notebook_table(self) -> "pd.DataFrame":
        frame, status = self.to_frame(), [Status(code).name for code in np.ravel(self.status)]
        frame.insert(0, "intercept", np.ravel(self.intercept), allow_duplicates=True)
        frame.insert(0, "status", status, allow_duplicates=True)
        return frame


def sparse_matrix(X: Any) -> scipy.sparse.csr_array:
    """A checked SciPy matrix, in float64."""
    X = scipy.sparse.csr_array(X, dtype=np.float64)
    if X.ndim != 2 or 0 in X.shape or not np.isfinite(X.data).all():
        raise ValueError("A sparse X needs rows, columns and only finite entries. Correct it.")
    return X


def coefficients(coef: Any, X: Array, *, stacked: bool = False) -> Array:
    """Checked coefficients for the columns of a checked X; [model, feature] too if `stacked`."""
    coef = jnp.asarray(coef, X.dtype) if callers.from_jax(X) else inputs.numeric(coef, "coef")
    _check_shape(coef, X, stacked)
    return coef


def _check_shape(coef: Array, X: Array, stacked: bool) -> None:
    if coef.shape[-1:] != X.shape[1:] or coef.ndim > 1 + stacked:
        raise ValueError(
            f"X has {X.shape[1]} columns, but the coefficients' shape is {coef.shape}."
        )


def squared_error(X: Any, y: Any, coef: Any, intercept: Any = 0.0, *, weights: Any = None) -> Array:
    """The residual sum of squares, `sum(weights * (y - X @ coef - intercept)^2)`: the paper's S.

    >>> from jaxstrijov import selection
    >>> float(selection.squared_error([[1.0], [2.0]], [1.0, 4.0], [1.0]))
    4.0
    """
    table = inputs.padded(inputs.data(X, y, weights, coef, intercept))
    intercept = inputs.number(intercept, "intercept")
    coef = coefficients(inputs.in_column_order(coef, X), table.X)
    return callers.call(_squared_error, table, coef, intercept)


@jax.jit
def _squared_error(table: Data, coef: jax.Array, intercept: jax.Array) -> jax.Array:
    return matmul(table.weights, jnp.square(table.y - matmul(table.X, coef) - intercept))


def labelled(fit: Fit, X: Any, y: Any) -> Fit:
    """The fit with the names of the columns of X, and of y if it holds several targets."""
    models = inputs.column_names(y) if fit.coef.ndim > 1 else None
    return dataclasses.replace(fit, names=inputs.column_names(X), models=models)


def is_zero(penalty: Any) -> bool:
    """Whether a penalty is known to be zero before any tracing."""
    return not callers.from_jax(penalty) and penalty == 0


def guarded(kernel: Callable[..., Fit], table: Data, *penalties: jax.Array) -> Fit:
    """Run `kernel` on harmless numbers if the input is bad, so that gradients are 0, not NaN."""
    penalties = tuple(jnp.asarray(penalty, table.X.dtype) for penalty in penalties)
    arguments = (table, *penalties)
    leaves = jax.tree.leaves(arguments)
    finite = jnp.stack([jnp.isfinite(leaf).all() for leaf in leaves]).all()
    negative = jnp.stack([(leaf < 0).any() for leaf in (table.weights, *penalties)]).any()
    invalid = negative | ~table.weights.any()
    fit = kernel(*jax.tree.map(lambda leaf: jnp.where(finite & ~invalid, leaf, 1), arguments))
    status = callers.first_failure(
        (~finite, Status.NOT_FINITE),
        (invalid, Status.INVALID_INPUT),
        (fit.status != Status.OK, fit.status),
        (~jnp.isfinite(fit.coef).all(axis=-1), Status.NOT_FINITE),
    )
    usable = (status == Status.OK) | (status == Status.RANK_DEFICIENT)
    coef = jnp.where(usable[..., None], fit.coef, jnp.nan)
    return Fit(coef, jnp.where(usable, fit.intercept, jnp.nan), status)


def fitted(kernel: Callable[..., Fit], table: Data, *more: Any, **options: Any) -> Fit:
    """Pad a checked table, run a jitted kernel, and raise if a NumPy caller's fit failed."""
    fit = callers.call(kernel, inputs.padded(table), *more, **options)
    callers.require(fit.status.max(), allow=(Status.RANK_DEFICIENT,))
    return fit
