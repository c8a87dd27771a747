"""`jaxstrijov features`."""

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
    from jaxstrijov import batch

    reader = _Reader(target, drop, not no_header, series)
    settings = {
        "primitives": primitives,
        "task": task,
        "method": method,
        "steps": steps or None,
    }
    if model is not None:
        others = {"test": test, "horizon": horizon, "period": period, "save": save}
        _refuse("with --model, which fits nothing", **others, **settings)
        outcome = _predict(reader, file, model, out)
    elif horizon is not None:
        _refuse("with --horizon", test=test, series=series or None, **settings)
        _check_save(save, file)
        outcome = _forecast(reader, file, horizon, period, seed)
    else:
        _refuse("without --horizon", period=period)
        _check_save(save, file, test)
        outcome = _fit(reader, file, test, {**settings, "steps": steps, "seed": seed}, out, save)
    if save is not None and batch.is_leader():
        outcome.model.save(save)
    result, tables, details, _ = outcome
    show(
        "features",
        result,
        tables=tables,
        details=details,
        as_json=as_json,
        out=out,
        source=file,
    )


class _Outcome(NamedTuple):
    result: Any
    tables: dict[str, Any]
    details: dict[str, Any]
    model: Any


class _Reader(NamedTuple):
    """The options that say how to read a file."""

    target: str | None
    drop: list[str] | None
    header: bool
    series: bool

    def objects(self, path: Path, *, table: bool = False) -> Any:
        """A table if an option or a model says so, and otherwise a file of the archives."""
        from jaxstrijov import features
        from jaxstrijov._base import inputs
        from jaxstrijov._base.tables import split_target

        if not (table or self.target or self.drop or self.series):
            return features.read_archive(path)
        X, y = split_target(self._table(path), self.target, self.drop)
        objects = inputs.numeric(X, str(path), finite=False) if self.series else X
        return features.Labelled(objects, y, None)

    def column(self, path: Path) -> Any:
        """The one series to forecast: the target, or else the table's only column of numbers."""
        from jaxstrijov._base.tables import find_column, split_target

        table = self._table(path)
        _check_oldest_first(table, path)
        table, _ = split_target(table, None, self.drop)
        if self.target is not None:
            return table[find_column(table, self.target)]
        numbers = table if table.shape[1] == 1 else table.select_dtypes("number")
        if numbers.shape[1] != 1:
            raise ValueError("Name the column to forecast with --target.")
        return numbers.iloc[:, 0]

    def _table(self, path: Path) -> Any:
        """The table. A target that is a number suggests that its first row holds no names."""
        from jaxstrijov._base.tables import find_column, read_table

        try:
            table = read_table(path, header=self.header)
            if self.target is not None:
                find_column(table, self.target)
        except ValueError as error:
            if self.header and (self.target or "").isdigit():
                raise ValueError(f"{error} If the file has no names, add --no-header.") from None
            raise
        return table


def _check_oldest_first(table: Any, path: Path) -> None:
    """Many exports put the newest row first, and their forecast would run into the past."""
    import pandas as pd

    for name, ends in table.select_dtypes(exclude="number").iloc[[0, -1]].items():
        first, last = pd.to_datetime(ends, errors="coerce", format="ISO8601", utc=True)
        if first > last:
            raise ValueError(
                f"{path}: column {name!r} runs from {ends.iloc[0]} back to {ends.iloc[1]}. Sort "
                "the rows with the oldest first."
            )


def _refuse(reason: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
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
    reader: _Reader,
    file: Path,
    test: Path | None,
    settings: dict[str, Any],
    out: Path | None,
    save: Path | None,
) -> _Outcome:
    from jaxstrijov import features
    from jaxstrijov._base import inputs

    known: dict[str, Any] = {**features.PRIMITIVES, "statistics": features.statistics}
    names = dict.fromkeys(entries(settings["primitives"]))
    settings["primitives"] = [
        known[inputs.choice(n, "A primitive", known)]() for n in names
    ] or None
    if test is not None and test.samefile(file):
        raise ValueError("--test names the training file. Leave it out to hold out a quarter.")
    training, *tested = (reader.objects(path) for path in (file, test) if path)
    if any(part.y is None for part in (training, *tested)):
        raise ValueError("Fitting and testing need labels. For a table, name them with --target.")
    settings["task"] = settings["task"] or training.task
    if tested or out or save:
        model = features.fit(training.objects, training.y, **settings)
    if tested:
        found = model.evaluate(tested[0].objects, tested[0].y)
    else:
        found = features.hold_out(training.objects, training.y, **settings)
        # The quality is that of the model without the held-out part. All else is of the final one.
        found = found.beside(model) if out or save else found
    model = found.model
    tables = {"quality": found.to_frame(), "importance": model.importance()}
    details = {}
    if out is not None:
        details["importance"] = model.importance(None)
        details["design"] = model.design_frame(training.objects, training=True)
        if any(block.primitive.name == "evidence" for block in model.extractor.blocks):
            details["evidence"] = model.evidence()
    return _Outcome(found, tables, details, model)


def _forecast(reader: _Reader, file: Path, horizon: int, period: int | None, seed: int) -> _Outcome:
    from jaxstrijov import features

    tried = features.rolling_origin(reader.column(file), horizon, seed=seed, period=period)
    tables = {"quality": tried.to_frame(), "forecast": tried.forecaster.to_frame()}
    return _Outcome(tried, tables, {}, tried.forecaster)


def _predict(reader: _Reader, file: Path, saved: Path, out: Path | None) -> _Outcome:
    from jaxstrijov import features

    model = features.load(saved)
    if isinstance(model, features.Forecaster):
        model = model.after(reader.column(file))
        return _Outcome(model, {"forecast": model.to_frame()}, {}, model)
    schema = model.extractor.schema
    if len(schema) == 1 and schema[0].kind == "series" and (reader.target or reader.drop):
        reader = reader._replace(series=True)
    objects, y, _ = reader.objects(file, table=schema[0].kind != "series")
    if reader.series and objects.shape[1] > schema[0].longest > 0:
        # A label or an id would pass for one more value of each series.
        raise ValueError(
            f"{file} has {objects.shape[1]:,} columns, but the model's series had at most "
            f"{schema[0].longest:,} values. Name the others with --target or --drop. Series that "
            "really are longer can come in a .ts file."
        )
    if len(schema) == 1 and not reader.header and len(getattr(objects, "columns", ())) == 1:
        # Without its labels, a file with no header numbers its one column differently.
        objects = objects.iloc[:, 0]
    result = model.predictions(objects)
    tables = {"predictions": result.to_frame()}
    if y is not None:
        result = model.evaluate(objects, y)
        tables["quality"] = result.to_frame()
    return _Outcome(result, tables, {"design": model.design_frame(objects)} if out else {}, model)
