"""Does the lasso find the true features more often than stepwise, among near copies of them?

A replicate is a pure function of its key, so your own jit and vmap run it like any other.
"""

import jax
import matplotlib.pyplot as plt
import numpy as np

from jaxstrijov import Status, stresstest

jax.config.update("jax_enable_x64", True)

selectors = ["lasso", "stepwise"]
design = stresstest.design("adequate_correlated", k=0.9, rows=100, features=20)


@jax.jit
@jax.vmap
def experiment(key):
    return stresstest.replicate(key, design, selectors)


scores = experiment(jax.random.split(jax.random.key(0), 200))
assert (scores.status == Status.OK).all()

for name, recall, size in zip(selectors, scores.recall.T, scores.size.T, strict=True):
    print(f"{name} finds both in {np.mean(recall == 1):.0%}, and chooses {size.mean():.1f}")

plt.hist(np.asarray(scores.size), bins=np.arange(0.5, 16), label=selectors)
plt.axvline(2, color="grey", linestyle=":", label="the truth")
plt.xlabel("selected features")
plt.ylabel("replicates")
plt.legend()
plt.savefig("own_replicates.png")
