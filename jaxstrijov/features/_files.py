"""From a user's file to objects, or to one long series."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from jaxstrijov._base import inputs
from jaxstrijov._base.tables import find_column, read_table, split_target
from jaxstrijov._base.text import listed
from jaxstrijov.features import _dates, _kinds
from jaxstrijov.features._archives import Labelled, read_archive, series_in_rows
from jaxstrijov.features._model import Model

# So many rows show which of a table's columns hold numbers. They are drawn at random, because rows
# at even steps may all fall on one day of the week.
_SAMPLED_ROWS = 100


def read_objects(
    path: str | Path,
    target: str | None = None,
    drop: Sequence[str] | None = None,
    *,
    header: bool = True,
    series: bool = False,
    model: Model | None = None,
) -> Labelled:
    """Read a table, or series from a .ts, .tsv or .txt file of the UCR and UEA archives.

    The file is a table if `target`, `drop`, `series` or `model` says so. For a model of series,
    `header=False` says so too: the first column then holds values, and not the classes.

    Args:
        path: The file.
        target: The table's column to predict.
        drop: Its columns to leave out.
        header: Whether a row names the columns. Without one they are called "1", "2" and so on.
        series: Each row of the table is one series.
        model: The objects are for this model to predict, and so are of the kind that it takes.

    Raises:
        ValueError: With the line and the cause.
    """
    schema = () if model is None else model.extractor.schema
    of_series = [field.kind for field in schema] == ["series"]
    if not (target or drop or series) and (model is None or (of_series and header)):
        return read_archive(Path(path))
    X, y = split_target(_table(path, target, header), target, drop)
    if of_series and X.shape[1] > schema[0].longest:
        # A label or an id would pass for one more value of each series.
        raise ValueError(
            f"{path} has {X.shape[1]:,} columns, but the model's series had at most "
            f"{schema[0].longest:,} values. Name the others with --target or --drop. Series that "
            "really are longer can come in a .ts file."
        )
    if series or of_series:
        return Labelled(series_in_rows(X, path), y, None)
    # Without its labels, a file with no header numbers its one column differently.
    alone = len(schema) == X.shape[1] == 1 and not header
    return Labelled(X.iloc[:, 0] if alone else X, y, None)


def read_series(
    path: str | Path,
    target: str | None = None,
    drop: Sequence[str] | None = None,
    *,
    header: bool = True,
) -> pd.Series:
    """Read one long series for `forecast`: `target`, or else the table's only column of numbers.

    The first column of dates becomes its index; if it has no name, `drop` knows it as "index". The
    arguments are those of `read_objects`.
    """
    table = _table(path, target, header, labels=True)
    kept, _ = split_target(table, None, drop)
    if target is None:
        sample = kept.sample(min(len(kept), _SAMPLED_ROWS), random_state=np.random.default_rng(0))
        numbers = [name for name in kept if _kinds.of_column(sample[name]) == "number"]
        if len(candidates := numbers or list(kept)) > 1:
            names = listed([repr(name) for name in candidates])
            raise ValueError(f"Name the column to forecast with --target: there are {names}.")
        (target,) = candidates
    series = kept[find_column(kept, target)]
    # A cell's message names its line, so this comes before the dates take the lines' place.
    inputs.numeric(series, "series")
    if len(table.columns) == 1:
        _refuse_gaps(table.index, path)
    for name, column in table.select_dtypes("integer").items():
        # Years, and days written as 20240131, are read as numbers.
        if name != series.name and re.search("year|date", name, re.IGNORECASE):
            dates = _dates.parsed(column.astype(str)) if column.is_monotonic_decreasing else None
            if dates is not None:
                _dates.check_oldest_first(dates.dropna())
    for name, column in table.select_dtypes(exclude="number").items():
        if (dates := _dates.parsed(column)) is not None:
            _dates.check_oldest_first(dates.dropna())
            if name not in kept:
                continue
            if dates.hasnans:
                raise ValueError(
                    f"Column {name!r} has no date in {table.index.name} "
                    f"{table.index[dates.isna().argmax()]}. Correct it, or drop the column."
                )
            return series.set_axis(dates)
    return series


def _refuse_gaps(lines: pd.Index, path: str | Path) -> None:
    """In a lone column, an empty cell is an empty line. To skip it would shift every season."""
    steps = np.diff(lines)
    # Some programs leave an empty line after each row.
    if len(steps) and (gaps := steps > steps.min()).any():
        raise ValueError(
            f"{path}, line {lines[gaps.argmax()] + steps.min()} is empty, and so may be a missing "
            "value. Fill it in, or delete the line."
        )


def _table(
    path: str | Path, target: str | None, header: bool, labels: bool = False
) -> pd.DataFrame:
    """The table, or a message that says which option does not suit the file."""
    try:
        table = read_table(path, header=header, labels=labels)
        if target is not None:
            find_column(table, target)
    except ValueError as error:
        if str(path).endswith((".ts", ".ts.gz")):
            raise ValueError(
                f"{path} is a .ts file, and no table. Leave out --target, --drop, --series and "
                "--horizon. With --model, leave out --no-header, and give a model of series."
            ) from None
        # A target that is a number suggests that the first row holds no names.
        if header and (target or "").isdigit():
            raise ValueError(f"{error} If the file has no names, add --no-header.") from None
        raise
    return table
