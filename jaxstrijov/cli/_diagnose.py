"""`jaxstrijov diagnose`."""

from typing import Annotated

import typer

from jaxstrijov.cli._options import Drop, File, Json, Out
from jaxstrijov.cli._output import show


def diagnose(
    file: File,
    target: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The column to predict, which is then no feature."),
    ] = None,
    drop: Drop = None,
    center: Annotated[
        bool, typer.Option("--center", help="Centre the columns for the condition indices.")
    ] = False,
    order: Annotated[
        bool, typer.Option("--order", help="Also give the order of Belsley's removal.")
    ] = False,
    as_json: Json = False,
    out: Out = None,
) -> None:
    """Say which columns of a table depend on which.

    Gives each column's variance inflation factor (VIF), the groups of correlated columns, and
    Belsley's condition indices and variance proportions.

    Example: jaxstrijov diagnose cement.csv --target heat --drop id
    """
    from jaxstrijov import collinearity
    from jaxstrijov._base.tables import read_table, split_target

    X, y = split_target(read_table(file), target, drop)
    found = collinearity.diagnose(X, center, y=y, order=order)
    show(
        "diagnose",
        found,
        tables={"columns": found.to_frame(), "components": found.belsley_frame()},
        values={"rows": found.rows, "rank": found.rank, "kappa": found.kappa},
        as_json=as_json,
        out=out,
        source=file,
    )
