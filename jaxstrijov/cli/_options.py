"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

File = Annotated[Path, typer.Argument(metavar="FILE", help="A table with a header row.")]
Target = Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")]
Drop = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Leave out a column, such as an id. Repeat for more."),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of the report.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write CSV and PNG files here.")]
Selectors = Annotated[
    list[str] | None,
    typer.Option(
        "--selectors",
        "--selector",
        metavar="NAME,...",
        help="Some of lasso, lars, elastic_net, ridge, stepwise, genetic, qpfs.  [default: all]",
    ),
]
Tuning = Annotated[
    str | None,
    typer.Option(metavar="cv|bic|cp|rss", help="How selectors tune.  [default: cv; genetic: bic]"),
]


def entries(words: list[str] | None) -> list[str]:
    """The values of an option that may be repeated, or list several between commas."""
    return [entry.strip() for word in words or [] for entry in word.split(",") if entry.strip()]
