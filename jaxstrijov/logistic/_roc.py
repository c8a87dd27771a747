"""The ROC curve, the area under it, and Youden's cut-off."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array, first_failure
from jaxstrijov._base.linalg import divide, epsilon
from jaxstrijov._base.results import Study, static
from jaxstrijov._base.status import Status
from jaxstrijov.logistic import _reports
from jaxstrijov.logistic._table import outcome

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from jaxstrijov._base.reports import Report

# The smooth AUC compares this many rows with all the others at a time, to keep memory linear.
_ROWS_AT_A_TIME = 256


class Roc(Study, axes={"status": 0}):
    """A ROC curve. A score at or above a threshold counts as positive.

    The curve begins at (0, 0), with an infinite threshold. For NumPy callers it then has a point
    for each distinct score. For JAX callers it has one for each row, and tied rows repeat a point.

    Attributes:
        false_positive_rate: [point].
        true_positive_rate: [point].
        thresholds: [point], descending.
        auc: The area under the curve.
        cutoff: Youden's: the highest observed score at which sensitivity + specificity is largest.
        sensitivity: At the cut-off.
        specificity: At the cut-off.
        status: A `Status` code.
        event: The outcome that counts as positive.
    """

    false_positive_rate: Array
    true_positive_rate: Array
    thresholds: Array
    auc: Array
    cutoff: Array
    sensitivity: Array
    specificity: Array
    status: Array
    event: str = static()

    def in_probabilities(self, event: str | None = None) -> "Roc":
        """A curve over logits with its thresholds as probabilities, and its event renamed."""
        from scipy.special import expit

        thresholds = np.append(np.inf, expit(self.thresholds[1:]))
        cutoff, event = expit(self.cutoff), event or self.event
        return dataclasses.replace(self, thresholds=thresholds, cutoff=cutoff, event=event)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each point."""
        return _reports.roc_frame(self._single())

    def report(self) -> "Report":
        """The area and the cut-off."""
        return _reports.roc_report(self._single())

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The curve, with its cut-off marked."""
        return _reports.plot_roc(self._single(), ax)


class Scored(NamedTuple):
    """Each row's score, and its weight as a case and as a control."""

    score: Array
    cases: Array
    controls: Array


def scored(y: Any, score: Any, weights: Any, event: Any, *others: Any) -> tuple[Scored, str]:
    """Check and pad the arguments of a measure of scores, and name the event."""
    inputs.check_aligned(y=y, score=score, weights=weights)
    y, event = outcome(y, event)
    if not callers.from_jax(score):
        score = inputs.numeric(score, "score")
    if score.shape not in ((len(y),), (len(y), 1)):
        raise ValueError(
            f"score needs shape ({len(y)},) to match y, but its shape is {score.shape}."
        )
    X, y, weights = inputs.padded(inputs.data(score.reshape(-1, 1), y, weights, *others))
    rows = Scored(X[:, 0], weights * y, weights * (1 - y))
    if not callers.from_jax(rows) and not (rows.cases.any() and rows.controls.any()):
        raise ValueError(Status.ONE_CLASS.message)
    return rows, event


def auc(y: Any, score: Any, weights: Any = None, *, event: Any = None) -> Array:
    """The chance that a random case outscores a random control. A tie counts as 1/2.

    Pass logits rather than probabilities, which saturate into ties. JAX callers get NaN if a class
    is absent, and may give each row's probability as `y`, for the AUC in a known population.

    Args:
        y: The outcome, [row].
        score: Higher for cases, [row].
        weights: [row], ones by default.
        event: The value of y that marks a case.

    >>> from jaxstrijov import logistic
    >>> print(logistic.auc([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8]))
    0.875
    """
    return area(scored(y, score, weights, event)[0])


def roc(y: Any, score: Any, weights: Any = None, *, event: Any = None) -> Roc:
    """The ROC curve, its area and Youden's cut-off. The arguments are those of `auc`.

    >>> from jaxstrijov import logistic
    >>> curve = logistic.roc([0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.5])
    >>> print(curve.cutoff, curve.sensitivity, curve.specificity.round(2))
    0.3 1.0 0.67
    """
    rows, event = scored(y, score, weights, event)
    points, summary = callers.call(_curve, _ranked(rows))
    if not callers.from_jax(rows):
        distinct = np.append(True, np.diff(points["thresholds"]) != 0)
        points = {name: values[distinct] for name, values in points.items()}
    return Roc(**points, **summary, event=event)


def smooth_auc(
    y: Any, score: Any, temperature: Any = 1.0, weights: Any = None, *, event: Any = None
) -> Array:
    """A differentiable stand-in for `auc`, to which it tends as the temperature falls.

    It is the mean of sigmoid((case's score - control's score) / temperature) over all pairs, so its
    time grows with the square of the rows.

    >>> from jaxstrijov import logistic
    >>> print(logistic.smooth_auc([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8], temperature=0.01).round(3))
    0.875
    """
    rows, _ = scored(y, score, weights, event, temperature)
    return callers.call(_smooth, rows, inputs.number(temperature, "temperature", 0, strict=True))


@jax.jit
def _smooth(rows: Scored, temperature: Array) -> jax.Array:
    @jax.checkpoint
    def beaten(score: jax.Array) -> jax.Array:
        return (rows.controls * jax.nn.sigmoid((score - rows.score) / temperature)).sum()

    wins = jax.lax.map(beaten, rows.score, batch_size=_ROWS_AT_A_TIME)
    return _share_of_pairs((rows.cases * wins).sum(), rows)


def _share_of_pairs(wins: jax.Array, rows: Scored) -> jax.Array:
    pairs = rows.cases.sum() * rows.controls.sum()
    return jnp.where(pairs > 0, divide(wins, pairs), jnp.nan)


def _status(rows: Scored) -> jax.Array:
    return first_failure(
        (jnp.isnan(rows.score).any(), Status.NOT_FINITE),
        (~jnp.all((rows.cases >= 0) & (rows.controls >= 0)), Status.INVALID_INPUT),
        (~(rows.cases.any() & rows.controls.any()), Status.ONE_CLASS),
    )


def _ranked(rows: Scored) -> Scored:
    """The rows by descending score. NumPy sorts twenty times as fast as XLA does on a CPU."""
    return _sorted_by_jax(rows) if callers.from_jax(rows) else _sorted(np, rows)


def _sorted(numpy: Any, rows: Scored) -> Scored:
    # A row of weight zero takes the top score, so that it adds no threshold.
    present = rows.cases + rows.controls != 0
    top = numpy.where(present, rows.score, -np.inf).max()
    order = numpy.argsort(-(score := numpy.where(present, rows.score, top)), stable=False)
    return Scored(score[order], rows.cases[order], rows.controls[order])


_sorted_by_jax = jax.jit(functools.partial(_sorted, jnp))


def _at_or_above(ranked: Scored) -> tuple[jax.Array, jax.Array]:
    """The weights of the cases, and of the controls, that score at least as high as each row."""
    last = jnp.append(ranked.score[1:] != ranked.score[:-1], True)
    position = jnp.arange(len(last), dtype=jnp.int32)
    ends = jax.lax.cummin(jnp.where(last, position, len(last)), reverse=True)
    return jnp.cumsum(ranked.cases)[ends], jnp.cumsum(ranked.controls)[ends]


def area(rows: Scored) -> Array:
    """The AUC by one sort, or NaN."""
    return callers.call(_area, _ranked(rows))


@jax.jit
def _area(ranked: Scored) -> jax.Array:
    cases, controls = _at_or_above(ranked)
    # Pairs in which the case is at or above, less those in which the control is: ties cancel.
    lead = (ranked.controls * cases - ranked.cases * controls).sum()
    return jnp.where(_status(ranked) == Status.OK, (1 + _share_of_pairs(lead, ranked)) / 2, jnp.nan)


@jax.jit
def _curve(ranked: Scored) -> tuple[dict[str, jax.Array], dict[str, jax.Array]]:
    true, false = _at_or_above(ranked)
    false, true = divide(false, false[-1]), divide(true, true[-1])
    youden = true - false
    # Equal fractions can differ by rounding, which must not decide between their cut-offs.
    best = jnp.argmax(youden >= youden.max() - 4 * epsilon(youden))
    status = _status(ranked)
    points = {
        "false_positive_rate": jnp.append(0, false),
        "true_positive_rate": jnp.append(0, true),
        "thresholds": jnp.append(jnp.inf, ranked.score),
    }
    summary = {
        "auc": _area(ranked),
        "cutoff": ranked.score[best],
        "sensitivity": true[best],
        "specificity": 1 - false[best],
    }
    points, summary = jax.tree.map(
        lambda values: jnp.where(status == Status.OK, values, jnp.nan), (points, summary)
    )
    return points, {**summary, "status": status}
