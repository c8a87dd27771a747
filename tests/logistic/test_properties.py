"""Seeded properties of the solvers. All tables pad to the shape of the `table` fixture."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from jaxstrijov import logistic


def drawn(seed):
    """A normal, a skewed and a binary feature; and the same with other units and row order."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(97, 121)
    X = np.column_stack([rng.normal(size=rows), rng.lognormal(size=rows), rng.random(rows) < 0.4])
    y = (X - X.mean(axis=0)) @ rng.normal(size=3) / 2 + rng.logistic(size=rows) > rng.normal() / 2
    scale = 10 ** rng.uniform(-6, 6, 3) * rng.choice([-1, 1], 3)
    order = rng.permutation(rows)
    return X, y.astype(float), (X[order] + 100 * rng.normal(size=3)) * scale, order, scale


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("penalty", "firth"), [(0, False), (2.5, False), (0, True)])
def test_a_fit_solves_its_score_whatever_the_order_units_and_padding(seed, penalty, firth):
    X, y, moved, order, scale = drawn(seed)
    weights = np.random.default_rng(seed).exponential(size=len(y))
    model = logistic.fit(X, y, weights, penalty, firth)
    design = np.column_stack([np.ones(len(y)), X])
    risk = expit(X @ model.coef + model.intercept)
    leverage = (np.linalg.qr(np.sqrt(weights * risk * (1 - risk))[:, None] * design).Q ** 2).sum(1)
    score = design.T @ (weights * (y - risk) + firth * leverage * (0.5 - risk))
    assert_allclose(score, penalty * np.append(0, model.coef), atol=1e-6)

    # A ridge depends on the units.
    moved, scale = (X[order], 1) if penalty else (moved, scale)
    idle = np.append(weights[order], np.zeros(5))
    other = logistic.fit(
        np.vstack([moved, 50 * moved[:5]]), np.append(y[order], np.ones(5)), idle, penalty, firth
    )
    assert_allclose(other.coef * scale, model.coef, atol=1e-7)
    assert_allclose(other.standard_errors * np.abs(scale), model.standard_errors, atol=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_a_search_depends_on_neither_order_nor_units_nor_the_event(seed):
    X, y, moved, order, scale = drawn(seed)
    search, other = (
        logistic.search_subsets(*table, criterion="bic", repeats=0)
        for table in ((X, y), (moved[:, ::-1], 1 - y[order]))
    )
    assert_array_equal(other.top.members[:, ::-1], search.top.members)
    assert_allclose(other.top.auc, search.top.auc, atol=1e-12)
    assert_allclose(other.top.bic, search.top.bic, atol=1e-7)
    assert_allclose(-other.coef[::-1] * scale[search.top.members[0]], search.coef, atol=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_measures_of_a_score_follow_its_order_and_scale(seed):
    X, y, _, order, _ = drawn(seed)
    score = X[:, 0].round(1)
    auc, slope = logistic.auc(y, score), logistic.calibration_slope(y, score)
    assert_allclose(logistic.auc(y[order], np.exp(score[order])), auc)
    assert_allclose(logistic.auc(1 - y, score), 1 - auc)
    assert_allclose(logistic.calibration_slope(y[order], 7 - 4 * score[order]), -slope / 4)
