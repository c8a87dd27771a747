"""One logistic fit."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array, first_failure
from jaxstrijov._base.encoding import Encoding
from jaxstrijov._base.linalg import matmul, root
from jaxstrijov._base.results import Study, static
from jaxstrijov._base.status import Status
from jaxstrijov.logistic import _diagnosis, _implicit, _reports
from jaxstrijov.logistic._basis import Basis, whiten
from jaxstrijov.logistic._loss import row_losses
from jaxstrijov.logistic._newton import newton
from jaxstrijov.logistic._table import Table, read

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from jaxstrijov._base.reports import Report


class Fit(Study, axes={"status": 0}):
    """A logistic model. Its numbers are NaN unless `status` is OK.

    Attributes:
        coef: [column], in the units of X; `names` lists the columns.
        intercept: The logit where every column is zero.
        standard_errors: Of `coef`.
        covariance: The inverse of X.T W X plus the ridge, with the intercept first. Firth's fit
            uses the same formula at its own estimate, not X.T W (1 + h) X.
        loss: The negative log-likelihood, without any penalty.
        status: A `Status` code.
        encoding: How the features became columns.
        event: The outcome whose probability the model gives, such as "chd = yes".
    """

    coef: Array
    intercept: Array
    standard_errors: Array
    covariance: Array
    loss: Array
    status: Array
    encoding: Encoding = static()
    event: str = static()

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that `coef` belongs to."""
        return self.encoding.columns

    def logits(self, X: Any) -> Array:
        """The log odds of the event for new rows. Rank patients by these: they do not saturate."""
        X = X if callers.from_jax(X) else self.encoding.apply(X)
        if not callers.from_jax(X, self.coef):
            return X @ self.coef + self.intercept
        # The NaN of a failed fit must not reach the gradient of X.
        failed = self.status != Status.OK
        logits = matmul(X, jnp.where(failed, 0, self.coef)) + self.intercept
        return jnp.where(failed, jnp.nan, logits)

    def predict(self, X: Any) -> Array:
        """The probability of the event for new rows."""
        logits = self.logits(X)
        if not callers.from_jax(logits):
            return np.exp(-np.logaddexp(0, -logits))
        return jax.nn.sigmoid(logits)

    def to_frame(self, level: float = 0.95) -> "pd.DataFrame":
        """A row for each term, with its Wald test and interval."""
        return _reports.fit_frame(self._single(), level)

    def report(self) -> "Report":
        """The coefficients and their odds ratios."""
        return _reports.fit_report(self._single())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The coefficients with their 95% intervals."""
        return _reports.plot_intervals(self.to_frame(), self.event, ax)


def fit(
    X: Any,
    y: Any,
    weights: Any = None,
    penalty: Any = 0.0,
    firth: bool = False,
    *,
    categorical: Sequence[str | int] | None = None,
    event: Any = None,
) -> Fit:
    """Minimise `loss` by Newton-Raphson (Motrenko, Strijov and Weber, 2014).

    For JAX callers the result is differentiable, to any order, in X, y, `weights` and `penalty`.

    Args:
        X: [row, feature]. Columns of text become indicators.
        y: [row], with two values. A JAX array holds 0 and 1, or shares in between.
        weights: How many patients each row stands for.
        penalty: Adds penalty * sum(coef**2) / 2, as scikit-learn's `alpha` does.
        firth: Subtracts half the log determinant of the information (Firth, 1993), which removes
            the first-order bias and keeps the estimate finite under separation.
        categorical: Columns of numbers that are codes for categories, by name or position.
        event: The value of y to model. By default 1, yes, true, or the later one in order.

    Raises:
        ValueError: For NumPy callers, if the estimate does not exist. It names the features that
            separate the classes or depend on others. JAX callers read `status`.

    >>> from jaxstrijov import logistic
    >>> model = logistic.fit([[0], [0], [1], [1]], [0, 1, 0, 1], weights=[30, 10, 20, 20])
    >>> model.coef.round(4), model.standard_errors.round(4)
    (array([1.0986]), array([0.483]))
    """
    table = read(X, y, weights, penalty, categorical=categorical, event=event)
    arguments = _arguments(table, penalty)
    # The start stays on the device, because fetching it would take as long as a small fit.
    fields = callers.call(lambda *given: _fit(*given, firth=bool(firth))[0], *arguments)
    return _model(fields, table, penalty, firth)


class Start(NamedTuple):
    """What further fits on the same table begin from. `coef` and `covariance` are in the basis."""

    basis: Basis
    y: jax.Array
    weights: jax.Array
    coef: jax.Array
    covariance: jax.Array
    residuals: jax.Array
    status: jax.Array


def fit_table(table: Table, penalty: Any, firth: bool) -> tuple[Fit, Start]:
    """`fit` for a checked table, with the start for further fits."""
    fields, start = callers.call(_fit, *_arguments(table, penalty), firth=bool(firth))
    return _model(fields, table, penalty, firth), start


def _arguments(table: Table, penalty: Any) -> tuple[inputs.Data, Array]:
    penalty = inputs.number(penalty, "penalty", 0)
    _diagnosis.require_rows(table.data.X, penalty)
    return inputs.padded(table.data), penalty


def _model(fields: dict[str, Array], table: Table, penalty: Any, firth: bool) -> Fit:
    """The result, or for a NumPy caller the error if the fit failed."""
    model = Fit(**fields, encoding=table.encoding, event=table.event)
    if not callers.from_jax(model.status) and model.status != Status.OK:
        raise _diagnosis.explain(table, Status(model.status), penalty > 0 or firth)
    return model


@functools.partial(jax.jit, static_argnames="firth")
def _fit(table: inputs.Data, penalty: Array, firth: bool) -> tuple[dict[str, jax.Array], Start]:
    X, y, weights = table
    penalty = jnp.asarray(penalty, X.dtype)
    finite = jnp.isfinite(X).all() & jnp.isfinite(y + weights + penalty).all()
    in_range = jnp.all((weights >= 0) & (y >= 0) & (y <= 1)) & (penalty >= 0) & weights.any()
    X, y, weights, penalty = (jnp.where(finite & in_range, x, 1) for x in (*table, penalty))
    basis = whiten(X, weights, penalty)
    unfit = first_failure(
        (~finite, Status.NOT_FINITE),
        (~in_range, Status.INVALID_INPUT),
        (~((weights * y).any() & (weights * (1 - y)).any()), Status.ONE_CLASS),
        (basis.status != Status.OK, basis.status),
    )
    zero = jnp.zeros((X.shape[1] + 1, 1), X.dtype)
    fixed = jax.lax.stop_gradient((basis.design, y[:, None], weights[:, None]))
    solution = newton(*fixed, zero, firth)
    status = first_failure((unfit != Status.OK, unfit), (True, solution.status[0]))
    succeeded = status == Status.OK

    problem = _implicit.Problem(basis.design.X, y, weights, basis.design.ridge)
    white, problem = _implicit.attach(solution.coef[:, 0], succeeded, problem, firth)
    coef = matmul(basis.transform, white)
    factor = jnp.linalg.cholesky(_implicit.information(white, problem))
    inverse = jax.scipy.linalg.cho_solve((factor, True), jnp.eye(len(white), dtype=X.dtype))
    covariance = matmul(basis.transform, matmul(inverse, basis.transform.T))
    logits = matmul(problem.X, white)
    loss = (weights * row_losses(logits, y)).sum()
    fields = {
        "coef": coef[1:],
        "intercept": coef[0],
        "standard_errors": root(jnp.diagonal(covariance))[1:],
        "covariance": covariance,
        "loss": loss,
    }
    fields = {name: jnp.where(succeeded, field, jnp.nan) for name, field in fields.items()}
    start = Start(basis, y, weights, white, inverse, y - jax.nn.sigmoid(logits), unfit)
    return {**fields, "status": status}, start
