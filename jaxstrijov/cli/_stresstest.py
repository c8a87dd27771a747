"""`jaxstrijov stresstest`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxstrijov.cli._options import Drop, Json, Out, Seed, Selectors, Tuning, entries
from jaxstrijov.cli._output import show

_BLOCK = re.compile(r"\s*(?P<name>\w+)\s*:\s*(?P<size>[0-9]{1,18})\s*")


def _sweep(text: str) -> Any:
    return typer.Option(metavar="X,...", help=text)


def stresstest(
    like: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Plant a known truth in this table's columns."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The table's target, which is no feature.")
    ] = None,
    drop: Drop = None,
    paper: Annotated[bool, typer.Option("--paper", help="Use the paper's own settings.")] = False,
    selectors: Selectors = None,
    designs: Annotated[
        list[str] | None,
        typer.Option(
            "--designs",
            "--design",
            metavar="NAME,...",
            help="inadequate_correlated, adequate_random, adequate_redundant, adequate_correlated "
            "(the default four), autoregressive, or blocks of the four as NAME:10+NAME:40.",
        ),
    ] = None,
    k: Annotated[list[str] | None, _sweep("Collinearity, from 0 to 1.  [default: 0.2,0.8]")] = None,
    snr: Annotated[list[str] | None, _sweep("Signal-to-noise ratio.  [default: 4]")] = None,
    s0: Annotated[list[str] | None, _sweep("Error bound for d.  [default: 0.5]")] = None,
    replicates: Annotated[int | None, typer.Option(help="Data sets each.  [default: 50]")] = None,
    rows: Annotated[int | None, typer.Option(help="Rows of a data set.  [default: 1000]")] = None,
    features: Annotated[int | None, typer.Option(help="Its columns.  [default: 50]")] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Orthonormal directions, no noise.")
    ] = False,
    tuning: Tuning = None,
    folds: Annotated[int | None, typer.Option(help="Folds for tuning by cv.  [default: 5]")] = None,
    seed: Seed = 0,
    as_json: Json = False,
    out: Out = None,
) -> None:
    """Find which feature selector survives collinear data.

    Every selector sees the same simulated data sets, whose truth is known.

    \b
    Examples:
      jaxstrijov stresstest
      jaxstrijov stresstest --like spectra.csv --target octane --out results
      jaxstrijov stresstest --designs adequate_correlated --k 0.2,0.5,0.8,0.95
    """  # noqa: D301
    given = {
        "selectors": entries(selectors),
        "designs": [_recipe(entry) for entry in entries(designs)],
        "k": _numbers(k, "k"),
        "snr": _numbers(snr, "snr"),
        "s0": _numbers(s0, "s0"),
        "replicates": replicates,
        "rows": rows,
        "features": features,
        "exact": exact or None,
        "tuning": tuning,
        "folds": folds,
    }
    options: dict[str, Any] = {
        name: value for name, value in given.items() if value not in (None, [])
    }
    if like is None and (target is not None or drop):
        raise ValueError("--target and --drop name columns of a table. Give it with --like FILE.")
    if like is not None and target is None:
        raise ValueError(
            "--like needs --target COLUMN, so that the target is not taken for a feature."
        )
    if paper:
        _refuse("--paper", {*options, *["like"] * bool(like)} - {"selectors", "replicates", "s0"})
    elif like is not None:
        _refuse("--like", {*options} & {"designs", "k", "rows", "features", "exact"})

    from jaxstrijov import stresstest

    if like is not None:
        from jaxstrijov._base.tables import read_table, split_target

        options["designs"] = stresstest.planted(split_target(read_table(like), target, drop)[0])
    test = (stresstest.paper if paper else stresstest.run)(seed=seed, **options)
    tables = {"summary": test.summary(), "winners": test.winners()}
    details = {"replicates": test.to_frame()} if out else {}
    show(
        "stresstest",
        test,
        tables=tables,
        details=details,
        as_json=as_json,
        out=out,
        source=like,
    )


def _refuse(option: str, others: set[str]) -> None:
    if others:
        raise ValueError(f"{option} leaves no choice of --{min(others)}. Give one or the other.")


def _numbers(words: list[str] | None, name: str) -> list[float]:
    try:
        return [float(entry) for entry in entries(words)]
    except ValueError:
        raise ValueError(
            f"--{name} takes numbers, such as 0.2,0.8, not {','.join(words or [])!r}."
        ) from None


def _recipe(entry: str) -> str | dict[str, int]:
    """A design's name, or the blocks of NAME:10+NAME:40."""
    if ":" not in entry and "+" not in entry:
        return entry
    blocks = [_BLOCK.fullmatch(block) for block in entry.split("+")]
    sizes = {block["name"]: int(block["size"]) for block in blocks if block}
    if len(sizes) < len(blocks):
        raise ValueError(
            f"Cannot read the mixture {entry!r}. Give each block once, with its number of columns, "
            "as in adequate_redundant:10+inadequate_correlated:40."
        )
    return sizes
