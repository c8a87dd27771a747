import jax
import jax.numpy as jnp
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import roc_auc_score, roc_curve

from jaxstrijov import Status, logistic


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_equals_sklearn_with_ties_and_weights(table, decimals):
    X, y = table
    score, weights = X[:, 0].round(decimals) - 9, np.arange(120) % 4
    curve = logistic.roc(y, score, weights)
    false, true, thresholds = roc_curve(y, score, sample_weight=weights, drop_intermediate=False)
    assert_allclose(curve.to_frame(), np.column_stack([thresholds, false, true]))
    assert_allclose(curve.auc, roc_auc_score(y, score, sample_weight=weights))
    assert logistic.auc(y, score, weights) == pytest.approx(curve.auc)
    assert curve.cutoff == thresholds[np.argmax((true - false).round(12))]
    assert_allclose(curve.sensitivity, np.average(score >= curve.cutoff, weights=weights * y))


def test_jax_callers_get_the_same_curve(table, x64):
    X, y = table
    score, weights = X[:, 0].round(1), np.arange(120) % 4
    ours, theirs = logistic.roc(y, score, weights), logistic.roc(y, jnp.asarray(score), weights)
    assert_allclose(theirs.to_frame().drop_duplicates(), ours.to_frame())
    assert_allclose([theirs.auc, theirs.cutoff], [ours.auc, ours.cutoff])


def test_the_curve_starts_at_the_origin_and_its_sentinel_is_no_cutoff(table):
    _, y = table
    for score in (np.ones(120), -y):
        curve = logistic.roc(y, score)
        assert (curve.false_positive_rate[0], curve.true_positive_rate[0]) == (0, 0)
        assert curve.cutoff in score
    assert "The AUC is 0.000" in str(curve)
    assert curve.plot().get_ylabel() == "Sensitivity"


def test_float32_logits_near_100_keep_their_ranks(table):
    X, y = table
    logits = jnp.asarray(99 + X[:, 0] / 4, jnp.float32)
    assert_allclose(logistic.auc(y, logits), roc_auc_score(y, np.asarray(logits)), rtol=1e-6)


def test_one_class_has_no_auc(table):
    X, y = table
    with pytest.raises(ValueError, match="one class"):
        logistic.auc(y, X[:, 0], weights=y)
    curve = jax.jit(logistic.roc)(jnp.ones(120), X[:, 0])
    assert curve.status == Status.ONE_CLASS
    assert np.isnan(curve.auc)


def test_smooth_auc_is_the_mean_over_pairs(table):
    X, y = table
    gaps = X[y == 1, :1] - X[y == 0, 0]
    assert_allclose(logistic.smooth_auc(y, X[:, 0], 0.3), expit(gaps / 0.3).mean())


def test_calibration_slope_equals_statsmodels(table):
    X, y = table
    expected = sm.Logit(y, sm.add_constant(X[:, 0])).fit(disp=0).params[1]
    for scale in (1, 5, -300):
        assert_allclose(logistic.calibration_slope(y, scale * X[:, 0]), expected / scale, rtol=1e-8)
    for useless in (y, np.ones(120)):
        with pytest.raises(ValueError, match="constant or separate"):
            logistic.calibration_slope(y, useless)


def test_published_areas(real):
    X, y = real("asah")
    assert_allclose(logistic.auc(y, X["s100b"]), 0.731368563685637, atol=1e-14)
    assert_allclose(logistic.auc(y, X["wfns"]), 0.8236788618, atol=1e-10)


@pytest.mark.slow
def test_the_heart_models_cutoff(real):
    X, y = real("saheart")
    X = X[["tobacco", "ldl", "famhist", "age"]]
    curve = logistic.roc(y, logistic.fit(X, y).logits(X)).in_probabilities()
    assert_allclose([curve.auc, curve.cutoff], [0.78131209, 0.3822915], atol=1e-7)
