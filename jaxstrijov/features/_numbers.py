"""Primitives for a table's columns of numbers. A missing value becomes the training median."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jaxstrijov import superposition
from jaxstrijov._base import inputs
from jaxstrijov.features import _windows
from jaxstrijov.features._frame import Learnt, Parameters, Primitive, Target, Vocabulary, picklable

# The search tries every formula of up to this many nodes, such as log1p(a / b), on some rows.
_OPERATIONS, _LARGEST_FORMULA = ("-", "*", "/", "sqrt", "log1p"), 4
_SEARCHED_ROWS, _SEARCHED_COLUMNS = 2048, 24
# A formula adds nothing if the columns before it leave less than this share of its variance.
_LEAST_NOVELTY = 1e-3


@picklable
def numbers() -> Primitive:
    """The numbers themselves, and a flag for each column that had missing values in training."""

    def learn(generator: np.random.Generator, table: pd.DataFrame, target: Any) -> Learnt:
        flagged = np.flatnonzero(table.isna().any())
        names = [*table.columns, *(f"{name} is missing" for name in table.columns[flagged])]
        return Learnt(names, {"fill": _medians(table), "flagged": flagged})

    return Primitive("numbers", learn, encode=_with_flags, takes="numbers")


def _medians(table: pd.DataFrame) -> np.ndarray:
    return table.median().fillna(0).to_numpy()


def _filled(table: pd.DataFrame, vocabulary: Vocabulary) -> np.ndarray:
    values = table.to_numpy()
    return np.where(np.isnan(values), vocabulary["fill"][None], values)


def _with_flags(table: pd.DataFrame, vocabulary: Vocabulary) -> np.ndarray:
    flags = table.isna().to_numpy()[:, vocabulary["flagged"]]
    return np.hstack([_filled(table, vocabulary), flags])


@picklable
def steps(count: int = 3, softness: float = 0.25) -> Primitive:
    """For each column, smooth steps from 0 to 1 at `count` edges, which gradients can learn.

    The parameter `edges` [column, step] starts at training quantiles. It and `softness`, which is
    half the width of a step, are in training standard deviations from the mean.
    """
    count = inputs.count(count, "count", high=256)
    softness = inputs.number(softness, "softness", 0, strict=True)

    def learn(generator: np.random.Generator, table: pd.DataFrame, target: Any) -> Learnt:
        vocabulary: Vocabulary = {"fill": _medians(table), "softness": softness}
        values = _filled(table, vocabulary).T
        vocabulary |= _windows.scaling(values)
        levels = np.arange(1, count + 1) / (count + 1)
        edges = np.quantile(_windows.standardised(values, vocabulary), levels, axis=1).T
        names = [f"{name} above edge {j + 1}" for name in table for j in range(count)]
        return Learnt(names, vocabulary, {"edges": edges})

    return Primitive("steps", learn, _steps, _filled, takes="numbers")


def _steps(parameters: Parameters, row: jax.Array, vocabulary: Vocabulary) -> jax.Array:
    distance = _windows.standardised(row[:, None], vocabulary) - parameters["edges"]
    return _windows.smooth_step(distance / vocabulary["softness"])


@picklable
def formulas(given: Sequence[str] | int = 4) -> Primitive:
    """Formulas over the columns. Where one is not finite, it takes its training median.

    Args:
        given: Texts such as "log1p(amount / duration)", in the notation of `superposition`, whose
            constants are parameters. Or how many to find: among all formulas of up to four nodes,
            each is the one that best explains what a linear fit and the earlier ones leave.
    """
    if isinstance(given, int):
        inputs.count(given, "The number of formulas", high=256)

    def learn(generator: np.random.Generator, table: pd.DataFrame, target: Target | None) -> Learnt:
        vocabulary: Vocabulary = {"fill": _medians(table), "leaves": tuple(table.columns)}
        values = _filled(table, vocabulary)
        grammar = superposition.Grammar(table.columns)
        if not isinstance(given, int):
            chosen = list(map(grammar.parse, [given] if isinstance(given, str) else given))
        elif target is None:
            raise ValueError("The search for formulas learns from the target. Pass y.")
        else:
            rows = generator.permutation(len(table))[:_SEARCHED_ROWS]
            chosen = _search(grammar.leaves, values[rows], target.values[rows], given)
        if not chosen:
            return Learnt([])
        programs = grammar.encode(chosen)
        results = superposition.evaluate(programs, values).T
        vocabulary["typical"] = _medians(pd.DataFrame(results).where(np.isfinite(results)))
        texts = list(map(str, chosen))
        if not any(formula.constants for formula in chosen):
            # A list is no part of the program, so other formulas do not compile it again.
            return Learnt(texts, vocabulary | {"formulas": texts})
        tunable = {"constants": programs.constants}
        return Learnt(texts, vocabulary | {"formulas": tuple(texts)}, tunable)

    return Primitive("formulas", learn, _formulas, _columns_or_results, takes="numbers")


def _columns_or_results(table: pd.DataFrame, vocabulary: Vocabulary) -> np.ndarray:
    """Formulas without constants need no gradient, and are computed here already."""
    grammar, values = superposition.Grammar(vocabulary["leaves"]), _filled(table, vocabulary)
    chosen = grammar.parse_all(vocabulary["formulas"])
    if any(formula.constants for formula in chosen):
        return values
    columns = dict(zip(grammar.leaves, values.T, strict=True))
    return np.column_stack([formula(**columns) for formula in chosen])


def _formulas(parameters: Parameters, row: jax.Array, vocabulary: Vocabulary) -> jax.Array:
    if not parameters:
        return jnp.where(jnp.isfinite(row), row, vocabulary["typical"])
    programs = superposition.Grammar(vocabulary["leaves"]).encode(vocabulary["formulas"])
    constants = jnp.asarray(parameters["constants"], row.dtype)

    def evaluate(constants: jax.Array) -> jax.Array:
        return superposition.evaluate(programs.with_constants(constants), row[None])[:, 0]

    # A value that is replaced must not send NaN back to its constants.
    finite = jnp.isfinite(evaluate(jax.lax.stop_gradient(constants)))
    values = evaluate(jnp.where(finite[:, None], constants, jax.lax.stop_gradient(constants)))
    return jnp.where(finite, values, vocabulary["typical"])


def _search(
    names: tuple[str, ...], X: np.ndarray, y: np.ndarray, count: int
) -> list[superposition.Formula]:
    """Forward selection among the small formulas that are finite on every row, and between them."""
    if len(names) > _SEARCHED_COLUMNS:
        raise ValueError(
            f"The search for formulas takes at most {_SEARCHED_COLUMNS} columns, not {len(names)}. "
            "Name some with formulas().on(...)."
        )
    grammar = superposition.Grammar(names, _OPERATIONS, constants=False)
    candidates = superposition.enumerate_formulas(grammar, _LARGEST_FORMULA)
    # A divisor of both signs puts a pole among the rows, and a new row may fall beside it.
    signed = {name for name, x in zip(names, X.T, strict=True) if x.min() < 0 < x.max()}
    candidates = [formula for formula in candidates if signed.isdisjoint(_divisors(formula))]
    values = superposition.evaluate(grammar.encode(candidates), X)
    values[~np.isfinite(values).all(axis=1)] = 0
    values = _windows.standardised(values, _windows.scaling(values))
    residuals, chosen = y - y.mean(axis=0, keepdims=True), []
    # The columns themselves are the first candidates, and are projected out before any choice.
    for turn in range(len(names) + count):
        left = np.einsum("ij,ij->i", values, values)
        novel = left > _LEAST_NOVELTY * len(X)
        gains = np.square(values @ residuals).sum(axis=1) / np.where(novel, left, np.inf)
        best = turn if turn < len(names) else int(gains.argmax())
        if novel[best]:
            values -= np.outer(values @ values[best] / left[best], values[best])
            chosen += [candidates[best]] * (turn >= len(names))
    return chosen


def _divisors(formula: superposition.Formula) -> list[str]:
    """The columns that stand below the line of a quotient."""
    quotients = (j for j, node in enumerate(formula.nodes) if node == superposition.PRIMITIVES["/"])
    return [name for j in quotients for name in formula.subtree(formula.children(j)[1]).leaves]
