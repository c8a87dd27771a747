"""`jaxstrijov samplesize`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jaxstrijov.cli._options import Drop, Json, Out, Seed
from jaxstrijov.cli._outcomes import Categorical, Event, read_patients
from jaxstrijov.cli._output import show

_USAGE = "Give either a pilot, as FILE --target COLUMN, or --parameters, --prevalence and --auc."


def samplesize(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A pilot: a table with a header row.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The pilot's yes-or-no outcome.")
    ] = None,
    drop: Drop = None,
    categorical: Categorical = None,
    event: Event = None,
    parameters: Annotated[
        int | None, typer.Option(help="Without a pilot: coefficients of all candidate features.")
    ] = None,
    prevalence: Annotated[
        float | None, typer.Option(help="Without a pilot: the share with the event, such as 0.2.")
    ] = None,
    auc: Annotated[
        float | None, typer.Option(help="Without a pilot: the AUC of the true model.")
    ] = None,
    slope: Annotated[float, typer.Option(help="The calibration slope to reach.")] = 0.9,
    auc_loss: Annotated[
        float | None, typer.Option(help="A second goal: the most AUC to lose, such as 0.02.")
    ] = None,
    assurance: Annotated[
        float | None,
        typer.Option(help="The share of studies that must meet the goal.  [default: on average]"),
    ] = None,
    replicates: Annotated[
        int | None, typer.Option(help="Simulated studies of each size.  [default: 128 to 2048]")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
    out: Out = None,
) -> None:
    """Say how many patients a logistic model needs.

    Recommends one number, by simulating studies until the model is well calibrated on new patients.
    Keep every candidate feature in the pilot, not only those that it favours.

    Example: jaxstrijov samplesize pilot.csv --target relapse --drop id

    Example: jaxstrijov samplesize --parameters 10 --prevalence 0.2 --auc 0.85
    """
    from jaxstrijov import samplesize as study

    goals: dict[str, Any] = {"slope": slope, "auc_loss": auc_loss, "assurance": assurance}
    goals |= {"replicates": replicates, "seed": seed}
    of_pilot = any(given is not None for given in (file, target, drop, categorical, event))
    if file is not None and target is not None and parameters is prevalence is auc is None:
        plan = study.from_pilot(**read_patients(file, target, drop, categorical, event), **goals)
    elif not of_pilot and parameters is not None and prevalence is not None and auc is not None:
        plan = study.from_summary(parameters=parameters, prevalence=prevalence, auc=auc, **goals)
    else:
        raise ValueError(_USAGE)
    answer = plan.recommended
    show(
        "samplesize",
        plan,
        tables={"methods": plan.to_frame()},
        details={"curves": plan.curves_frame()},
        values={
            "n": answer.n,
            "low": answer.low,
            "high": answer.high,
            "verdict": answer.verdict,
            "note": answer.note,
            **plan.setting._asdict(),
            "assumptions": plan.assumptions,
        },
        as_json=as_json,
        out=out,
        source=file,
    )
