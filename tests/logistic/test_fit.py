import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from jaxstrijov import Status, logistic


def everything(model):
    return np.append(model.intercept, model.coef)


def test_equals_statsmodels(table):
    X, y = table
    ours, theirs = logistic.fit(X, y), sm.Logit(y, sm.add_constant(X)).fit(disp=0)
    assert_allclose(everything(ours), theirs.params, atol=1e-10)
    assert_allclose(ours.standard_errors, theirs.bse[1:], atol=1e-10)
    assert_allclose(ours.covariance, theirs.cov_params(), atol=1e-10)
    assert_allclose(ours.predict(X), theirs.predict(), atol=1e-10)
    assert_allclose(ours.to_frame()[["low", "high"]], theirs.conf_int(), atol=1e-9)
    assert_allclose(ours.to_frame()["p"], theirs.pvalues, atol=1e-9)
    assert_allclose([ours.loss, logistic.loss(ours.coef, X, y, ours.intercept)], -theirs.llf)
    assert ours.coef.dtype == np.float64
    assert "odds_ratio" in str(ours)
    assert len(ours.plot().get_yticklabels()) == 3


def test_weights_are_copies_of_rows(table):
    X, y = table
    counts = np.arange(120) % 3
    weighted, copied = (
        logistic.fit(X, y, counts),
        logistic.fit(X.repeat(counts, 0), y.repeat(counts)),
    )
    assert_allclose(weighted.coef, copied.coef, atol=1e-10)
    assert_allclose(weighted.standard_errors, copied.standard_errors, atol=1e-10)
    for scale in (1e-12, 1e12):
        assert_allclose(logistic.fit(X, y, scale * counts).coef, copied.coef, atol=1e-9)


def test_ridge_equals_sklearn_even_on_separated_and_duplicated_columns(table):
    X, y = table
    for features in (X * [1, 10, 0.1], np.column_stack([y, X[:, 0], X[:, 0]])):
        theirs = LogisticRegression(alpha=3, solver="newton-cholesky", tol=1e-12).fit(features, y)
        ours = logistic.fit(features, y, penalty=3)
        assert_allclose(everything(ours), np.append(theirs.intercept_, theirs.coef_), atol=1e-8)


def test_firth_adds_a_half_to_each_cell_of_a_table():
    model = logistic.fit([[0], [0], [1], [1]], [0, 1, 0, 1], [7, 3, 0, 5], firth=True)
    assert_allclose(model.intercept, np.log(3.5 / 7.5), atol=1e-8)
    assert_allclose(model.coef, np.log(5.5 / 0.5 * 7.5 / 3.5), atol=1e-8)


def test_a_year_beside_millions_gives_the_standardised_fit(table):
    X, y = table
    scale = np.array([5, 3e6, 1e-7])
    assert_allclose(
        logistic.fit(X * scale + [2010, 4e7, 0], y).coef * scale, logistic.fit(X, y).coef
    )


def test_a_cubic_in_the_year_keeps_its_predictions(table):
    X, y = table
    year = np.round(2000 + 15 * X[:, :1])
    raw, centred = year ** [1, 2, 3], (year - 2000) ** [1, 2, 3]
    expected = logistic.fit(centred, y).predict(centred)
    assert_allclose(logistic.fit(raw, y).predict(raw), expected, atol=1e-7)


@pytest.mark.parametrize("seed", range(40))
def test_heavy_tails_reach_the_optimum(seed):
    rng = np.random.default_rng(seed)
    X = np.minimum(rng.standard_cauchy((120, 3)) ** 2, 1e6) * rng.choice([-1, 1], (120, 3))
    y = np.tanh(X[:, 0]) + rng.logistic(size=120) > 1
    residuals = logistic.fit(X, y).predict(X) - y
    assert np.all(np.abs(residuals @ X) <= 1e-7 * (np.abs(residuals) @ np.abs(X)))


def test_a_code_for_missing_is_not_mistaken_for_separation(table):
    X, y = table
    X[y.argmax(), 0] = 999_999_999
    with pytest.raises(ValueError, match="'x0' has the value 999999999, too far"):
        logistic.fit(X, y)


def test_separation_names_the_features(table):
    X, y = table
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    with pytest.raises(logistic.SeparationError, match=r"by 'c', so .* Firth"):
        logistic.fit(frame.assign(c=y * (X[:, 2] > 1)), y)
    with pytest.raises(logistic.SeparationError, match="by the combination of 'a' and 'c', so"):
        logistic.fit(frame, X[:, 0] > X[:, 2])
    with pytest.raises(ValueError, match=r"not independent: 'b'.*'a'.* separated .* by 'c'"):
        logistic.fit(frame.assign(b=frame.a, c=y), y)
    with pytest.raises(ValueError, match="'b' is constant"):
        logistic.fit(frame.assign(b=14.3), y)


def test_a_pure_reference_level_separates(table):
    X, y = table
    group = np.where((y == 1) & (X[:, 2] > 1), "a", np.where(X[:, 1] > 0, "b", "c"))
    with pytest.raises(logistic.SeparationError, match="by 'group', so"):
        logistic.fit(pd.DataFrame({"x": X[:, 0], "group": group}), y)


@pytest.mark.parametrize(
    ("no", "yes"),
    [("no", "yes"), (False, True), ("FALSE", "TRUE"), (1, 2), (-1, 1), ("control", "case")],
)
def test_outcomes_as_people_type_them(table, no, yes):
    X, y = table
    typed = pd.Series([yes if value else no for value in y], name="ill")
    model = logistic.fit(X, typed)
    assert_allclose(model.coef, logistic.fit(X, y).coef)
    assert model.event == f"ill = {yes}"
    assert_allclose(logistic.fit(X, typed, event=no).coef, -model.coef)


def test_categories_equal_statsmodels_formula(table):
    X, y = table
    frame = pd.DataFrame({"x": X[:, 0], "site": np.resize(["north", "east", "west"], 120)})
    model = logistic.fit(frame, y, categorical=None)
    theirs = sm.Logit.from_formula("y ~ x + site", frame.assign(y=y)).fit(disp=0)
    assert model.names == ("x", "site=north", "site=west")
    assert_allclose(model.coef, theirs.params[["x", "site[T.north]", "site[T.west]"]], atol=1e-10)
    assert_allclose(model.predict(frame.iloc[:2, ::-1]), theirs.predict()[:2])
    assert "compared with site=east" in str(model)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": pd.Series([1] * 120, name="ill")}, "Column 'ill' has only one class.*add some"),
        ({"y": pd.Series([0, 1, 2] * 40, name="ill")}, "Column 'ill' has 3 classes.*Merge"),
        (
            {"y": pd.Series([0, 1, None] * 40, name="ill")},
            "Column 'ill' has a missing.*row 2.*Fill",
        ),
        ({"X": pd.DataFrame({"ldl": [1, np.nan] * 60})}, "Column 'ldl' has a missing.*row 1.*Fill"),
        ({"y": [0, 1]}, "one value for each row"),
        ({"weights": -np.ones(120)}, "negative"),
        ({"weights": np.eye(120)[0]}, "only one class"),
        ({"penalty": -1}, "penalty must be"),
        ({"X": np.ones((120, 5001))}, "5,000 at most"),
        ({"X": np.ones((120, 5000))}, "5,000 columns and only 120 rows.*ridge"),
    ],
)
def test_bad_input_names_the_place_and_the_remedy(table, change, message):
    with pytest.raises(ValueError, match=message):
        logistic.fit(**{"X": table[0], "y": table[1], **change})


def test_jax_callers_get_a_status_for_each_table(table):
    X, y = table
    separating = np.column_stack([X[:, :2], y * (X[:, 2] > 1)])
    tables = [X, separating, X[:, [0, 1, 1]], X, np.where(X > 2, np.nan, X), X]
    outcomes = [y, y, y, 0 * y, y, y + 1]
    model = jax.vmap(logistic.fit)(jnp.array(tables), jnp.array(outcomes))
    expected = ["OK", "SEPARATED", "RANK_DEFICIENT", "ONE_CLASS", "NOT_FINITE", "INVALID_INPUT"]
    assert [Status(code).name for code in model.status] == expected
    assert model.coef.dtype == jnp.float32
    assert_allclose(model.coef[0], logistic.fit(X, y).coef, atol=1e-5)
    assert np.isnan(model.coef[1:]).all()


def test_the_loss_is_smooth_at_zero_and_finite_far_out(table):
    X, y = table
    slope = jax.jit(jax.value_and_grad(lambda coef: logistic.loss(coef, X, y)))
    assert_allclose(slope(jnp.zeros(3))[1], X.T @ (0.5 - y), atol=1e-4)
    value, gradient = slope(jnp.array([-1000.0, 0, 0]))
    assert_allclose(value, np.sum(np.logaddexp(0, -1000 * X[:, 0]) + 1000 * X[:, 0] * y), rtol=1e-5)
    assert_allclose(gradient, X.T @ (expit(-1000 * X[:, 0]) - y), atol=1e-3)


def test_published_heart_fit(real):
    published = [-6.1507208650, 0.0065040171, 0.0793764457, 0.1739238981, 0.0185865682]
    published += [0.9253704194, 0.0395950250, -0.0629098693, 0.0001216624, 0.0452253496]
    assert_allclose(everything(logistic.fit(*real("saheart"))), published, atol=1e-9)


@pytest.mark.slow
def test_published_birth_weight_fit(real):
    X, y = real("birthwt")
    model = logistic.fit(X[["age", "lwt", "race", "ftv"]], y, categorical=["race"])
    expected = [1.295366, -0.023823, -0.014245, 1.003898, 0.433108, -0.049308]
    assert_allclose(everything(model), expected, atol=1e-6)
    with pytest.raises(logistic.SeparationError, match="by 'bwt', so"):
        logistic.fit(X, y)


@pytest.mark.slow
def test_published_firth_fit(real):
    X, y = real("endometrial")
    with pytest.raises(logistic.SeparationError, match="by 'NV', so"):
        logistic.fit(X, y)
    model = logistic.fit(X, y, firth=True)
    assert_allclose(
        everything(model), [3.77455951, 2.92927330, -0.03475175, -2.60416387], atol=1e-6
    )
    design, risk = sm.add_constant(X.to_numpy()), model.predict(X)
    assert_allclose(model.covariance, np.linalg.inv((design.T * (risk * (1 - risk))) @ design))


@pytest.mark.slow
def test_thirty_features_separate_the_tumours_and_firth_solves_its_score(real):
    X, y = real("wdbc")
    with pytest.raises(logistic.SeparationError, match="the combination of"):
        logistic.fit(X, y)
    risk = logistic.fit(X, y, firth=True).predict(X)
    design = sm.add_constant(((X - X.mean()) / X.std()).to_numpy())
    leverage = (np.linalg.qr(np.sqrt(risk * (1 - risk))[:, None] * design).Q ** 2).sum(axis=1)
    assert_allclose(design.T @ (y - risk + leverage * (0.5 - risk)), 0, atol=1e-7)


@pytest.mark.parametrize(
    "call",
    [
        logistic.fit,
        logistic.bootstrap,
        logistic.cross_validate,
        logistic.search_subsets,
        lambda X, y: logistic.fit(X, y.to_numpy(), weights=y + 1),
        lambda X, y: logistic.loss(np.zeros(3), X, y),
        lambda X, y: logistic.auc(y, X[0]),
        lambda X, y: logistic.roc(y, X[0]),
        lambda X, y: logistic.smooth_auc(y, X[0]),
        lambda X, y: logistic.calibration_slope(y, X[0]),
    ],
)
def test_rows_in_another_order_are_not_paired_by_position(table, call):
    with pytest.raises(ValueError, match="different indexes"):
        call(pd.DataFrame(table[0]), pd.Series(table[1]).sort_values())


def test_the_loss_finds_labelled_coefficients_by_name(table):
    X, y = pd.DataFrame(table[0], columns=["a", "b", "c"]), table[1]
    coef = pd.Series({"c": 0.0, "b": -0.7, "a": 1.0})
    assert_allclose(logistic.loss(coef, X, y), logistic.loss([1.0, -0.7, 0.0], X, y))


def test_another_event_is_not_ignored_for_a_jax_outcome(table):
    with pytest.raises(ValueError, match="Pass y == event"):
        logistic.fit(table[0], jnp.asarray(table[1]), event=0)


def test_rounding_noise_is_a_constant_not_a_feature(table):
    X, y = table
    X[:, 2] = np.where(y == 1, 0.1 + 0.2, 0.3)
    with pytest.raises(ValueError, match=r"'x2' is constant\. Drop [^.]*\.$"):
        logistic.fit(X, y)
    assert "x2" not in logistic.search_subsets(X, y, repeats=0).best


def test_a_column_whose_squares_vanish_asks_for_other_units(table):
    with pytest.raises(ValueError, match="rescale the columns"):
        logistic.fit(table[0] * [1e-170, 1, 1], table[1])
