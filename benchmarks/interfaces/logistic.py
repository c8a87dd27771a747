import itertools

import numpy as np
import statsmodels.api as sm
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score, roc_curve
from sklearn.model_selection import cross_val_score

from benchmarks.interfaces.cases import TABLE_SIZES, Call, Command, Table, regression, saved
from jaxstrijov import logistic

FITS = 100
SUBSETS_SCRIPT = """
import itertools, pandas as pd, statsmodels.api as sm
from sklearn.metrics import roc_auc_score
X = pd.read_csv("table.csv")
y, X = X.pop("y").to_numpy(), X.to_numpy()
for size in (1, 2):
    for subset in itertools.combinations(range(X.shape[1]), size):
        roc_auc_score(y, sm.Logit(y, sm.add_constant(X[:, subset])).fit(disp=0).fittedvalues)
"""


def patients(rows, features):
    X, score = regression(rows, features)
    return X, (score > 0).astype(float)


def logit(X, y):
    return sm.Logit(y, np.column_stack([np.ones(len(y)), X])).fit(disp=0)


def shuffled(y):
    return np.random.default_rng(0).permuted(np.tile(y, (FITS, 1)), axis=1)


def bootstrap_loop(X, y):
    resamples = np.random.default_rng(0).integers(len(y), size=(FITS, len(y)))
    return [logit(X[rows], y[rows]).params for rows in resamples]


def subsets_loop(X, y):
    subsets = (s for size in (1, 2) for s in itertools.combinations(range(X.shape[1]), size))
    return [roc_auc_score(y, logit(X[:, subset], y).fittedvalues) for subset in subsets]


def sklearn_folds(X, y):
    model = LogisticRegression(C=np.inf, solver="newton-cholesky")
    return cross_val_score(model, X, y, cv=10, scoring="roc_auc")


def subsets_command(folder, X, y):
    return f"{saved(folder, X, y)} --max-size 2 --repeats 0"


CASES = [
    Call("fit", logistic.fit, "statsmodels' `Logit`", logit),
    Call(
        "prepare, fit_many",
        lambda X, y: logistic.fit_many(logistic.prepare(X), shuffled(y)),
        "a `Logit` loop",
        lambda X, y: [logit(X, outcome).params for outcome in shuffled(y)],
        f"for {FITS} outcomes",
    ),
    Call(
        "bootstrap",
        lambda X, y: logistic.bootstrap(X, y, FITS),
        "a `Logit` loop",
        bootstrap_loop,
        f"of {FITS} resamples",
    ),
    Call(
        "cross_validate",
        lambda X, y: logistic.cross_validate(X, y, repeats=1),
        "`cross_val_score`",
        sklearn_folds,
        "in 10 folds",
    ),
    Call(
        "search_subsets",
        lambda X, y: logistic.search_subsets(X, y, 2, repeats=0),
        "`Logit` and `roc_auc_score`",
        subsets_loop,
        "of up to 2",
    ),
    Call(
        "loss",
        lambda X, y: logistic.loss(X[0] / 9, X, y),
        "`log_loss`",
        lambda X, y: log_loss(y, expit(X @ (X[0] / 9))),
    ),
    Call(
        "auc",
        lambda X, y: logistic.auc(y, X[:, 0]),
        "`roc_auc_score`",
        lambda X, y: roc_auc_score(y, X[:, 0]),
    ),
    Call(
        "roc",
        lambda X, y: logistic.roc(y, X[:, 0]),
        "`roc_curve`",
        lambda X, y: roc_curve(y, X[:, 0]),
    ),
    Call(
        "smooth_auc",
        lambda X, y: logistic.smooth_auc(y, X[:, 0]),
        "NumPy on all pairs",
        lambda X, y: expit(X[y == 1, :1] - X[y == 0, 0]).mean(),
    ),
    Call(
        "calibration_slope",
        lambda X, y: logistic.calibration_slope(y, X[:, 0]),
        "`Logit`",
        lambda X, y: logit(X[:, 0], y),
    ),
    Command("subsets", subsets_command, "a `Logit` loop", SUBSETS_SCRIPT, "of up to 2, no folds"),
]
TABLES = [Table("{:,} x {}", TABLE_SIZES, patients, CASES)]
UNTIMED = {"newton": "it is the loop inside `fit`, and has no linear algebra of its own"}
