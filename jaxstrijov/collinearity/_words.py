"""Dependence between columns, put into words."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from jaxstrijov._base.text import listed

# The squared distance below which unit columns count as close. It makes the paper's definitions
# agree with two common rules: a VIF above 5, and a correlation beyond 0.9.
DELTA = 0.2
HIGH_VIF = 1 / DELTA
HIGH_CORRELATION = 1 - DELTA / 2

# Belsley's rules: a condition index from 30 marks a near dependence, among the columns that have
# over half of their variance on it.
HIGH_INDEX = 30
HIGH_PROPORTION = 0.5

# From this length a run of numbered columns reads better by its ends.
_SHORTEST_RUN = 5


def spans(positions: np.ndarray, names: Sequence[str], most: int = 6) -> str:
    """List columns, with a long run of numbered neighbours as a range.

    >>> spans(np.arange(7), ["age", "x1", "x2", "x3", "x4", "x5", "dose"])
    'age, x1 to x5 and dose'
    """
    words = []
    for neighbours in np.split(positions, np.flatnonzero(np.diff(positions) != 1) + 1):
        stems = itertools.groupby((names[j] for j in neighbours), lambda n: re.sub(r"[\d.]", "", n))
        for run in (list(run) for _, run in stems):
            words += [f"{run[0]} to {run[-1]}"] if len(run) >= _SHORTEST_RUN else run
    return listed(words, most)


def exact_clauses(
    involved: np.ndarray, regression: np.ndarray, names: Sequence[str], centred: bool = True
) -> list[str]:
    """A clause for each group of columns that exact dependences tie together."""
    quoted = list(map(repr, names))
    least = np.finfo(regression.dtype).eps ** 0.5
    linked = (regression > least) | (regression < -least)
    squares = np.einsum("ij,ij->i", regression, regression)
    linked = (linked | linked.T) & involved[None]
    alone = involved & ~linked.any(axis=1)
    waiting, clauses = involved & ~alone, []
    while waiting.any():
        group = _reached(linked, int(waiting.argmax()))
        waiting[group] = False
        # The terms are the diagonal of the null space's projector, so they sum to its dimension.
        spare = round(float((1 / (1 + squares[group])).sum()))
        if spare > 1:
            clause = f"{spare} of {spans(group, quoted)} are linear combinations of the rest"
        else:
            relation = "a linear combination of" if len(group) > 2 else "a linear function of"
            clause = f"{quoted[group[-1]]} is {relation} {spans(group[:-1], quoted)}"
        clauses.append(clause)
    if alone.any():
        verb, state = "is" if alone.sum() == 1 else "are", "constant" if centred else "all zero"
        clauses.append(f"{spans(np.flatnonzero(alone), quoted)} {verb} {state}")
    return clauses


def _reached(linked: np.ndarray, start: int) -> np.ndarray:
    """The positions that links lead to from `start`, itself included."""
    group = new = np.arange(len(linked)) == start
    while new.any():
        new = linked[new].any(axis=0) & ~group
        group = group | new
    return np.flatnonzero(group)
