import jax
import jax.numpy as jnp
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from jaxstrijov import batch
from jaxstrijov._base.draws import _below, poisson_counts, resample_counts


def test_resamples_are_multinomial_over_the_rows_that_count():
    weights = np.array([1, 0, 2, 1, 1, 0, 1, 0.0])
    counts = batch.replicates(resample_counts, 40_000, weights)
    assert_array_equal(counts.sum(axis=1), 5)
    assert_allclose(counts.mean(axis=0), weights > 0, atol=0.02)
    assert_allclose(np.cov(counts[:, weights > 0].T), np.eye(5) - 1 / 5, atol=0.03)
    assert_array_equal(
        counts[7, weights > 0],
        resample_counts(jax.random.fold_in(jax.random.key(0), 7), jnp.ones(5)),
    )


def test_scaling_bits_is_exact():
    bits, bounds = np.random.default_rng(0).integers(2**32, size=(2, 1000), dtype=np.uint64)
    scaled = jax.jit(_below)(bits.astype(np.uint32), bounds.astype(np.uint32))
    assert_array_equal(scaled, (bits * bounds) >> 32)


def test_poisson_counts_have_their_distribution_and_grow_with_the_rate():
    rates = np.array([0, 0.01, 1, 4, 4.01, 9, 300, 1e5])
    keys = jax.random.split(jax.random.key(0), 400_000)
    draw = jax.jit(poisson_counts)
    counts = np.asarray(draw(keys, rates))
    for rate, drawn in zip(rates, counts, strict=True):
        values, times = np.unique(drawn, return_counts=True)
        assert_allclose(np.cumsum(times) / len(drawn), stats.poisson.cdf(values, rate), atol=0.003)
    assert np.all(draw(keys, 1.2 * rates) >= counts)
