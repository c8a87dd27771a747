"""Weight of evidence over the bins and categories of a table's columns."""

import collections
import itertools
import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from jaxstrijov import batch
from jaxstrijov._base import inputs
from jaxstrijov._base.encoding import label
from jaxstrijov.features import _targets
from jaxstrijov.features._frame import Learnt, Primitive, Target, Vocabulary, picklable

_FOLDS = 10
# With no more digits than float64 keeps apart.
_AMOUNT = re.compile(r"[$€£¥]? ?(?P<number>-?\d{1,9}(?:\.\d{1,6})?) ?[$€£¥%]?")
# Beyond this, rounding would overflow.
_MOST_DECIMALS = 200
# By default a column has half the cube root of the rows as bins, within these bounds.
_FEWEST_BINS, _MOST_BINS = 3, 20


@picklable
def evidence(bins: int | None = None, smoothing: float = 10.0) -> Primitive:
    """Each value's weight of evidence: how far its bin or category shifts the target's log odds.

    A bin with n rows and e events has `logit((e + s * p) / (n + s)) - logit(p)`, where p is the
    overall rate and s the smoothing. With many classes there is a column for each. In a regression
    it is the shift of the mean, in standard deviations. Missing values have their own bin, and
    a category that training has seen once or never gets 0. `Model.evidence` prints the table.

    The model is fitted on rows that are encoded by ten-fold cross-fitting, so a column of ids
    carries no signal.

    Args:
        bins: The most bins for a column of numbers, which hold equal shares of the rows. By default
            it grows with the rows, from 3 to 20.
        smoothing: As many rows at the overall rate are added to each bin.
    """
    most = None if bins is None else inputs.count(bins, "bins", 2, 1000)
    smoothing = inputs.number(smoothing, "smoothing", 0, strict=True)

    def learn(generator: np.random.Generator, table: pd.DataFrame, target: Target | None) -> Learnt:
        if target is None:
            raise ValueError("The primitive evidence learns from the target. Pass y.")
        cells = table.size * target.values.shape[1]
        batch.require_memory(8 * cells, f"The evidence for {len(table):,} objects", on_host=True)
        count = most or int(np.clip(round(len(table) ** (1 / 3) / 2), _FEWEST_BINS, _MOST_BINS))
        cuts = [_cuts(column, count) for _, column in table.items()]
        vocabulary: Vocabulary = {"cuts": cuts}
        codes = _bins(table, cuts)
        size = _starts(cuts)[-1] + 1

        def weigh(rows: np.ndarray) -> tuple[np.ndarray, ...]:
            return _weights(codes[rows], target.values[rows], size, smoothing, target)

        folds = _targets.deal(generator, target.strata, _FOLDS)
        training = np.empty((*codes.shape, target.values.shape[1]))
        for fold in np.unique(folds):
            training[folds == fold] = weigh(folds != fold)[0][codes[folds == fold]]
        vocabulary["weights"], vocabulary["rows"], vocabulary["sums"] = weigh(folds >= 0)
        names = [f"evidence of {name}{ending}" for name in table for ending in endings(target)]
        return Learnt(
            names, vocabulary, standardise=False, training=training.reshape(len(table), -1)
        )

    return Primitive("evidence", learn, encode=_encode, takes="table")


def endings(target: Target) -> list[str]:
    """What tells apart the columns of one field."""
    return [""] if target.values.shape[1] == 1 else [f" for {name}" for name in target.labels]


def _cuts(column: pd.Series, bins: int) -> dict[str, list[Any]]:
    """A category's levels, or the upper edges of all but the last bin."""
    if column.dtype != np.float64:
        counts = collections.Counter[str]()
        for value, count in column.value_counts(sort=False).items():
            counts[label(value)] += count
        # A category of one row, such as an id, would only repeat that row's target.
        return {"levels": sorted(level for level, count in counts.items() if level and count > 1)}
    values = column.dropna().to_numpy()
    if len(edges := np.unique(values)) > bins:
        inner = np.quantile(values, np.arange(1, bins) / bins, method="inverted_cdf")
        # Where most rows hold the largest value, it still gets a bin of its own.
        edges = _rounded_up(np.unique([*np.minimum(inner, edges[-2]), edges[-1]]))
    return {"edges": edges[:-1].tolist()}


def _rounded_up(edges: np.ndarray) -> np.ndarray:
    """Edges that people can read, each moved up by at most a hundredth of the narrowest bin."""
    decimals = int(np.clip(2 - np.floor(np.log10(np.diff(edges).min())), 0, _MOST_DECIMALS))
    nearest = np.round(edges, decimals)
    return np.where(nearest < edges, np.round(nearest + 10.0**-decimals, decimals), nearest)


def _starts(cuts: list[dict[str, list[Any]]]) -> list[int]:
    """Where each column's bins begin in one list of all. The first of them holds missing values."""
    sizes = [len(own["levels"]) + 1 if "levels" in own else len(own["edges"]) + 2 for own in cuts]
    return np.cumsum([0, *sizes]).tolist()


def _encode(table: pd.DataFrame, vocabulary: Vocabulary) -> np.ndarray:
    return vocabulary["weights"][_bins(table, vocabulary["cuts"])].reshape(len(table), -1)


def _bins(table: pd.DataFrame, cuts: list[dict[str, list[Any]]]) -> np.ndarray:
    """Each cell's bin, [object, column]. The bin after all the others is for unseen categories."""
    starts = _starts(cuts)
    codes = np.empty(table.shape, np.int32)
    for j, (own, (_, column)) in enumerate(zip(cuts, table.items(), strict=True)):
        if "edges" in own:
            values = column.to_numpy()
            bins = np.where(np.isnan(values), 0, 1 + np.searchsorted(own["edges"], values))
            codes[:, j] = starts[j] + bins
        else:
            found, values = column.array.factorize()
            known = dict(zip(["", *own["levels"]], itertools.count(starts[j])))
            # pandas codes a missing value as -1, which picks the last entry.
            names = [*map(label, values), ""]
            if unseen := [name for name in names if name not in known]:
                amounts = {_amount(level): code for level, code in known.items()}
                known |= {name: amounts.get(_amount(name), starts[-1]) for name in unseen}
            codes[:, j] = np.array([known[name] for name in names])[found]
    return codes


def _amount(level: str) -> float | str:
    """The number that a level such as 01 or 5% becomes in a file where no word stands beside it."""
    found = _AMOUNT.fullmatch(level)
    return level if found is None else float(found["number"] + "e-2" * level.endswith("%"))


def _weights(
    codes: np.ndarray, y: np.ndarray, size: int, smoothing: float, target: Target
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each bin's weights [bin, target], its rows, and its sums of the target."""
    rows = np.bincount(codes.ravel(), minlength=size)
    repeated = (np.repeat(values, codes.shape[1]) for values in y.T)
    sums = np.column_stack([np.bincount(codes.ravel(), values, size) for values in repeated])
    overall = y.mean(axis=0, keepdims=True)
    shift = (sums - rows[:, None] * overall) / (rows[:, None] + smoothing)
    if target.classes is None:
        spread = target.values.std(axis=0, keepdims=True)
        return shift / np.where(spread > 0, spread, 1), rows, sums
    # A class that these rows lack, or fill, shifts nowhere.
    overall = np.where(overall % 1 == 0, 0.5, overall)
    return logit(overall + shift) - logit(overall), rows, sums


def bin_table(names: list[str], vocabulary: Vocabulary, suffixes: list[str]) -> pd.DataFrame:
    """A row for each bin of each column."""
    fields: list[str] = []
    bins: list[str] = []
    for name, own in zip(names, vocabulary["cuts"], strict=True):
        edges = ["-inf", *map(label, own.get("edges", ())), "inf"]
        ranges = [f"({low}, {high}]" for low, high in itertools.pairwise(edges)]
        bins += ["(missing)", *own.get("levels", ranges)]
        fields += [name] * (len(bins) - len(fields))
    rows = vocabulary["rows"][:-1]
    frame = pd.DataFrame({"field": fields, "bin": bins, "rows": rows})
    for j, suffix in enumerate(suffixes):
        frame[f"mean{suffix}"] = vocabulary["sums"][:-1, j] / np.where(rows > 0, rows, np.nan)
        frame[f"weight{suffix}"] = vocabulary["weights"][:-1, j]
    return frame
