import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model

from jaxstrijov import Status, selection

KINDS = ("plain", "ties", "duplicates", "sums", "near copies", "scales", "exact", "constant")


def awkward(rng, kind, rows, features):
    """A table with the trouble that `kind` names."""
    X, y = rng.normal(size=(rows, features)), rng.normal(size=rows)
    half = features // 2
    if kind == "ties":
        X, y = rng.integers(0, 2, X.shape) * 1.0, rng.integers(0, 3, rows) * 1.0
    elif kind == "duplicates":
        X[:, half:] = X[:, rng.integers(0, half, features - half)] * rng.choice([-1, 1])
    elif kind == "sums":
        X[:, half:] = X[:, :half] @ rng.choice([0, 0, 0.5, -0.5], (half, features - half))
    elif kind == "near copies":
        X = X[:, :1] + 1e-3 * X
    elif kind == "scales":
        X *= 10.0 ** rng.integers(-3, 4, features)
    elif kind == "exact":
        y = X[:, :3].sum(axis=1)
    elif kind == "constant":
        X[:, 0], X[:, 1] = 14.3, 0
    return X, y


def violation(X, y, coef, penalty, ridge=0.0, signed=True):
    """How far the optimality conditions are from holding, relative to each column's scale."""
    X, y = X - X.mean(axis=0), y - y.mean()
    covariance = X.T @ (y - X @ coef) / len(y) - ridge * coef
    sign = np.sign(coef if signed else covariance)
    excess = np.where(coef == 0, np.abs(covariance) - penalty, np.abs(covariance - penalty * sign))
    return (excess / (X.std(axis=0) * y.std() + 1e-6)).max()


@pytest.mark.parametrize("method", ["lasso", "lars", "elastic_net"])
@pytest.mark.parametrize(("rows", "features"), [(12, 10), (12, 40)])
def test_optimality_holds_at_and_between_all_knots(method, rows, features):
    rng = np.random.default_rng(0)
    tables = [awkward(rng, kind, rows, features) for kind in KINDS for _ in range(8)]
    X, y = map(np.stack, zip(*tables, strict=True))
    ridge = 0.1 if method == "elastic_net" else 0.0
    path = getattr(selection, f"{method}_path")(X, y, *([ridge] if ridge else []))
    assert (path.status == Status.OK).all()
    for i, length in enumerate(path.length):
        penalties, coef = path.penalties[i, :length], path.coef[i, :length]
        assert not coef[0].any()
        assert penalties[-1] == 0
        assert (np.diff(penalties) < 0).all()
        points = [*zip(coef, penalties, strict=True)]
        points += zip((coef[1:] + coef[:-1]) / 2, (penalties[1:] + penalties[:-1]) / 2, strict=True)
        worst = max(violation(X[i], y[i], *p, ridge, method != "lars") for p in points)
        assert worst < 1e-8, KINDS[i // 8]


@pytest.mark.parametrize("features", [6, 80])
def test_single_fits_are_optimal_on_awkward_tables(features):
    rng = np.random.default_rng(10)
    for kind in KINDS * 4:
        X, y = awkward(rng, kind, 30, features)
        penalty, ridge = 10 ** rng.uniform(-3, -1, 2)
        fits = {
            (0, 0): selection.least_squares(X, y),
            (0, ridge): selection.ridge(X, y, ridge),
            (penalty, 0): selection.lasso(X, y, penalty),
            (penalty, ridge): selection.elastic_net(X, y, penalty, ridge),
        }
        for penalties, fit in fits.items():
            assert violation(X, y, fit.coef, *penalties) < 1e-8, (kind, penalties)


@pytest.mark.parametrize("path_of", [selection.lasso_path, selection.lars_path])
def test_a_path_follows_the_scale_and_ignores_row_order_and_padding(path_of):
    rng = np.random.default_rng(11)
    for kind in ("plain", "near copies", "scales", "constant") * 3:
        X, y = awkward(rng, kind, 40, 10)
        order, (unit, target_unit) = rng.permutation(50), 10 ** rng.uniform(-9, 9, 2)
        more_X, more_y = np.r_[X, 7 * X[:10]][order], np.r_[y, y[:10] + 9][order]
        moved, path = (
            path_of(unit * more_X, target_unit * more_y, weights=order < 40),
            path_of(X, y),
        )
        np.testing.assert_allclose(moved.penalties / unit / target_unit, path.penalties, rtol=1e-6)
        np.testing.assert_allclose(moved.coef * unit / target_unit, path.coef, rtol=1e-5)


def test_a_path_is_a_table_and_a_picture_with_the_columns_names():
    X, y = awkward(np.random.default_rng(12), "exact", 40, 10)
    path = selection.lasso_path(pd.DataFrame(X).add_prefix("_c"), y, max_steps=10**12)
    np.testing.assert_allclose(path.to_frame().loc[0.0, ["_c0", "_c9"]], [1, 0], atol=1e-12)
    assert "<th>_c9</th>" in path._repr_html_()
    [ax] = path.plot()
    assert {text.get_text() for text in ax.get_legend().get_texts()} == {"_c0", "_c1", "_c2"}


def test_three_tied_columns_enter_at_one_knot():
    path = selection.lasso_path(np.eye(3), np.ones(3), intercept=False)
    assert path.length == 2
    np.testing.assert_allclose(path.penalties, [1 / 3, 0])
    np.testing.assert_allclose(path.at(0.001), 0.997)


@pytest.mark.parametrize(("rows", "features"), [(40, 10), (20, 100)])
def test_lasso_path_equals_scikit_learn_in_general_position(rows, features):
    X, y = awkward(np.random.default_rng(1), "plain", rows, features)
    penalties, _, coef = linear_model.lars_path(X - X.mean(0), y - y.mean(), method="lasso")
    path = selection.lasso_path(X, y)
    np.testing.assert_allclose(path.penalties, penalties, atol=1e-10)
    np.testing.assert_allclose(path.coef, coef.T, atol=1e-9)
    np.testing.assert_allclose(path.intercept, y.mean() - X.mean(0) @ coef, atol=1e-9)


def test_diabetes_follows_efron_et_al(data):
    table = pd.read_csv(data / "regression/diabetes_lars.csv")
    X, y = table.iloc[:, 1:], table["y"]
    lars = selection.lars_path(X, y)
    assert lars.names == tuple(X.columns)
    assert list(np.argsort((lars.coef != 0).argmax(axis=0)) + 1) == [3, 9, 4, 7, 2, 10, 5, 8, 6, 1]
    knots = [949.4353, 889.3160, 452.9010, 316.0741, 130.1309, 88.7824, 68.9652, 19.9813]
    knots += [5.4775, 5.0892, 2.1822, 1.3104, 0]
    np.testing.assert_allclose(selection.lasso_path(X, y).penalties * len(y), knots, atol=6e-5)


@pytest.mark.parametrize("path_of", [selection.lars_path, selection.lasso_path])
def test_the_path_on_longley_ends_at_least_squares(path_of, data):
    table = np.loadtxt(data / "regression/nist_longley.csv", delimiter=",", skiprows=1)
    X, y = table[:, 1:], table[:, 0]
    path = path_of(X, y)
    assert path.status == Status.OK
    rss = selection.squared_error(X, y, path.coef[-1], path.intercept[-1])
    assert rss == pytest.approx(836424.055505915, rel=1e-10)


def test_lars_on_autoregressive_columns_ends_at_least_squares():
    rng = np.random.default_rng(2)
    correlation = 0.9 ** np.abs(np.subtract.outer(range(10), range(10)))
    X, y = rng.multivariate_normal(np.zeros(10), correlation, 40), rng.normal(size=40)
    expected = linear_model.LinearRegression().fit(X, y).coef_
    np.testing.assert_allclose(selection.lars_path(X, y).coef[-1], expected, atol=1e-11)


def test_a_constant_column_gets_zero():
    X, y = awkward(np.random.default_rng(3), "constant", 40, 10)
    assert not selection.lasso_path(X, y).coef[:, :2].any()


def test_more_features_than_the_rank_stops_there_and_says_so():
    rng = np.random.default_rng(4)
    X, y = awkward(rng, "duplicates", 40, 10)
    path = selection.lars_path(X, y, max_features=8)
    assert path.status == Status.RANK_DEFICIENT
    assert np.count_nonzero(path.coef[-1]) == 5
    X, y = awkward(rng, "plain", 40, 10)
    assert selection.lars_path(X, y, max_features=10**12).length == 11
    path = selection.lars_path(X, y, max_features=8)
    assert path.status == Status.OK
    np.testing.assert_allclose(path.coef, selection.lars_path(X, y).coef[:9])


def test_a_path_that_the_gram_matrix_cannot_resolve_says_so():
    X, y = awkward(np.random.default_rng(5), "plain", 40, 10)
    X[:, 0] = X[:, 1] + 1e-9 * X[:, 0]
    assert selection.lasso_path(X, y).status == Status.ILL_CONDITIONED


def test_weights_are_repeated_rows():
    rng = np.random.default_rng(6)
    X, y = awkward(rng, "plain", 30, 10)
    counts = rng.integers(0, 3, 30)
    repeated = selection.lasso_path(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(selection.lasso_path(X, y, weights=counts).coef, repeated.coef)


def test_jax_callers_get_fixed_shapes_and_a_status_for_each_table():
    rng = np.random.default_rng(7)
    X, y = rng.normal(size=(3, 40, 10)), rng.normal(size=(3, 40))
    expected = selection.lasso_path(X[0], y[0])
    X[2, 0, 0] = np.nan
    path = jax.jit(jax.vmap(selection.lasso_path))(jnp.asarray(X), jnp.asarray(y))
    assert path.coef.dtype == jnp.float32
    assert list(path.status) == [Status.OK, Status.OK, Status.NOT_FINITE]
    np.testing.assert_allclose(path.coef[0, : expected.length], expected.coef, atol=1e-4)
    assert jnp.isnan(path.coef[2]).all()


def test_the_step_limit_is_reported():
    X, y = awkward(np.random.default_rng(8), "plain", 40, 10)
    path = selection.lasso_path(X, y, max_steps=3)
    assert (path.status, path.length) == (Status.STEP_LIMIT, 4)


def test_nan_is_named():
    X, y = awkward(np.random.default_rng(9), "plain", 40, 10)
    X[3, 2] = np.nan
    with pytest.raises(ValueError, match=r"Column 2 of X has a missing value \(NaN\) in row 3"):
        selection.lasso_path(X, y)
