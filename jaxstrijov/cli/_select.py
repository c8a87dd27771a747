"""`jaxstrijov select`."""

from typing import Annotated

import typer

from jaxstrijov.cli._options import (
    Drop,
    File,
    Json,
    Out,
    Seed,
    Selectors,
    Target,
    Tuning,
    entries,
)
from jaxstrijov.cli._output import show


def select(
    file: File,
    target: Target,
    drop: Drop = None,
    selectors: Selectors = None,
    resamples: Annotated[int, typer.Option(help="Resamples for the features' frequencies.")] = 100,
    tuning: Tuning = None,
    folds: Annotated[int, typer.Option(help="Folds for tuning by cv.")] = 5,
    seed: Seed = 0,
    as_json: Json = False,
    out: Out = None,
) -> None:
    """Select features from a table, with every selector.

    Shows each selector's features, its held-out error, and how often it chooses each feature over
    resamples of the rows.

    \b
    Example:
      jaxstrijov select spectra.csv --target octane --drop id --out results
    """  # noqa: D301
    from jaxstrijov import selection
    from jaxstrijov._base.tables import read_table, split_target

    X, y = split_target(read_table(file), target, drop)
    methods = entries(selectors) or selection.SELECTORS
    result = selection.compare(
        X, y, methods, resamples=resamples, seed=seed, tuning=tuning, folds=folds
    )
    tables = {"summary": result.summary(), "features": result.to_frame()}
    show("select", result, tables=tables, as_json=as_json, out=out, source=file)
