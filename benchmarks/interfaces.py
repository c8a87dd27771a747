"""One call of each main function on a tiny, a usual and a ten-times input, beside the obvious peer.

python benchmarks/interfaces.py [NAME...]

This is where a single fit loses. The cold time is the first call on that shape.
"""

import functools
import sys
import warnings

import numpy as np
import statsmodels.api as sm
from harness import best_seconds, duration, seconds
from sklearn import linear_model, metrics
from statsmodels.stats.outliers_influence import variance_inflation_factor

from jaxstrijov import collinearity, logistic, selection

SHAPES = [(50, 5), (1000, 20), (10_000, 20)]


def table(rows, features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, features)) + rng.normal(size=(rows, 1))
    y = X[:, 0] - X[:, 1] + rng.logistic(size=rows)
    return X, y


def fitting(estimator):
    return lambda X, y: estimator.fit(X, y)


# For each function: our call, the peer's name, and its call.
CASES = {
    "collinearity.diagnose": (
        lambda X, y: collinearity.diagnose(X),
        "statsmodels' VIF",
        lambda X, y: [variance_inflation_factor(X, j) for j in range(X.shape[1])],
    ),
    "selection.least_squares": (
        selection.least_squares,
        "`LinearRegression`",
        fitting(linear_model.LinearRegression()),
    ),
    "selection.ridge": (
        lambda X, y: selection.ridge(X, y, 1 / len(y)),
        "`Ridge`",
        fitting(linear_model.Ridge(1.0)),
    ),
    "selection.lasso": (
        lambda X, y: selection.lasso(X, y, 0.02),
        "`Lasso`",
        fitting(linear_model.Lasso(0.02)),
    ),
    "selection.lasso_path": (
        selection.lasso_path,
        "`lars_path`",
        functools.partial(linear_model.lars_path, method="lasso"),
    ),
    "selection.select": (selection.select, "`LassoLarsCV`", fitting(linear_model.LassoLarsCV())),
    "logistic.fit": (
        lambda X, y: logistic.fit(X, y > 0),
        "statsmodels' `Logit`",
        lambda X, y: sm.Logit(y > 0, sm.add_constant(X)).fit(disp=0),
    ),
    "logistic.auc": (
        lambda X, y: logistic.auc(y > 0, X[:, 0]),
        "`roc_auc_score`",
        lambda X, y: metrics.roc_auc_score(y > 0, X[:, 0]),
    ),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("Each cell: our cold time; our warm time against the peer's.\n")
    print("| function | peer |", " | ".join(f"{m:,} x {n}" for m, n in SHAPES), "|")
    print("|---|---|" + "--:|" * len(SHAPES))
    for name in sys.argv[1:] or CASES:
        ours, peer_name, peer = CASES[name]
        cells = []
        for shape in SHAPES:
            mine, theirs = (functools.partial(call, *table(*shape)) for call in (ours, peer))
            cold, warm, other = seconds(mine), best_seconds(mine), best_seconds(theirs, repeats=3)
            cells.append(f"{cold:.1f} s; {duration(warm)} against {duration(other)}")
        print(f"| `{name}` | {peer_name} |", " | ".join(cells), "|", flush=True)
