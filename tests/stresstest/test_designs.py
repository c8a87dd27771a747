import jax
import numpy as np
import pytest

from jaxstrijov import stresstest

KEY = jax.random.key(0)


@pytest.mark.parametrize("name", ["inadequate_correlated", "adequate_redundant"])
@pytest.mark.parametrize("k", [0.2, 0.8])
def test_exact_designs_have_their_closed_forms(name, k):
    X, y, *_ = stresstest.design(name, k, rows=100, features=20, exact=True)(KEY)
    rho, kappa = k**2 / (k**2 + (1 - k) ** 2), 1 + 20 * k**2 / (1 - k) ** 2
    np.testing.assert_allclose(X.T @ X / 100, rho + (1 - rho) * np.eye(20), atol=1e-12)
    np.testing.assert_allclose(X.mean(axis=0), 0, atol=1e-12)
    assert np.linalg.cond(X) ** 2 == pytest.approx(kappa)
    rss = np.linalg.lstsq(X, y)[1][0] / (y @ y)
    assert rss == pytest.approx(1 / kappa if name == "adequate_redundant" else 1)


def test_the_correlated_design_has_ten_parents_with_four_copies_each():
    X, y, coef, *_ = stresstest.design("adequate_correlated", 0.8, rows=100, exact=True)(KEY)
    expected = np.c_[np.eye(10), np.eye(10).repeat(4, axis=1) * 0.8 / np.hypot(0.8, 0.2)]
    np.testing.assert_allclose(X[:, :10].T @ X / 100, expected, atol=1e-12)
    np.testing.assert_allclose(y, (X[:, 0] + X[:, 1]) / np.sqrt(2), atol=1e-12)
    assert list(np.flatnonzero(coef)) == [0, 1]


@pytest.mark.parametrize(
    "design",
    [
        *(stresstest.design(name, 0.6, rows=50_000, features=10) for name in stresstest.DESIGNS),
        stresstest.mixture({"adequate_random": 3, "adequate_correlated": 7}, rows=50_000),
        stresstest.autoregressive(0.7, rows=50_000, features=10, size=3, pattern="falling"),
    ],
    ids=lambda design: design.name,
)
def test_a_large_sample_approaches_the_stated_truth(design):
    sample = design(KEY)
    np.testing.assert_allclose(np.cov(sample.X.T), sample.covariance, atol=0.03)
    np.testing.assert_allclose(np.linalg.lstsq(sample.X, sample.y)[0], sample.coef, atol=0.04)
    assert sample.y.var() == pytest.approx(1 + 1 / 4, abs=0.03)


def test_autoregressive_correlations_and_patterns():
    def sample(pattern):
        return stresstest.autoregressive(0.7, rows=100, features=20, size=3, pattern=pattern)(KEY)

    lags = np.abs(np.subtract.outer(range(20), range(20)))
    np.testing.assert_allclose(sample("first").covariance, 0.7**lags, atol=1e-12)
    assert list(np.flatnonzero(sample("spaced").coef)) == [0, 10, 19]
    weak = sample("weak").coef
    np.testing.assert_allclose(weak[:5] / weak[0], [1, 1, 1, 0.5, 0.25])


def test_a_planted_truth_is_new_in_each_replicate_and_avoids_constant_columns():
    X = np.random.default_rng(0).normal(size=(2000, 12)) * np.arange(12) + 7
    design = stresstest.planted(X, snr=9)
    samples = [design(jax.random.key(i)) for i in range(20)]
    assert len({tuple(sample.coef) for sample in samples}) == 20
    for X, y, coef, *_ in samples:
        assert sorted(np.abs(coef)) == [0] * 7 + [1] * 5
        assert coef[0] == 0
        np.testing.assert_allclose(X.std(axis=0), [0] + [1] * 11)
        assert (X @ coef).var() / (y - X @ coef).var() == pytest.approx(9, rel=0.15)


def test_draws_do_not_depend_on_the_x64_flag():
    design = stresstest.design("adequate_redundant", rows=100, features=20)
    single = jax.jit(design)(KEY).X
    assert single.dtype == np.float32
    np.testing.assert_allclose(single, design(KEY).X, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stresstest.design("adequate_redundant", 1.5), r"k must be a number in \[0, 1\]"),
        (lambda: stresstest.design("redundant"), "one of inadequate_correlated"),
        (lambda: stresstest.design("adequate_random", snr=0), "snr must be"),
        (lambda: stresstest.design("adequate_random", rows=40, exact=True), "at least 53 rows"),
        (lambda: stresstest.design("adequate_random", features=10**6), "number of features"),
        (lambda: stresstest.planted(np.ones((9, 3))), "Every column of X is constant"),
    ],
)
def test_bad_settings_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_near_copies_get_no_part_of_the_truth():
    sample = stresstest.design("adequate_correlated", 1 - 1e-8, rows=100, features=10)(KEY)
    np.testing.assert_allclose(sample.coef, [0.5**0.5] * 2 + [0] * 8, rtol=1e-12)


def test_nothing_is_planted_in_a_sum_of_shares():
    shares = np.random.default_rng(0).dirichlet(np.ones(7), 40)
    with pytest.raises(ValueError, match="Every column of X is constant"):
        stresstest.planted(shares.sum(axis=1, keepdims=True))
