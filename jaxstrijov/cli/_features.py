"""`jaxstrijov features`."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from jaxstrijov.cli._options import Drop, Json, Out, Seed, entries
from jaxstrijov.cli._output import show


def features(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table, or a .ts or .tsv file of series.")
    ],
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of a table to predict.")
    ] = None,
    drop: Drop = None,
    no_header: Annotated[
        bool, typer.Option("--no-header", help="The table has no names. Call its columns 1, 2, ...")
    ] = False,
    series: Annotated[
        bool, typer.Option("--series", help="Each row of the table is one series.")
    ] = False,
    test: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Evaluate on this file.  [default: a quarter of FILE]"),
    ] = None,
    primitives: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,...", help="Such as statistics, kernels, shapelets or words."),
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="classification|regression")] = None,
    method: Annotated[str | None, typer.Option(metavar="ridge|logistic")] = None,
    steps: Annotated[int, typer.Option(help="Steps of learning the primitives by gradient.")] = 0,
    horizon: Annotated[
        int | None, typer.Option(help="Forecast the target column this many steps ahead.")
    ] = None,
    period: Annotated[
        int | None, typer.Option(help="The forecast's longest season.  [default: found]")
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the model here.")] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fit nothing: predict with this model.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
    out: Out = None,
) -> None:
    """Fit a linear model to features of series, texts or applications.

    Reports its quality on held-out objects beside a naive baseline, and its most important
    features. --out also writes the design matrix. The saved model is fitted to all of FILE.

    \b
    Examples:
      jaxstrijov features GunPoint_TRAIN.ts --test GunPoint_TEST.ts
      jaxstrijov features loans.csv --target default --drop id --save loans.npz
      jaxstrijov features new_loans.csv --model loans.npz --out predictions
      jaxstrijov features demand.csv --target load --horizon 48
    """  # noqa: D301
    from jaxstrijov import batch, features

    columns: dict[str, Any] = {"target": target, "drop": drop, "header": not no_header}
    read_series = functools.partial(features.read_series, file, **columns)
    read_objects: Any = functools.partial(features.read_objects, series=series, **columns)
    names = list(dict.fromkeys(entries(primitives))) or None
    settings = {"primitives": names, "task": task, "method": method, "steps": steps}
    if model is not None:
        others = {"test": test, "horizon": horizon, "period": period, "save": save}
        _refuse("with --model, which fits nothing", **others, **settings)
        loaded = features.load(model)
        if isinstance(loaded, features.Forecaster):
            loaded = loaded.after(read_series())
            outcome = _Outcome(loaded, {"forecast": _forecast(loaded)}, {}, loaded)
        else:
            outcome = _predict(loaded, read_objects(file, model=loaded), out)
    elif horizon is not None:
        _refuse("with --horizon", test=test, series=series, **settings)
        _check_save(save, file)
        tried = features.rolling_origin(read_series(), horizon, seed=seed, period=period)
        tables = {"quality": tried.to_frame(), "forecast": _forecast(tried.forecaster)}
        outcome = _Outcome(tried, tables, {}, tried.forecaster)
    else:
        _refuse("without --horizon", period=period)
        _check_save(save, file, test)
        outcome = _fit(read_objects, file, test, settings | {"seed": seed}, out, save)
    if save is not None and batch.is_leader():
        outcome.model.save(save)
    result, tables, details, _ = outcome
    show("features", result, tables=tables, details=details, as_json=as_json, out=out, source=file)


class _Outcome(NamedTuple):
    result: Any
    tables: dict[str, Any]
    details: dict[str, Any]
    model: Any


def _refuse(reason: str, **options: Any) -> None:
    for name, value in options.items():
        if value:
            raise ValueError(f"--{name} has no use {reason}. Leave it out.")


def _check_save(save: Path | None, *sources: Path | None) -> None:
    """Fail before the work, not after it."""
    if save is None:
        return
    if save.is_dir() or not save.parent.is_dir():
        raise ValueError(f"--save needs a file's name in a folder that exists, not {save}.")
    if save.exists() and any(save.samefile(source) for source in sources if source):
        raise ValueError(f"--save would overwrite the input {save}. Choose another name.")


def _fit(
    read: Callable[[Path], Any],
    file: Path,
    test: Path | None,
    settings: dict[str, Any],
    out: Path | None,
    save: Path | None,
) -> _Outcome:
    from jaxstrijov import features

    if test is not None and test.samefile(file):
        raise ValueError("--test names the training file. Leave it out to hold out a quarter.")
    objects, y, task = read(file)
    with _naming(test):
        tested = test and read(test)
    if y is None or (tested and tested.y is None):
        raise ValueError("Fitting and testing need labels. For a table, name them with --target.")
    settings = settings | {"task": settings["task"] or task}
    if tested:
        fitted = features.fit(objects, y, **settings)
        with _naming(test):
            found = fitted.evaluate(tested.objects, tested.y)
    else:
        found = features.hold_out(objects, y, refit=bool(out or save), **settings)
    model = found.model
    tables = {"quality": found.to_frame(), "importance": model.importance()}
    details = {}
    if out is not None:
        details["importance"] = model.importance(None)
        details["design"] = _design(model.design_frame(objects, training=True))
        if len(evidence := model.evidence()):
            details["evidence"] = evidence
    return _Outcome(found, tables, details, model)


@contextlib.contextmanager
def _naming(test: Path | None) -> Iterator[None]:
    """With two files, a message must say in which of them its column or its line is."""
    try:
        yield
    except ValueError as error:
        if str(test) in str(error):
            raise
        raise ValueError(f"{test}: {error}") from None


def _predict(model: Any, new: Any, out: Path | None) -> _Outcome:
    result = model.predictions(new.objects)
    tables = {"predictions": result.to_frame().reset_index()}
    if new.y is not None:
        result = model.evaluate(new.objects, new.y)
        tables["quality"] = result.to_frame()
    details = {"design": _design(model.design_frame(new.objects))} if out else {}
    return _Outcome(result, tables, details, model)


def _forecast(forecaster: Any) -> Any:
    """JSON has no type for dates."""
    frame = forecaster.to_frame()
    return frame.astype({"date": str}) if "date" in frame else frame


def _design(frame: Any) -> Any:
    """A dense design holds features alone. A sparse one's entries need their objects."""
    return frame.reset_index() if list(frame.columns) == ["feature", "value"] else frame
