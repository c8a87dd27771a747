from sklearn import linear_model, pipeline, preprocessing

from benchmarks.interfaces.cases import TABLE_SIZES, Call, Table, regression
from jaxstrijov.sklearn import FeatureGenerator, FeatureSelector, LogisticRegression


def fit_and_predict(estimator, outcome=lambda y: y):
    return lambda X, y: estimator.fit(X, outcome(y)).predict(X)


SCALED_AND_BINNED = pipeline.make_union(
    preprocessing.StandardScaler(), preprocessing.KBinsDiscretizer(encode="onehot-dense")
)
CASES = [
    Call(
        "FeatureSelector",
        fit_and_predict(FeatureSelector()),
        "`LassoLarsCV`",
        fit_and_predict(linear_model.LassoLarsCV()),
    ),
    Call(
        "LogisticRegression",
        fit_and_predict(LogisticRegression(), lambda y: y > 0),
        "its namesake, `newton-cholesky`",
        fit_and_predict(linear_model.LogisticRegression(solver="newton-cholesky"), lambda y: y > 0),
    ),
    Call(
        "FeatureGenerator",
        FeatureGenerator().fit_transform,
        "`StandardScaler` and `KBinsDiscretizer`",
        SCALED_AND_BINNED.fit_transform,
    ),
]
TABLES = [Table("{:,} x {}", TABLE_SIZES, regression, CASES)]
