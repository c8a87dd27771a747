import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxstrijov._base import linalg

pytestmark = pytest.mark.usefixtures("x64")


def test_guarded_operations_have_a_zero_gradient_where_they_are_undefined():
    quotient = jax.jit(jax.value_and_grad(lambda x: linalg.divide(3.0, x)))
    root = jax.jit(jax.value_and_grad(linalg.root))
    assert_allclose([quotient(0.0), root(0.0), root(-1.0)], 0)
    assert_allclose([quotient(2.0), root(4.0)], [(1.5, -0.75), (2, 0.25)])


def test_centring_leaves_a_constant_exactly_zero():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(7, 2)), rng.uniform(size=7)
    X[1:, 1], weights[0] = 14.3, 0
    values, mean = jax.jit(linalg.centre)(X, weights)
    assert_allclose(mean, np.average(X, axis=0, weights=weights))
    assert_allclose(values[:, 0], X[:, 0] - float(mean[0]))
    assert not values[1:, 1].any()
