import json

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from jax.test_util import check_grads
from sklearn import linear_model

from jaxstrijov import Status, selection
from jaxstrijov.selection import _lasso

FITS = {
    "least_squares": lambda X, y, penalty, **more: selection.least_squares(X, y, **more),
    "ridge": selection.ridge,
    "lasso": selection.lasso,
    "elastic_net": lambda X, y, penalty, **more: selection.elastic_net(X, y, penalty, 0.3, **more),
}
PEERS = {
    "least_squares": lambda penalty, rows: linear_model.LinearRegression(),
    "ridge": lambda penalty, rows: linear_model.Ridge(penalty * rows),
    "lasso": lambda penalty, rows: linear_model.Lasso(penalty, tol=1e-14, max_iter=10**5),
    "elastic_net": lambda penalty, rows: linear_model.ElasticNet(
        penalty + 0.3, l1_ratio=penalty / (penalty + 0.3), tol=1e-14, max_iter=10**5
    ),
}


def table(rows=30, features=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)) * rng.uniform(0.5, 3, features) + 2
    return X, X[:, :3] @ [1.0, -2.0, 0.5] + rng.normal(size=rows)


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize("features", [6, 80])
def test_weighted_fits_equal_scikit_learn(name, features):
    X, y = table(features=features)
    counts = np.random.default_rng(1).integers(0, 3, len(y))
    fit = FITS[name](X, y, 0.1, weights=counts)
    peer = PEERS[name](0.1, counts.sum()).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert isinstance(fit.coef, np.ndarray)
    np.testing.assert_allclose(fit.coef, peer.coef_, atol=1e-9)
    np.testing.assert_allclose(fit.predict(X), peer.predict(X), atol=1e-8)


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize("features", [6, 80])
def test_fits_ignore_row_order_padding_and_offsets(name, features):
    for seed in range(5):
        (X, y), order = table(40, features, seed), np.random.default_rng(seed).permutation(40)
        moved = FITS[name](X[order] + 1000, y[order] - 50, 0.1, weights=order < 30)
        np.testing.assert_allclose(moved.coef, FITS[name](X[:30], y[:30], 0.1).coef, atol=1e-9)


@pytest.mark.parametrize("gap", 10.0 ** -np.arange(1, 11))
def test_least_squares_keeps_its_digits_as_two_columns_close_in(gap):
    """Its two reductions, and the refinement, each serve a part of this range."""
    X, _ = table()
    X[:, 3] = X[:, 0] + gap * X[:, 3]
    truth = np.arange(1.0, 7)
    for unit in (1e-170, 1, 1e170):
        found = selection.least_squares(unit * X, unit * (X @ truth)).coef
        np.testing.assert_allclose(found, truth, atol=3e-14 / gap)


@pytest.mark.parametrize(
    ("name", "degree", "digits"),
    [
        ("longley", 0, 10),
        ("filip", 10, 6.5),
        ("wampler1", 5, 9),
        ("wampler2", 5, 11),
        ("wampler3", 5, 9),
        ("wampler4", 5, 7),
        ("wampler5", 5, 5),
    ],
)
def test_digits_on_the_nist_problems(name, degree, digits, data):
    reference = json.loads((data / "regression/nist_reference.json").read_text())[name]
    values = np.loadtxt(data / f"regression/nist_{name}.csv", delimiter=",", skiprows=1)
    X, y = values[:, 1:] ** (np.arange(1, degree + 1) if degree else 1), values[:, 0]
    fit = selection.least_squares(X, y)
    assert fit.status == Status.OK
    np.testing.assert_allclose([fit.intercept, *fit.coef], reference["coef"], rtol=10.0**-digits)
    rss = selection.squared_error(X, y, fit.coef, fit.intercept)
    assert rss == pytest.approx(reference["rss"], rel=1e-7, abs=1e-12)


def test_dependent_columns_give_the_least_norm_and_say_so():
    X, y = table()
    X[:, 3], X[:, 4], X[:, 5] = 1000 * X[:, 0], 14.3, X[:, 1] + X[:, 2] + 1e6
    fit = selection.least_squares(X, y)
    assert fit.status == Status.RANK_DEFICIENT
    assert fit.coef[4] == 0
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-11)[0]
    np.testing.assert_allclose(fit.coef, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["ridge", "lasso"])
def test_penalty_zero_is_least_squares(name, x64):
    X, y = table()
    expected = linear_model.LinearRegression().fit(X, y).coef_
    np.testing.assert_allclose(FITS[name](X, y, 0).coef, expected)
    np.testing.assert_allclose(FITS[name](X, y, jnp.zeros(())).coef, expected)


def test_tolerances_are_relative():
    X, y = table()
    fit, small = selection.lasso(X, y, 0.3), selection.lasso(X, 1e-8 * y, 0.3e-8)
    assert 0 < len(fit.selected) < 6
    assert small.selected == fit.selected
    np.testing.assert_allclose(small.coef, 1e-8 * fit.coef)


def test_the_lasso_is_unmoved_by_duplicated_and_constant_columns():
    X, y = table()
    X[:, 3], X[:, 4], X[:, 5] = X[:, 0], 14.3, 0
    coef = selection.lasso(X, y, 0.1).coef
    expected = PEERS["lasso"](0.1, len(y)).fit(X[:, :3], y).coef_
    np.testing.assert_allclose([coef[0] + coef[3], *coef[1:3], *coef[4:]], [*expected, 0, 0])


@pytest.mark.parametrize("name", ["least_squares", "ridge", "lasso"])
@pytest.mark.parametrize(("rows", "features"), [(12, 4), (5, 8)])
@pytest.mark.parametrize("order", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_gradients_equal_finite_differences(name, rows, features, order, x64):
    def coefficients(X, y, penalty, weights):
        fit = FITS[name](*map(jnp.asarray, (X, y, penalty)), weights=weights)
        return jnp.append(fit.coef, fit.intercept)

    arguments = (*table(rows, features), 0.2, np.linspace(1, 2, rows))
    check_grads(coefficients, arguments, order=order, eps=1e-6, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["least_squares", "ridge", "lasso"])
def test_a_failure_in_a_batch_stays_there_and_has_a_zero_gradient(name):
    X, y = table()
    tables = jnp.stack([X, X]).at[1, 0, 0].set(jnp.nan)

    def total(tables):
        fits = jax.vmap(lambda X: FITS[name](X, y, 0.1))(tables)
        return jnp.where(fits.status == Status.OK, jnp.square(fits.coef).sum(axis=1), 0).sum(), fits

    gradient, fits = jax.jit(jax.grad(total, has_aux=True))(tables)
    assert fits.coef.dtype == jnp.float32
    assert list(fits.status) == [Status.OK, Status.NOT_FINITE]
    np.testing.assert_allclose(fits.coef[0], FITS[name](X, y, 0.1).coef, atol=1e-4)
    assert gradient[0].any()
    assert not gradient[1].any()


def test_float32_says_when_it_cannot_resolve_the_columns():
    X, y = table()
    X[:, 3] = X[:, 0] + 5e-5 * X[:, 3]
    assert selection.least_squares(X, y).status == Status.OK
    assert selection.least_squares(jnp.asarray(X), y).status == Status.ILL_CONDITIONED


def test_a_few_more_rows_compile_nothing():
    selection.lasso(*table(rows=30), 0.1)
    before = _lasso._elastic_net._cache_size()
    selection.lasso(*table(rows=33), 0.2)
    assert _lasso._elastic_net._cache_size() == before


def test_column_names_are_kept_and_matched():
    X, y = table()
    frame = pd.DataFrame(X, columns=list("abcdef"))
    fit = selection.lasso(frame, y, 0.5)
    assert fit.selected == tuple(frame.columns[fit.coef != 0])
    assert list(fit.to_frame()) == list("abcdef")
    assert "<th>intercept</th>" in fit._repr_html_()
    several = selection.ridge(frame, pd.DataFrame({"up": y, "down": -y}), 0.1).to_frame()
    assert several.loc["up", "a"] == -several.loc["down", "a"] > 0
    np.testing.assert_allclose(fit.predict(frame[list("fedcba")]), fit.predict(X))
    with pytest.raises(ValueError, match=r"lacks columns.*'f'"):
        fit.predict(frame[list("abcde")])


def test_bad_input_is_named():
    X, y = table()
    frame = pd.DataFrame(X, columns=list("abcdef")).astype(object)
    frame.loc[4, "c"] = "n.d."
    with pytest.raises(ValueError, match=r"Column 'c' has the text 'n.d.' in row 4"):
        selection.least_squares(frame, y)
    with pytest.raises(ValueError, match="penalty must be a number at least 0"):
        selection.lasso(X, y, -1)
    with pytest.raises(ValueError, match="y needs one value for each row"):
        selection.ridge(X, y[1:], 1)
