import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.stats
import statsmodels.api as sm
from sklearn import linear_model
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jaxstrijov import Status, selection
from jaxstrijov._base import callers, resampling
from jaxstrijov._base.inputs import Data
from jaxstrijov.selection._problem import Problem

ROWS, FEATURES = 60, 15


def table(seed=0, rows=ROWS, features=FEATURES, noise=1.0):
    """Correlated columns of unit variance, three of which matter."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)) + rng.normal(size=(rows, 1))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return X, X[:, [1, 4, 7]] @ [2.0, -1.5, 1.0] + noise * rng.normal(size=rows)


def everyone(X, y, **options):
    """All selectors on one shape share one compilation."""
    fit = selection.select(X, y, selection.SELECTORS, **options)
    assert (fit.status == Status.OK).all()
    return dict(zip(selection.SELECTORS, fit.coef, strict=True))


def first_two(key, X, y):
    """Only a JAX array has `at`."""
    return selection.least_squares(X.at[:, 2:].set(0), y).coef


def folds_of(rows):
    with callers.float64():
        key = jax.random.split(jax.random.key(0))[0]
        return PredefinedSplit(np.asarray(resampling.fold_of_row(key, jnp.ones(rows), 5)))


def rss(X, y, columns):
    design = np.c_[np.ones(len(y)), X[:, list(columns)]]
    return np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)


@pytest.mark.parametrize("features", [FEATURES, 80])
def test_held_out_moments_give_the_errors_of_real_folds(features, x64):
    X, y = table(features=features)
    y = y / y.std()
    weights = np.random.default_rng(0).integers(0, 3, ROWS) * 1.0
    coef = np.random.default_rng(1).normal(size=features)

    @jax.jit
    def errors(X, y, weights):
        problem = Problem(jax.random.key(0), Data(X, y, weights), 5)
        standard = (coef * problem.scales[:-1] / problem.scales[-1])[None]
        found = jax.vmap(lambda rows: rows.error(standard)[0])
        unit = problem.scales[-1] ** 2
        return unit * found(problem.training), unit * found(problem.held_out)

    training, held_out = errors(X, y, weights)
    fold = np.asarray(resampling.fold_of_row(jax.random.key(0), weights, 5))
    for i in range(5):
        outside, inside = weights * (fold != i), weights * (fold == i)
        squares = (y - X @ coef - np.average(y - X @ coef, weights=outside)) ** 2
        assert training[i] == pytest.approx(np.average(squares, weights=outside))
        assert held_out[i] == pytest.approx(inside @ squares / weights.sum())


def test_cross_validated_lasso_equals_scikit_learn_on_the_same_folds():
    X, y = table()
    grid = np.abs(X.T @ (y - y.mean())).max() / ROWS * np.geomspace(1, 1e-5, 100)[:-1]
    peer = linear_model.LassoCV(alphas=grid, cv=folds_of(ROWS), tol=1e-12, max_iter=10**5)
    found = everyone(X, y)
    np.testing.assert_allclose(found["lasso"], peer.fit(X, y).coef_, atol=1e-7)
    # The elastic net takes the lasso's penalty, on the standardised target, for its ridge.
    covariance = X.T @ (y - y.mean() - X @ found["elastic_net"]) / ROWS
    pull = (covariance - peer.alpha_ / y.std() * found["elastic_net"])[found["elastic_net"] != 0]
    np.testing.assert_allclose(np.abs(pull), np.abs(pull).max())


def test_cross_validated_ridge_equals_scikit_learn_on_the_same_folds():
    X, y = table()
    grid = np.geomspace(1e3, np.finfo(float).eps ** 0.5, 100)[20:50]
    fits = [cross_val_predict(linear_model.Ridge(48 * g), X, y, cv=folds_of(ROWS)) for g in grid]
    best = np.argmin(np.square(np.array(fits) - y).sum(axis=1))
    assert 0 < best < len(grid) - 1
    expected = linear_model.Ridge(ROWS * grid[best]).fit(X, y).coef_
    np.testing.assert_allclose(everyone(X, y)["ridge"], expected, atol=1e-9)


def test_bic_and_cp_choose_the_best_knot():
    X, y = table()
    knots = linear_model.lars_path(X, y - y.mean(), method="lasso")[2].T
    errors, sizes = np.square(y - y.mean() - knots @ X.T).sum(axis=1), (knots != 0).sum(axis=1)
    bic = ROWS * np.log(errors) + sizes * np.log(ROWS)
    cp = errors / (errors[-1] / (ROWS - FEATURES - 1)) + 2 * sizes
    fit = selection.select(X, y, [selection.selector("lasso", tuning) for tuning in ("bic", "cp")])
    np.testing.assert_allclose(fit.coef, knots[[bic.argmin(), cp.argmin()]], atol=1e-9)


def test_the_genetic_search_alone_finds_the_least_cp():
    X, y = table(0, ROWS, 8, noise=3)
    variance = rss(X, y, set(range(8))) / (ROWS - 8 - 1)
    models = [set(np.flatnonzero(bits)) for bits in itertools.product([0, 1], repeat=8)]
    best = min(models, key=lambda model: rss(X, y, model) / variance + 2 * len(model))
    fit = selection.select(X, y, selection.selector("genetic", "cp"))
    assert set(np.flatnonzero(fit.coef)) == best


def test_stepwise_equals_a_loop_of_f_tests():
    def p_value(X, y, model, feature):
        larger, freedom = rss(X, y, model | {feature}), len(y) - len(model | {feature}) - 1
        gain = rss(X, y, model - {feature}) - larger
        return scipy.stats.f.sf(gain / (larger / freedom), 1, freedom)

    textbook = selection.selector("stepwise", "rss", enter=0.2, remove=0.25)
    for seed in range(6):
        X, y = table(seed, noise=3)
        model = set()
        while True:
            p = {j: p_value(X, y, model, j) for j in range(FEATURES)}
            if model and p[worst := max(model, key=p.get)] > 0.25:
                model.remove(worst)
            elif p[best := min(set(p) - model, key=p.get)] < 0.2:
                model.add(best)
            else:
                break
        assert set(np.flatnonzero(textbook(jax.random.key(0), X, y))) == model


def test_hald_cement(data):
    frame = pd.read_csv(data / "regression/hald_cement.csv")
    X, y = frame.iloc[:, 1:], frame["y"]
    methods = [selection.selector("stepwise", "rss", enter=enter) for enter in (0.05, 0.10)]
    fit = selection.select(X, y, methods)
    assert fit.selected == (("x1", "x4"), ("x1", "x2"))
    found = selection.criteria(X, y, fit.coef[1])
    assert found.rss == pytest.approx(57.9045, abs=5e-5)
    assert found.cp == pytest.approx(2.678, abs=5e-4)


def test_genetic_search_nearly_always_equals_exhaustive_search():
    def exhaustive(X, y):
        gram, cross, scores = X.T @ X, X.T @ (y - y.mean()), {(): ROWS * np.log(y.var())}
        for size in range(1, FEATURES + 1):
            sets = np.array(list(itertools.combinations(range(FEATURES), size)))
            coef = np.linalg.solve(gram[sets[:, :, None], sets[:, None]], cross[sets][..., None])
            errors = y.var() - (coef[..., 0] * cross[sets]).sum(axis=1) / ROWS
            scores[tuple(sets[errors.argmin()])] = ROWS * np.log(errors.min()) + size * np.log(ROWS)
        return min(scores, key=scores.get)

    matches = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(ROWS, 4)) @ rng.normal(size=(4, FEATURES)) + 0.3 * table(seed)[0]
        X -= X.mean(axis=0)
        y = X @ rng.normal(size=FEATURES) + 0.5 * rng.normal(size=ROWS)
        matches += tuple(np.flatnonzero(everyone(X, y, seed=seed)["genetic"])) == exhaustive(X, y)
    assert matches >= 9


def test_qpfs_solves_its_quadratic_programme_and_refits_the_leaders():
    X, y = table()
    similarity, relevance = np.abs(np.corrcoef(X.T)), np.abs(np.corrcoef(X.T, y)[-1, :-1])
    similarity -= min(np.linalg.eigvalsh(similarity)[0], 0) * np.eye(FEATURES)
    alpha = similarity.mean() / (similarity.mean() + relevance.mean())
    expected = scipy.optimize.minimize(
        lambda a: (1 - alpha) * a @ similarity @ a - alpha * relevance @ a,
        np.full(FEATURES, 1 / FEATURES),
        bounds=[(0, 1)] * FEATURES,
        constraints={"type": "eq", "fun": lambda a: a.sum() - 1},
        tol=1e-14,
    ).x
    importance = selection.qpfs_importance(pd.DataFrame(X).add_prefix("c"), y)
    np.testing.assert_allclose(importance, expected, atol=1e-6)
    assert importance.idxmax() == f"c{expected.argmax()}"
    coef = everyone(X, y)["qpfs"]
    kept = np.argsort(-expected)[: np.count_nonzero(coef)]
    np.testing.assert_allclose(coef[kept], linear_model.LinearRegression().fit(X[:, kept], y).coef_)


def test_criteria_equal_statsmodels():
    X, y = table(noise=8)
    peer, full = sm.OLS(y, sm.add_constant(X[:, :5])).fit(), sm.OLS(y, sm.add_constant(X)).fit()
    found = selection.criteria(X, y, [np.pad(peer.params[1:], (0, 10)), full.params[1:], 0 * X[0]])
    assert list(found.size) == [5, 15, 0]
    np.testing.assert_allclose(found.rss, [peer.ssr, full.ssr, full.centered_tss])
    np.testing.assert_allclose(
        found.adjusted_r2, [peer.rsquared_adj, full.rsquared_adj, 0], atol=1e-12
    )
    np.testing.assert_allclose(found.f_test, [peer.f_pvalue, full.f_pvalue, np.nan])
    assert found.bic[0] - found.bic[1] == pytest.approx(peer.bic - full.bic)
    assert found.cp[1] == pytest.approx(FEATURES + 1)


def test_selectors_do_not_depend_on_units():
    X, y = table()
    units = 10.0 ** np.linspace(-6, 6, FEATURES)
    rescaled = everyone((X + 100) * units, 1e-8 * y + 1e-6)
    for name, coef in everyone(X, y).items():
        np.testing.assert_allclose(rescaled[name] * units / 1e-8, coef, atol=1e-8, err_msg=name)


def test_row_order_changes_only_the_folds():
    order = np.random.default_rng(0).permutation(ROWS)
    for seed in range(5):
        X, y = table(seed)
        moved = X[order], y[order]
        np.testing.assert_allclose(everyone(*moved)["genetic"], everyone(X, y)["genetic"])
        np.testing.assert_allclose(
            selection.qpfs_importance(*moved), selection.qpfs_importance(X, y), atol=1e-12
        )


def test_rows_of_weight_zero_change_nothing():
    X, y = table()
    weighted = everyone(X, y, weights=np.arange(ROWS) < 50)
    for name, coef in everyone(X[:50], y[:50]).items():
        np.testing.assert_allclose(weighted[name], coef, atol=1e-9, err_msg=name)


def test_duplicated_constant_and_nearly_constant_columns_are_ordinary():
    X, y = table(noise=0.1)
    X[:, 2], X[:, 3], X[:, 5], X[:, 6] = X[:, 1], 14.3, 0, np.arange(ROWS) == 0
    for name, coef in everyone(X, y).items():
        assert coef[3] == coef[5] == 0, name
        if name == "qpfs":
            # It ranks by correlations alone, so it misses a true feature, but it refits one copy.
            assert coef[1] > 0 == coef[2]
        else:
            assert coef[1] + coef[2] == pytest.approx(2, abs=0.1), name


def test_a_target_without_noise_or_without_signal():
    X, y = table(noise=0)
    found = everyone(X, y)
    for name in ("lasso", "lars", "elastic_net", "stepwise", "genetic"):
        assert list(np.flatnonzero(found[name])) == [1, 4, 7], name
    assert not any(coef.any() for coef in everyone(X, np.full(ROWS, 14.3)).values())


def test_a_crowded_table_gets_the_extended_bic_and_no_cp():
    X, y = table(rows=16, noise=0.3)
    assert 3 <= np.count_nonzero(everyone(X, y)["genetic"]) < 8
    assert np.isnan(selection.criteria(X, y, np.eye(FEATURES)[:3]).cp).all()


def test_a_search_among_more_columns_than_rows_does_not_fit_the_noise():
    sizes, searches = [], ["genetic", selection.selector("stepwise", "bic")]
    for seed in range(4):
        X, y = table(seed, features=300, noise=0.5)
        assert selection.select(X, y, searches).coef[:, [1, 4, 7]].all()
        noise = np.random.default_rng(100 + seed).normal(size=ROWS)
        sizes += map(len, selection.select(X, noise, searches).selected)
    assert np.mean(sizes) < 1.5


def test_the_genetic_search_finds_many_features_that_pay_only_together():
    searches = ["genetic", selection.selector("stepwise", "bic")]
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(ROWS, 300))
        coef = selection.select(X, X[:, :10].sum(axis=1) + rng.normal(size=ROWS) / 3, searches).coef
        assert coef[0, :10].all() and np.count_nonzero(coef[0]) < 15


@pytest.mark.slow
def test_the_genetic_search_predicts_spectra_as_well_as_the_lasso(data):
    X = pd.read_csv(data / "regression/gasoline_nir.csv")
    y = X.pop("octane")
    lasso, genetic = selection.compare(X, y, ["lasso", "genetic"], resamples=1).summary()["rmse"]
    assert genetic < 1.25 * lasso


@pytest.mark.slow
@pytest.mark.parametrize("tuning", ["cv", "bic", "cp"])
@pytest.mark.parametrize("features", [FEATURES, 100])
def test_every_selector_and_tuning_under_jit_and_vmap(tuning, features):
    X, y = map(np.stack, zip(*(table(seed, 64, features, 0.3) for seed in range(2)), strict=True))
    methods = [selection.selector(name, tuning) for name in selection.SELECTORS]
    fits = jax.jit(jax.vmap(lambda X, y: selection.select(X, y, methods)))(X, y)
    assert fits.coef.dtype == jnp.float32
    assert (fits.status == Status.OK).all()
    for name, coef in zip(selection.SELECTORS, np.swapaxes(fits.coef, 0, 1), strict=True):
        assert (np.sign(coef[:, 1]) == 1).all(), name
        if name not in ("ridge", "qpfs"):
            np.testing.assert_allclose(
                coef[:, [1, 4, 7]], [[2, -1.5, 1]] * 2, atol=0.6, err_msg=name
            )


def test_compare_holds_rows_out_of_the_whole_selection():
    """On noise, a model chosen on all rows looks good, and an honest error does not."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 30)), rng.normal(size=40)
    greedy = selection.selector("stepwise", "rss", enter=0.3, remove=0.3)
    result = selection.compare(X, y, [greedy], resamples=20)
    assert np.mean((y - result.fit.predict(X)) ** 2) < 0.7 * y.var()
    assert result.summary()["r2"][0] < 0
    assert "No selector predicts better than the target's mean" in " ".join(str(result).split())


def comparison_of(residuals, baseline, names):
    count = len(names)
    fit = selection.Fit(np.ones((count, 1)), np.zeros(count), np.zeros(count, int), ("age",), names)
    return selection.Comparison(
        fit, np.array(residuals), baseline, np.ones((count, 1)), np.zeros(count, int), names, 20
    )


def test_an_outlier_hides_no_gain_over_the_mean_and_rounding_makes_none():
    baseline = np.append(np.random.default_rng(0).normal(size=40), 30)
    assert "No selector" not in str(comparison_of([baseline / 2], baseline, ("halves",)))
    assert "No selector" in str(comparison_of([baseline * (1 - 1e-15)], baseline, ("empty",)))


def test_a_selectors_name_is_a_heading_as_it_stands():
    found = comparison_of(np.ones((2, 9)), np.ones(9), ("feature", "feature_error"))
    _, headings, _, row, *_ = str(found).partition("is chosen")[2].splitlines()
    assert headings.split() == ["feature", "feature", "feature_error"]
    assert row.split() == ["age", "100%*", "100%*"]


def test_own_functions_and_estimators_are_selectors():
    X, y = table()
    frame, peer = pd.DataFrame(X).add_prefix("c"), linear_model.LinearRegression()
    given = {"all": peer, **{name: name for name in selection.SELECTORS}, "two": first_two}
    fit = selection.select(frame, y, given)
    assert list(fit.to_frame().index) == list(given)
    np.testing.assert_array_equal(fit.coef[1:-1], [*everyone(X, y).values()])
    np.testing.assert_allclose(fit.predict(frame)[0], peer.fit(X, y).predict(X))
    np.testing.assert_allclose(fit.intercept[-1], peer.fit(X[:, :2], y).intercept_)
    assert fit.selected[-1] == ("c0", "c1")
    traced = jax.jit(lambda X: selection.select(X, y, first_two))(X)
    np.testing.assert_allclose(traced.coef, fit.coef[-1], atol=1e-4)
    with_gap = jnp.asarray(X).at[0, -1].set(np.nan)
    assert selection.select(with_gap, y, lambda key, X, y: X[1]).status == Status.NOT_FINITE


def test_an_estimator_gives_its_slopes_whatever_the_units():
    X, y = table(features=300)
    X[:, -1], units = X[:, -1] + y, np.geomspace(1e12, 1e-9, 300)
    peer = make_pipeline(StandardScaler(), linear_model.Lasso(0.1))
    expected = peer.fit(X, y)[1].coef_ / X.std(axis=0)
    np.testing.assert_allclose(selection.select((X + 9) * units, y, peer).coef * units, expected)
    single = selection.select(jnp.asarray(X, jnp.float32), y, peer)
    np.testing.assert_allclose(single.coef, expected, rtol=1e-3)


def test_compare_gives_own_selectors_the_rows_that_ours_get():
    def fussy(key, X, y):
        if len(y) < 30:
            raise RuntimeError("too few")
        return np.linalg.lstsq(X - X.mean(axis=0), y)[0]

    X, y = table(rows=40, features=8)
    given = [linear_model.LinearRegression(), selection.selector("lars", "rss"), fussy, fussy]
    result = selection.compare(X, y, given, resamples=3)
    assert result.selectors == ("LinearRegression", "lars", "fussy", "fussy (2)")
    np.testing.assert_allclose(result.residuals, result.residuals[[1] * 4], atol=1e-8)
    assert list(result.failures) == [0, 0, 3, 3]
    assert "RuntimeError: too few" in " ".join(str(result).split())


def test_a_selector_that_failed_is_not_said_to_have_lost():
    def broken(key, X, y):
        raise RuntimeError

    peer = linear_model.LinearRegression()
    result = selection.compare(*table(rows=40, features=8), [broken, peer], resamples=1)
    report = " ".join(str(result).split())
    assert "leave out broken" in report and "predicts best" not in report
    assert result.plot()[0].get_yticklabels()[0].get_text() == "broken (failed)"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: selection.select(X[:4], y[:4]), r"fewer rows \(4\) than folds \(5\)"),
        (lambda X, y: selection.compare(X[:6], y[:6]), r"\(4 in a resample of the 6\) than folds"),
        (lambda X, y: selection.compare(X, 0 * y), "target is constant"),
        (lambda X, y: selection.select(X, y, "lass"), "one of lasso, lars"),
        (lambda X, y: selection.select(X, y, first_two, weights=y**2), "takes no weights"),
        (lambda X, y: selection.compare(X, y, lambda key, X, y: y), "each of the 15 features"),
        (lambda X, y: selection.selector("lasso", "bic", folds=10**12), "from 2 to 1,000"),
        (lambda X, y: selection.qpfs_importance(np.eye(60, 5001), y), "at most 5,000"),
        (lambda X, y: selection.select(X, y, linear_model.Lasso), r"as in Lasso\(\)"),
        (lambda X, y: selection.select(X, y, StandardScaler()), "neither predicts nor"),
        (lambda X, y: selection.select(X, y, []), "at least one selector"),
        (lambda X, y: selection.selector("lasso", "aic"), "tuning must be one of"),
        (lambda X, y: selection.selector("lasso", enter=0.1), "no option 'enter'"),
        (lambda X, y: selection.selector("stepwise", enter=0.2), "enter must not exceed remove"),
        (lambda X, y: selection.selector("ridge", folds=1), "folds must be"),
    ],
)
def test_bad_settings_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(*table())


def test_a_sum_of_shares_is_a_constant_column():
    X, y = table()
    X[:, 0] = 1
    exact = everyone(X, y)
    criteria = selection.criteria(X, y, exact["lasso"])
    X[:, 0] = np.random.default_rng(0).dirichlet(np.ones(7), ROWS).sum(axis=1)
    assert np.ptp(X[:, 0]) > 0
    for name, coef in everyone(X, y).items():
        np.testing.assert_allclose(coef, exact[name], atol=1e-12, err_msg=name)
    assert selection.criteria(X, y, exact["lasso"]).cp == pytest.approx(criteria.cp)
    assert selection.least_squares(X, y).coef[0] == selection.qpfs_importance(X, y)[0] == 0
    assert not selection.lars_path(X, y).coef[:, 0].any()


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_units_whose_squares_do_not_exist(unit):
    X, y = table()
    expected = everyone(X, y)
    for name, coef in everyone(X * unit, y * unit).items():
        np.testing.assert_allclose(coef, expected[name], atol=1e-9, err_msg=name)


def test_weights_that_add_up_to_one_are_refused():
    X, y = table()
    shares = np.full(ROWS, 1 / ROWS)
    with pytest.raises(ValueError, match="add up to only 1,"):
        selection.select(X, y, "stepwise", weights=shares)
    fit = selection.select(X, y, "stepwise", weights=jnp.asarray(shares))
    assert fit.status == Status.INVALID_INPUT


def test_a_gain_within_chance_is_not_called_a_prediction():
    rng = np.random.default_rng(0)
    baseline, noise = rng.normal(size=(2, 40))
    residuals = np.stack([baseline + 0.3 * noise, np.full(40, np.nan)])
    residuals *= 0.99 * np.linalg.norm(baseline) / np.linalg.norm(residuals[0])
    fit = selection.Fit(np.array([[1.0], [np.nan]]), np.zeros(2), np.array([0, 2]))
    result = selection.Comparison(
        fit, residuals, baseline, fit.coef, np.array([0, 11]), ("lasso", "lars"), 1
    )
    text = " ".join(str(result).split())
    assert result.summary()["r2"][0] > 0
    assert "may be chance" in text
    assert "lars failed on the whole table" in text
    assert "nan" not in text
    np.testing.assert_array_equal(fit.predict([[2.0]]), [[2], [np.nan]])


def test_labelled_coefficients_go_by_name():
    X, y = table()
    frame = pd.DataFrame(X).add_prefix("x")
    coef = pd.Series(np.arange(FEATURES) / 10, frame.columns)
    assert selection.squared_error(frame, y, coef[::-1]) == selection.squared_error(X, y, coef)
    assert selection.criteria(frame, y, coef[::-1]).rss == selection.criteria(X, y, coef).rss
