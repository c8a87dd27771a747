"""The three regularisers of Kulunchakov and Strijov (2017).

Each gives the share of its quality that a formula forfeits for its size. A search ranks formulas by
`quality - |quality| * share`. Bind other settings with `functools.partial`.
"""

import math
from collections.abc import Callable

from jaxstrijov.superposition._formula import Formula

Regulariser = Callable[[Formula], float]


def step_penalty(formula: Formula, penalty: float = 0.05, threshold: int = 12) -> float:
    """R1: `penalty` for any formula of more than `threshold` nodes."""
    return penalty * (formula.size > threshold)


def excess_penalty(formula: Formula, penalty: float = 0.005, threshold: int = 12) -> float:
    """R2: `penalty` for each node beyond `threshold`."""
    return penalty * max(formula.size - threshold, 0)


def leaf_penalty(formula: Formula, penalty: float = 0.005) -> float:
    """R3, the paper's choice: `penalty * terminals * log2(size + 1)`.

    >>> from jaxstrijov import superposition
    >>> superposition.leaf_penalty(superposition.Grammar(["x", "y"]).parse("x / y"))
    0.02
    """
    return penalty * formula.sizes.count(1) * math.log2(formula.size + 1)
