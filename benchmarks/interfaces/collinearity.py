import numpy as np
from statsmodels.stats.outliers_influence import variance_inflation_factor

from benchmarks.interfaces.cases import TABLE_SIZES, Call, Command, Table, regression, saved
from jaxstrijov import collinearity

VIF_SCRIPT = """
import pandas as pd
from statsmodels.stats.outliers_influence import variance_inflation_factor
X = pd.read_csv("table.csv").drop(columns="y").assign(one=1.0).to_numpy()
print([variance_inflation_factor(X, j) for j in range(X.shape[1] - 1)])
"""


def numpy_order(X, y):
    correlation, left, order = np.corrcoef(X.T), list(range(X.shape[1])), []
    while left:
        values, vectors = np.linalg.eigh(correlation[np.ix_(left, left)])
        shares = vectors**2 / values
        order.append(left.pop(np.argmax(shares[:, 0] / shares.sum(1))))
    return order


CASES = [
    Call(
        "diagnose",
        lambda X, y: collinearity.diagnose(X),
        "statsmodels' VIF",
        lambda X, y: [variance_inflation_factor(X, j) for j in range(X.shape[1])],
    ),
    Call(
        "dependencies",
        lambda X, y: collinearity.dependencies(X),
        "`matrix_rank`",
        lambda X, y: np.linalg.matrix_rank(X - X.mean(0)),
    ),
    Call(
        "removal_order", lambda X, y: collinearity.removal_order(X), "an `eigh` loop", numpy_order
    ),
    Call(
        "redundancy",
        lambda X, y: collinearity.redundancy(X, y, np.full(X.shape[1], 0.01), s0=10),
        "an `eigh` loop",
        numpy_order,
    ),
    Command("diagnose", saved, "pandas and statsmodels' VIF", VIF_SCRIPT),
]
TABLES = [Table("{:,} x {}", TABLE_SIZES, regression, CASES)]
