"""Text to a formula, by the shunting-yard algorithm. Nothing is ever passed to `eval`."""

import dataclasses
import difflib
import math
import re
from collections.abc import Collection, Mapping
from typing import NoReturn

from jaxstrijov._base.text import listed
from jaxstrijov.superposition._formula import MAX_SIZE, Formula, Node
from jaxstrijov.superposition._primitives import PRECEDENCE, Primitive
from jaxstrijov.superposition._printing import NAME

# Room for the largest formula with a long name at every leaf.
_MOST_CHARACTERS = 20_000

_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<call>{NAME})\s*\("
    rf"|(?P<name>{NAME})|`(?P<quoted>(?:[^`]|``)*)`|(?P<symbol>\*\*|\S)"
)
# What people type, or paste from a paper.
_SPELLINGS = {"^": "**", "\u00f7": "/", "ln": "log"}
_SPELLINGS |= dict.fromkeys("\u00d7\u00b7\u22c5\u2217", "*") | dict.fromkeys("\u2212\u2013", "-")


@dataclasses.dataclass
class _Bracket:
    """An open bracket, the primitive that it calls if any, and its arguments so far."""

    primitive: Primitive | None
    arguments: int = 1


class Parser:
    """Reads one text, over the given leaves and primitives."""

    def __init__(self, text: str, leaves: Collection[str], known: Mapping[str, Primitive]) -> None:
        self.text, self.leaves, self.known = text, leaves, known
        self.position = 0
        self.finished: list[tuple[Node, ...]] = []
        self.waiting: list[Primitive | _Bracket] = []

    def formula(self) -> Formula:
        """The whole text as a formula."""
        if len(self.text) > _MOST_CHARACTERS:
            self._fail(f"it is longer than the limit of {_MOST_CHARACTERS:,} characters")
        wants_operand = True
        for match in _TOKEN.finditer(self.text):
            kind = str(match.lastgroup)
            self.position, token = match.start(), match[kind]
            if kind in ("symbol", "call") and token not in self.known:
                token = _SPELLINGS.get(token, token)
            wants_operand = (self._operand if wants_operand else self._operator)(kind, token)
        self.position = len(self.text)
        if wants_operand:
            self._fail("it ends where a name or a number is needed")
        if self._close() is not None:
            self._fail("a bracket is not closed")
        return Formula(self.finished[0])

    def _operand(self, kind: str, token: str) -> bool:
        """Take a token where a value must begin, and say whether one is still wanted."""
        if kind == "number":
            if not math.isfinite(value := float(token)):
                self._fail("the number is too large")
            self.finished.append((value,))
        elif kind in ("name", "quoted"):
            name = token.replace("``", "`")
            if name not in self.leaves:
                self._unknown(name, "leaves", self.leaves)
            self.finished.append((name,))
        elif kind == "call":
            if token not in self.known:
                self._unknown(token, "functions", list(filter(str.isidentifier, self.known)))
            self.waiting.append(_Bracket(self.known[token]))
        elif token in ("(", "-"):
            self.waiting.append(_Bracket(None) if token == "(" else self.known["neg"])
        elif token != "+":
            self._fail(f"a name or a number is needed, not {token!r}")
        return kind in ("call", "symbol")

    def _operator(self, kind: str, token: str) -> bool:
        """Take a token that follows a value, and say whether another value is wanted."""
        if kind != "symbol" or token not in (*PRECEDENCE, ",", ")"):
            self._fail(f"an operator such as * is needed before {token[:40]!r}")
        if token in PRECEDENCE:
            # A power groups to the right, so an earlier power waits for it.
            self._close(PRECEDENCE[token] + (token == "**"))
            self.waiting.append(self.known[token])
            return True
        bracket = self._close()
        if token == ",":
            if bracket is None or bracket.primitive is None:
                self._fail("a comma stands outside a function; write decimals with a point")
            bracket.arguments += 1
            return True
        if bracket is None:
            self._fail("this bracket closes nothing")
        self.waiting.pop()
        if (called := bracket.primitive) is not None:
            if bracket.arguments != called.arity:
                self._fail(
                    f"{called.name} takes {called.arity} argument(s), not {bracket.arguments}"
                )
            self._apply(called)
        return False

    def _close(self, precedence: int = 0) -> _Bracket | None:
        """Apply waiting operators that bind at least so tightly; give the bracket that stops it."""
        while self.waiting:
            top = self.waiting[-1]
            if isinstance(top, _Bracket):
                return top
            if PRECEDENCE[top.name] < precedence:
                break
            self.waiting.pop()
            self._apply(top)
        return None

    def _apply(self, primitive: Primitive) -> None:
        nodes: tuple[Node, ...] = sum(self.finished[-primitive.arity :], (primitive,))
        if primitive.name == "neg" and isinstance(nodes[1], float):
            nodes = (-nodes[1],)
        if len(nodes) > MAX_SIZE:
            self._fail(f"it has more than the limit of {MAX_SIZE} nodes")
        self.finished[-primitive.arity :] = [nodes]

    def _unknown(self, name: str, kind: str, options: Collection[str]) -> NoReturn:
        close = difflib.get_close_matches(name[:100].lower(), options, n=1)
        hint = f"; did you mean {close[0]!r}? The" if close else ". The"
        self._fail(f"{name[:40]!r} is unknown{hint} {kind} are {listed(list(options), 20)}")

    def _fail(self, cause: str) -> NoReturn:
        shown = self.text if len(self.text) <= 80 else f"{self.text[:77]}..."
        raise ValueError(
            f"Cannot read the formula {shown!r} at character {self.position + 1}: {cause}."
        )
