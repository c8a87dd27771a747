"""Does a selector of my own hold up as the features grow collinear?"""

import jax.numpy as jnp
import matplotlib.pyplot as plt

from jaxstrijov import selection, stresstest


def top_five(key, X, y):
    """Least squares on the five features that correlate most with the target."""
    strength = jnp.abs(jnp.corrcoef(X.T, y)[-1, :-1])
    kept = strength >= jnp.sort(strength)[-5]
    return selection.least_squares(X * kept[None], y).coef


test = stresstest.run(
    ["lasso", top_five],
    ["adequate_correlated", "autoregressive"],
    k=[0.1, 0.3, 0.5, 0.7, 0.9],
    rows=200,
    features=30,
)
print(test.winners())
test.plot()
plt.savefig("own_selector.png")
