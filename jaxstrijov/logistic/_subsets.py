"""Fit and score many subsets of the columns of one table."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.spread import is_rounding
from jaxstrijov._base.status import Status
from jaxstrijov.logistic._designs import Multiplied, Selected, Shared
from jaxstrijov.logistic._newton import newton_batch

# Rows that one pass takes together. It divides every padded length.
_BLOCK = 16
# Comparing all pairs beats XLA's sort until the rarer class has about this many rows.
_MOST_COMPARED = 1200
# Logits become integers up to this size, which leaves room to subtract two and to mark absent rows.
_GRID = 1 << 29
# Products of all pairs of columns pay until the table is this many times wider than a subset.
_WIDEST_SHARED = 8
# As its R² nears 1 the discriminant grows without bound, and would be a poor start.
_MOST_EXPLAINED = 0.5


class Layout(NamedTuple):
    """A standardised table: the rarer class first, then padding, then the other class.

    Attributes:
        X: A column of ones, the table's columns, and a column of zeros.
        design: The same, for the Newton loop.
        y: [row].
        source: Each row's position in the caller's table, or -1 for padding.
        mean: What was subtracted from each of the table's columns.
        scale: What each was then divided by; infinite for a constant.
    """

    X: np.ndarray
    design: Shared | Multiplied
    y: np.ndarray
    source: np.ndarray
    mean: np.ndarray
    scale: np.ndarray


class Scores(NamedTuple):
    """For each subset: its coefficients by slot, its apparent AUC and loss, and a status."""

    coef: Array
    auc: Array
    loss: Array
    status: Array


def lay_out(X: np.ndarray, y: np.ndarray, widest: int) -> Layout:
    """Arrange a table for subsets of up to `widest` columns."""
    rarer = y == (y.mean() <= 0.5)
    padding = np.full(inputs.bucket(len(y)) - len(y), -1)
    source = np.concatenate([np.flatnonzero(rarer), padding, np.flatnonzero(~rarer)])
    # Shifting by one row first keeps the mean's rounding out of a constant column.
    centred = (shifted := X - X[0]) - shifted.mean(axis=0)
    varies = ~is_rounding(largest := np.abs(centred).max(axis=0), X[0])
    scale = np.where(varies, largest, np.inf)
    scale *= np.where(varies, (centred / scale).std(axis=0), 1)
    columns = np.column_stack([np.ones(len(y)), centred / scale, np.zeros(len(y))])[source]
    design = Shared(columns, np.zeros(()))
    narrow = X.shape[1] <= _WIDEST_SHARED * widest
    many = design.for_many() if narrow else design
    return Layout(columns, many, y[source], source, X[0] - centred[0], scale)


def score(layout: Layout, columns: np.ndarray, weights: np.ndarray) -> Scores:
    """Fit subsets, given as ascending columns [subset, slot], to the rows whose weight is 1."""
    rows, slots = len(weights), columns.shape[1]
    rarer = int(np.sum((layout.y == layout.y[0]) & (layout.source >= 0)))
    others = int(np.sum(layout.source >= 0)) - rarer
    kernel = functools.partial(
        _score, others=inputs.bucket(others) if rarer <= _MOST_COMPARED else None
    )
    size = 12 * (rows + slots**2) * (slots if isinstance(layout.design, Shared) else 1)
    shared = layout.design, layout.y, weights, np.int32(-(-rarer // _BLOCK))
    return batch.map(kernel, columns, *shared, item_bytes=size, vectorised=True, label="Subsets")


def _score(
    columns: jax.Array,
    table: Shared | Multiplied,
    y: jax.Array,
    weights: jax.Array,
    blocks: jax.Array,
    others: int | None,
) -> Scores:
    design = Selected(table, columns.T)
    start = _discriminant(design, y[:, None], weights[:, None])
    coef, status = newton_batch(design, y[:, None], weights[:, None], start)
    logits = design.logits(coef)
    auc = _auc(logits, y, weights, blocks, others)
    loss = _total_loss(logits, y[:, None], weights[:, None])
    # A separated subset has no estimate, but its AUC and its loss have limits, and it is a fair
    # candidate. Under complete separation the loss tends to 0.
    separated = status == Status.SEPARATED
    loss = jnp.where(separated & (auc == 1), 0, loss)
    ranked = separated | (status == Status.OK)
    return Scores(coef.T, jnp.where(ranked, auc, jnp.nan), jnp.where(ranked, loss, jnp.nan), status)


def _discriminant(design: Selected, y: jax.Array, weights: jax.Array) -> jax.Array:
    """Fisher's linear discriminant, as a start that is about two Newton steps nearer than zero.

    It is a rescaled least-squares fit, whose products over the rows all subsets share.
    """
    share = (weights * y).sum() / weights.sum()
    variance = share * (1 - share)
    pull = design.gradient(weights * (y - share))
    line = design.direction(weights, pull).step
    explained = jnp.minimum((line * pull).sum(axis=0) / (variance * weights.sum()), _MOST_EXPLAINED)
    scale = 1 / (variance * (1 - explained))
    shift = jnp.log(share / (1 - share)) + (share - 0.5) * explained * scale
    start = (line * scale[None]).at[0].add(shift)
    return jnp.where(jnp.isfinite(start), start, 0)


def _total_loss(logits: jax.Array, y: jax.Array, weights: jax.Array) -> jax.Array:
    """The loss for weights of 0 and 1, with one logarithm for a block of rows: they are slow."""
    factors = (1 + weights * jnp.exp(-jnp.abs(logits))).reshape(_BLOCK, -1, logits.shape[1])
    hinges = weights * (jnp.maximum(logits, 0) - y * logits)
    return jnp.log(factors.prod(axis=0)).sum(axis=0) + hinges.sum(axis=0)


def _auc(
    logits: jax.Array, y: jax.Array, weights: jax.Array, blocks: jax.Array, others: int | None
) -> jax.Array:
    """The AUC of each column of logits, in integers for speed and exact ties."""
    is_rarer, is_other = ((weights > 0) & side for side in (y == y[0], y != y[0]))
    grid = jnp.round(_GRID * logits / (1 + jnp.abs(logits))).astype(jnp.int32)
    pairs = is_rarer.sum(dtype=y.dtype) * is_other.sum(dtype=y.dtype)
    if others is None:
        twice_won = _by_sorting(grid, is_rarer, is_other)
        lead = twice_won.astype(y.dtype).sum(axis=1) - pairs
    else:
        lead = _by_pairs(grid, is_rarer, is_other, blocks, others).astype(y.dtype).sum(axis=0)
        lead += blocks.astype(y.dtype) * _BLOCK * others - pairs
    return (1 + (2 * y[0] - 1) * lead / pairs) / 2


def _by_pairs(
    grid: jax.Array, is_rarer: jax.Array, is_other: jax.Array, blocks: jax.Array, others: int
) -> jax.Array:
    """For each of the last `others` rows, the first blocks' rows above it less those below it."""
    # A pair with an absent row counts as below.
    rarer = jnp.where(is_rarer[:, None], grid, -_GRID - 1)
    other = jnp.where(is_other[:, None], grid, _GRID + 1)[-others:]

    def compare(block: jax.Array, lead: jax.Array) -> jax.Array:
        rows = jax.lax.dynamic_slice_in_dim(rarer, block * _BLOCK, _BLOCK)
        return lead + sum(jnp.clip(rows[j][None] - other, -1, 1) for j in range(_BLOCK))

    return jax.lax.fori_loop(0, blocks, compare, jnp.zeros_like(other))


def _by_sorting(grid: jax.Array, is_rarer: jax.Array, is_other: jax.Array) -> jax.Array:
    """For each rarer row, the others below it plus those at or below it, [fit, place]."""
    # With the class in its last bit one array is sorted, which XLA does far faster than two.
    # Absent rows come last, and so are below none.
    keys = 2 * grid + is_rarer.astype(jnp.int32)[:, None]
    keys = jnp.sort(jnp.where((is_rarer | is_other)[:, None], keys, 2 * _GRID + 2).T, stable=False)
    rarer, value = keys & 1, keys >> 1
    before = jnp.cumsum(1 - rarer, axis=1, dtype=jnp.int32) - (1 - rarer)
    below = jax.lax.cummax(jnp.where(value != jnp.roll(value, 1, axis=1), before, 0), axis=1)
    return rarer * (before + below)
