"""Belsley's removal: drop the feature that the weakest component carries most of, and repeat."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.linalg import epsilon, matmul
from jaxstrijov.collinearity import _independent, _leading
from jaxstrijov.collinearity._columns import Columns, unit_columns

# The features left move into a block of one of these widths as soon as they fit, since a product
# costs the cube of the width. Each width is one more copy of the loop to compile.
_WIDTHS = (128, 32)


class Removal(NamedTuple):
    """The state of one model's removal, with the diagnostics of the model as it was at first."""

    active: jax.Array
    size: jax.Array
    tally: Any
    measured: jax.Array
    max_vif: jax.Array
    kappa: jax.Array


class _Block(NamedTuple):
    """The inverse Gram matrix of the features left, with zero rows for those removed."""

    inverse: jax.Array
    removal: Removal


def remover[Tally](
    columns: Columns,
    record: Callable[[Tally, jax.Array], Tally],
    wanted: Callable[[Tally], jax.Array],
) -> Callable[[jax.Array, Tally], Removal]:
    """A function of `(selected, tally)` that removes features in Belsley's order.

    Args:
        columns: The table, which all models share.
        record: Gives the tally after the removal of a feature.
        wanted: Whether to go on removing.
    """
    factor = columns.factor
    # The root of the number of unit columns bounds their largest singular value.
    noise = columns.noise(jnp.asarray(factor.shape[1] ** 0.5, factor.dtype))
    doubtful = ~_independent.all_independent(factor, noise)
    widest = min(factor.shape)
    widths = [widest, *(width for width in _WIDTHS if 1.25 * width < widest)]

    def remove(removal: Removal, feature: jax.Array) -> Removal:
        active = removal.active.at[feature].set(False)
        return removal._replace(
            active=active, size=removal.size - 1, tally=record(removal.tally, feature)
        )

    def run(selected: jax.Array, tally: Tally) -> Removal:
        # Zero singular values all tie, and every column involved has proportion 1 on them. The last
        # of those goes first, and it is the last column that depends on earlier ones.
        dependent = _independent.dependent(factor, noise, selected & doubtful)
        start = jnp.where(dependent.any(), jnp.inf, jnp.nan).astype(factor.dtype)
        removal = jax.lax.while_loop(
            lambda removal: (removal.active & dependent).any() & wanted(removal.tally),
            lambda removal: remove(removal, _leading.last(removal.active & dependent)),
            Removal(selected, selected.sum(), tally, dependent.any(), start, start),
        )
        for width, floor in zip(widths, [*widths[1:], 0], strict=True):
            removal = _down_to(floor, width, factor, removal, remove, wanted)
        return removal

    return run


def _down_to(
    floor: int,
    width: int,
    factor: jax.Array,
    removal: Removal,
    remove: Callable[[Removal, jax.Array], Removal],
    wanted: Callable[[Any], jax.Array],
) -> Removal:
    """Remove from at most `width` independent features until `floor` are left."""
    eps = epsilon(factor)
    slot = jnp.arange(width, dtype=jnp.int32)

    def unfinished(removal: Removal) -> jax.Array:
        return (removal.size > floor) & (wanted(removal.tally) | ~removal.measured)

    def from_fresh_inverse(removal: Removal) -> Removal:
        features = jnp.argsort(~removal.active, stable=True)[:width].astype(jnp.int32)
        used = removal.active[features].astype(factor.dtype)
        block = factor[:, features] * used[None]
        triangle = jnp.linalg.qr(block, mode="r")
        half = _independent.triangular_inverse(triangle + jnp.diag(1 - used)) * used[None]
        inverse = matmul(half, half.T)
        total = _leading.total(jnp.diagonal(inverse))
        removal = _measured(removal, matmul(triangle.T, triangle), inverse)

        def accurate(block: _Block) -> jax.Array:
            # A downdate leaves rounding of the first inverse's size, so redo a far smaller one.
            faded = _leading.total(jnp.diagonal(block.inverse)) < total * eps**0.25
            return unfinished(block.removal) & ~faded

        def remove_one(block: _Block) -> _Block:
            chosen = _leading.largest_share(block.inverse, _tie(block.inverse))
            row, kept = block.inverse[chosen], slot != chosen
            inverse = block.inverse - row[:, None] * (row / row[chosen])[None]
            inverse = jnp.where(kept[:, None] & kept[None], inverse, 0)
            return _Block(inverse, remove(block.removal, features[chosen]))

        # Input that is not finite leaves nothing to choose by, and must not loop for ever.
        removal = removal._replace(size=removal.size * jnp.isfinite(total))
        return jax.lax.while_loop(accurate, remove_one, _Block(inverse, removal)).removal

    return jax.lax.while_loop(unfinished, from_fresh_inverse, removal)


def _tie(inverse: jax.Array) -> jax.Array:
    """The relative gap that counts as none: half the digits, plus amplified rounding."""
    eps = epsilon(inverse)
    return 8 * eps**0.5 + 16 * eps * jnp.sqrt(_leading.total(jnp.diagonal(inverse)))


def _measured(removal: Removal, gram: jax.Array, inverse: jax.Array) -> Removal:
    """Note the largest VIF and kappa, if these are still the model's own features."""
    both = jnp.where(removal.measured, 0, jnp.stack([gram, inverse]))
    kappa = jax.lax.map(lambda one: _leading.largest_eigenvalue(one, _tie(inverse)), both).prod()
    return removal._replace(
        measured=jnp.bool_(True),
        max_vif=jnp.where(removal.measured, removal.max_vif, jnp.diagonal(inverse).max()),
        kappa=jnp.where(removal.measured, removal.kappa, kappa),
    )


class _Order(NamedTuple):
    features: jax.Array
    length: jax.Array


def order_of(columns: Columns) -> jax.Array:
    """Every column's position, in the order of removal; -1 where the input is not finite."""

    def record(order: _Order, feature: jax.Array) -> _Order:
        return _Order(order.features.at[order.length].set(feature), order.length + 1)

    count = columns.factor.shape[1]
    run = remover(jax.lax.stop_gradient(columns), record, lambda _: jnp.bool_(True))
    order = run(jnp.ones(count, bool), _Order(jnp.full(count, -1, jnp.int32), jnp.int32(0))).tally
    return jnp.where(jnp.isfinite(columns.factor).all(), order.features, -1)


@jax.jit
def _removal_order(X: jax.Array, weights: jax.Array) -> jax.Array:
    return order_of(unit_columns(X, weights))


def removal_order(X: Any, *, weights: Any = None) -> Array:
    """The order in which Belsley's rule removes the centred columns, the most redundant first.

    Each step takes the component with the largest condition index, removes the column with the
    largest variance proportion on it, and recomputes (Katrutsa and Strijov, 2015). Proportions are
    summed over tied components, and the last column goes first among equals.

    Args:
        X: [row, column].
        weights: [row], such as the counts of a resample.

    Returns:
        [column]: positions, from 0; for a DataFrame, as a Series with the columns' names. A JAX
        caller whose input is not finite gets -1 throughout.

    >>> removal_order([[1, 0, 2], [2, 1, 4], [4, 0, 8], [3, 5, 6]])
    array([2, 1, 0], dtype=int32)
    """
    inputs.check_aligned(X=X, weights=weights)
    names, X = inputs.column_names(X), inputs.matrix(X, weights)
    weights = inputs.row_weights(weights, X)
    order = callers.call(_removal_order, inputs.pad_rows(X), inputs.pad_rows(weights))
    if names is None or callers.from_jax(order):
        return order
    import pandas as pd

    return pd.Series(order, [names[j] for j in order], name="position")
