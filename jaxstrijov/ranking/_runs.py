"""A run: the documents that a ranker retrieved, with their scores."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxstrijov.ranking import _fields, _records
from jaxstrijov.ranking._qrels import checked_pair

Run = dict[str, dict[str, float]]
"""The score of each retrieved document, for each query."""

# trec_eval keeps scores in float32, where all that are larger would tie.
_LARGEST = float(np.finfo(np.float32).max)


def as_run(given: Any) -> Run:
    """Read `{query: {document: score}}`, or a DataFrame whose columns name those three."""
    run: Run = {}
    if hasattr(given, "itertuples"):
        for place, record in _records.from_frame(given, "The run, row {}".format):
            query, document, score = _fields.pair_and_value(record, "score", place)
            add_result(run, query, document, score, place)
    elif isinstance(given, Mapping) and all(hasattr(found, "items") for found in given.values()):
        for query, found in given.items():
            if str(query) not in run and (scores := _at_once(found)) is not None:
                run[str(query)] = scores
                continue
            for document, score in found.items():
                add_result(run, query, document, score, f"The run, query {query!r}")
    else:
        raise ValueError(
            "A run must be {query: {document: score}}, as read_run gives, or a DataFrame. For "
            'compare, name it: {"my run": run}.'
        )
    return run


def _at_once(found: Any) -> dict[str, float] | None:
    """One query's scores, or None if any may be at fault."""
    if not isinstance(found, Mapping):
        return None
    try:
        scores = dict(zip(map(str, found), map(float, found.values()), strict=True))
    except (TypeError, ValueError, OverflowError):
        return None
    sound = len(scores) == len(found) and sum(map(abs, scores.values())) <= _LARGEST
    return scores if sound else None


def add_result(run: Run, query: Any, document: Any, score: Any, place: object) -> None:
    """Record one retrieved document."""
    query, document = checked_pair(query, document, place)
    try:
        value = float(score)
    except (TypeError, ValueError, OverflowError):
        value = math.nan
    if not abs(value) <= _LARGEST:
        raise ValueError(
            f"{place}: expected a score, finite and not beyond float32, but found "
            f"{str(score)[:40]!r}."
        )
    if document in (scores := run.setdefault(query, {})):
        raise ValueError(f"{place}: query {query!r} lists document {document!r} twice.")
    scores[document] = value
