"""Text files line by line, so that a fault can be named with its place."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

MAX_LINE = 2**24
"""The most characters in a line, which is room for a book in one JSON record."""

_COMMENT = re.compile("#")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Place(NamedTuple):
    """A line of a file."""

    path: Path
    line: int

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}"


def with_plain_line_ends(text: str) -> str:
    """Line feeds in place of the line ends of Windows and old Macs."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def lines(
    text: str, path: Path, comment: re.Pattern[str] = _COMMENT
) -> Iterator[tuple[Place, str]]:
    """The lines, without blank ones and without comments, which begin with #."""
    for number, match in enumerate(_LINE.finditer(with_plain_line_ends(text)), 1):
        if match.end() - match.start() > MAX_LINE:
            raise ValueError(
                f"{Place(path, number)}: the line exceeds the limit of {MAX_LINE:,} characters."
            )
        if (line := match[0].strip()) and not comment.match(line):
            yield Place(path, number), line


def marks(pattern: re.Pattern[str], text: str, path: Path) -> Iterator[tuple[Place, re.Match[str]]]:
    """The matches of a pattern in a text with plain line ends, each with its line."""
    line, counted = 1, 0
    for match in pattern.finditer(text):
        line += text.count("\n", counted, match.start())
        counted = match.start()
        yield Place(path, line), match
