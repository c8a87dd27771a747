"""What the commands for a yes-or-no outcome share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

# As in "ID", "patient_id", "PatientID" and "MRN", but not "lipid".
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|mrn)|(patient|subject|record)(id)?)|.*[a-z]I[Dd]")
# In a shorter table, a measurement may run without a gap by chance.
_FEWEST_COUNTED = 20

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
    for name, column in X.items():
        if _is_id(column):
            raise ValueError(
                f"Column {name!r} only numbers the patients, and a model would learn their order "
                "from it. Leave it out with --drop."
            )
    return {"X": X, "y": y, "categorical": find_columns(X, categorical), "event": event}


def _is_id(column: "pd.Series") -> bool:
    """Whether whole numbers, all different, run without a gap or have the name of an id."""
    if column.dtype.kind not in "iu" or not column.is_unique:
        return False
    unbroken = int(column.max()) - int(column.min()) + 1 == len(column) >= _FEWEST_COUNTED
    return unbroken or _ID_NAME.fullmatch(str(column.name)) is not None
