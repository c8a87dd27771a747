"""Random formulas, crossover and mutations. No child is larger than `max_size`.

A mutation is a function `(random, formula, grammar, max_size) -> formula`, where `random` is a
NumPy `Generator`. Trees are edited on the host: an edit takes microseconds, and a score far longer.
"""

import math
from collections.abc import Callable, Sequence

from numpy.random import Generator

from jaxstrijov.superposition._formula import MAX_SIZE, Formula, Node, rounded
from jaxstrijov.superposition._grammar import Grammar
from jaxstrijov.superposition._primitives import Primitive

Mutation = Callable[[Generator, Formula, Grammar, int], Formula]

# Where a grammar has constants, this share of new terminals are constants.
_CONSTANT_SHARE = 0.25
# Standard deviations of the logarithm: of a new constant, and of the factor that nudges one.
_CONSTANT_SPREAD = 1.2
_NUDGE_SPREAD = 0.5


def pick[T](random: Generator, options: Sequence[T]) -> T:
    """One of the options, uniformly; ten times quicker than `random.choice`."""
    return options[int(random.random() * len(options))]


def _terminal(random: Generator, grammar: Grammar) -> Node:
    if grammar.constants and random.random() < _CONSTANT_SHARE:
        return rounded(math.exp(random.normal(0, _CONSTANT_SPREAD)), 2)
    return pick(random, grammar.leaves)


def random_formula(
    random: Generator, grammar: Grammar, operators: int, max_size: int = MAX_SIZE
) -> Formula:
    """A random tree with so many operators, or fewer where no more fit.

    >>> import numpy as np
    >>> from jaxstrijov import superposition
    >>> grammar = superposition.Grammar(["x"], ["sqrt"], constants=False)
    >>> superposition.random_formula(np.random.default_rng(0), grammar, 2)
    Formula('sqrt(sqrt(x))')
    """
    if max_size > MAX_SIZE:
        raise ValueError(f"max_size must be at most {MAX_SIZE}, not {max_size}.")
    nodes: list[Node | None] = [None]
    for _ in range(min(operators, max_size)):
        fitting = [p for p in grammar.primitives if len(nodes) + p.arity <= max_size]
        if fitting:
            primitive = pick(random, fitting)
            hole = pick(random, [position for position, node in enumerate(nodes) if node is None])
            nodes[hole : hole + 1] = [primitive, *[None] * primitive.arity]
    return Formula(tuple(_terminal(random, grammar) if node is None else node for node in nodes))


def crossover(random: Generator, first: Formula, second: Formula, max_size: int) -> Formula:
    """`first`, with a uniformly chosen subtree replaced by one of those of `second` that fit."""
    position = pick(random, range(first.size))
    room = _room(first, position, max_size)
    donor = pick(random, [donor for donor, size in enumerate(second.sizes) if size <= room])
    return first.replace(position, second.subtree(donor))


def replace_subtree(
    random: Generator, formula: Formula, grammar: Grammar, max_size: int
) -> Formula:
    """The paper's mutation: a subtree gives way to a random tree of one to three operators."""
    position = pick(random, range(formula.size))
    room = _room(formula, position, max_size)
    return formula.replace(position, random_formula(random, grammar, pick(random, (1, 2, 3)), room))


def replace_node(random: Generator, formula: Formula, grammar: Grammar, max_size: int) -> Formula:
    """One node becomes another that takes as many arguments."""
    nodes = list(formula.nodes)
    position = pick(random, range(formula.size))
    if isinstance(old := nodes[position], Primitive):
        others = [p for p in grammar.primitives if p.arity == old.arity and p.name != old.name]
        nodes[position] = pick(random, others or [old])
    else:
        nodes[position] = _terminal(random, grammar)
    return Formula(tuple(nodes))


def graft(random: Generator, formula: Formula, grammar: Grammar, max_size: int) -> Formula:
    """A subtree becomes one argument of a new operator, whose other arguments are small."""
    fitting = [p for p in grammar.primitives if formula.size + p.arity <= max_size]
    if not fitting:
        return prune(random, formula, grammar, max_size)
    primitive, position = pick(random, fitting), pick(random, range(formula.size))
    room = (max_size - formula.size - 1) // max(primitive.arity - 1, 1)
    arguments = [
        random_formula(random, grammar, pick(random, (0, 0, 1)), room).nodes
        for _ in range(primitive.arity - 1)
    ]
    arguments.insert(pick(random, range(primitive.arity)), formula.subtree(position).nodes)
    return formula.replace(position, Formula(sum(arguments, (primitive,))))


def prune(random: Generator, formula: Formula, grammar: Grammar, max_size: int) -> Formula:
    """An operator gives way to one of its arguments."""
    position = pick(random, [p for p, size in enumerate(formula.sizes) if size > 1] or [0])
    kept = pick(random, formula.children(position) or [0])
    return formula.replace(position, formula.subtree(kept))


def nudge_constant(random: Generator, formula: Formula, grammar: Grammar, max_size: int) -> Formula:
    """One constant is multiplied by a factor near 1. A formula without any gets a graft."""
    if not (constants := list(formula.constants)):
        return graft(random, formula, grammar, max_size)
    chosen = pick(random, range(len(constants)))
    nudged = rounded(constants[chosen] * math.exp(random.normal(0, _NUDGE_SPREAD)))
    constants[chosen] = nudged if math.isfinite(nudged) else constants[chosen]
    return formula.with_constants(constants)


def _room(formula: Formula, position: int, max_size: int) -> int:
    """The largest subtree that may stand at a position."""
    return max(max_size - formula.size + formula.sizes[position], 1)
