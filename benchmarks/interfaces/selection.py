import numpy as np
import scipy.optimize
import scipy.sparse
import statsmodels.api as sm
from sklearn import linear_model
from sklearn.model_selection import cross_val_predict

from benchmarks.interfaces.cases import TABLE_SIZES, Call, Command, Table, regression, saved
from jaxstrijov import selection

PENALTY, RESAMPLES = 0.01, 10
# The peer of the command: the lasso's held-out error, and its choices on resamples.
SELECT_SCRIPT = """
import pandas as pd
from sklearn.linear_model import LassoLarsCV
from sklearn.model_selection import cross_val_predict
X = pd.read_csv("table.csv")
y = X.pop("y")
print(LassoLarsCV().fit(X, y).coef_, (cross_val_predict(LassoLarsCV(), X, y, cv=10) - y).std())
samples = (X.sample(frac=0.63, random_state=i) for i in range(100))
print(sum(LassoLarsCV().fit(rows, y[rows.index]).coef_ != 0 for rows in samples))
"""


def fit(name, peer, *penalties):
    """One of our single fits beside a scikit-learn estimator, or a function that makes one."""

    def theirs(X, y):
        return (peer if hasattr(peer, "fit") else peer(len(y))).fit(X, y)

    kind = type(peer if hasattr(peer, "fit") else peer(1)).__name__
    return Call(name, lambda X, y: getattr(selection, name)(X, y, *penalties), f"`{kind}`", theirs)


def lars_path(X, y, method):
    return linear_model.lars_path(X - X.mean(0), y - y.mean(), Gram="auto", method=method)


def ols(X, y):
    model = sm.OLS(y, sm.add_constant(X)).fit()
    return model.ssr, model.rsquared_adj, model.bic, model.f_pvalue


def qpfs(X, y):
    correlation = np.abs(np.corrcoef(X.T, y))
    similarity, relevance = correlation[:-1, :-1], correlation[-1, :-1]
    alpha = similarity.mean() / (similarity.mean() + relevance.mean())
    return scipy.optimize.minimize(
        lambda a: (1 - alpha) * a @ similarity @ a - alpha * relevance @ a,
        np.full(len(relevance), 1 / len(relevance)),
        jac=lambda a: 2 * (1 - alpha) * similarity @ a - alpha * relevance,
        bounds=[(0, 1)] * len(relevance),
        constraints={"type": "eq", "fun": lambda a: a.sum() - 1},
    )


def lasso_comparison(X, y):
    rng, model = np.random.default_rng(0), linear_model.LassoLarsCV()
    cross_val_predict(model.fit(X, y), X, y, cv=10)
    for _ in range(RESAMPLES):
        rows = rng.permutation(len(y))[: round(0.63 * len(y))]
        model.fit(X[rows], y[rows])


def sparse_table(rows, features):
    """Twenty entries a row, and a target that every column has a part in."""
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array((rows, features), density=20 / features, rng=rng).tocsr()
    return X, X @ rng.normal(size=features) + rng.normal(size=rows)


def ones(X):
    return np.ones(X.shape[1])


LASSO_PATH = Call(
    "lasso_path", selection.lasso_path, "`lars_path`", lambda X, y: lars_path(X, y, "lasso")
)
CASES = [
    fit("least_squares", linear_model.LinearRegression()),
    fit("ridge", lambda rows: linear_model.Ridge(PENALTY * rows), PENALTY),
    fit("ridge_leave_one_out", linear_model.RidgeCV(np.geomspace(1e5, 1e-5, 48))),
    fit("lasso", linear_model.Lasso(PENALTY), PENALTY),
    fit("elastic_net", linear_model.ElasticNet(2 * PENALTY), PENALTY, PENALTY),
    LASSO_PATH,
    Call("lars_path", selection.lars_path, "`lars_path`", lambda X, y: lars_path(X, y, "lar")),
    Call(
        "elastic_net_path",
        lambda X, y: selection.elastic_net_path(X, y, PENALTY),
        "`enet_path`",
        lambda X, y: linear_model.enet_path(X - X.mean(0), y - y.mean()),
    ),
    Call("criteria", lambda X, y: selection.criteria(X, y, ones(X)), "statsmodels' `OLS`", ols),
    Call(
        "squared_error",
        lambda X, y: selection.squared_error(X, y, ones(X)),
        "NumPy",
        lambda X, y: np.square(y - X @ ones(X)).sum(),
    ),
    Call("qpfs_importance", selection.qpfs_importance, "SciPy's SLSQP", qpfs),
    Call(
        "select, selector",
        lambda X, y: selection.select(X, y, selection.selector("lasso")),
        "`LassoLarsCV`",
        linear_model.LassoLarsCV().fit,
    ),
    Call(
        "compare",
        lambda X, y: selection.compare(X, y, "lasso", resamples=RESAMPLES),
        "a `LassoLarsCV` loop",
        lasso_comparison,
    ),
    Command(
        "select",
        lambda *table: f"{saved(*table)} --selectors lasso",
        "a `LassoLarsCV` loop",
        SELECT_SCRIPT,
        "with the lasso",
    ),
]
SPARSE_RIDGE = Call(
    "ridge",
    lambda X, y: selection.ridge(X, y, PENALTY),
    "`Ridge`",
    lambda X, y: linear_model.Ridge(PENALTY * len(y), tol=1e-10).fit(X, y),
    "on a sparse table",
)
TABLES = [
    Table("{:,} x {}", TABLE_SIZES, regression, CASES),
    Table("{} x {:,}", [(20, 100), (60, 400), (60, 4000)], regression, [LASSO_PATH]),
    Table("{:,} x {:,}", [(100, 50), (5000, 1000), (50_000, 1000)], sparse_table, [SPARSE_RIDGE]),
]
