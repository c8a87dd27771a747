"""The linear model on a design matrix, with its penalty. `selection` and `logistic` do the fits."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import scipy.sparse

from jaxstrijov import batch, logistic, selection
from jaxstrijov._base import callers, inputs
from jaxstrijov._base.status import Status
from jaxstrijov.features import _conjugate, _targets
from jaxstrijov.features._frame import Target

METHODS = ("ridge", "logistic")
LARGEST_EXACT = 8192
"""The largest Gram matrix to decompose, which takes about a minute."""

# With more rows than this, one fold is enough to choose the penalty.
_FOLDS, _MANY_ROWS = 5, 10_000
# Penalties fall by this factor, from a share of the columns' total variance, for so many steps.
_FALL, _FIRST_SHARE, _MOST_PENALTIES = 4.0, 0.25, 14
# The fall ends once a step gains less than this share of the loss, and less than the step before.
_LEAST_GAIN = 0.01
# Gradients, relative to the one at zero, that end a fit during the search and at its end.
_ROUGH, _FINE = 1e-4, 1e-8
# Newton's loop and conjugate gradients keep about ten arrays of [row or column, fit], in float64.
_STATE_BYTES = 80
# Fewer sparse columns take no less time.
_FEW_TERMS = 2048
_SHARPNESS = np.geomspace(1e-2, 1e3, 126)

_newton = jax.jit(logistic.newton)


class Solved(NamedTuple):
    """Coefficients [target, column], and scores [object, target] of objects that were held out."""

    coef: np.ndarray
    intercept: np.ndarray
    penalty: float
    held_out: np.ndarray
    rows: np.ndarray


def solve(
    dense: np.ndarray, sparse: Any, target: Target, method: str, generator: np.random.Generator
) -> Solved:
    """Fit centred dense columns and then sparse ones. For classes, the scores become logits."""
    if method == "ridge" and sparse is None and min(dense.shape) <= LARGEST_EXACT:
        found = selection.ridge_leave_one_out(dense, target.values)
        coef, intercept = np.atleast_2d(found.fit.coef), np.atleast_1d(found.fit.intercept)
        scores = found.predictions.reshape(target.values.shape)
        solved = Solved(coef, intercept, float(found.penalty), scores, np.arange(len(dense)))
    else:
        with callers.float64():
            solved = _by_folds(dense, sparse, target, method, generator)
    if target.classes is None or (method == "logistic" and len(target.classes) == 2):
        return solved
    return _calibrated(solved, target, 0.5 * (method == "ridge"))


def class_logits(scores: np.ndarray) -> np.ndarray:
    """[object, class]. Of two classes only the second has a score, and the first's is 0."""
    return scores if scores.shape[1] > 1 else np.pad(scores, ((0, 0), (1, 0)))


def _calibrated(solved: Solved, target: Target, neutral: float) -> Solved:
    """Stretch the scores by the one factor that makes their softmax fit the held-out labels best.

    Every label is doubted a little (Platt, 1999), so a perfect split still has a finite factor.
    """
    logits, labels = class_logits(solved.held_out - neutral), target.strata[solved.rows]
    classes = logits.shape[1]
    doubt = 1 / (len(labels) + classes)
    # The loss is linear in the logits, apart from their normalisation.
    wanted = (1 - doubt) * logits[np.arange(len(logits)), labels].mean() + doubt * logits.mean()
    below = logits - logits.max(axis=1, keepdims=True)
    shortfall = logits.max(axis=1).mean() - wanted

    def loss(sharpness: float) -> float:
        return np.log(np.exp(sharpness * below).sum(axis=1)).mean() + sharpness * shortfall

    best = min(_SHARPNESS, key=loss)
    return solved._replace(coef=best * solved.coef, intercept=best * (solved.intercept - neutral))


def _by_folds(
    dense: np.ndarray, sparse: Any, target: Target, method: str, generator: np.random.Generator
) -> Solved:
    """Lower the penalty while the held-out loss falls. Each fit starts from the one before.

    The folds, the whole table and the targets run side by side, as [row, fold * target].
    """
    rows, targets = target.values.shape
    fold = _targets.deal(generator, target.strata, _FOLDS)
    folds = _FOLDS if rows <= _MANY_ROWS else 1
    held = np.flatnonzero(fold < folds)
    columns = 1 + dense.shape[1] + (0 if sparse is None else sparse.shape[1])
    batch.require_memory(
        _STATE_BYTES * (rows + columns) * (folds + 1) * targets,
        f"A fit of {targets:,} targets to {columns - 1:,} features",
    )
    # The rows with this fold number are the whole table: there are none to hold out.
    weights = np.repeat(fold[:, None] != np.r_[:folds, -1][None], targets, axis=1).astype(float)
    mean = target.values.mean(axis=0, keepdims=True)
    offset = mean * (method == "ridge")
    y, weights = map(inputs.pad_rows, (np.tile(target.values - offset, folds + 1), weights))

    design = _conjugate.iterative(
        inputs.pad_rows(np.column_stack([np.ones(rows), dense])), _padded(sparse)
    )
    pull = np.tile(np.sqrt(np.square(target.values - mean).sum(axis=0)), folds + 1)
    variance = float(np.asarray(design.scale)[1:].sum()) * len(y) / rows or 1.0
    # No gradient at zero is longer than this, unless many columns say the same.
    steepest = pull * np.sqrt(rows * min(variance, 1))
    penalised = np.arange(len(design.scale))[:, None] > 0
    kernel: Callable[..., Any] = _conjugate.ridge_many if method == "ridge" else _newton

    def fit(penalty: float, enough: np.ndarray, start: Any) -> Any:
        own = design._replace(ridge=penalised * (penalty * rows), enough=enough)
        return kernel(own, y, weights, start)

    coef, losses, best = np.zeros((len(penalised), y.shape[1])), [], None
    for step in range(_MOST_PENALTIES):
        penalty = _FIRST_SHARE * variance / _FALL**step
        coef = fit(penalty, _ROUGH * steepest, coef).coef
        scores = np.asarray(_logits(design, coef)).reshape(len(y), -1, targets)[held, fold[held]]
        wanted = y[held, :targets]
        errors = (
            (scores - wanted) ** 2
            if method == "ridge"
            else np.logaddexp(0, scores) - wanted * scores
        )
        losses.append(errors.mean())
        if best is None or losses[-1] < min(losses[:-1]):
            best = penalty, coef, scores + offset
        gains = -np.diff(losses)
        if step > 1 and gains[-1] < min(_LEAST_GAIN * losses[-1], max(gains[-2], 0)):
            break

    assert best is not None
    penalty, coef, scores = best
    whole = np.arange(y.shape[1]) >= folds * targets
    coef, status = map(np.asarray, fit(penalty, np.where(whole, _FINE * steepest, np.inf), coef))
    if (failure := status[whole].max()) != Status.OK:
        raise ValueError(f"The {method} fit failed. {Status(int(failure)).message}")
    return Solved(coef[1:columns, whole].T, coef[0, whole] + offset[0], penalty, scores, held)


def _padded(sparse: Any) -> Any:
    """With empty rows and columns up to buckets, so that a few more texts do not compile again."""
    if sparse is None:
        return None
    rows, columns = inputs.bucket(sparse.shape[0]), inputs.bucket(max(sparse.shape[1], _FEW_TERMS))
    ends = np.pad(sparse.indptr, (0, rows - sparse.shape[0]), "edge")
    return scipy.sparse.csr_array((sparse.data, sparse.indices, ends), (rows, columns))


@jax.jit
def _logits(design: _conjugate.Iterative, coef: jax.Array) -> jax.Array:
    return design.logits(coef)
