import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from jaxstrijov import features, selection
from jaxstrijov.sklearn import FeatureGenerator, FeatureSelector, LogisticRegression


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, 6)), columns=list("abcdef"))
    return X, 2 * X["b"] - 2 * X["e"] + rng.normal(size=60)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "estimator", [FeatureSelector(), LogisticRegression(), FeatureGenerator()], ids=repr
)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failed == {}
    assert sum(result["status"] == "passed" for result in results) > 30


def test_a_selector_in_a_grid_search_keeps_column_names(table):
    X, y = table
    pipeline = make_pipeline(FeatureSelector("stepwise", tuning="bic"), linear_model.Ridge())
    search = GridSearchCV(
        pipeline.set_output(transform="pandas"), {"ridge__alpha": [0.1, 1e3]}, cv=3
    )
    best = search.fit(X, y).best_estimator_
    assert search.best_params_ == {"ridge__alpha": 0.1}
    assert list(best[-1].feature_names_in_) == ["b", "e"]
    plain = selection.select(X, y, selection.selector("stepwise", "bic"))
    np.testing.assert_allclose(best[0].predict(X), plain.predict(X))


def test_logistic_regression_equals_scikit_learns(table):
    X, y = table
    labels = np.where(y > 0, "ill", "well")
    ours = LogisticRegression(penalty=0.5).fit(X, labels)
    peer = linear_model.LogisticRegression(alpha=0.5, solver="newton-cholesky", tol=1e-12).fit(
        X, labels
    )
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-9)
    np.testing.assert_array_equal(ours.predict(X), peer.predict(X))
    assert (ours.result_.names, ours.result_.event) == (tuple("abcdef"), "y = well")


def test_a_selector_takes_named_classes_and_names_a_faulty_column(table):
    X, y = table
    selector = FeatureSelector("stepwise", tuning="bic")
    labels = np.where(y > 0, "ill", "well")
    assert selector.fit(X, labels).result_.selected == ("b", "e")
    assert selector.score(X, labels) == selector.score(X, y > 0) > 0.5
    assert selector.fit(X, np.asarray(y).astype(str)).result_.selected == ("b", "e")
    with pytest.raises(ValueError, match="numbers or two classes"):
        selector.fit(X, np.resize(["a", "b", "c"], len(y)))
    with pytest.raises(ValueError, match="Column 'c' has a missing value"):
        selector.fit(X.assign(c=X["c"].where(y > 0)), y)


def test_a_selector_may_be_a_function(table):
    def strongest(key, X, y):
        scores = abs((X - X.mean(axis=0)[None]).T @ y)
        return 1.0 * (scores >= np.sort(scores)[-2])

    assert FeatureSelector(strongest).fit(*table).get_feature_names_out().tolist() == ["b", "e"]


def test_a_pipelines_training_rows_carry_no_signal_from_an_id():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"id": [f"c{i // 2}" for i in range(400)]}), rng.integers(0, 2, 400)
    rows = FeatureGenerator([features.evidence()]).fit_transform(X, y)
    assert abs(np.corrcoef(rows[:, 0], y)[0, 1]) < 0.2


@pytest.mark.slow
def test_series_and_texts_go_through_pipelines():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    series = rng.normal(size=(60, 40)) * (1 + 2 * y[:, None])
    generator = FeatureGenerator([features.moments()], arrays="series")
    search = GridSearchCV(
        make_pipeline(generator, LogisticRegression()), {"logisticregression__penalty": [0.1, 1]}
    )
    assert search.fit(series, y).best_score_ > 0.95
    texts = [f"win a prize {i}" if label else f"see you at {i}" for i, label in enumerate(y)]
    pipeline = make_pipeline(FeatureGenerator(), linear_model.RidgeClassifier())
    assert cross_val_score(pipeline, texts, y, cv=3).mean() == 1


def test_the_rows_of_a_frame_are_series_if_arrays_says_so(table):
    X = table[0].set_axis(range(100, 160))
    design = FeatureGenerator("moments", arrays="series").set_output(transform="pandas")
    pd.testing.assert_series_equal(design.fit_transform(X)["mean"], X.mean(axis=1).rename("mean"))
