import numpy as np
import pytest
from scipy import stats

from jaxstrijov._base.paired import estimate, p_greater, p_positive


def test_a_mean_and_its_error_leave_out_what_does_not_exist():
    values = np.array([1, np.nan, 4, 6, 11])
    assert estimate(values) == pytest.approx((5.5, stats.sem(values, nan_policy="omit"), 4))
    np.testing.assert_array_equal(estimate(values[:2]), [1, np.nan, 1])
    np.testing.assert_array_equal(estimate(values[1:2]), [np.nan, np.nan, 0])


def test_the_paired_test_agrees_with_scipy():
    first, second = np.random.default_rng(0).normal(size=(2, 12))
    first[0] = np.nan
    expected = stats.ttest_rel(first[1:] - 0.1, second[1:], alternative="greater").pvalue
    assert p_greater(first, second, margin=0.1) == pytest.approx(expected)


def test_pairs_without_spread():
    ones = np.ones(3)
    assert p_greater(2 * ones, ones) == 0
    assert p_greater(ones, ones) == p_greater(ones, 2 * ones) == 1
    assert p_greater(2 * ones[:1], ones[:1]) == 1


@pytest.mark.parametrize("shift", [-0.5, 0.2, 0.8])
def test_the_sign_flip_test_agrees_with_scipys_exact_one(shift):
    differences = np.random.default_rng(0).normal(size=12) + shift
    exact = stats.permutation_test(
        (differences,), np.sum, permutation_type="samples", alternative="greater"
    ).pvalue
    assert p_positive(differences) == pytest.approx(exact, abs=4 * np.sqrt(exact / 10_000))


def test_many_pairs_keep_the_level_and_the_power_of_a_t_test():
    noise = np.random.default_rng(0).normal(size=(200, 1000))
    for samples in (noise, noise + 0.06):
        found = np.mean([p_positive(sample) < 0.05 for sample in samples])
        by_t = stats.ttest_1samp(samples, 0, axis=1, alternative="greater").pvalue < 0.05
        assert found == pytest.approx(by_t.mean(), abs=0.03)
    assert p_positive(np.zeros(1000)) == p_positive(np.append(np.ones(99), np.nan)) == 1
