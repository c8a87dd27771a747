"""From objects and their targets to a model."""

import collections
from typing import Any

import jax
import numpy as np
import optax
import scipy.sparse

from jaxstrijov import batch
from jaxstrijov._base import inputs
from jaxstrijov.features import _extractor, _learning, _objects, _solving, _targets
from jaxstrijov.features._defaults import Primitives
from jaxstrijov.features._extractor import Extractor
from jaxstrijov.features._frame import Learnt
from jaxstrijov.features._model import Model
from jaxstrijov.features._objects import Fields

# A fit holds up to five copies of the dense columns, in float64.
_CELL_BYTES = 40
_FEWEST_OBJECTS = 3
# Learning takes some hundreds of steps.
_MOST_STEPS = 10**6
# So many standardised columns from one field would drown the other fields under a shared penalty.
# Together they get the variance of a text, whose two blocks have rows of length 1.
_CROWDING_COLUMNS, _FIELD_VARIANCE = 4096, 2
# A column that varies by less than this many roundings of its size is constant.
_ROUNDINGS = 16
# The streams of random numbers for learning and for folds. Those of primitives have longer paths.
_LEARNING, _FOLDS = 2**31, 2**31 + 1


def fit(
    objects: Any,
    y: Any,
    primitives: Primitives = None,
    seed: int | jax.Array = 0,
    *,
    task: str | None = None,
    method: str | None = None,
    steps: int = 0,
    optimiser: optax.GradientTransformation | None = None,
) -> Model:
    """Turn objects into features, and fit a penalised linear model to them (after Ivkin).

    Args:
        objects: Series, as [object, channel, time], [object, time] or a list of [channel, time] of
            any lengths. Or a list of texts, a DataFrame, or a dictionary of fields of these kinds.
        y: A class or a number for each object, or numbers [object, target].
        primitives: A list of them or of their names. By default, good ones for each kind of field.
        seed: For the vocabularies and the folds.
        task: "classification" or "regression". By default words are classes, and so are whole
            numbers with at most ten values or that count up from 0 or 1.
        method: "ridge" or "logistic". By default logistic for two classes of texts or table rows.
        steps: Steps of gradient descent on the primitives' parameters, before the fit.
        optimiser: For those steps. By default Adam, at a rate that falls from 0.05 to 0.

    >>> from jaxstrijov import features
    >>> texts = ["win a prize", "see you soon", "a prize for you", "home soon"] * 3
    >>> model = features.fit(texts, ["spam", "ham"] * 6)
    >>> model.predict(["claim your prize"]).tolist()
    ['spam']
    """
    steps = inputs.count(steps, "steps", 0, _MOST_STEPS)
    fields, schema = _extractor.read_training(objects, y)
    count = inputs.count(_objects.count(fields), "The number of objects", _FEWEST_OBJECTS)
    target = _targets.read_target(y, count, task)
    if method is None:
        series = any(field.kind == "series" for field in schema)
        method = "logistic" if len(target.classes or ()) == 2 and not series else "ridge"
    if inputs.choice(method, "method", _solving.METHODS) == "logistic" and target.classes is None:
        raise ValueError("A logistic model needs classes, but the target holds amounts. Use ridge.")

    extractor = _extractor.learn(fields, schema, target, primitives, seed)
    losses = np.zeros(0)
    if steps:
        generator = _targets.generator_of(seed, _LEARNING)
        extractor, losses = _learning.tune(
            extractor, fields, target, method, steps, optimiser, generator
        )
    design = _Design(extractor, fields)
    generator = _targets.generator_of(seed, _FOLDS)
    solved = _solving.solve(design.dense, design.sparse, target, method, generator)
    coef = np.empty_like(solved.coef)
    coef[:, design.order] = solved.coef
    coef *= design.factor[None]
    return Model(
        coef=coef,
        intercept=solved.intercept - coef @ design.mean,
        spread=design.spread,
        baseline=target.values.mean(axis=0),
        penalty=np.float64(solved.penalty),
        losses=losses,
        extractor=extractor,
        classes=target.classes,
        method=method,
        objects=count,
        targets=target.names,
    )


class _Design:
    """The training rows, ready for a fit: dense columns centred and rescaled, and sparse ones.

    Attributes:
        order: The position in the design matrix of each dense column, and then of each sparse one.
        mean: What was taken from each column of the design matrix.
        factor: What it was then multiplied by.
        spread: Its standard deviation.
    """

    def __init__(self, extractor: Extractor, fields: Fields) -> None:
        rows, spans = _objects.count(fields), extractor.spans
        pieces: list[list[Any]] = [[] for _ in spans]
        for _, parts in extractor.slabs(fields, extractor.parameters, training=True):
            cells = rows * sum(p.shape[1] for p in parts if not scipy.sparse.issparse(p))
            batch.require_memory(_CELL_BYTES * cells, f"A fit to {rows:,} objects", on_host=True)
            for own, part in zip(pieces, parts, strict=True):
                own.append(part)
        is_sparse = [scipy.sparse.issparse(own[0]) for own in pieces]
        in_sparse = np.repeat(is_sparse, [span.stop - span.start for span in spans])
        self.order = np.argsort(in_sparse, kind="stable")
        self.mean, self.spread = np.zeros((2, len(in_sparse)))
        self.factor = np.ones(len(in_sparse))

        widths = collections.Counter[Any]()
        for block in extractor.blocks:
            widths[block.fields] += len(block.learnt.columns) * block.learnt.standardise
        self.dense, start = np.empty((rows, np.count_nonzero(~in_sparse))), 0
        for j in np.flatnonzero(np.logical_not(is_sparse)):
            own = pieces[j]
            values = self.dense[:, start : (start := start + own[0].shape[1])]
            np.concatenate(own, out=values)
            unit = float(np.finfo(np.result_type(own[0].dtype, np.float32)).eps)
            block = extractor.blocks[j]
            width = widths[block.fields]
            crowding = len(extractor.schema) > 1 and width > _CROWDING_COLUMNS
            wanted = np.sqrt(_FIELD_VARIANCE / width) if crowding else 1.0
            self._rescale(values, spans[j], block.learnt, unit, wanted)
            pieces[j].clear()

        self.sparse = None
        if slabs := list(zip(*filter(None, pieces), strict=True)):
            pieces.clear()
            joined = [scipy.sparse.hstack(slabs.pop(0), "csr") for _ in range(len(slabs))]
            self.sparse = matrix = scipy.sparse.vstack(joined, "csr", np.float64)
            joined.clear()
            squares = np.bincount(matrix.indices, matrix.data**2, matrix.shape[1]) / rows
            self.spread[in_sparse] = np.sqrt(np.maximum(squares - matrix.mean(axis=0) ** 2, 0))

    def _rescale(
        self, values: np.ndarray, span: slice, learnt: Learnt, unit: float, wanted: float
    ) -> None:
        """Centre in place. If `learnt` asks, give every column that varies the `wanted` spread."""
        mean = values.mean(axis=0)
        values -= mean[None]
        spread = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
        varies = np.ptp(values, axis=0) > _ROUNDINGS * unit * np.abs(mean)
        varies &= spread > learnt.resolution
        factor = varies * (wanted / np.where(varies, spread, 1) if learnt.standardise else 1.0)
        values *= factor[None]
        self.mean[span], self.spread[span], self.factor[span] = mean, spread * varies, factor
