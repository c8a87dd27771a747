"""What formulas may be made of."""

import re
from collections.abc import Iterable

from jaxstrijov._base import inputs
from jaxstrijov.superposition import _interpreter
from jaxstrijov.superposition._formula import MAX_SIZE, Formula
from jaxstrijov.superposition._parser import Parser
from jaxstrijov.superposition._primitives import PRIMITIVES, Primitive
from jaxstrijov.superposition._printing import NAME

_PAPER_PRIMITIVES = ("+", "-", "*", "/", "sqrt", "exp", "log1p")
# Every instruction of a program has room for the most arguments that any primitive takes.
_MOST_ARGUMENTS = 8


class Grammar:
    """Leaves and primitives.

    Args:
        leaves: The names of the inputs, in the order of X's columns. Any text will do: a formula
            writes a name that is no identifier between backticks.
        primitives: What a search may use: names from `PRIMITIVES`, or your own `Primitive`s.
            `parse` accepts every built-in primitive too. The default is the paper's set.
        constants: Whether a search may use constants.

    >>> from jaxstrijov import superposition
    >>> superposition.Grammar(["dose", "body mass"]).parse("ln(dose)/`body mass`^2")
    Formula('log(dose) / `body mass` ** 2')
    """

    def __init__(
        self,
        leaves: Iterable[str],
        primitives: Iterable[str | Primitive] = _PAPER_PRIMITIVES,
        *,
        constants: bool = True,
    ) -> None:
        self.leaves = tuple(map(str, leaves))
        self.primitives = tuple(dict.fromkeys(map(_primitive, primitives)))
        self.constants = constants
        self._columns = {name: column for column, name in enumerate(self.leaves)}
        if isinstance(leaves, str) or not self.leaves or len(self._columns) < len(self.leaves):
            raise ValueError(f"leaves must be a list of different names, not {leaves!r}.")
        if not self.primitives:
            raise ValueError("A grammar needs at least one primitive.")
        self.known = dict(PRIMITIVES)
        for primitive in self.primitives:
            if self.known.setdefault(primitive.name, primitive) != primitive:
                raise ValueError(f"Two primitives are called {primitive.name!r}. Rename yours.")

    def parse(self, formula: str | Formula) -> Formula:
        """Read Python's notation, where `^` is also a power. A `Formula` is read as its text.

        Raises:
            ValueError: With the place and the cause, also beyond 255 nodes or 20,000 characters.
        """
        if not isinstance(formula, str | Formula):
            raise ValueError(f"A formula must be text, such as 'x + 1', not {formula!r}.")
        if isinstance(formula, Formula) and self._fits(formula):
            return formula
        return Parser(str(formula), self._columns, self.known).formula()

    def parse_all(self, formulas: str | Formula | Iterable[str | Formula]) -> list[Formula]:
        """`parse` each of some formulas, or just one."""
        if isinstance(formulas, str) or not isinstance(formulas, Iterable):
            return [self.parse(formulas)]
        return list(map(self.parse, formulas))

    def _fits(self, formula: Formula) -> bool:
        for node in formula.nodes:
            if isinstance(node, str):
                if node not in self._columns:
                    return False
            elif isinstance(node, Primitive) and self.known.get(node.name) is not node:
                return False
        return formula.size <= MAX_SIZE

    def encode(self, formulas: Iterable[str | Formula]) -> _interpreter.Programs:
        """Turn a list of formulas into the arrays that `evaluate` runs."""
        if isinstance(formulas, str | Formula) or not (parsed := self.parse_all(formulas)):
            raise ValueError("formulas must be a list of at least one formula.")
        return _interpreter.encode(parsed, self.leaves, self.primitives)

    def __repr__(self) -> str:
        names = [primitive.name for primitive in self.primitives]
        return f"Grammar({list(self.leaves)}, {names}, constants={self.constants})"


def _primitive(given: str | Primitive) -> Primitive:
    if not isinstance(given, Primitive):
        return PRIMITIVES[inputs.choice(given, "A primitive that is no Primitive", PRIMITIVES)]
    if given.name not in PRIMITIVES and not re.fullmatch(NAME, given.name):
        raise ValueError(f"A primitive's name must be an identifier, not {given.name!r}.")
    inputs.count(given.arity, f"The arity of {given.name}", high=_MOST_ARGUMENTS)
    return given
