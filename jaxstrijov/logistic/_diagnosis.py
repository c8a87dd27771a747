"""Why a fit does not exist, in terms of the caller's features."""

import numpy as np

from jaxstrijov import collinearity
from jaxstrijov._base import callers
from jaxstrijov._base.spread import is_rounding
from jaxstrijov._base.status import Status
from jaxstrijov._base.text import counted, listed
from jaxstrijov.logistic._table import Table

# The linear programme starts from this many rows, and adds as many of those that it gets wrong.
_ROWS_AT_A_TIME = 500
# Margins are in standard deviations, and the solver keeps its constraints to 1e-7.
_TOLERANCE = 1e-6
# Newton's method fails for a value about ten times further out than this many typical distances.
_WILD = 1e7


class SeparationError(ValueError):
    """Some features separate the classes, and nothing else is wrong. `finding` names them."""

    def __init__(self, finding: str) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        return f"{self.finding} Use Firth's penalty (firth=True), or drop such features."


def require_rows(X: callers.Array, penalty: callers.Array) -> None:
    """Refuse a NumPy table that is too wide, before a fit that costs the cube of its columns."""
    rows, columns = X.shape
    if columns >= rows and not callers.from_jax(X) and not penalty:
        raise ValueError(
            f"X has {counted(columns, 'column')} and only {counted(rows, 'row')}, so the estimate "
            "does not exist. Add a ridge penalty, or choose fewer features, as search_subsets does."
        )


def explain(table: Table, status: Status, penalised: bool) -> ValueError:
    """The error for a failed NumPy fit. It names dependent and separating features alike."""
    if status not in (Status.RANK_DEFICIENT, Status.SEPARATED, Status.STEP_LIMIT):
        return ValueError(status.message)
    if wild := wild_value(table):
        return ValueError(wild)
    separation = None
    if not penalised and (groups := _separating(table)):
        separation = SeparationError(
            f"The rows with {table.event} are separated from the others by {groups}, "
            "so the estimate does not exist."
        )
    X, _, weights = table.data
    if dependent := dependence(X, weights, table.encoding.columns):
        return ValueError(f"{dependent} {separation or ''}".strip())
    unconfirmed = Status.ILL_CONDITIONED if status == Status.SEPARATED else status
    return separation or ValueError(unconfirmed.message)


def dependence(X: np.ndarray, weights: np.ndarray, names: tuple[str, ...]) -> str:
    """The message for constant or dependent columns, if there are any."""
    if found := collinearity.dependencies(X, weights, names=names):
        return (
            f"The columns are not independent: {listed(found, most=5)}. "
            "Drop such columns, or add a ridge penalty."
        )
    return ""


def wild_value(table: Table) -> str:
    """The message for a value so far from the others that they all look equal beside it."""
    X = table.data.X[table.data.weights > 0]
    for name, column in zip(table.encoding.columns, X.T, strict=True):
        distance = np.abs(column - np.median(column))
        if distance.any() and distance.max() > _WILD * np.median(distance[distance > 0]):
            return (
                f"Column {name!r} has the value {column[distance.argmax()]:.10g}, too far from its "
                "others for a fit. Correct it if it is a code for a missing value, or take "
                "logarithms of the column."
            )
    return ""


def _separating(table: Table) -> str:
    """In words: each feature that separates the classes alone, and one group of the others."""
    present = table.data.weights > 0
    X, y = table.data.X[present], table.data.y[present]
    spread = ~is_rounding(np.ptp(X, axis=0) / 2, X[0])
    if y.min() == y.max() or not spread.any():
        return ""
    X, owners = X[:, spread], table.encoding.owners[spread]
    cases, controls = X[y == 1], X[y == 0]
    apart = (cases.min(0) >= controls.max(0)) | (controls.min(0) >= cases.max(0))
    rest = ~np.isin(owners, owners[apart])
    standard = (X[:, rest] - X[:, rest].mean(0)) / X[:, rest].std(0)
    group = np.unique(owners[rest][_sparse_direction(standard, y)])
    names = [repr(name) for name in table.encoding.features]
    phrases = [names[j] for j in np.unique(owners[apart])]
    if len(group) > 1:
        together = f"the combination of {listed([names[j] for j in group])}"
        return f"{listed(phrases)}, and by {together}" if phrases else together
    return listed([*phrases, *(names[j] for j in group)])


def _sparse_direction(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which columns a separating direction of least absolute sum uses; none if there is none."""
    from scipy.optimize import linprog

    signed = (2 * y - 1)[:, None] * np.column_stack([np.ones(len(X)), X])
    # Each coefficient is the difference of two that are not negative. The intercept costs nothing.
    signed = np.hstack([signed, -signed])
    cost = np.tile(np.arange(X.shape[1] + 1) > 0, 2)
    rows = np.arange(0, len(X), -(-len(X) // _ROWS_AT_A_TIME))
    while True:
        # No margin is negative, and their mean is at least 1.
        constraints = np.vstack([signed[rows], signed.mean(0)])
        result = linprog(cost, A_ub=-constraints, b_ub=np.append(np.zeros(len(rows)), -1))
        if not result.success:
            return np.zeros(X.shape[1], bool)
        margins = signed @ result.x
        wrong = np.setdiff1d(np.argsort(margins)[:_ROWS_AT_A_TIME], rows)
        if not np.any(margins[wrong] < -_TOLERANCE):
            return result.x.reshape(2, -1).sum(0)[1:] > _TOLERANCE
        rows = np.append(rows, wrong)
