"""A report is titled tables and sentences. One report serves the terminal, notebooks and JSON."""

import dataclasses
import html
import io
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from jaxstrijov._base.text import printable

if TYPE_CHECKING:
    import pandas as pd

ERROR_SUFFIX = "_error"


@dataclasses.dataclass(frozen=True)
class Table:
    """A titled table, whose index is not shown.

    For people, a column `x_error` is folded into the column `x` as `mean ± error`.
    """

    title: str
    frame: "pd.DataFrame"

    def _columns(self) -> dict[str, list[str]]:
        """The columns as text."""
        values = self.frame.to_dict("list")
        errors = {name: values.get(name + ERROR_SUFFIX) for name in values}
        folded = {name + ERROR_SUFFIX for name in values}
        return {
            name: list(map(with_error, column, errors[name]) if errors[name] else map(cell, column))
            for name, column in values.items()
            if name not in folded
        }

    def __rich__(self) -> RichTable:
        table = RichTable(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
        )
        columns = self._columns()
        for name in columns:
            numeric = self.frame[name].dtype.kind in "iuf"
            table.add_column(
                Text(printable(name)), justify="right" if numeric else "left", overflow="fold"
            )
        for row in zip(*columns.values(), strict=True):
            table.add_row(*map(Text, row))
        return table

    def _repr_html_(self) -> str:
        columns = self._columns()
        rows = [_tags("th", *columns)]
        rows += [_tags("td", *row) for row in zip(*columns.values(), strict=True)]
        return f"{_tags('h4', self.title)}<table><tr>{'</tr><tr>'.join(rows)}</tr></table>"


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
