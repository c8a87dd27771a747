"""A study's result on the terminal, as JSON, and as files."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from jaxstrijov._base import files

if TYPE_CHECKING:
    import pandas as pd

    from jaxstrijov._base.reports import Report


def show(
    name: str,
    result: Any,
    *,
    tables: Mapping[str, "pd.DataFrame"],
    details: Mapping[str, "pd.DataFrame"] | None = None,
    values: Mapping[str, Any] | None = None,
    as_json: bool,
    out: Path | None,
    source: Path | None = None,
) -> None:
    """Print a result's report or its JSON, and write its tables and its plot.

    Args:
        name: The command's name, with which every file name begins.
        result: A study, with `report()` and `plot()`.
        tables: What `--json` prints as lists of records, and `--out` writes as NAME_KEY.csv.
        details: Long tables, which only `--out` writes.
        values: Single figures for the JSON.
        as_json: Print JSON in place of the report.
        out: The folder for the files, if any.
        source: The file that was read, which is never overwritten.
    """
    from jaxstrijov import batch

    if not batch.is_leader():
        return
    # The other processes do not draw, so a batch behind a report or a plot stays on this one.
    with batch.locally():
        # Each gets its chance: a closed pipe must not cost the files, nor a full disk the report.
        try:
            _print(result.report(), tables, values or {}, as_json)
        finally:
            if out is not None:
                _write(name, result, {**tables, **(details or {})}, out, source)


def _print(
    report: "Report", tables: Mapping[str, "pd.DataFrame"], values: Mapping[str, Any], as_json: bool
) -> None:
    from rich.console import Console

    if as_json:
        notes = [part for part in report.parts if isinstance(part, str)]
        records = {key: frame.to_dict("records") for key, frame in tables.items()}
        document = {"title": report.title, **values, **records, "notes": notes}
        typer.echo(json.dumps(_plain(document), indent=2, allow_nan=False))
    elif (console := Console()).is_terminal:
        console.print(report)
    else:
        typer.echo(str(report))


def _write(
    name: str, result: Any, tables: Mapping[str, "pd.DataFrame"], out: Path, source: Path | None
) -> None:
    paths = {out / f"{name}_{key}.csv": frame for key, frame in tables.items()}
    if source is not None and any(path.exists() and path.samefile(source) for path in paths):
        raise ValueError(f"--out would overwrite the input {source}. Choose another folder.")
    for path, frame in paths.items():
        files.write_csv(frame, path)
    _save_plot(result, out / f"{name}.png")


def _save_plot(result: Any, path: Path) -> None:
    import matplotlib

    matplotlib.use("agg")
    import matplotlib.pyplot as plt

    result.plot()
    with files.atomic(path) as scratch:
        plt.gcf().savefig(scratch, dpi=150)
    plt.close()


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity: what does not exist is null, and infinity is "inf"."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
