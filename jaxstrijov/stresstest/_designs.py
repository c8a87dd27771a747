"""Designs: recipes for data sets whose truth is known.

Every generated design is `X = Z @ mixing` and `f = Z @ signal` for independent directions Z. They
differ only in those arrays, so all designs of one shape share one compiled program.
"""

import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.hashing import ByValue
from jaxstrijov._base.linalg import matmul
from jaxstrijov._base.resampling import row_noise

DESIGNS = ("inadequate_correlated", "adequate_random", "adequate_redundant", "adequate_correlated")
PATTERNS = ("spaced", "first", "falling", "weak")

# The mixing matrix and the covariance grow as the square of the features.
_MOST_FEATURES, _MOST_CELLS = 5000, 100_000_000
# The one useful column of the random design is the signal plus this much of its own direction.
_RANDOM_DESIGN_NOISE = 0.1
# The correlated design has a parent for every five columns: the paper's 10 among 50.
_COLUMNS_PER_PARENT = 5
_TRUE_FEATURES = 5
# A true coefficient below this is rounding in the solve for it.
_ZERO = 1e-12


class Sample(NamedTuple):
    """One data set. A design is any JAX function `key -> Sample`.

    Attributes:
        X: The features, [row, feature].
        y: The target, [row].
        coef: The true coefficients w. Without them there is no risk, and so no winner.
        covariance: The population covariance of the features. Without it, risk is in-sample.
        signal_variance: Var(f), the unit of relative risk. By default, that of `X @ coef`.
        recoverable: False where the support of `coef` is not the one right answer, as among copies.
    """

    X: Array
    y: Array
    coef: Array | None = None
    covariance: Array | None = None
    signal_variance: Array | None = None
    recoverable: Array | bool = True


@dataclasses.dataclass(frozen=True)
class Design:
    """A named design; call it with a key to get a `Sample`. A setting that plays no part is NaN.

    Where `rows` is given, `sampler` pads them, so that designs of about one size share a program.
    """

    name: str
    k: float
    snr: float
    sampler: Partial = dataclasses.field(repr=False)
    rows: int | None = dataclasses.field(default=None, repr=False)

    def __call__(self, key: jax.Array) -> Sample:
        """Draw one data set."""
        sample = callers.call(draw, callers.as_key(key), self.sampler, self.snr)
        return first_rows(sample, self.rows)


@jax.jit
def draw(key: jax.Array, sampler: Partial, snr: jax.Array) -> Sample:
    """One data set of a design."""
    return sampler(key, snr)


def first_rows(sample: Sample, rows: int | None) -> Sample:
    """A data set cut to so many rows."""
    return sample._replace(X=sample.X[:rows], y=sample.y[:rows])


def shape(design: Design) -> tuple[int, int]:
    """The rows and features of a design's data sets."""
    with callers.float64():
        sample = draw.eval_shape(callers.as_key(0), callers.afresh(design.sampler), design.snr)
    return design.rows or sample.X.shape[0], sample.X.shape[1]


def row_weights(design: Design, *, padded: bool) -> np.ndarray | None:
    """Ones for the rows of a design that pads them and, if asked, zeros for the padding."""
    if design.rows is None:
        return None
    return inputs.pad_rows(np.ones(design.rows)) if padded else np.ones(design.rows)


def checked_snr(snr: Any) -> float:
    """A signal-to-noise ratio, which is infinite where there is no noise."""
    return math.inf if snr == math.inf else inputs.number(snr, "snr", low=0, strict=True)


def true_size(size: int | None, features: int) -> int:
    """The number of true features: by default five, or half the features if that is less."""
    if size is None:
        return min(_TRUE_FEATURES, max(features // 2, 1))
    return inputs.count(size, "The number of true features", high=features)


def design(
    name: str,
    k: float = 0.8,
    *,
    rows: int = 1000,
    features: int = 50,
    snr: float = 4.0,
    exact: bool = False,
) -> Design:
    """One of the four designs of Katrutsa and Strijov (2015). See `mixture` for the arguments.

    >>> import jax
    >>> from jaxstrijov import stresstest
    >>> sample = stresstest.design("adequate_correlated", rows=100, features=10)(jax.random.key(0))
    >>> sample.X.shape, sample.coef[:3].round(3)
    ((100, 10), array([0.707, 0.707, 0.   ]))
    """
    return mixture({name: features}, k, rows=rows, snr=snr, exact=exact)


def mixture(
    blocks: Mapping[str, int],
    k: float = 0.8,
    *,
    rows: int = 1000,
    snr: float = 4.0,
    exact: bool = False,
    signal_norm: float = 1.0,
) -> Design:
    """Blocks of the paper's designs side by side, built on one signal f of unit variance.

    Args:
        blocks: The number of columns for each of `DESIGNS`.
        k: Collinearity, from 0 for none to 1 for exact copies.
        rows: The number of rows.
        snr: Var(f) over the variance of the noise in the target; infinity for none.
        exact: Make the directions exactly orthonormal, and add no noise.
        signal_norm: The weight of f, against unit directions, in the redundant block.
    """
    k = inputs.number(k, "k", 0, 1)
    signal_norm = inputs.number(signal_norm, "signal_norm", low=0, strict=True)
    features = checked_shape(rows, checked_blocks(blocks), exact)

    # Direction 0 is f, direction 1 is u, and each column then has its own.
    f, u, *own = np.eye(features + 2)
    columns: list[np.ndarray] = []
    useful = slice(None)
    for name, size in blocks.items():
        e = own[len(columns) : len(columns) + size]
        if name == "inadequate_correlated":
            columns += [k * u + (1 - k) * e_j for e_j in e]
        elif name == "adequate_random":
            columns += [f + _RANDOM_DESIGN_NOISE * e[0], *e[1:]]
        elif name == "adequate_redundant":
            columns += [k * signal_norm * f + (1 - k) * e_j for e_j in e]
        else:
            count = max(size // _COLUMNS_PER_PARENT, 2)
            parents = [(f + e[0]) / math.sqrt(2), (f - e[0]) / math.sqrt(2), *e[2:count]]
            copied = np.arange(size - count) * count // max(size - count, 1)
            if k < 1:
                # Two parents make f exactly. Rounding would give their near copies a part too.
                useful = slice(len(columns), len(columns) + 2)
            columns += parents
            columns += [
                k * parents[i] + (1 - k) * e_j for i, e_j in zip(copied, e[count:], strict=True)
            ]
    mixing = np.column_stack(columns)
    mixing /= np.linalg.norm(mixing, axis=0)

    coef = np.zeros(features)
    coef[useful] = np.linalg.lstsq(mixing[:, useful], f)[0]
    coef[np.abs(coef) < _ZERO] = 0
    copies_count = "adequate_redundant" in blocks or (k == 1 and "adequate_correlated" in blocks)
    population = _Population(mixing, f, coef, mixing.T @ mixing, np.bool_(not copies_count))
    label = "+".join(f"{name}:{size}" if len(blocks) > 1 else name for name, size in blocks.items())
    return _generated(label, k if has_k(blocks) else math.nan, population, rows, snr, exact)


def autoregressive(
    k: float = 0.35,
    *,
    rows: int = 1000,
    features: int = 50,
    size: int | None = None,
    pattern: str = "spaced",
    snr: float = 4.0,
    exact: bool = False,
) -> Design:
    """The design of Hastie, Tibshirani and Tibshirani (2020): columns i and j correlate k^|i - j|.

    `size` coefficients, five by default, are not zero, and are scaled so that Var(f) = 1. They are
    equal and "spaced" evenly; equal and "first"; first and "falling" from 10 to 0.5; or first, with
    "weak" ones that halve after them. The other arguments are those of `mixture`.
    """
    k, features = inputs.number(k, "k", 0, 1), checked_shape(rows, features, exact)
    size = true_size(size, features)
    place = np.arange(features)
    coef = {
        "spaced": np.isin(place, np.linspace(0, features - 1, size).round()) * 1.0,
        "first": (place < size) * 1.0,
        "falling": np.pad(np.linspace(10, 0.5, size), (0, features - size)),
        "weak": 0.5 ** np.maximum(place + 1 - size, 0),
    }[inputs.choice(pattern, "pattern", PATTERNS)]
    mixing = np.triu(k ** np.abs(place[:, None] - place))
    mixing[1:] *= math.sqrt(1 - k**2)
    # Two idle directions give this the shape of the paper's designs, and so their program.
    mixing = np.pad(mixing, ((2, 0), (0, 0)))
    coef /= np.linalg.norm(mixing @ coef)
    population = _Population(mixing, mixing @ coef, coef, mixing.T @ mixing, np.bool_(k < 1))
    return _generated("autoregressive", k, population, rows, snr, exact)


class _Population(NamedTuple):
    mixing: Array
    signal: Array
    coef: Array
    covariance: Array
    recoverable: Array


def stored_bytes(rows: int, features: int) -> int:
    """The memory of a generated design: its mixing matrix, its covariance and its row weights."""
    return 8 * (2 * features**2 + rows)


def has_k(blocks: Iterable[str]) -> bool:
    """Whether k plays a part in a design of these blocks."""
    return [*blocks] != ["adequate_random"]


def checked_blocks(blocks: Mapping[str, int]) -> int:
    """The number of features, if these are the blocks of a mixture."""
    if not isinstance(blocks, Mapping):
        raise ValueError(f"blocks must be a dict from design to number of columns, not {blocks}.")
    for name, size in blocks.items():
        inputs.choice(name, "A design", DESIGNS)
        inputs.count(size, f"The number of features in {name}", 1 + (name == "adequate_correlated"))
    return sum(blocks.values())


def checked_shape(rows: int, features: int, exact: bool) -> int:
    """The number of features, if a generated design may have this shape."""
    features = inputs.count(features, "The number of features", high=_MOST_FEATURES)
    inputs.count(rows, "The number of rows", low=3, high=_MOST_CELLS // features)
    if exact and rows < features + 3:
        raise ValueError(
            f"An exact design with {features} features needs at least {features + 3} rows "
            f"for its orthonormal directions, not {rows}."
        )
    return features


def _generated(
    name: str, k: float, population: _Population, rows: int, snr: float, exact: bool
) -> Design:
    weights = inputs.pad_rows(np.ones(rows))
    sampler = Partial(ByValue(functools.partial(_sample, exact=exact)), population, weights)
    return Design(name, k, math.inf if exact else checked_snr(snr), sampler, int(rows))


def normal(key: jax.Array, sizes: tuple[int, ...], like: jax.Array) -> jax.Array:
    """Normal draws in the dtype of `like`, which are the same numbers whatever the x64 flag."""
    # The top 23 bits make a uniform number that float32 holds exactly, and that is never -1 or 1.
    uniform = ((row_noise(key, math.prod(sizes)) >> 9).astype(jnp.float32) + 0.5) / 2**22 - 1
    return (math.sqrt(2) * jax.lax.erf_inv(uniform)).astype(like.dtype).reshape(sizes)


def _sample(
    population: _Population, weights: jax.Array, key: jax.Array, snr: jax.Array, *, exact: bool
) -> Sample:
    mixing, signal, coef, covariance, recoverable = population
    draws = normal(key, (len(weights), len(signal) + 1), mixing)
    directions, noise = draws[:, :-1], draws[:, -1]
    if exact:
        with_constant = jnp.column_stack([jnp.ones_like(noise), directions]) * weights[:, None]
        directions = jnp.linalg.qr(with_constant)[0][:, 1:] * jnp.sqrt(weights.sum())
    y = matmul(directions, signal) + noise / jnp.sqrt(snr)
    return Sample(matmul(directions, mixing), y, coef, covariance, jnp.ones_like(y[0]), recoverable)
