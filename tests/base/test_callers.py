import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxstrijov import Status
from jaxstrijov._base import callers
from jaxstrijov._base.hashing import ByValue
from jaxstrijov._base.results import Result, static

# Adding this to 1 changes nothing in float32.
TINY = 1e-12
plus_one = jax.jit(lambda x: x + 1)


def test_numpy_callers_get_float64_and_change_no_setting():
    result = callers.call(plus_one, np.array([TINY]))
    assert type(result) is np.ndarray
    assert result.flags.writeable
    assert result[0] == 1 + TINY
    assert jnp.ones(1).dtype == jnp.float32


def test_numpy_callers_get_float64_inside_a_jit():
    @jax.jit
    def outer(x):
        return x * float(callers.call(plus_one, np.float64(TINY)) - 1)

    assert outer(1.0) == pytest.approx(TINY, rel=1e-3, abs=0)


def test_jax_callers_keep_their_dtype_and_their_gradients():
    assert callers.call(plus_one, jnp.ones(1)).dtype == jnp.float32
    assert jax.grad(lambda x: callers.call(plus_one, x) ** 2)(2.0) == 6


def test_the_dtype_follows_the_jax_arguments():
    assert callers.float_dtype(np.ones(1, np.float32), [1], jax.random.key(0)) == np.float64
    assert callers.float_dtype(np.ones(1), jnp.ones(1, jnp.int32)) == np.float32
    assert callers.float_dtype(jnp.ones(1, jnp.bfloat16)) == np.float32
    with jax.enable_x64(True):
        assert callers.float_dtype(np.ones(1), jnp.ones(1, jnp.float32)) == np.float32


def test_only_a_single_numpy_failure_raises():
    with pytest.raises(ValueError, match="separate"):
        callers.require(np.int32(Status.SEPARATED))
    callers.require(np.int32(Status.SEPARATED), allow=(Status.SEPARATED,))
    callers.require(np.array([Status.SEPARATED]))
    callers.require(jnp.int32(Status.SEPARATED))
    assert all(status.message.endswith(".") for status in Status)


def test_the_first_failure_wins():
    checks = (False, Status.ONE_CLASS), (True, Status.SEPARATED), (True, Status.NOT_FINITE)
    assert callers.first_failure(*checks) == Status.SEPARATED
    assert callers.first_failure(checks[0]) == Status.OK


def test_seeds():
    bits = jax.random.key_data
    for seed in 7, np.int64(7), jnp.int32(7), jax.random.key(7), jax.random.PRNGKey(7):
        np.testing.assert_array_equal(bits(callers.as_key(seed)), [0, 7])
    np.testing.assert_array_equal(bits(callers.as_key(2**32 + 7)), [1, 7])
    for seed in -1, 0.5, None, 2**63:
        with pytest.raises(ValueError, match="seed must be"):
            callers.as_key(seed)


def test_equal_partials_are_one_static_argument():
    def bound(value):
        return ByValue(functools.partial(max, value))

    assert len({bound(1), bound(1), bound(2), bound(1.0)}) == 3
    array = np.ones(2)
    assert bound(array) != bound(array)
    assert bound(3)(2) == 3


def test_a_result_is_a_frozen_pytree_with_a_short_repr():
    class Fit(Result):
        coef: np.ndarray
        status: np.ndarray
        names: tuple = static(default=())

    fit = Fit(np.zeros(20), np.int32(4), ("a",))
    assert repr(fit) == "Fit(coef=float64[20], status=SEPARATED, names=('a',))"
    assert jax.jit(lambda fit: fit)(fit).names == ("a",)
    with pytest.raises(AttributeError):
        fit.coef = None
