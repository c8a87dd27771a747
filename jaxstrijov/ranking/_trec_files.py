"""Files of judgements, and TREC run files."""

import collections
import itertools
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from jaxstrijov._base import decoding, files
from jaxstrijov.ranking._lines import Place, lines
from jaxstrijov.ranking._qrels import Qrels, add_judgement, named_columns

Run = dict[str, dict[str, float]]
"""The score of each retrieved document, for each query."""

_LAYOUTS = {
    4: "query, iteration, document and grade",
    3: "query, document and grade",
    2: "query and document",
}
# The layout is that of most of the first lines, so that one bad line cannot decide it.
_HEAD_LINES = 50
_ZERO = re.compile(r"0+(\.0*)?")


def _fields(path: Path) -> Iterator[tuple[Place, list[str]]]:
    """Rows split at white space, or else as a spreadsheet saves them."""
    for place, line in lines(decoding.read_text(path), path):
        fields = line.split()
        if len(fields) == 1 or fields[0].endswith((",", ";")):
            fields = re.split("[,;]", line.rstrip(",;"))
        if any(fields := [field.strip('" \t') for field in fields]):
            yield place, fields


def _judgement_fields(path: Path) -> Iterator[tuple[Place, list[str]]]:
    """The rows; under a header, just the columns that it names, in the usual order."""
    rows = _fields(path)
    for place, header in itertools.islice(rows, 1):
        if not (columns := named_columns(tuple(header), place)):
            yield place, header
            yield from rows
        for here, fields in rows:
            if len(fields) != len(header):
                raise ValueError(f"{here}: expected {len(header)} fields, as in the header.")
            yield here, [fields[column] for column in columns]


def read_qrels(path: str | Path) -> Qrels:
    """Read judgements, plain or gzip, as `{query: {document: grade}}`.

    A line is `query iteration document grade` (TREC), `query document grade` (BEIR, Cranfield), or
    a relevant `query document`, which SMART follows with two zeros. A header may name the columns.

    Raises:
        ValueError: For a malformed line, which it names.
    """
    rows = _judgement_fields(path := Path(path))
    head = list(itertools.islice(rows, _HEAD_LINES))
    if not head:
        raise ValueError(f"{path} holds no judgements.")
    widths = collections.Counter(len(fields) for _, fields in head if len(fields) in _LAYOUTS)
    width = max(widths, key=widths.__getitem__, default=4)
    smart = 2 * sum(_ends_in_zeros(fields) for _, fields in head) > len(head)
    qrels: Qrels = {}
    for place, fields in itertools.chain(head, rows):
        if len(fields) > width and fields[width].startswith("#"):
            fields = fields[:width]
        if len(fields) != width or not all(fields) or (smart and not _ends_in_zeros(fields)):
            layout = "query, document and two zeros" if smart else _LAYOUTS[width]
            raise ValueError(f"{place}: expected {layout}, but found {' '.join(fields)[:80]!r}.")
        document, grade = (fields[1], 1) if smart or width == 2 else fields[-2:]
        add_judgement(qrels, fields[0], document, grade, place)
    return qrels


def _ends_in_zeros(fields: list[str]) -> bool:
    return len(fields) == 4 and all(map(_ZERO.fullmatch, fields[2:]))


def read_run(path: str | Path) -> Run:
    """Read lines of `query Q0 document rank score tag`. As in trec_eval, the rank is ignored."""
    run: Run = {}
    for place, fields in _fields(path := Path(path)):
        try:
            query, _, document, _, text, _ = fields[:6]
            score = float(text)
        except ValueError:
            score = math.nan
        if not math.isfinite(score):
            raise ValueError(
                f"{place}: expected query, Q0, document, rank, a finite score and a tag, but found "
                f"{' '.join(fields)[:80]!r}."
            )
        if document in (scores := run.setdefault(query, {})):
            raise ValueError(f"{place}: query {query!r} lists document {document!r} twice.")
        scores[document] = score
    if not run:
        raise ValueError(f"{path} holds no results.")
    return run


def write_run(
    run: Mapping[str, Mapping[str, float]], path: str | Path, tag: str = "jaxstrijov"
) -> None:
    """Write a TREC run file, ranked as trec_eval ranks it."""
    with files.atomic(Path(path)) as scratch, scratch.open("w", encoding="utf-8") as file:
        for query, scores in run.items():
            ranked = sorted(((np.float32(s), str(d)) for d, s in scores.items()), reverse=True)
            for rank, (score, document) in enumerate(ranked, 1):
                # Nine digits tell any two float32 numbers apart.
                line = f"{query} Q0 {document} {rank} {score:.9g} {tag}"
                if line.count(" ") != 5 or len(line.split()) != 6 or not line.isprintable():
                    raise ValueError(f"A run file's ids and tag must be single words: {line!r}.")
                file.write(line + "\n")
