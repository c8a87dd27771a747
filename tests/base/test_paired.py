import numpy as np
import pytest
from scipy import stats

from jaxstrijov._base.paired import estimate, p_greater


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
