"""Many fits to one table, which differ in their outcomes or in their rows' weights."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array, first_failure
from jaxstrijov._base.linalg import matmul
from jaxstrijov._base.results import Result, Study, static
from jaxstrijov._base.status import Status
from jaxstrijov.logistic import _diagnosis, _implicit, _reports, _table
from jaxstrijov.logistic._basis import Basis, whiten
from jaxstrijov.logistic._designs import Batched, Multiplied, Shared
from jaxstrijov.logistic._newton import Solution, newton, newton_batch

if TYPE_CHECKING:
    import pandas as pd

    from jaxstrijov._base.reports import Report

# From a start whose logits are larger, in root mean square, no row has any curvature left.
_FURTHEST_START = 20.0


@dataclasses.dataclass(frozen=True)
class _Labels:
    """The labels of a DataFrame's rows, which can be a static field."""

    index: "pd.Index"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Labels) and self.index.equals(other.index)

    def __hash__(self) -> int:
        return len(self.index)


class Prepared(Result):
    """A table that `prepare` has made ready for `fit_many`. It is a pytree, so `jit` takes it.

    Attributes:
        names: Its columns, once categorical features are encoded.
        rows: How many rows it has.
    """

    _basis: Basis
    _many: Shared | Multiplied
    names: tuple[str, ...] = static()
    rows: int = static()
    _labels: _Labels | None = static()

    @property
    def item_bytes(self) -> int:
        """Roughly the memory of one fit, for `batch.map` and `batch.replicates`."""
        return self._many.item_bytes


class Fits(Study, axes={"status": 1}):
    """Fits to one table. One that failed holds NaN.

    Attributes:
        coef: [fit, column].
        intercept: [fit].
        status: A `Status` code for each fit.
        names: The columns that `coef` belongs to.
    """

    coef: Array
    intercept: Array
    status: Array
    names: tuple[str, ...] = static()

    def to_frame(self) -> "pd.DataFrame":
        """A row for each fit."""
        return _reports.fits_frame(self._single())

    def report(self) -> "Report":
        """The spread of each coefficient over the fits, and how many failed."""
        return _reports.fits_report(self._single())


def prepare(
    X: Any,
    weights: Any = None,
    penalty: Any = 0.0,
    *,
    categorical: Sequence[str | int] | None = None,
) -> Prepared:
    """Do once what all fits to a table share, for several calls of `fit_many`.

    `weights` are typical ones, which only choose well-conditioned coordinates. The other arguments
    are those of `fit`.

    >>> from jaxstrijov import logistic
    >>> logistic.prepare([[0], [0], [1], [1]])
    Prepared(names=('x0',), rows=4)
    """
    inputs.check_aligned(X=X, weights=weights)
    labels = _Labels(X.index) if hasattr(X, "iloc") else None
    X, encoding = _table.features(X, categorical)
    X = inputs.matrix(X, weights, penalty)
    weights, penalty = inputs.row_weights(weights, X), inputs.number(penalty, "penalty", 0)
    _diagnosis.require_rows(X, penalty)
    basis = callers.call(whiten, inputs.pad_rows(X), inputs.pad_rows(weights), penalty)
    if not callers.from_jax(X) and basis.status != Status.OK:
        dependent = _diagnosis.dependence(X, weights, encoding.columns)
        raise ValueError(dependent or Status(basis.status).message)
    return Prepared(basis, basis.design.for_many(), encoding.columns, len(X), labels)


def fit_many(X: Any, y: Any, weights: Any = None, *, start: Any = None) -> Fits:
    """Fit one table under many outcomes or weights, as in a permutation test or a simulation.

    A fit that fails gets its status and NaN. For JAX callers the result is differentiable in X, y
    and `weights`.

    Args:
        X: [row, feature]; or the result of `prepare`, which takes a penalty and categories.
        y: 0 and 1, or shares of events: [fit, row], or [row] for all fits.
        weights: How many patients each row stands for: [fit, row], or [row] for all fits.
        start: A guess at the intercept and then the coefficients, which saves steps if it is near.

    >>> from jaxstrijov import logistic
    >>> tables = [[30, 10, 20, 20], [10, 10, 10, 20]]
    >>> logistic.fit_many([[0], [0], [1], [1]], [0, 1, 0, 1], tables).coef.round(4).tolist()
    [[1.0986], [0.6931]]
    """
    table = X if isinstance(X, Prepared) else prepare(X)
    _check_aligned(table, y=y, weights=weights)
    basis, many = table._basis, table._many
    weights = np.ones(table.rows) if weights is None else weights
    start = np.zeros(len(basis.transform)) if start is None else start
    if callers.from_jax(basis, y, weights, start):
        dtype = callers.float_dtype(basis, y, weights, start)
        y, weights, start = (jnp.asarray(part, dtype) for part in (y, weights, start))
        basis, many = jax.tree.map(
            lambda leaf: jnp.asarray(leaf, dtype) if leaf.dtype == np.float64 else leaf,
            (basis, many),
        )
    else:
        y, weights = _shares(y), inputs.numeric(weights, "weights")
        start = inputs.numeric(start, "start")
        if np.any(weights < 0):
            raise ValueError("weights must not be negative.")
    varying, common = jax.tree.map(
        functools.partial(_padded, len(basis.design.X)), _by_fit(table.rows, y=y, weights=weights)
    )
    if start.shape != basis.transform.shape[1:]:
        raise ValueError(f"start needs shape {basis.transform.shape[1:]}, not {start.shape}.")
    shared = common, start, basis, many
    if callers.is_traced(varying, shared):
        # A caller's own program has cut the fits into chunks already.
        coef, intercept, status = _fit_chunk(varying, *shared)
    else:
        coef, intercept, status = batch.map(
            _fit_chunk, varying, *shared, item_bytes=many.item_bytes, vectorised=True, label="Fits"
        )
    return Fits(coef, intercept, status, table.names)


def _check_aligned(table: Prepared, **arrays: Any) -> None:
    """Refuse pandas arguments whose last axis has other labels than the table's rows."""
    labelled = {name: values.T for name, values in arrays.items() if hasattr(values, "iloc")}
    if table._labels is not None:
        import pandas as pd

        labelled = {"X": pd.DataFrame(index=table._labels.index), **labelled}
    inputs.check_aligned(**labelled)


def _shares(y: Any) -> np.ndarray:
    remedy = "For an outcome with other codes, pass y == event."
    try:
        y = inputs.numeric(y, "y")
    except ValueError as error:
        raise ValueError(f"{error} {remedy}") from None
    if np.any(y < 0) or np.any(y > 1):
        raise ValueError(f"y must lie from 0 to 1. {remedy}")
    return y


def _by_fit(rows: int, **arrays: Array) -> tuple[dict[str, Array], dict[str, Array]]:
    """The arrays that have a row for each fit, and those that all fits share, as [1, row]."""
    arrays = {name: values[None] if values.ndim == 1 else values for name, values in arrays.items()}
    fits = max(values.shape[:1] for values in arrays.values())
    for name, values in arrays.items():
        if values.shape not in ((1, rows), (*fits, rows)) or not values.size:
            raise ValueError(
                f"{name} needs a row of {rows:,} values for each fit, or one for all of them, but "
                f"its shape is {values.shape}."
            )
    varying = {name: values for name, values in arrays.items() if values.shape[:1] == fits}
    return varying, {name: values for name, values in arrays.items() if name not in varying}


def _padded(rows: int, values: Array) -> Array:
    """With zeros for the rows by which `prepare` has padded the table."""
    pad = jnp.pad if callers.from_jax(values) else np.pad
    return pad(values, ((0, 0), (0, rows - values.shape[1])))


def _fit_chunk(
    varying: dict[str, jax.Array],
    common: dict[str, jax.Array],
    start: jax.Array,
    basis: Basis,
    many: Batched,
) -> tuple[jax.Array, ...]:
    y, weights = ((varying | common)[name].T for name in ("y", "weights"))
    valid = jnp.all((y >= 0) & (y <= 1) & (weights >= 0), axis=0)
    unfit = first_failure((basis.status != Status.OK, basis.status), (~valid, Status.INVALID_INPUT))
    first = jax.scipy.linalg.solve_triangular(basis.transform, start)
    first = jnp.where(jnp.linalg.norm(first) < _FURTHEST_START, first, 0)
    first = jnp.broadcast_to(first[:, None], (len(first), len(valid)))
    return in_units(basis, *refit(basis, many, y, weights, Solution(first, unfit)))


def refit(
    basis: Basis,
    many: Batched,
    y: jax.Array,
    weights: jax.Array,
    start: Solution,
    firth: bool = False,
) -> tuple[jax.Array, jax.Array]:
    """Differentiable coefficients in the basis, [fit, column], and statuses. A failure is zero.

    `y` and `weights` are [row, fit] or [row, 1]. A fit keeps a failure that its `start` has.
    """
    design, fits = basis.design, start.coef.shape[1]
    fixed = jax.lax.stop_gradient((y, weights, start.coef))
    if firth or fits == 1:
        solution = newton(jax.lax.stop_gradient(design), *fixed, firth)
    else:
        solution = newton_batch(jax.lax.stop_gradient(many), *fixed)
    status = first_failure((start.status != Status.OK, start.status), (True, solution.status))

    def attach(coef: jax.Array, code: jax.Array, y: jax.Array, weights: jax.Array) -> jax.Array:
        problem = _implicit.Problem(design.X, y, weights, design.ridge)
        return _implicit.attach(coef, code == Status.OK, problem, firth)[0]

    rows = (jnp.broadcast_to(values, (len(values), fits)) for values in (y, weights))
    return jax.vmap(attach, (1, 0, 1, 1))(solution.coef, status, *rows), status


def in_units(basis: Basis, coef: jax.Array, status: jax.Array) -> tuple[jax.Array, ...]:
    """The coefficients of X, the intercepts and the statuses, with NaN for failed fits."""
    coef = jnp.where((status == Status.OK)[:, None], matmul(coef, basis.transform.T), jnp.nan)
    return coef[:, 1:], coef[:, 0], status
