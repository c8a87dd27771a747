"""How often does a 95% interval miss, once the data have chosen the feature that it is for?

An experiment of your own is a function of a key. The driver runs it on every core or GPU, in flat
memory; inside `with batch.checkpoint(folder):` it would also survive an interruption.
"""

import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np

from jaxstrijov import batch

ROWS, FEATURES = 100, 30
T_975 = 1.9845  # Student's quantile, for 98 degrees of freedom.


def misses(key, correlation):
    """With no signal at all, whether the best of the first j features looks real, for each j."""
    draws = jax.random.normal(key, (ROWS, FEATURES + 2), jnp.float32)
    y, shared, own = draws[:, 0], draws[:, 1:2], draws[:, 2:]
    X = jnp.sqrt(correlation) * shared + jnp.sqrt(1 - correlation) * own
    r = jnp.corrcoef(X.T, y)[-1, :-1]
    return jax.lax.cummax(jnp.abs(r) * jnp.sqrt((ROWS - 2) / (1 - r**2))) > T_975


with batch.progress():
    for correlation in (0.0, 0.5, 0.9):
        rate = batch.replicates(misses, 10_000, correlation, seed=0).mean(axis=0)
        print(f"correlation {correlation}: {rate[0]:.1%} unselected, {rate[-1]:.1%} for the best")
        plt.plot(np.arange(1, FEATURES + 1), rate, label=f"correlation {correlation}")

plt.axhline(0.05, color="grey", linestyle=":", label="as promised")
plt.xlabel("candidate features")
plt.ylabel("share of intervals that miss")
plt.legend()
plt.savefig("own_experiment.png")
