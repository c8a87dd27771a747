"""A user's function may close over a NumPy array that the user's own `jit` holds in 32 bits."""

import subprocess
import sys

import pytest

# In a process of its own, since the cure clears the caches that the other tests share.
SCRIPT = """
import jax, jax.numpy as jnp, numpy as np
from jaxstrijov import selection, stresstest

key, slopes, kept = jax.random.key(0), np.arange(1, 4) + 1e-9, np.arange(3)

@jax.jit
def selector(key, X, y):
    return (0 * X[0] + slopes)[kept]

@jax.jit
def design(key):
    X = jax.random.normal(key, (20, 3))
    return stresstest.Sample(X, X @ slopes, jnp.arange(1, 4) + 1e-9)

X, y = map(np.asarray, design(key)[:2])
for error in (
    lambda: selection.select(X, y, selector).coef - slopes,
    lambda: selection.compare(X, y, selector, resamples=1).fit.coef - slopes,
    lambda: stresstest.run(selector, design, replicates=2).scores[0].risk ** 0.5,
    lambda: stresstest.replicate(key, design, selector).risk ** 0.5,
):
    assert selector(key, *design(key)[:2]).dtype == np.float32
    assert np.abs(error()).max() < 1e-12
assert selector(key, *design(key)[:2]).dtype == np.float32
"""


@pytest.mark.slow
def test_the_array_keeps_its_precision_in_our_calls_and_in_the_users():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
