import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from sklearn.metrics import log_loss, roc_auc_score

from jaxstrijov import Status, batch, logistic
from jaxstrijov._base.draws import resample_counts
from jaxstrijov.logistic import _designs

RESAMPLES = 128


def counts_of(rows):
    return batch.replicates(resample_counts, RESAMPLES, np.ones(rows))


def by_statsmodels(X, y):
    return sm.Logit(y, sm.add_constant(X)).fit(disp=0)


def expected_status(X, y):
    """By linear programming: separated if some direction has no negative margin, and a positive."""
    design = np.column_stack([np.ones(len(y)), X])
    if y.min() == y.max():
        return Status.ONE_CLASS
    if np.linalg.matrix_rank(design) < design.shape[1]:
        return Status.RANK_DEFICIENT
    signed = (2 * y - 1)[:, None] * design
    best = linprog(-signed.sum(0), A_ub=-signed, b_ub=0 * y, bounds=(-1, 1))
    return Status.SEPARATED if best.fun < -1e-7 else Status.OK


def test_each_resample_equals_statsmodels(table):
    X, y = table
    result = logistic.bootstrap(X, y, RESAMPLES)
    expected = [by_statsmodels(X.repeat(n, 0), y.repeat(n)).params for n in counts_of(120)]
    assert_allclose(np.column_stack([result.intercept, result.coef]), expected, atol=1e-9)
    assert_allclose(
        result.intervals(0.9), np.percentile(expected, [5, 95], axis=0).T[1:], atol=1e-9
    )
    assert not result.status.any()
    assert "left out" not in str(result)
    assert len(result.plot().get_yticklabels()) == 3


def test_failures_are_those_of_a_linear_programme_and_are_counted(table):
    X, _ = table
    y = np.isin(np.arange(120), [0, 1, 2]).astype(float)
    X = np.column_stack([X[:, :2], np.isin(np.arange(120), [2, 3, 4])])
    result = logistic.bootstrap(X, y, RESAMPLES)
    expected = [expected_status(X[n > 0], y[n > 0]) for n in counts_of(120)]
    assert_array_equal(result.status, expected)
    assert len(set(expected)) == 4
    assert_array_equal(np.isnan(result.coef).all(axis=1), result.status != Status.OK)
    assert np.isfinite(result.intervals()).all()
    assert f"{expected.count(Status.SEPARATED)} separated" in " ".join(str(result).split())


def test_resamples_of_a_nearly_separated_table(table):
    X, _ = table
    y = (X[:, 0] + np.random.default_rng(1).logistic(size=120) / 15 > 0).astype(float)
    expected = [expected_status(X[n > 0], y[n > 0]) for n in counts_of(120)]
    assert_array_equal(logistic.bootstrap(X, y, RESAMPLES).status, expected)
    assert set(expected) == {Status.OK, Status.SEPARATED}


@pytest.mark.slow
def test_firth_and_ridge_resamples_equal_single_fits(table):
    X, y = table
    X = np.column_stack([X[:, :2], y * (X[:, 2] > 0.5)])
    for options in ({"firth": True}, {"penalty": 0.5}):
        result = logistic.bootstrap(X, y, 16, **options)
        expected = [logistic.fit(X, y, n, **options).coef for n in counts_of(120)[:16]]
        assert_allclose(result.coef, expected, atol=1e-8)


@pytest.mark.slow
def test_resamples_depend_on_neither_chunks_nor_padding_nor_precision(table, monkeypatch):
    X, y = table
    expected = logistic.bootstrap(X, y, RESAMPLES, seed=3).coef[:20]
    traced = jax.jit(functools.partial(logistic.bootstrap, resamples=20))
    unpadded = traced(jnp.asarray(X), jnp.asarray(y), seed=jax.random.key(3))
    assert unpadded.coef.dtype == jnp.float32
    assert_allclose(unpadded.coef, expected, atol=1e-4)
    assert_allclose(logistic.bootstrap(X, y, 20, seed=3).coef, expected, atol=1e-11)
    monkeypatch.setattr(_designs, "_MOST_PRODUCTS", 0)
    assert_allclose(logistic.bootstrap(X, y, 20, seed=3).coef, expected, atol=1e-11)


@pytest.mark.slow
def test_many_nearly_dependent_columns():
    rng = np.random.default_rng(1)
    X = 1e-3 * rng.normal(size=(500, 25)) + rng.normal(size=(500, 1))
    y = (X[:, 0] + rng.logistic(size=500) > 0).astype(float)
    expected = [by_statsmodels(X.repeat(n, 0), y.repeat(n)).params[1:] for n in counts_of(500)[:8]]
    assert_allclose(logistic.bootstrap(X, y, 8).coef, expected, rtol=1e-6)


@pytest.mark.slow
def test_folds_equal_a_loop_and_one_class_is_counted_not_averaged(table):
    X, y = table
    y = y * (np.cumsum(y) <= 7)
    result = logistic.cross_validate(X, y, folds=10, repeats=2)
    for repeat, fold in np.ndindex(2, 10):
        test = result.fold[repeat] == fold
        risk = by_statsmodels(X[~test], y[~test]).predict(sm.add_constant(X[test]))
        assert_allclose(result.loss[repeat, fold], log_loss(y[test], risk, labels=[0, 1]))
        expected = roc_auc_score(y[test], risk) if y[test].any() else np.nan
        assert_allclose(result.auc[repeat, fold], expected)
    assert (result.to_frame()["status"] == "ONE_CLASS").sum() == 6
    assert_allclose(result.mean_auc, np.nanmean(result.auc))
    assert "6 held one class" in str(result)
    assert result.plot().get_ylabel() == "Folds"


@pytest.mark.slow
def test_folds_of_unequal_size_in_a_table_without_padding(table):
    X, y = (part[:64] for part in table)
    result = logistic.cross_validate(X, y, folds=3, repeats=1)
    for fold, test in enumerate(result.fold == np.arange(3)[:, None]):
        risk = by_statsmodels(X[~test], y[~test]).predict(sm.add_constant(X[test]))
        assert_allclose(result.loss[0, fold], log_loss(y[test], risk))
        assert_allclose(result.auc[0, fold], roc_auc_score(y[test], risk))


def test_advice_fits_the_failures(table):
    X, y = table
    assert "no more folds" in " ".join(str(logistic.cross_validate(X, y, 120, 1)).split())
    resampled = logistic.bootstrap(X, y, 100)
    resampled.status[0] = Status.RANK_DEFICIENT
    assert "Firth" not in str(resampled)
