"""Text files line by line, so that a fault can be named with its place."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jaxstrijov._base import decoding

# Three times a run of MS MARCO. Each line may become an entry of some hundred bytes.
_MOST_LINES = 2 * 10**7

_COMMENT = re.compile("#")


class Place(NamedTuple):
    """A line of a file, or a row of one that has no lines."""

    path: Path
    number: int
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.path}, {self.unit} {self.number}"


def all_lines(text: str, path: Path) -> list[str]:
    """The lines without their ends, if they are within the limits."""
    text = decoding.plain_lines(text, path)
    if text.count("\n") > _MOST_LINES:
        raise ValueError(f"{path} has more than the limit of {_MOST_LINES:,} lines. Split it.")
    return text.split("\n")


def lines(
    text: str, path: Path, comment: re.Pattern[str] = _COMMENT
) -> Iterator[tuple[Place, str]]:
    """The lines, without blank ones and without comments, which begin with #."""
    for number, line in enumerate(all_lines(text, path), 1):
        if (line := line.lstrip()) and not (line[0] == "#" and comment.match(line)):
            yield Place(path, number), line


def marks(pattern: re.Pattern[str], text: str, path: Path) -> Iterator[tuple[Place, re.Match[str]]]:
    """The matches of a pattern in a text with plain line ends, each with its line."""
    line, counted = 1, 0
    for match in pattern.finditer(text):
        line += text.count("\n", counted, match.start())
        counted = match.start()
        yield Place(path, line), match
