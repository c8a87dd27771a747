import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from jaxstrijov import Status, logistic


@pytest.fixture
def outcomes(table):
    rng = np.random.default_rng(1)
    return np.array([table[1], *(rng.permutation(table[1]) for _ in range(7))])


def test_each_fit_equals_statsmodels_and_failures_are_counted(table, outcomes):
    X = pd.DataFrame(table[0], columns=["a", "b", "status"])
    outcomes[6:] = X.a > 0, np.zeros(120)
    fits = logistic.fit_many(X, outcomes)
    expected = [sm.Logit(y, sm.add_constant(X)).fit(disp=0).params for y in outcomes[:6]]
    assert_allclose(np.column_stack([fits.intercept, fits.coef])[:6], expected, atol=1e-8)
    assert fits.status[6:].tolist() == [Status.SEPARATED, Status.ONE_CLASS]
    assert np.isnan(fits.coef[6:]).all()
    assert list(fits.to_frame()) == ["intercept", "a", "b", "status", "status"]
    assert "1 separated and 1 held one class" in str(fits)


def test_neither_a_start_nor_the_coordinates_change_a_ridge_fit(table, outcomes):
    X, rng = table[0] * [1, 10, 0.1] + 5, np.random.default_rng(2)
    prepared = logistic.prepare(X, weights=rng.random(120), penalty=3)
    expected = [logistic.fit(X, y, penalty=3).coef for y in outcomes]
    for start in (None, [9, 30, -2, 100]):
        assert_allclose(
            logistic.fit_many(prepared, outcomes, start=start).coef, expected, atol=1e-8
        )


def test_a_lone_fit_survives_a_start_that_saturates_every_row(table):
    X, y = table[0] + 2000, table[1]
    found = logistic.fit_many(X, y, start=[0, 1, 0, 0])
    assert_allclose(found.coef[0], logistic.fit(X, y).coef, atol=1e-8)


@pytest.mark.parametrize("index", [range(120), pd.array([*range(119), None])])
def test_a_prepared_table_remembers_the_labels_of_its_rows(table, outcomes, index):
    X, y = pd.DataFrame(table[0], index), pd.DataFrame(outcomes, columns=index)
    prepared = logistic.prepare(X)
    assert_allclose(logistic.fit_many(prepared, y).coef[0], logistic.fit(*table).coef, atol=1e-8)
    for given in (X, prepared):
        with pytest.raises(ValueError, match="X and y have different indexes"):
            logistic.fit_many(given, y.iloc[0].sort_values())


@pytest.mark.slow
def test_jax_callers_get_gradients_and_a_status_for_bad_weights(table):
    X, y = table
    weights = np.stack([1 + np.arange(120) % 3, -np.ones(120)]).astype(np.float32)

    def first(weights, prepared):
        fits = logistic.fit_many(prepared, y, weights)
        return fits.coef[0, 0], fits.status

    gradient, status = jax.jit(jax.grad(first, has_aux=True))(
        jnp.asarray(weights), logistic.prepare(X)
    )
    model, design = logistic.fit(X, y, weights[0]), sm.add_constant(X)
    assert_allclose(gradient[0], design @ model.covariance[1] * (y - model.predict(X)), atol=1e-6)
    assert status.tolist() == [Status.OK, Status.INVALID_INPUT]
    assert not gradient[1].any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.zeros((120, 2))}, r"y needs a row of 120 values.*\(120, 2\)"),
        ({"weights": np.ones((3, 120))}, "weights needs a row of 120 values"),
        ({"y": np.full(120, 2)}, "pass y == event"),
        ({"y": np.resize(["yes", "no"], 120)}, "pass y == event"),
        ({"start": [0, 0]}, r"start needs shape \(4,\)"),
        ({"X": np.ones((120, 3))}, "'x2' are constant"),
    ],
)
def test_bad_input_names_the_cause(table, outcomes, change, message):
    with pytest.raises(ValueError, match=message):
        logistic.fit_many(**{"X": table[0], "y": outcomes, **change})
