"""`jaxstrijov evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jaxstrijov._base.text import printable
from jaxstrijov.cli._collections import Depth, Language, Split, StopWords, export, read
from jaxstrijov.cli._options import Json, Out
from jaxstrijov.cli._output import show


def evaluate(
    folder: Annotated[
        str, typer.Argument(metavar="FOLDER", help="A collection, or an id of ir_datasets.")
    ],
    formula: Annotated[
        list[str] | None,
        typer.Option(
            metavar="F", help="Over x, y, tf, length, idf, cf, burst, qtf. Repeat for more."
        ),
    ] = None,
    run: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A run to measure, as TREC or a table. Repeat for more."),
    ] = None,
    depth: Depth = 1000,
    language: Language = "english",
    stop_words: StopWords = None,
    split: Split = None,
    as_json: Json = False,
    out: Out = None,
) -> None:
    """Measure ranking formulas or runs beside BM25, LGD and Dirichlet.

    Gives MAP, nDCG@10 and P@10 as trec_eval does, and a paired test against BM25. --out also
    writes each formula as a TREC run, as LaTeX and as the settings of an OpenSearch index.

    Example: jaxstrijov evaluate cranfield --formula "idf * log1p(x)"
    """
    from jaxstrijov import batch, ranking

    formulas = list(dict.fromkeys(map(ranking.parse, formula or [])))
    rankers: dict[str, Any] = {str(parsed): parsed for parsed in formulas}
    rankers |= {f"run {path}": ranking.read_run(path) for path in run or []}
    targets = [out / f"evaluate_{n}.run" for n in range(1, len(formulas) + 1)] if out else []
    for path in run or []:
        if any(target.exists() and target.samefile(path) for target in targets):
            raise ValueError(f"--out would overwrite the input {path}. Choose another folder.")
    collection = read(folder, language, stop_words, split)
    found = ranking.compare(rankers, collection, depth or None)
    show(
        "evaluate",
        found,
        tables={"rankers": found.to_frame()},
        details={"by_query": found.by_query()},
        values={"queries": len(found.queries), "documents": collection.size},
        as_json=as_json,
        out=out,
    )
    for parsed, target in zip(formulas, targets if batch.is_leader() else [], strict=False):
        export(parsed, collection.analyzer, target.with_suffix(""))
        try:
            ranking.write_run(ranking.rank(parsed, collection, depth or None), target)
        except ValueError as error:
            # Ids with spaces cost this file alone. An earlier one would be taken for it.
            target.unlink(missing_ok=True)
            typer.echo(printable(f"{target} is not written. {error}"), err=True)
