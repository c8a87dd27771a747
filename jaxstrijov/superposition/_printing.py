"""One node as plain text or as LaTeX, given its arguments' texts."""

import re
from typing import NamedTuple

from jaxstrijov._base.text import printable
from jaxstrijov.superposition._primitives import ATOM, PRECEDENCE, Primitive

NAME = r"[^\W\d]\w*"
"""A name that needs no quotes. Any other is written between backticks, as in pandas."""

_LATEX_CALLS = {
    "sqrt": r"\sqrt{%s}",
    "abs": r"\left|%s\right|",
    "log": r"\ln\left(%s\right)",
    "log1p": r"\ln\left(1 + %s\right)",
    "log2": r"\log_{2}\left(%s\right)",
    "log10": r"\log_{10}\left(%s\right)",
}
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{} "}
    | {"\\": r"\backslash{}", "^": r"\wedge{}", "~": r"\sim{}"}
)


class Printed(NamedTuple):
    """A subtree's text, and how tightly its outermost operator binds."""

    text: str
    precedence: int = ATOM


def plain(node: Primitive | str | float, arguments: list[Printed]) -> Printed:
    """Python's notation, with just the brackets that keep the tree."""
    if isinstance(node, str):
        return Printed(node if re.fullmatch(NAME, node) else f"`{node.replace('`', '``')}`")
    if isinstance(node, float):
        text = repr(node).removesuffix(".0")
        return Printed(text, PRECEDENCE["neg"] if text.startswith("-") else ATOM)
    if node.name not in PRECEDENCE:
        return Printed(f"{node.name}({', '.join(argument.text for argument in arguments)})")
    return _operator(node.name, arguments, f"%s {node.name} %s", "(%s)")


def latex(node: Primitive | str | float, arguments: list[Printed]) -> Printed:
    """Mathematical notation."""
    if isinstance(node, str):
        name = _latex_name(node)
        return Printed(name if len(name) == 1 else rf"\mathrm{{{name}}}")
    if isinstance(node, float):
        number = plain(node, [])
        mantissa, _, exponent = number.text.partition("e")
        if not exponent:
            return number
        return Printed(rf"{mantissa} \cdot 10^{{{int(exponent)}}}", PRECEDENCE["*"])
    texts, brackets = tuple(argument.text for argument in arguments), r"\left(%s\right)"
    if node.name == "/":
        return Printed(rf"\frac{{{texts[0]}}}{{{texts[1]}}}", PRECEDENCE["**"])
    if node.name in ("**", "square"):
        power = Printed(texts[1] if node.name == "**" else "2")
        return _operator("**", [arguments[0], power], "{%s}^{%s}", brackets)
    if node.name in PRECEDENCE:
        symbol = r"\cdot" if node.name == "*" else node.name
        return _operator(node.name, arguments, f"%s {symbol} %s", brackets)
    if node.name in _LATEX_CALLS:
        return Printed(_LATEX_CALLS[node.name] % texts)
    return Printed(rf"\operatorname{{{_latex_name(node.name)}}}" + brackets % ", ".join(texts))


def _operator(name: str, arguments: list[Printed], template: str, brackets: str) -> Printed:
    precedence = PRECEDENCE[name]

    def side(argument: Printed, groups_here: bool) -> str:
        loose = argument.precedence < precedence + (not groups_here)
        return brackets % argument.text if loose else argument.text

    if name == "neg":
        return Printed("-" + side(arguments[0], False), precedence)
    # A power groups to the right, and the other operators to the left.
    left, right = side(arguments[0], name != "**"), side(arguments[1], name == "**")
    return Printed(template % (left, right), precedence)


def _latex_name(name: str) -> str:
    return printable(name).translate(_LATEX_ESCAPES)
