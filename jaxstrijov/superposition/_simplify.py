"""Algebra that makes a formula smaller."""

import functools
import math
from collections.abc import Sequence

from jaxstrijov.superposition._formula import Formula, Node, rounded
from jaxstrijov.superposition._primitives import PRIMITIVES, Primitive

_Nodes = tuple[Node, ...]

# The outer function undoes the inner one, wherever the inner one is finite.
_INVERSES = {("log", "exp"), ("exp", "log"), ("square", "sqrt"), ("neg", "neg")}
# Folded constants keep this many digits, so that 0.1 + 0.2 is 0.3.
_DIGITS = 15


def simplify(formula: Formula) -> Formula:
    """An equal formula that is no larger: constants folded, and like terms and factors gathered.

    The two agree, to rounding, wherever every step of the original is finite. The result may be
    finite in more places, as x / x becomes 1.

    >>> from jaxstrijov import superposition
    >>> grammar = superposition.Grammar(["x", "y"])
    >>> superposition.simplify(grammar.parse("2 * x * y / (0.5 * y) + log(exp(y)) - y"))
    Formula('4 * x')
    """
    return Formula(formula.fold(_simplified))


def _simplified(node: Node, arguments: list[_Nodes]) -> _Nodes:
    nodes: _Nodes = sum(arguments, (node,))
    if not isinstance(node, Primitive):
        return nodes
    if all(isinstance(argument[0], float) for argument in arguments):
        value = float(Formula(nodes)())
        return _constant(value) if math.isfinite(value) else nodes
    first = arguments[0]
    if isinstance(first[0], Primitive) and (node.name, first[0].name) in _INVERSES:
        return first[1:]
    if node.name == "**" and arguments[1] in [(0.0,), (1.0,)]:
        return first if arguments[1] == (1.0,) else (1.0,)
    if node.name in ("min", "max") and first == arguments[1]:
        return first
    if node.name in ("+", "-", "*", "/"):
        gathered = (_sum if node.name in "+-" else _product)(Formula(nodes))
        finite = all(map(math.isfinite, Formula(gathered).constants))
        return gathered if finite and len(gathered) < len(nodes) else nodes
    return nodes


def _sum(formula: Formula) -> _Nodes:
    """Gather the terms of a sum that differ by a constant factor."""
    coefficients: dict[_Nodes, float] = {}
    for term, sign in _operands(formula, "+", "-"):
        coefficient, above, below = _factors(term)
        rest = _quotient(1.0, above, below)
        coefficients[rest] = coefficients.get(rest, 0.0) + sign * coefficient
    total: _Nodes = ()
    # Positive terms go first, so that the sum does not begin with a sign.
    for rest, coefficient in sorted(coefficients.items(), key=lambda item: item[1] < 0):
        if coefficient != 0:
            _, above, below = _factors(Formula(rest))
            term_nodes = _quotient(abs(coefficient) if total else coefficient, above, below)
            total = _join("+" if coefficient > 0 else "-", total, term_nodes)
    return total or (0.0,)


def _product(formula: Formula) -> _Nodes:
    return _quotient(*_factors(formula))


def _factors(formula: Formula) -> tuple[float, list[_Nodes], list[_Nodes]]:
    """A product's constant, and the factors that remain above and below the line."""
    coefficient = 1.0
    powers: dict[_Nodes, int] = {}
    for factor, power in _operands(formula, "*", "/"):
        root = factor.nodes[0]
        if isinstance(root, float) and (root != 0 or power > 0):
            coefficient = coefficient * root if power > 0 else coefficient / root
        else:
            powers[factor.nodes] = powers.get(factor.nodes, 0) + power
    above = [nodes for nodes, power in powers.items() for _ in range(power)]
    below = [nodes for nodes, power in powers.items() for _ in range(-power)]
    return coefficient, above, below


def _quotient(coefficient: float, above: Sequence[_Nodes], below: Sequence[_Nodes]) -> _Nodes:
    if coefficient == 0:
        return (0.0,)
    if coefficient != 1 or not above:
        above = [_constant(coefficient), *above]
    numerator = functools.reduce(functools.partial(_join, "*"), above)
    return functools.reduce(functools.partial(_join, "/"), below, numerator)


def _operands(formula: Formula, direct: str, inverse: str) -> list[tuple[Formula, int]]:
    """What a chain of one operator and its inverse joins, each with +1 or -1."""
    found, waiting = [], [(0, 1)]
    while waiting:
        position, sign = waiting.pop()
        node = formula.nodes[position]
        if isinstance(node, Primitive) and node.name in (direct, inverse):
            left, right = formula.children(position)
            waiting += [(right, sign if node.name == direct else -sign), (left, sign)]
        else:
            found.append((formula.subtree(position), sign))
    return found


def _join(name: str, left: _Nodes, right: _Nodes) -> _Nodes:
    return (PRIMITIVES[name], *left, *right) if left else right


def _constant(value: float) -> _Nodes:
    return (rounded(value, _DIGITS),)
