"""The rules that a search engine sets for a score, checked far beyond any training data.

Lucene skips documents whose best possible score is too low. So a score must be finite and never
negative, must not fall as tf grows, and must not rise with length, or top hits are silently wrong.
"""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from jaxstrijov import superposition
from jaxstrijov.ranking._leaves import GRAMMAR, LEAVES, leaf_values, parse
from jaxstrijov.superposition import Formula

# Scores are float32, and are added up over the terms.
_LARGEST = 1e30
# A relative change this small is rounding.
_ROUNDING = 1e-9

# The grids are tf, relative length, and terms as (N, df, burst, qtf). A search screens every child
# on the coarse one, and what it returns has passed the fine one.
_COARSE = (
    (1, 2, 3, 5, 12, 40, 1e3, 1e5, 1e6),
    (1e-4, 0.01, 0.2, 0.7, 2, 20, 1e4),
    (
        (1e9, 1, 1, 1),
        (1e9, 1, 1e3, 2),
        (1e6, 30, 3, 1),
        (1e6, 2e3, 1.1, 3),
        (1e6, 4e4, 20, 1),
        (1e4, 3e3, 1.7, 1),
        (10, 1, 2, 30),
        (1e9, 1e9, 1, 1),
    ),
)
_FINE = (
    (*range(1, 12), *np.geomspace(12, 1e6, 25).round()),
    (1e-4, 1e-3, *np.geomspace(0.01, 100, 24), 1e3, 1e4),
    tuple(
        (size, df, burst, qtf)
        for (size, df), burst, qtf in itertools.product(
            [(10, 1), (10, 5), (10, 10), *((1e9, 10**power) for power in range(10)), (1e9, 4e8)],
            (1, 1.3, 2, 5, 30, 1e3),
            (1, 3, 30),
        )
    ),
)

_RULES = (
    "is not finite in float32",
    "is negative",
    "falls as tf grows",
    "rises with the document's length",
)


@functools.cache
def _leaves(fine: bool) -> dict[str, np.ndarray]:
    """Arrays that broadcast to [tf, length, term]."""
    tf, length, terms = map(np.array, _FINE if fine else _COARSE)
    size, df, burst, qtf = terms.T
    return leaf_values(
        np, tf=tf[:, None, None], length=length[:, None], df=df, cf=df * burst, qtf=qtf, size=size
    )


@functools.cache
def _coarse_grid() -> np.ndarray:
    """[tf, length, term, leaf]."""
    return np.stack(np.broadcast_arrays(*(_leaves(fine=False)[name] for name in LEAVES)), axis=-1)


def _breaches(values: np.ndarray) -> list[np.ndarray]:
    """Where each of `_RULES` is broken, for values [formula, tf, length, term]."""
    slack = values * (1 - _ROUNDING)
    return [
        ~(np.abs(values) < _LARGEST),
        values < 0,
        values[:, 1:] < slack[:, :-1],
        values[:, :, :-1] < slack[:, :, 1:],
    ]


def engine_objection(formula: str | Formula) -> str | None:
    """Why a search engine would rank wrongly with a formula, or None if it keeps the rules.

    They are checked on a grid: tf up to a million, lengths from 1/10,000 to 10,000 times the
    average, and collections of up to a billion documents.

    >>> from jaxstrijov import ranking
    >>> ranking.engine_objection("log1p(x / y)") is None
    True
    >>> ranking.engine_objection("tf / (9 + tf * tf)")
    'it falls as tf grows near tf = 3, length = 0.0001 and y = 0.1'
    """
    leaves = _leaves(fine=True)
    values = parse(formula)(**leaves)
    for rule, broken in zip(_RULES, _breaches(values[None]), strict=True):
        if broken.any():
            first = tuple(map(int, np.unravel_index(broken.argmax(), broken[0].shape)))
            at = {name: np.broadcast_to(a, values.shape).item(first) for name, a in leaves.items()}
            place = "tf = {tf:g}, length = {length:.3g} and y = {y:.3g}".format(**at)
            return f"it {rule} near {place}"
    return None


def probe(formulas: Sequence[Formula], engine_rules: bool = True) -> np.ndarray:
    """A probe for `superposition.evolve`, to which a constant factor makes no difference."""
    grid = _coarse_grid()
    rows = superposition.evaluate(GRAMMAR.encode(formulas), grid.reshape(-1, len(LEAVES)))
    values = rows.reshape(-1, *grid.shape[:-1])
    with np.errstate(all="ignore"):
        if not engine_rules:
            # Only what is not finite on the data is ruled out, and the fitness sees to that.
            rows = np.nan_to_num(rows, nan=-1, posinf=_LARGEST, neginf=-_LARGEST)
            return rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1 / _LARGEST)
        refused = np.any([broken.any(axis=(1, 2, 3)) for broken in _breaches(values)], axis=0)
        # A score that underflows to zero would no longer tell a match from none.
        refused |= rows.min(axis=1) < 1 / _LARGEST
        return rows / np.where(refused, np.nan, rows[:, 0])[:, None]
