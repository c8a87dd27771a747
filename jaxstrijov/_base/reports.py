"""A report is titled tables and sentences. One report serves the terminal, notebooks and JSON."""

import dataclasses
import html
import io
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from jaxstrijov._base.text import printable

if TYPE_CHECKING:
    import pandas as pd

ERROR_SUFFIX = "_error"

# On a narrow page, row labels up to the first length stay on one line, and other text wraps to
# the second.
_LONGEST_LABEL, _NARROWEST_TEXT = 34, 16


class _Column(NamedTuple):
    """A column as text. A number is never broken, so it does not wrap."""

    heading: str
    cells: list[str]
    numeric: bool

    @property
    def width(self) -> int:
        """That of the cells, or of the heading's longest word."""
        return max(map(cell_len, [*self.cells, *self.heading.split()]), default=0)


@dataclasses.dataclass(frozen=True)
class Table:
    """A titled table, whose index is not shown.

    Attributes:
        title: Its heading.
        frame: Its cells. A column `x_error` is shown within the column `x`, as `mean ± error`.
        users_headings: Set this where users name the columns, so that no name has a meaning.
    """

    title: str
    frame: "pd.DataFrame"
    users_headings: bool = False

    def _columns(self) -> list[_Column]:
        columns = [(str(name), values) for name, values in self.frame.items()]
        numbers = {name: values for name, values in columns if values.dtype.kind in "iuf"}
        paired = [] if self.users_headings else [n for n in numbers if n + ERROR_SUFFIX in numbers]
        errors = {name: numbers[name + ERROR_SUFFIX] for name in paired}
        return [
            _Column(
                printable(name),
                list(
                    map(with_error, values, errors[name]) if name in errors else map(cell, values)
                ),
                values.dtype.kind in "iuf",
            )
            for name, values in columns
            if not (name.endswith(ERROR_SUFFIX) and name.removesuffix(ERROR_SUFFIX) in errors)
        ]

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        """Columns that do not fit go on below, after the first column again."""
        columns = self._columns()
        blocks = [columns[:2]]
        for column in columns[2:]:
            if _least_width([*blocks[-1], column], gap=1) > options.max_width:
                blocks.append(columns[:1])
            blocks[-1].append(column)
        for number, block in enumerate(blocks):
            if number:
                yield Text()
            yield _drawn(block, options.max_width)

    def _repr_html_(self) -> str:
        columns = self._columns()
        rows = [_tags("th", *(column.heading for column in columns))]
        rows += [_tags("td", *row) for row in _rows(columns)]
        return f"{_tags('h4', self.title)}<table><tr>{'</tr><tr>'.join(rows)}</tr></table>"


def _rows(columns: Sequence[_Column]) -> Iterator[tuple[str, ...]]:
    return zip(*(column.cells for column in columns), strict=True)


def _least_widths(columns: Sequence[_Column]) -> list[int]:
    return [
        one.width if one.numeric else min(one.width, _NARROWEST_TEXT if i else _LONGEST_LABEL)
        for i, one in enumerate(columns)
    ]


def _least_width(columns: Sequence[_Column], gap: int) -> int:
    return sum(_least_widths(columns)) + gap * (len(columns) - 1)


def _widths(columns: Sequence[_Column], room: int) -> list[int]:
    """The least widths, with the rest of the room dealt to the columns that would wrap."""
    widths = _least_widths(columns)
    wanted = [max(one.width, cell_len(one.heading)) for one in columns]
    while sum(widths) < room and widths != wanted:
        short = (i for i in range(len(columns)) if widths[i] < wanted[i])
        widths[min(short, key=widths.__getitem__)] += 1
    return widths


def _drawn(columns: Sequence[_Column], page: int) -> RichTable:
    gap = 2 if _least_width(columns, gap=2) <= page else 1
    # The box draws one space between columns, and the padding any other.
    table = RichTable(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, gap - 1)
    )
    widths = _widths(columns, page - gap * (len(columns) - 1))
    for one, width in zip(columns, widths, strict=True):
        justify: JustifyMethod = "right" if one.numeric else "left"
        table.add_column(Text(one.heading), justify=justify, overflow="fold", width=width)
    for row in _rows(columns):
        table.add_row(*map(Text, row))
    return table


@dataclasses.dataclass(frozen=True)
class Report:
    """A title, then tables and paragraphs in reading order."""

    title: str
    parts: Sequence[Table | str]

    def __rich_console__(self, console: Console, _: ConsoleOptions) -> Iterator[RenderableType]:
        yield Text(printable(self.title), style="bold")
        for part in self.parts:
            yield Text()
            if isinstance(part, str):
                yield Text(printable(part))
                continue
            yield Text(printable(part.title), style="bold")
            yield part

    def __str__(self) -> str:
        page = io.StringIO()
        Console(file=page, width=100, force_jupyter=False, color_system=None).print(self)
        return "\n".join(line.rstrip() for line in page.getvalue().splitlines())

    def _repr_html_(self) -> str:
        parts = (_tags("p", p) if isinstance(p, str) else p._repr_html_() for p in self.parts)
        return "\n".join([_tags("h3", self.title), *parts])


def _tags(name: str, *texts: str) -> str:
    return "".join(f"<{name}>{html.escape(text)}</{name}>" for text in texts)


def cell(value: Any) -> str:
    """A value for people: three or four digits, and a dash for one that does not exist.

    >>> [cell(value) for value in (0.12345, 254.42, 43275.04, 6.07e11, float("nan"), 7)]
    ['0.123', '254.4', '43275', '6.07e+11', '-', '7']
    """
    import pandas as pd

    if not isinstance(value, list | tuple) and pd.isna(value):
        return "-"
    if not isinstance(value, float):
        return printable(str(value))
    if 1000 <= abs(value) < 1e6:
        return f"{value:.0f}"
    return f"{value:.4g}" if 1 <= abs(value) < 1000 else f"{value:.3g}"


def with_error(mean: float, error: float) -> str:
    """A mean to the digits that its error supports.

    >>> with_error(0.012345, 0.00067), with_error(12.34, 0.21), with_error(50.0, 0.0)
    ('0.0123±0.0007', '12.3±0.2', '50')
    """
    if not (math.isfinite(mean) and 1e-6 * abs(mean) < error < math.inf):
        return cell(mean)
    decimals = max(0, -math.floor(math.log10(error)))
    if decimals > 6 or abs(mean) >= 1e6:
        return f"{mean:.2g}±{error:.0e}"
    return f"{mean:.{decimals}f}±{error:.{decimals}f}"
