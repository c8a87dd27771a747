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
    """Minus the mean relative error: more is better."""
    values = superposition.evaluate(grammar.encode(formulas), X)
    return -np.abs(values / period - 1).mean(axis=1)


def loss(values, period):
    return jnp.mean((values / period - 1) ** 2)


evolution = superposition.evolve(fitness, grammar, probe=X[:16])
simplified = map(superposition.simplify, evolution.front)
formulas = superposition.tune(simplified, grammar, loss, X, period)
quality = fitness(formulas)
front = superposition.pareto_front(formulas, quality)

_, ax = plt.subplots(figsize=(7, 4), layout="constrained")
ax.semilogy([formulas[i].size for i in front], -quality[front], "o-")
ax.axhline(0.008, color="grey", linestyle=":", label="the noise")
ax.set(xlabel="nodes", ylabel="mean relative error", title="The Pareto front")
ax.legend(frameon=False)
for index in front:
    print(f"{formulas[index].size:2} nodes, error {-quality[index]:.4f}: {formulas[index]}")
plt.savefig("symbolic_regression.png", dpi=150)
