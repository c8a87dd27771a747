"""Least squares on an active set of columns, kept up to date as one column enters or leaves.

The homotopy, stepwise, genetic search and QPFS all move by `toggle`. A move needs only one row of
the swept Gram matrix, which either of two factorisations supplies: the whole swept matrix for a
tall table, or an orthonormal basis of the active columns for a wide one.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxstrijov._base.linalg import divide, epsilon, matmul, root
from jaxstrijov.selection._moments import Moments, Tall, Wide

# Rounding errors in moments and their sweeps reach a few tens of units in the last place.
ROUNDING = 32
# A pivot of this many rounding units still has three correct digits. Below it, a column counts as
# a combination of the active ones.
LEAST_PIVOT = 1024


class System(NamedTuple):
    """What stays fixed: moments, any ridge on their diagonal, and the most columns to hold."""

    moments: Moments
    ridge: jax.Array | None
    most: jax.Array
    norms: jax.Array


class Block(NamedTuple):
    """The active columns of a wide table, each in a slot; a free slot holds the feature count.

    `basis = mixing @ columns[members]` is orthonormal, so `mixing.T @ mixing` is the inverse of the
    active block. An inverse that is updated directly falls apart on spectra.
    """

    members: jax.Array
    basis: jax.Array
    mixing: jax.Array


class ActiveSet(NamedTuple):
    """The swept system. An entry's meaning depends on whether its column is active.

    Attributes:
        factor: A `Block`, or the swept Gram matrix: minus the inverse between active columns, the
            regression coefficients from them to the rest, and the rest's residual covariance.
        active: Which columns are in the model.
        response: The least-squares coefficient, or else the covariance with the residual.
        pivots: Minus the inverse's diagonal, or else the variance that the model leaves.
        error: The least squared error on the active columns.
        size: How many columns are active.
    """

    factor: jax.Array | Block
    active: jax.Array
    response: jax.Array
    pivots: jax.Array
    error: jax.Array
    size: jax.Array

    @property
    def coef(self) -> jax.Array:
        return jnp.where(self.active, self.response, 0)


def empty(
    moments: Moments, most: jax.Array | int, ridge: jax.Array | None = None, slots: int = 0
) -> tuple[System, ActiveSet]:
    """The model with no columns. A wide table gets `slots` places, or one for each row."""
    features, dtype = len(moments.cross), moments.cross.dtype
    added = 0 if ridge is None else ridge
    factor: jax.Array | Block
    if isinstance(moments, Tall):
        slots, factor = features, moments.gram + added * jnp.eye(features, dtype=dtype)
    else:
        rows = moments.columns.shape[1]
        slots = min(slots or rows, features)
        free = jnp.full(slots, features, jnp.int32)
        factor = Block(free, jnp.zeros((slots, rows), dtype), jnp.zeros((slots, slots), dtype))
    pivots = moments.diagonal + added
    system = System(moments, ridge, jnp.minimum(most, slots).astype(jnp.int32), root(pivots))
    nothing = jnp.zeros(features, bool)
    return system, ActiveSet(factor, nothing, moments.cross, pivots, moments.total, jnp.int32(0))


def independent(system: System, state: ActiveSet) -> jax.Array:
    """The inactive columns that this precision can tell from a combination of the active ones."""
    return state.pivots > LEAST_PIVOT * epsilon(state.pivots) * jnp.square(system.norms)


def admissible(system: System, state: ActiveSet) -> jax.Array:
    """The columns that may enter."""
    return independent(system, state) & (state.size < system.most)


def noise(system: System, coef: jax.Array) -> jax.Array:
    """For each column, the covariance with the residual of `coef` that rounding alone can make."""
    reach = root(system.moments.total) + (jnp.abs(coef) * system.norms).sum()
    return ROUNDING * epsilon(coef) * reach * system.norms


def without_dust(system: System, coef: jax.Array) -> jax.Array:
    """`coef` less the entries that rounding alone made, which would count as selected features."""
    return jnp.where(jnp.abs(coef) * jnp.square(system.norms) <= noise(system, coef), 0, coef)


def error_changes(state: ActiveSet) -> jax.Array:
    """How the error would change if each column were toggled. Admit a column before using it."""
    return -jnp.square(state.response) / jnp.where(state.pivots == 0, 1, state.pivots)


def toggle(system: System, state: ActiveSet, column: jax.Array) -> tuple[ActiveSet, jax.Array]:
    """Move a column in or out. Also returns its swept row, with which `carry` follows along."""
    leaving, chosen = state.active[column], jnp.arange(len(state.active)) == column
    factor = state.factor
    if isinstance(factor, Block):
        assert isinstance(system.moments, Wide)
        factor, row = _toggle_block(system.moments, system.ridge, factor, column, leaving)
    else:
        # XLA stores a quotient. It would read a plain row anew at each use, and so copy the matrix.
        row = factor[column] / (state.size >= 0).astype(factor.dtype)
    edge, pivot = jnp.where(chosen, jnp.where(leaving, 1, -1), row), row[column]
    ratios = edge / pivot
    if not isinstance(factor, Block):
        # The pivot's row is written, not updated: subtracting would lose digits on a small pivot.
        factor = jnp.where(chosen[:, None] | chosen[None], 0, factor) - edge[:, None] * ratios[None]
    moved = ActiveSet(
        factor,
        state.active ^ chosen,
        carry(state.response, row, column, leaving),
        jnp.where(chosen, -1 / pivot, state.pivots - row * ratios),
        state.error - state.response[column] * (state.response[column] / pivot),
        state.size + jnp.where(leaving, jnp.int32(-1), jnp.int32(1)),
    )
    return moved, row


def carry(vector: jax.Array, row: jax.Array, column: jax.Array, leaving: jax.Array) -> jax.Array:
    """Sweep a right-hand side along with the matrix."""
    ratio = vector[column] / row[column]
    chosen = jnp.arange(len(row)) == column
    return jnp.where(chosen, jnp.where(leaving, -ratio, ratio), vector - ratio * row)


def _toggle_block(
    moments: Wide, ridge: jax.Array | None, block: Block, column: jax.Array, leaving: jax.Array
) -> tuple[Block, jax.Array]:
    """Touch only the active block, apart from one product with the whole table."""
    members = block.members
    features = len(moments.columns)
    slot = jnp.argmax(members == jnp.where(leaving, column, features))
    here = jnp.arange(len(members)) == slot

    def reflect(_: jax.Array, block: Block) -> Block:
        """Gather all of a leaving column into its own slot, which is then free to be cleared."""
        outgoing = block.mixing[:, slot]
        image = jnp.where(here, -jnp.copysign(jnp.linalg.norm(outgoing), outgoing[slot]), 0)
        # Where nothing leaves, `vmap` runs this all the same, and discards the NaN.
        mirror = (outgoing - image) / (jnp.linalg.norm(outgoing - image) * 0.5**0.5)
        basis, mixing = (part - jnp.outer(mirror, matmul(mirror, part)) for part in block[1:])
        return Block(members, basis, mixing.at[:, slot].set(image))

    # A loop of no turns or one works in place, where a branch would copy both matrices.
    _, basis, mixing = jax.lax.fori_loop(0, leaving.astype(int), reflect, block)

    # An entering column is orthogonalised twice, as Gram-Schmidt needs. A ridge acts as extra
    # rows of the table, whose part of the basis is `sqrt(ridge) * mixing`.
    incoming = jnp.where(leaving, 0, moments.columns[column])
    share = jnp.where(leaving, -mixing[:, slot], matmul(basis, incoming))
    residual = incoming - matmul(share, basis)
    again = matmul(basis, residual)
    if ridge is not None:
        again -= ridge * matmul(mixing, matmul(share, mixing))
    again = jnp.where(leaving, 0, again)
    weights, residual = matmul(share + again, mixing), residual - matmul(again, basis)
    pivot = matmul(residual, residual)
    if ridge is not None:
        pivot += ridge * (1 + matmul(weights, weights))
    row = matmul(moments.columns, residual).at[column].set(pivot)
    row = row.at[members].set(weights, mode="drop")

    scale = jnp.where(leaving, 0, divide(1, root(pivot)))
    return Block(
        members.at[slot].set(jnp.where(leaving, features, column).astype(members.dtype)),
        basis.at[slot].set(scale * residual),
        mixing.at[slot].set(scale * jnp.where(here, 1, -weights)),
    ), row


def solve(state: ActiveSet, vector: jax.Array) -> jax.Array:
    """The inverse of the active block times `vector`, and zero on the other columns."""
    if isinstance(state.factor, Block):
        members, _, mixing = state.factor
        product = matmul(matmul(mixing, vector.at[members].get(mode="fill", fill_value=0)), mixing)
        return jnp.zeros_like(vector).at[members].set(product, mode="drop")
    return jnp.where(state.active, -matmul(state.factor, jnp.where(state.active, vector, 0)), 0)


class _Walk(NamedTuple):
    state: ActiveSet
    models: jax.Array


def enter_in_order(
    system: System, state: ActiveSet, priority: jax.Array
) -> tuple[ActiveSet, jax.Array]:
    """Enter the columns of finite priority, lowest first, but none that depends on those before.

    Also returns the coefficients after each entry, [size, feature].
    """

    def waiting(state: ActiveSet) -> jax.Array:
        return admissible(system, state) & jnp.isfinite(priority)

    def step(walk: _Walk) -> _Walk:
        # QPFS gives copies of a column the same priority to only half the digits.
        column = first_of_best(jnp.where(waiting(walk.state), -priority, -jnp.inf), digits=1 / 4)
        state, _ = toggle(system, walk.state, column)
        return _Walk(state, walk.models.at[state.size].set(state.coef))

    end = jax.lax.while_loop(
        lambda walk: waiting(walk.state).any(), step, _Walk(state, by_size(state))
    )
    return end.state, end.models


def full_model(moments: Moments, rank: jax.Array) -> ActiveSet:
    """Least squares on every column that does not depend on earlier ones."""
    return enter_in_order(*empty(moments, rank), jnp.zeros_like(moments.cross))[0]


def first_of_best(values: jax.Array, digits: float = 2 / 3) -> jax.Array:
    """The first of the greatest values, so that rounding does not choose between copies.

    Values are equal if they agree in this share of the dtype's `digits`.
    """
    greatest = values.max()
    return jnp.argmax(values >= greatest - epsilon(values) ** digits * jnp.abs(greatest))


def by_size(state: ActiveSet) -> jax.Array:
    """Room for one model of each size, [size, feature]."""
    slots = state.factor.members if isinstance(state.factor, Block) else state.active
    return jnp.zeros((len(slots) + 1, len(state.active)), state.response.dtype)


def up_to(state: ActiveSet, models: jax.Array) -> jax.Array:
    """`models` by size, where the last model stands in for the sizes that it did not reach."""
    return jnp.where(jnp.arange(len(models))[:, None] < state.size, models, state.coef[None])
