"""Ridge with several targets, a leave-one-out penalty, or a sparse X."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse
from sklearn.linear_model import Ridge

from jaxstrijov import selection

RNG = np.random.default_rng(0)


def table(columns):
    X = 3 + RNG.normal(size=(20, columns))
    return X, X[:, :2] + RNG.normal(size=(20, 2)), np.r_[0, RNG.uniform(0.5, 2, 19)]


@pytest.mark.parametrize("columns", [4, 100])
def test_leave_one_out_equals_refitting(columns):
    X, y, weights = table(columns)
    penalties = np.array([10, 0.3, 1e-3])
    found = selection.ridge_leave_one_out(X, y, penalties, weights=weights)

    def refit(penalty, weights_left):
        return Ridge(penalty * weights.sum()).fit(X, y, weights_left)

    def left_out(penalty):
        return np.array(
            [refit(penalty, weights * (np.arange(20) != i)).predict(X)[i] for i in range(20)]
        )

    errors = [weights @ ((left_out(p) - y) ** 2).sum(axis=1) / weights.sum() for p in penalties]
    np.testing.assert_allclose(found.errors, errors, rtol=1e-7)
    assert found.penalty == penalties[np.argmin(errors)]
    np.testing.assert_allclose(found.predictions, left_out(found.penalty), rtol=1e-7)
    np.testing.assert_allclose(found.fit.predict(X).T, refit(found.penalty, weights).predict(X))


@pytest.mark.parametrize("intercept", [True, False])
def test_sparse_and_dense_targets_equal_scikit_learn(intercept):
    X, y, weights = table(100)
    X *= RNG.random(X.shape) < 0.1
    peer = Ridge(0.01 * weights.sum(), fit_intercept=intercept).fit(X, y, weights)
    for form in (X, scipy.sparse.csr_array(X)):
        fit = selection.ridge(form, y, 0.01, intercept, weights=weights)
        np.testing.assert_allclose(fit.coef, peer.coef_, atol=1e-8)
        np.testing.assert_allclose(fit.intercept, peer.intercept_, atol=1e-8)
        np.testing.assert_allclose(fit.predict(form).T, peer.predict(X), atol=1e-7)
    with pytest.raises(ValueError, match="X has 99 columns"):
        fit.predict(form[:, 1:])


def test_a_sparse_table_may_hold_a_column_of_years_and_a_constant():
    X, y, _ = table(100)
    X *= RNG.random(X.shape) < 0.1
    X[:, 0], X[:, 1] = 2000 + np.arange(20), 14.3
    fit = selection.ridge(scipy.sparse.csr_array(X), y, 0.01)
    np.testing.assert_allclose(fit.coef, Ridge(0.01 * 20).fit(X, y).coef_, atol=1e-8)


@pytest.mark.parametrize("intercept", [True, False])
def test_one_large_sparse_column_does_not_hide_the_rest(intercept):
    """Such as a market value, or a time in milliseconds, beside indicators."""
    rng = np.random.default_rng(1)
    X = (rng.random((60, 12)) < 0.2).astype(float)
    X[:, 0], X[:, 1] = X[:, 0] * rng.lognormal(23, 1, 60), rng.uniform(1.6e12, 1.7e12, 60)
    y = X @ (1 / X.std(axis=0)) + rng.normal(size=60)
    sparse = scipy.sparse.csr_array(X)
    fit, dense = (selection.ridge(form, y, 1e-3, intercept) for form in (sparse, X))
    np.testing.assert_allclose([*fit.coef, fit.intercept], [*dense.coef, dense.intercept], 1e-7)
    np.testing.assert_array_equal(sparse.toarray(), X)


def test_a_sparse_table_of_zeros_gives_the_mean():
    _, y, weights = table(100)
    fit = selection.ridge(scipy.sparse.csr_array((20, 100)), y, 0.01, weights=weights)
    np.testing.assert_allclose(fit.intercept, np.average(y, axis=0, weights=weights))


@pytest.mark.slow
def test_the_gradient_is_that_of_ridge_at_the_chosen_penalty(x64):
    X, y, _ = map(jnp.asarray, table(30))
    penalty = selection.ridge_leave_one_out(X, y[:, 0]).penalty
    ours = jax.grad(lambda X: selection.ridge_leave_one_out(X, y[:, 0]).fit.coef.sum())(X)
    plain = jax.grad(lambda X: selection.ridge(X, y[:, 0], penalty).coef.sum())(X)
    np.testing.assert_allclose(ours, plain, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("columns", [4, 100])
def test_left_out_predictions_and_errors_have_gradients(x64, columns):
    arguments = table(columns)
    rng = np.random.default_rng(1)
    X, y, weights = (rng.normal(size=a.shape) for a in arguments)
    direction = X, y, weights * arguments[2]

    def total(step):
        X, y, weights = (a + step * d for a, d in zip(arguments, direction, strict=True))
        found = selection.ridge_leave_one_out(X, y, [0.01, 1.0], weights=weights)
        return jnp.sin(found.predictions).sum(), found.errors.sum()

    differences = np.subtract(total(1e-4), total(-1e-4)) / 2e-4
    np.testing.assert_allclose(jax.jit(jax.jacrev(total))(0.0), differences, atol=1e-3)


def test_bad_input_is_refused():
    X, y, _ = table(4)
    with pytest.raises(ValueError, match="numbers above 0"):
        selection.ridge_leave_one_out(X, y, [0.0])
    with pytest.raises(ValueError, match="at least two rows"):
        selection.ridge_leave_one_out(X[:1], y[:1])
    with pytest.raises(ValueError, match="above 0"):
        selection.ridge(scipy.sparse.csr_array(X), y, 0)
