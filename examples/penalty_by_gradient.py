"""Can each feature's own lasso penalty, tuned by gradient, beat the best single penalty?

Dividing a column by its penalty gives it that penalty. The gradient of the cross-validated error
comes through the exact fits, by implicit differentiation.
"""

import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import optax

from jaxstrijov import selection, stresstest

jax.config.update("jax_enable_x64", True)
STEPS = 30

X, y, truth, covariance, *_ = stresstest.autoregressive(0.5, rows=300, features=20)(
    jax.random.key(0)
)
held_out = jnp.arange(len(y)) % 5 == jnp.arange(5)[:, None]


def fit(log_penalties, weights=None):
    scale = jnp.exp(-log_penalties)
    model = selection.lasso(X * scale, y, 1.0, weights=weights)
    return model.coef * scale, model.intercept


def validation_error(log_penalties):
    def fold(inside):
        return selection.squared_error(X, y, *fit(log_penalties, ~inside), weights=inside)

    return jax.vmap(fold)(held_out).sum() / len(y)


@jax.jit
def descend(log_penalties, tied):
    """Some steps of Adam, with all penalties moving as one if `tied`."""
    optimiser = optax.adam(0.15)

    def step(carry, _):
        values, state = carry
        gradient = jax.grad(validation_error)(values)
        update, state = optimiser.update(jnp.where(tied, gradient.mean(), gradient), state)
        error = fit(values)[0] - truth
        return (values + update, state), error @ covariance @ error

    (values, _), risks = jax.lax.scan(
        step, (log_penalties, optimiser.init(log_penalties)), length=STEPS
    )
    return values, risks


single, single_risks = descend(jnp.full(20, jnp.log(0.05)), True)
_, own_risks = descend(single, False)
print(f"true risk: {single_risks[-1]:.4f} with one penalty, {own_risks[-1]:.4f} with one each")

plt.plot(range(STEPS), single_risks, label="one penalty")
plt.plot(range(STEPS, 2 * STEPS), own_risks, label="then one for each feature")
plt.xlabel("gradient step")
plt.ylabel("true risk")
plt.ylim(bottom=0)
plt.legend()
plt.savefig("penalty_by_gradient.png")
