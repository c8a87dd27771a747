"""Which patient moves an odds ratio most? One gradient in the rows' weights answers for all."""

import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np

from jaxstrijov import logistic

rng = np.random.default_rng(1)
dose, age = rng.gamma(4, size=150), rng.normal(60, 10, size=150)
response = 0.6 * dose - 0.03 * age + rng.logistic(size=150) > 0.5
X = np.column_stack([dose, age])


def dose_effect(weights):
    return logistic.fit(X, response, weights).coef[0]


change = -np.asarray(jax.jit(jax.grad(dose_effect))(jnp.ones(150)))
patient = np.abs(change).argmax()
whole, without = dose_effect(np.ones(150)), dose_effect(np.arange(150) != patient)
print(f"The log odds ratio of the dose is {whole:.3f}. Without patient {patient} it is")
print(f"{whole + change[patient]:.3f} by the gradient, and {without:.3f} by fitting again.")

_, ax = plt.subplots(figsize=(6, 4), layout="constrained")
for rows, label in ((response, "responded"), (~response, "did not respond")):
    ax.scatter(dose[rows], change[rows], s=15, label=label)
ax.annotate(f"patient {patient}  ", (dose[patient], change[patient]), ha="right", va="center")
ax.set(xlabel="Dose", ylabel="Change in the log odds ratio without the patient")
ax.legend(frameon=False)
plt.savefig("influential_patient.png", dpi=150)
