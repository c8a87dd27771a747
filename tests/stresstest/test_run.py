import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from jaxstrijov import Status, selection, stresstest
from jaxstrijov.stresstest import _replicate, _winners

SMALL = {"rows": 100, "features": 10}


def ols(key, X, y):
    return jnp.linalg.lstsq(X - X.mean(axis=0, keepdims=True), y - y.mean())[0]


def first_two(key, X, y):
    return jnp.pad(ols(key, X[:, :2], y), (0, X.shape[1] - 2))


def sometimes_nan(key, X, y):
    return jnp.where(y[0] > 0, jnp.nan, first_two(key, X, y))


SELECTORS = ["stepwise", ols, first_two, sometimes_nan]


@pytest.fixture(scope="module")
def result():
    return stresstest.run(SELECTORS, replicates=200, **SMALL)


def test_the_frame_has_a_row_per_design_k_selector_and_replicate(result):
    frame = result.to_frame()
    assert len(frame) == 7 * 4 * 200
    assert not frame.duplicated(["design", "k", "selector", "replicate"]).any()
    assert frame.query("design == 'adequate_random'")["k"].isna().all()
    row = frame.query("design == 'adequate_correlated' and k == 0.8 and selector == 'ols'")
    np.testing.assert_array_equal(row["risk"], result.scores[-1].risk[:, 1])


def test_the_risk_of_least_squares_has_its_closed_form(result):
    """For normal columns it is the residual variance times n / (m - n - 2)."""
    rows = result.summary().query("selector == 'ols'")
    unexplained = [1, 1, 1 - 1 / 1.01, 1 / (1 + 10 / 16), 1 / (1 + 10 * 16), 0, 0]
    expected = (np.array(unexplained) + 1 / 4) * 10 / (100 - 10 - 2)
    assert (np.abs(rows["risk"] - expected) < 3.5 * rows["risk_error"]).all()
    np.testing.assert_allclose(rows["cp"], 11)


def test_support_criteria_apply_only_where_the_truth_is_sparse(result):
    rows = result.summary().query("selector == 'first_two'")
    nan = np.nan
    np.testing.assert_allclose(rows["precision"], [nan, nan, 0.5, nan, nan, 1, 1])
    np.testing.assert_allclose(rows["recall"], [nan, nan, 1, nan, nan, 1, 1])
    np.testing.assert_allclose(rows["f1"], [nan, nan, 2 / 3, nan, nan, 1, 1])
    np.testing.assert_allclose(rows["false_selections"], [2, 2, 1, nan, nan, 0, 0])
    np.testing.assert_allclose(rows["removable_share"][:3], [0, 0, 1])
    assert not rows["failures"].any()


def test_failures_are_counted_and_neither_averaged_nor_crowned(result):
    scores, row = result.scores[-1], result.summary().iloc[-1]
    failed = scores.status[:, 3] == Status.NOT_FINITE
    assert 70 < row["failures"] == failed.sum() < 130
    assert row["risk"] == pytest.approx(scores.risk[~failed, 2].mean())
    assert result.winners().iloc[-1]["least_risk"] == ["first_two"]
    assert "sometimes_nan failed" in str(result)


def test_a_replicate_is_the_same_alone_and_in_a_users_own_vmap(result):
    design = stresstest.design("adequate_correlated", 0.8, **SMALL)
    keys = jax.vmap(lambda i: jax.random.fold_in(jax.random.key(0), i))(jnp.arange(3))
    scores = jax.jit(jax.vmap(lambda key: stresstest.replicate(key, design, SELECTORS[:2])))(keys)
    np.testing.assert_allclose(scores.risk, result.scores[-1].risk[:3, :2], rtol=1e-2)
    np.testing.assert_array_equal(scores.size, result.scores[-1].size[:3, :2])
    np.testing.assert_array_equal(scores.to_frame().loc["ols", "risk"], scores.risk[:, 1])


def test_a_replicate_sends_a_plain_selector_to_run():
    design = stresstest.design("adequate_correlated", 0.8, **SMALL)
    with pytest.raises(ValueError, match=r"'LinearRegression' must be a JAX .* stresstest\.run"):
        stresstest.replicate(jax.random.key(0), design, LinearRegression())


def test_designs_and_settings_share_one_compilation(result):
    before = _replicate.kernel._cache_size(), _replicate.score._cache_size()
    designs = ["autoregressive", {"adequate_redundant": 4, "inadequate_correlated": 6}]
    sweep = stresstest.run(SELECTORS, designs, k=[0, 0.5, 1], snr=[1, 16], replicates=200, **SMALL)
    assert (_replicate.kernel._cache_size(), _replicate.score._cache_size()) == before
    risk = sweep.summary().query("selector == 'ols' and design == 'autoregressive' and k == 0.5")
    assert risk["risk"].iloc[0] / risk["risk"].iloc[1] == pytest.approx(16)
    assert len(sweep.plot()) == 2 * 2 * 2
    assert len(result.plot()) == 7


def test_a_few_more_rows_compile_nothing_and_padding_changes_no_score():
    X = np.random.default_rng(0).normal(size=(43, 4)) + 5
    options = {"selectors": "ridge", "replicates": 4}
    stresstest.run(designs=stresstest.planted(X[:40]), **options)
    before = _replicate.kernel._cache_size()
    test = stresstest.run(designs=stresstest.planted(X), **options)
    assert _replicate.kernel._cache_size() == before

    data_key, key = jax.random.split(jax.random.fold_in(jax.random.key(0), 0))
    X, y, truth, *_ = stresstest.planted(X)(data_key)
    fit = selection.select(X, y, "ridge", seed=key)
    assert test.scores[0].rss[0, 0] == pytest.approx(np.var(y - fit.predict(X)) / y.var())
    assert test.scores[0].risk[0, 0] == pytest.approx(np.var(X @ (fit.coef - truth)))


def test_plain_python_selectors_see_the_same_data_and_may_fail(result):
    def scikit(key, X, y):
        coef = LinearRegression().fit(X, y).coef_
        X[:] = 0
        return coef

    def fussy(key, X, y):
        if y[0] > 0:
            raise RuntimeError("too high")
        return np.linalg.lstsq(X - X.mean(axis=0), y)[0]

    def guess(key, X, y, rng=np.random.default_rng(0)):  # noqa: B008
        return rng.integers(0, 2, X.shape[1])

    selectors = [scikit, fussy, guess]
    test = stresstest.run(
        selectors, "adequate_correlated", k=0.8, s0=[0.5, 1], replicates=12, **SMALL
    )
    scores, expected = test.scores[0], result.scores[-1]
    np.testing.assert_allclose(scores.risk[:, 0], expected.risk[:12, 1])
    np.testing.assert_allclose(
        scores.risk[:, 1], np.where(expected.status[:12, 3], np.nan, scores.risk[:, 0])
    )
    assert set(scores.status[:, 1]) == {Status.OK, Status.RAISED}
    assert "RuntimeError: too high" in " ".join(str(test).split())
    assert len(set(scores.size[:, 2])) > 1
    frame = test.to_frame().query("selector == 'scikit'")
    np.testing.assert_array_equal(frame["removable"], scores.removable[:, 0].T.ravel())
    assert (scores.removable[:, 0, 1] >= scores.removable[:, 0, 0]).all()


@pytest.mark.slow
def test_a_users_own_design_and_both_kinds_of_selector_in_one_run():
    def unknown_truth(key):
        X = jax.random.normal(key, (50, 5))
        return X[:, 1:], X[:, 0] + X[:, 1]

    selectors = {"python": lambda key, X, y: np.array(ols(key, X, np.array(y))), "jax": first_two}
    test = stresstest.run(selectors, unknown_truth, replicates=3)
    summary = test.summary()
    assert list(summary["size"]) == [4, 2]
    assert summary[["risk", "f1", "false_selections"]].isna().all(axis=None)
    assert test.winners()["least_risk"][0] == []
    assert "unknown" in str(test)


def test_winners_need_a_paired_difference():
    rng = np.random.default_rng(0)
    shared, small = rng.uniform(1, 2, 50), 1e-3 * rng.normal(size=(2, 50))
    risk = np.c_[
        shared, shared + small[0] - small[0].mean() + 1e-5, shared + small[1] + 0.01, shared + 0.1
    ]
    fields = dict.fromkeys(vars(stresstest.Scores)["__dataclass_fields__"])
    sizes = np.tile([9.0, 8.0, 3.0, 1.0], (50, 1))
    scores = stresstest.Scores(
        **fields | {"status": 0 * risk, "relative_risk": risk, "size": sizes}
    )
    assert _winners.winners(scores) == ([0, 1], [2])


@pytest.mark.slow
def test_the_papers_published_figures(tmp_path):
    test = stresstest.paper(replicates=1, checkpoint=tmp_path)
    assert any(tmp_path.rglob("*.npz"))
    np.testing.assert_allclose([one.kappa for one in test.settings[:2]], [4.13, 801], rtol=2e-3)
    np.testing.assert_allclose([one.max_vif for one in test.settings[:2]], [1.05, 16.6], rtol=5e-3)
    summary = test.summary()
    assert not summary["failures"].any()
    for k, kappa, rss in [(0.2, 2.4e9, 4.22e-10), (0.8, 6.07e11, 1.65e-12)]:
        rows = summary[(summary["design"] == "adequate_redundant") & (summary["k"] == k)]
        np.testing.assert_allclose(np.exp(rows["stability"]), kappa, rtol=0.02)
        np.testing.assert_allclose(rows["rss"], rss, rtol=0.005)
        assert (rows["removable"] == 35).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": [0.5, -0.1]}, r"k must be a number in \[0, 1\], not -0.1"),
        ({"rows": 4}, r"fewer rows \(4\) than folds \(5\)"),
        ({"features": 5000, "rows": 20_000, "folds": 1000}, "lasso on 20,000 rows.* GB"),
        (
            {
                "features": 5000,
                "selectors": ols,
                "designs": stresstest.DESIGNS * 9,
                "k": np.linspace(0, 1, 1000),
            },
            "their designs",
        ),
        ({"s0": np.ones(1001)}, "values of s0 must be a whole number, from 1 to 1,000"),
        ({"selectors": [lambda key, X, y: y]}, "a coefficient for each of the 50 features"),
        ({"replicates": 10**9}, "49,000,000,000 fits, .* about 6,272.0 GB"),
        ({"exact": True, "snr": 2}, "no noise"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        stresstest.run(**options)


def test_a_selector_is_run_with_the_values_that_it_reads_now(tmp_path):
    """Even those in a file, of which the driver's fingerprint sees only the name."""

    def masked(key, X, y):
        return X[0] * np.load(tmp_path / "mask.npy")

    for size in (10, 3):
        np.save(tmp_path / "mask.npy", np.arange(10) < size)
        test = stresstest.run(masked, "adequate_random", replicates=2, **SMALL)
        assert (test.scores[0].size == size).all()


def test_numpys_random_numbers_are_not_frozen_by_compiling():
    rng = np.random.default_rng(0)

    def masked(key, X, y):
        return X[0] * rng.integers(0, 2, 10)

    test = stresstest.run(masked, "adequate_random", replicates=12, **SMALL)
    assert len(set(test.scores[0].size[:, 0])) > 1


def own_design(**truth):
    def design(key):
        X = jax.random.normal(key, (20, 3))
        return stresstest.Sample(X, X[:, 0], **truth)

    return design


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (lambda key: (np.random.default_rng().random((20, 3)), np.ones(20)), "same in every"),
        (lambda key: (np.eye(20), np.arange(20)), "same in every replicate"),
        (lambda key: np.random.default_rng(jax.random.key_data(key)), "must be a JAX function"),
        (lambda key: jax.random.normal(key, (2, 3)), "must return a stresstest.Sample"),
        (own_design(coef=[1]), r"coef must have the shape \(3,\)"),
        (own_design(coef=[1, 0, 0], covariance=np.ones(3)), r"shape \(3, 3\), not \(3,\)"),
        (np.eye(5), "planted"),
    ],
)
def test_a_design_that_would_mislead_is_refused(design, message):
    with pytest.raises(ValueError, match=message):
        stresstest.run("ridge", design)


def test_one_feature_is_perfectly_stable(result):
    single = result.scores[2].size[:, 0] == 1
    assert single.any()
    assert not result.scores[2].stability[single, 0].any()


def test_scikit_learn_estimators_enter_as_they_are(result):
    selectors = {
        "linear": make_pipeline(StandardScaler(), LinearRegression()),
        "best two": SelectKBest(f_regression, k=2),
        "tree": DecisionTreeRegressor(),
    }
    test = stresstest.run(
        selectors, "adequate_correlated", k=0.2, s0=[0.5, 1], replicates=4, **SMALL
    )
    scores, expected = test.scores[0], result.scores[-2]
    np.testing.assert_allclose(scores.risk[:, :2], expected.risk[:4, 1:3])
    assert "not linear" in dict(test.errors)["tree"]


def test_a_resumed_run_still_reports_its_failures(tmp_path):
    def fussy(key, X, y):
        if y[0] > 0:
            raise RuntimeError("too high")
        return np.array(X[0])

    options = {"k": 0.8, "replicates": 12, "checkpoint": tmp_path, **SMALL}
    first, again = (stresstest.run([fussy], "adequate_correlated", **options) for _ in range(2))
    np.testing.assert_array_equal(again.scores[0].risk, first.scores[0].risk)
    assert "fussy failed" in str(again)
    with pytest.raises(ValueError, match="other settings"):
        stresstest.run([fussy], "adequate_redundant", **options)
