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
