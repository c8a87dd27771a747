"""`jaxstrijov discover`."""

import dataclasses
from typing import Annotated

import typer

from jaxstrijov.cli._collections import Depth, Language, Split, StopWords, export, read
from jaxstrijov.cli._options import Json, Out, Seed, entries
from jaxstrijov.cli._output import show


def discover(
    folders: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FOLDER]...",
            help="Collections, or ids of ir_datasets.  [default: a generated one]",
        ),
    ] = None,
    measure: Annotated[str, typer.Option(metavar="map|ndcg", help="What to maximise.")] = "map",
    depth: Depth = 1000,
    generations: Annotated[
        int | None, typer.Option(help="How long to search.  [default: 40; paper: 700]")
    ] = None,
    max_size: Annotated[
        int | None, typer.Option(help="The most nodes in a formula.  [default: 15; paper: 63]")
    ] = None,
    known: Annotated[
        list[str] | None,
        typer.Option(metavar="FORMULA", help="Start from this formula too. Repeat for more."),
    ] = None,
    leaves: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME,...", help="Of x,y,tf,length,idf,cf,burst,qtf.  [default: all but qtf]"
        ),
    ] = None,
    engine_rules: Annotated[
        bool, typer.Option(help="Allow only formulas that a search engine can use.")
    ] = True,
    paper: Annotated[
        bool, typer.Option("--paper", help="Run the algorithm of Kulunchakov and Strijov (2017).")
    ] = False,
    language: Language = "english",
    stop_words: StopWords = None,
    split: Split = None,
    seed: Seed = 0,
    as_json: Json = False,
    out: Out = None,
) -> None:
    """Find a short ranking formula, and test it against tuned BM25.

    A folder holds documents.csv (id, text), queries.csv (id, text) and qrels.csv (query_id, doc_id,
    relevance); or the same as TSV, JSON, .xlsx, Parquet, TREC, SMART or BEIR files. The
    documents may be a .txt file each. --out also writes the formula as LaTeX and as the settings of
    an OpenSearch index.

    Example: jaxstrijov discover cranfield npl --out found
    """
    from jaxstrijov import batch, ranking, superposition

    changes = {"generations": generations, "max_size": max_size}
    settings = dataclasses.replace(
        superposition.PAPER if paper else ranking.SETTINGS,
        **{name: value for name, value in changes.items() if value is not None},  # type: ignore[arg-type]
    )
    formulas = [ranking.parse(formula) for formula in known or []]
    collections = [read(folder, language, stop_words, split) for folder in folders or []]
    found = ranking.discover(
        collections or ranking.generate_collection(),
        depth or None,
        seed,
        measure=measure,
        settings=settings,
        known=formulas,
        leaves=entries(leaves) or None,
        engine_rules=engine_rules,
        paper=paper,
    )
    show(
        "discover",
        found,
        tables={"front": found.to_frame(), "test": found.test.to_frame()},
        details={"history": found.history.to_frame(), "by_query": found.test.by_query()},
        values={
            "formula": str(found.best),
            "nodes": found.best.size,
            "latex": found.best.latex(),
            "p": found.p_value,
            "tuned_bm25": dict(zip(("k1", "b"), found.bm25, strict=True)),
            "cross_validated": found.cross_validated,
            "engine_objection": found.objection,
        },
        as_json=as_json,
        out=out,
    )
    if out is not None and batch.is_leader():
        analyzer = next(filter(None, (collection.analyzer for collection in collections)), None)
        export(found.best, analyzer, out / "discover")
