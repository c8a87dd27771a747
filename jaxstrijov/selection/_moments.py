"""What a least-squares problem needs of its table, in the form that suits its shape.

Both forms hold means over weighted rows, so `error(coef)` is RSS / m.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base.inputs import Data
from jaxstrijov._base.linalg import centre, matmul, root
from jaxstrijov._base.spread import is_rounding


class Scaled(NamedTuple):
    """A table centred, and multiplied by the roots of weights that sum to one."""

    X: jax.Array
    y: jax.Array
    x_mean: jax.Array
    y_mean: jax.Array

    def intercept(self, coef: jax.Array) -> jax.Array:
        """The intercept that goes with `coef`."""
        return self.y_mean - matmul(coef, self.x_mean)

    def moments(self) -> "Moments":
        """Its moments, in which a column that varies only by rounding is zero."""
        found = moments(self.X, self.y)
        # A NaN is no rounding: it stays, and fails the fit.
        kept = ~is_rounding(root(found.diagonal), self.x_mean)
        found = found._replace(cross=jnp.where(kept, found.cross, 0))
        if isinstance(found, Tall):
            return found._replace(gram=jnp.where(kept[:, None] & kept[None], found.gram, 0))
        return found._replace(columns=jnp.where(kept[:, None], found.columns, 0))


def scaled(table: Data, intercept: bool = True) -> Scaled:
    """Absorb the weights and the intercept, which leaves a plain least-squares problem."""
    X, y, weights = table
    x_mean, y_mean = jnp.zeros_like(X[0]), jnp.zeros_like(y[0])
    if intercept:
        (X, x_mean), (y, y_mean) = centre(X, weights), centre(y, weights)
    share = root(weights / weights.sum())
    return Scaled(X * share[:, None], y * share, x_mean, y_mean)


class Tall(NamedTuple):
    """The Gram matrix X'X, with X'y and y'y: a step then costs features squared."""

    gram: jax.Array
    cross: jax.Array
    total: jax.Array

    @staticmethod
    def split(gram: jax.Array) -> "Tall":
        """From the Gram matrix of the columns and, last, the target."""
        return Tall(gram[:-1, :-1], gram[-1, :-1], gram[-1, -1])

    @property
    def diagonal(self) -> jax.Array:
        return jnp.diagonal(self.gram)

    def times(self, coef: jax.Array) -> jax.Array:
        """X'X coef."""
        return matmul(coef, self.gram)

    def error(self, coef: jax.Array) -> jax.Array:
        """The squared error of each of `coef` [model, feature]."""
        return self.total + (coef * (self.times(coef) - 2 * self.cross[None])).sum(axis=1)


class Wide(NamedTuple):
    """The columns themselves, [feature, row], where they outnumber the rows."""

    columns: jax.Array
    target: jax.Array
    cross: jax.Array
    total: jax.Array

    @property
    def diagonal(self) -> jax.Array:
        return jnp.square(self.columns).sum(axis=1)

    @property
    def gram(self) -> jax.Array:
        return matmul(self.columns, self.columns.T)

    def times(self, coef: jax.Array) -> jax.Array:
        """X'X coef."""
        return matmul(matmul(coef, self.columns), self.columns.T)

    def error(self, coef: jax.Array) -> jax.Array:
        """The squared error of each of `coef` [model, feature]."""
        return jnp.square(matmul(coef, self.columns) - self.target[None]).sum(axis=1)


Moments = Tall | Wide


def each[T](function: Callable[..., T], stack: Moments, *others: Any) -> T:
    """Apply `function(moments, *others)` along the leading axis of a stack of moments.

    Small Gram matrices run side by side, which shares the cost of a loop's many short steps. A wide
    table fills the cache alone.
    """
    if isinstance(stack, Tall):
        return jax.vmap(function)(stack, *others)
    return jax.lax.map(lambda arguments: function(*arguments), (stack, *others))


def is_wide(X: jax.Array) -> bool:
    """Whether the columns are a smaller form than their Gram matrix."""
    return X.shape[-1] > X.shape[-2]


def moments(X: jax.Array, y: jax.Array) -> Moments:
    """The moments of a table that is already centred and weighted."""
    if is_wide(X):
        return Wide(X.T, y, matmul(y, X), matmul(y, y))
    both = jnp.vstack([X.T, y])
    return Tall.split(matmul(both, both.T))
