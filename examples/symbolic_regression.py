"""Which formula gives a pendulum's period? Symbolic regression with a plain fitness function."""

import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np

from jaxstrijov import superposition

random = np.random.default_rng(0)
length, gravity, mass = random.uniform([0.1, 1.6, 0.1], [3, 25, 5], (200, 3)).T
period = 2 * np.pi * np.sqrt(length / gravity) * random.normal(1, 0.01, 200)
X = np.column_stack([length, gravity, mass])
grammar = superposition.Grammar(["length", "gravity", "mass"], ["+", "*", "/", "sqrt", "exp"])


def fitness(formulas):
    """Minus the relative error that the best constant factor would leave: more is better."""
    with np.errstate(all="ignore"):
        ratios = superposition.evaluate(grammar.encode(formulas), X) / period
        return -np.log(ratios).std(axis=1)


def loss(values, period):
    return jnp.mean((values / period - 1) ** 2)


settings = superposition.Settings(generations=15)
evolution = superposition.evolve(fitness, grammar, settings, probe=X[:16])
print(evolution)
(law,) = superposition.tune([f"5 * ({evolution.best})"], grammar, loss, X, period)
print(f"\nperiod = {superposition.simplify(law)}")

_, ax = plt.subplots(figsize=(6, 4), layout="constrained")
ax.semilogy([formula.size for formula in evolution.front], -evolution.quality, "o-")
ax.axhline(0.01, color="grey", linestyle=":", label="the noise")
ax.set(xlabel="nodes", ylabel="relative error", title="The Pareto front")
ax.legend(frameon=False)
plt.savefig("symbolic_regression.png", dpi=150)
