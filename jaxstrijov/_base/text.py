"""Users' text stays text, wherever we write it."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    r"""Spell out the control characters that a terminal would obey.

    >>> print(printable("a\x1b[2J"))
    a\x1b[2J
    """
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def plot_label(text: str, longest: int = 32) -> str:
    """A short label in which matplotlib finds no mathematics."""
    text = printable(text)
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-longest // 2 + 1 :]}"
    return text.replace("$", r"\$")


def spreadsheet_cell(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str):
        return value
    start = unicodedata.normalize("NFKC", value).lstrip()
    return f"'{value}" if start.startswith(("=", "+", "-", "@")) else value


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int = 8) -> str:
    """A list in words.

    >>> listed(["a", "b", "c"]), listed(["a", "b", "c", "d"], most=2)
    ('a, b and c', 'a, b and 2 more')
    """
    words = list(items) if len(items) <= most + 1 else [*items[:most], f"{len(items) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
