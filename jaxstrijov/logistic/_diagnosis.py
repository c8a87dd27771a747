"""Why a fit does not exist, in terms of the caller's features."""

import numpy as np

from jaxstrijov import collinearity
from jaxstrijov._base.status import Status
from jaxstrijov._base.text import listed
from jaxstrijov.logistic._table import Table

# The linear programme starts from this many rows, and adds as many of those that it gets wrong.
_ROWS_AT_A_TIME = 500
# Margins are in standard deviations, and the solver keeps its constraints to 1e-7.
_TOLERANCE = 1e-6


def explain(table: Table, status: Status, penalised: bool) -> str:
    """The message for a failed NumPy fit. It names dependent and separating features alike."""
    X, y, weights = table.data
    if status not in (Status.RANK_DEFICIENT, Status.SEPARATED, Status.STEP_LIMIT):
        return status.message
    faults = []
    if dependent := collinearity.dependencies(X, weights, names=table.encoding.columns):
        faults.append(
            f"The columns are not independent: {listed(dependent, most=5)}. "
            "Drop such columns, or add a ridge penalty."
        )
    if not penalised and (groups := separating(table)):
        faults.append(
            f"The classes of {table.event.rpartition(' = ')[0]!r} are separated by {groups}, so the "
            "estimate does not exist. Use Firth's penalty (firth=True), or drop such features."
        )
    fallback = Status.ILL_CONDITIONED if status == Status.SEPARATED else status
    return " ".join(faults) or fallback.message


def separating(table: Table) -> str:
    """In words: each feature that separates the classes alone, and one group of the others."""
    present = table.data.weights > 0
    X, y = table.data.X[present], table.data.y[present]
    spread = np.ptp(X, axis=0) > 0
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
        together = f"the combination of {listed([names[j] for j in group], most=30)}"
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
