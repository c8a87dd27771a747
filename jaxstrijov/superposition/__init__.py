"""Formulas as superpositions of primitive functions, and searches for good ones.

A `Grammar` names the leaves and primitives. It parses text to a `Formula`, and encodes many
formulas as arrays, which `evaluate` runs with one compiled program. `evolve` searches by genetic
programming under any fitness, `enumerate_formulas` lists every small formula, and `tune` moves
constants down a gradient.
"""

from jaxstrijov.superposition._breeding import (
    crossover,
    graft,
    nudge_constant,
    prune,
    random_formula,
    replace_node,
    replace_subtree,
)
from jaxstrijov.superposition._enumeration import enumerate_formulas
from jaxstrijov.superposition._evolution import Evolution, History, pareto_front
from jaxstrijov.superposition._evolve import evolve
from jaxstrijov.superposition._formula import MAX_SIZE, Formula
from jaxstrijov.superposition._grammar import Grammar
from jaxstrijov.superposition._interpreter import Programs, evaluate
from jaxstrijov.superposition._metrics import (
    diversity,
    string_distance,
    subgraph_distance,
    tree_distance,
)
from jaxstrijov.superposition._primitives import PRIMITIVES, Primitive
from jaxstrijov.superposition._regularisers import excess_penalty, leaf_penalty, step_penalty
from jaxstrijov.superposition._settings import PAPER, Settings
from jaxstrijov.superposition._simplify import simplify
from jaxstrijov.superposition._tuning import tune

__all__ = [
    "MAX_SIZE",
    "PAPER",
    "PRIMITIVES",
    "Evolution",
    "Formula",
    "Grammar",
    "History",
    "Primitive",
    "Programs",
    "Settings",
    "crossover",
    "diversity",
    "enumerate_formulas",
    "evaluate",
    "evolve",
    "excess_penalty",
    "graft",
    "leaf_penalty",
    "nudge_constant",
    "pareto_front",
    "prune",
    "random_formula",
    "replace_node",
    "replace_subtree",
    "simplify",
    "step_penalty",
    "string_distance",
    "subgraph_distance",
    "tree_distance",
    "tune",
]
