"""What the commands for a yes-or-no outcome share."""

from pathlib import Path
from typing import Annotated, Any

import typer

Categorical = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN",
        help="A column whose numbers are codes for categories. Text needs no such option.",
    ),
]
Event = Annotated[
    str | None,
    typer.Option(metavar="VALUE", help="The target's value to predict.  [default: 1, yes, true]"),
]


def read_patients(
    file: Path,
    target: str,
    drop: list[str] | None,
    categorical: list[str] | None,
    event: str | None,
) -> dict[str, Any]:
    """A file as the keyword arguments that `logistic` and `samplesize` take for a table."""
    from jaxstrijov._base.tables import find_columns, read_table, split_target

    X, y = split_target(read_table(file), target, drop)
    return {"X": X, "y": y, "categorical": find_columns(X, categorical), "event": event}
