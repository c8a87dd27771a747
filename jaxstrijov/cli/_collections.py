"""What `discover` and `evaluate` share: the options that read a collection, and the exports."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jaxstrijov._base import files

if TYPE_CHECKING:
    from jaxstrijov.ranking import Collection
    from jaxstrijov.superposition import Formula

Depth = Annotated[int, typer.Option(min=0, help="Documents that count for a query; 0 for all.")]
Language = Annotated[str, typer.Option(help="The language of the stemmer, or 'none'.")]
StopWords = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Words to drop; # or | begins a comment.  [default: English function words]",
    ),
]
Split = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Which judgements, if there are several.  [default: test]"),
]


def read(folder: str, language: str, stop_words: Path | None, split: str | None) -> "Collection":
    """Read a collection as the options say."""
    from jaxstrijov import ranking
    from jaxstrijov._base.decoding import read_text

    # Lucene's lists begin a comment with #, and Snowball's with |.
    words = None if stop_words is None else [re.sub(r"[#|][^\r\n]*", "", read_text(stop_words))]
    analyzer = ranking.Analyzer(None if language.lower() == "none" else language.lower(), words)
    return ranking.read_collection(folder, analyzer, split=split)


def export(formula: "Formula", analyzer: Any, stem: Path) -> None:
    """Write STEM.tex and, if a search engine can use the formula, STEM_opensearch.json."""
    from jaxstrijov import ranking

    with files.atomic(stem.with_suffix(".tex")) as scratch:
        scratch.write_text(f"${formula.latex()}$\n", "utf-8")
    index = stem.with_name(f"{stem.name}_opensearch.json")
    if ranking.engine_objection(formula):
        # One from an earlier run would be taken for this formula's.
        index.unlink(missing_ok=True)
        return
    with files.atomic(index) as scratch:
        scratch.write_text(json.dumps(ranking.to_opensearch(formula, analyzer), indent=2) + "\n")
