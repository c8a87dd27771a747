"""`jaxstrijov subsets`."""

from typing import Annotated

import typer

from jaxstrijov.cli._options import Drop, File, Json, Out, Seed, Target
from jaxstrijov.cli._outcomes import Categorical, Event, read_patients
from jaxstrijov.cli._output import show


def subsets(
    file: File,
    target: Target,
    drop: Drop = None,
    categorical: Categorical = None,
    event: Event = None,
    max_size: Annotated[
        int | None, typer.Option(help="The most features in a subset.  [default: all]")
    ] = None,
    criterion: Annotated[
        str, typer.Option(metavar="auc|bic", help="How to rank subsets. BIC prefers small ones.")
    ] = "auc",
    keep: Annotated[int, typer.Option(help="How many of the best subsets to keep.")] = 20,
    repeats: Annotated[
        int | None,
        typer.Option(
            help="Rounds of 5-fold cross-validation for the honest AUC; 0 for none.  "
            "[default: 10, down to 1 for a large search]"
        ),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
    out: Out = None,
) -> None:
    """Find the features that best predict a yes-or-no outcome.

    Fits a logistic model to every subset of the features. The winner's AUC flatters it, so the
    whole search is repeated inside cross-validation for an honest AUC.

    Example: jaxstrijov subsets pilot.csv --target relapse --drop id --max-size 4
    """
    from jaxstrijov import logistic

    search = logistic.search_subsets(
        **read_patients(file, target, drop, categorical, event),
        max_size=max_size,
        criterion=criterion.lower(),
        keep=keep,
        repeats=repeats,
        seed=seed,
    )
    show(
        "subsets",
        search,
        tables={table: search.to_frame(table) for table in ("top", "sizes", "features", "model")},
        details={"roc": search.to_frame("roc")},
        values={
            "event": search.roc.event,
            "best": search.best,
            "apparent_auc": search.apparent_auc,
            "honest_auc": search.honest_auc,
            "cutoff": search.roc.cutoff,
            "subsets": search.counts.sum(),
        },
        as_json=as_json,
        out=out,
        source=file,
    )
