import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from numpy.testing import assert_allclose

from jaxstrijov import Status, logistic

pytestmark = pytest.mark.usefixtures("x64")


def test_the_gradient_in_the_weights_is_each_patients_influence(table):
    X, y = table
    influence = jax.jit(jax.jacrev(lambda weights: logistic.fit(X, y, weights).coef))(jnp.ones(120))
    model = logistic.fit(X, y)
    scores = np.column_stack([np.ones(120), X]).T * (y - model.predict(X))
    assert_allclose(influence, (model.covariance @ scores)[1:], atol=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("firth", [False, True])
def test_both_modes_to_second_order(table, firth):
    X, y = map(jnp.asarray, table)

    @jax.jit
    def summary(X, y, weights, penalty):
        model = logistic.fit(X, y, weights, penalty, firth)
        return model.coef @ model.standard_errors + model.intercept + model.loss / 50

    check_grads(summary, (X, 0.1 + 0.8 * y, 1 + X[:, 0] ** 2, jnp.array(0.7)), order=2)


@pytest.mark.slow
@pytest.mark.parametrize("firth", [False, True])
def test_a_masked_failure_has_a_zero_gradient(table, firth):
    X, y = table
    broken = [np.column_stack([X[:, :2], y]), X[:, [0, 1, 1]], np.where(X > 2, np.nan, X), 0 * X]

    def masked(X, weights):
        model = logistic.fit(X, y, weights, firth=firth)
        total = (model.coef * model.standard_errors).sum() + model.logits(jnp.nan_to_num(X)).sum()
        return jnp.where(model.status == Status.OK, total, 0)

    gradients = jax.jit(jax.vmap(jax.grad(masked, (0, 1))))(
        jnp.array([X, *broken]), jnp.ones((5, 120))
    )
    for gradient in gradients:
        assert np.isfinite(gradient).all()
        assert gradient[0].any()
        assert not gradient[2 if firth else 1 :].any()


@pytest.mark.slow
def test_through_resamples_of_which_some_fail(table):
    X, y = table
    rare = np.isin(np.arange(120), [*np.flatnonzero(y)[:2], *np.flatnonzero(y == 0)[:2]])

    def spread(shift):
        features = jnp.column_stack([X[:, 0] + shift * X[:, 1], rare])
        result = logistic.bootstrap(features, y, 40)
        return jnp.where(result.status == Status.OK, result.coef[:, 0], 0).std(), result.status

    assert Status.SEPARATED in np.asarray(spread(jnp.array(0.3))[1])
    check_grads(jax.jit(lambda shift: spread(shift)[0]), (jnp.array(0.3),), order=1)


@pytest.mark.slow
def test_a_penalty_can_be_tuned_through_cross_validation(table):
    def held_out(penalty):
        return logistic.cross_validate(*table, folds=4, repeats=1, penalty=penalty).loss.mean()

    check_grads(jax.jit(held_out), (jnp.array(2.0),), order=1)


@pytest.mark.slow
@pytest.mark.parametrize("measure", [logistic.smooth_auc, logistic.calibration_slope])
def test_measures_of_scores(table, measure):
    X, y = table
    check_grads(jax.jit(lambda score: measure(y, score)), (jnp.asarray(X[:, 0]),), order=2)
