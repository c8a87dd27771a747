"""A model's quality on held-out objects, beside a naive baseline."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from jaxstrijov import logistic
from jaxstrijov._base import paired
from jaxstrijov._base.callers import Array
from jaxstrijov._base.encoding import label
from jaxstrijov._base.plots import COLOURS, panels
from jaxstrijov._base.reports import Report, Table
from jaxstrijov._base.results import Study
from jaxstrijov._base.text import counted, listed, plot_label
from jaxstrijov.features._frame import Target
from jaxstrijov.features._solving import class_logits

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from jaxstrijov.features._model import Model

# With more classes than this, the confusion matrix has no room for names and counts.
_MOST_LABELLED = 15
# An error below this share of the observed amount is rounding, and to avoid it is no gain.
_ROUNDING = 1e-12


class Evaluation(Study):
    """What `Model.evaluate` returns. The baseline guesses the training shares, or the mean.

    Attributes:
        scores: The model's, [object, target].
        observed: The amounts, or the indicators of the classes, [object, target].
        baseline: The training mean of each target.
        model: The model that the report describes.
    """

    scores: Array
    observed: Array
    baseline: Array
    model: "Model"

    @property
    def _labels(self) -> np.ndarray:
        return Target(self.observed, self.model.classes).strata

    def _measures(self, naive: bool) -> dict[str, np.ndarray]:
        """For each object, the measures that are means. The last is the one that is tested."""
        mean = np.broadcast_to(self.baseline[None], self.scores.shape)
        if self.model.classes is None:
            errors = (mean if naive else self.scores) - self.observed
            return {
                "mean absolute error": np.abs(errors).mean(axis=1),
                "mean squared error": np.square(errors).mean(axis=1),
            }
        prior = np.log(mean / (1 - mean) if mean.shape[1] == 1 else mean)
        logs = log_softmax(class_logits(prior if naive else self.scores), axis=1)
        return {
            "accuracy": (logs.argmax(axis=1) == self._labels).astype(float),
            "log loss": -logs[np.arange(len(logs)), self._labels],
        }

    def to_frame(self) -> pd.DataFrame:
        """A row for each measure, with its standard error over the objects."""
        ours, naive = self._measures(False), self._measures(True)
        rows = [
            (name, *paired.estimate(ours[name])[:2], *paired.estimate(naive[name])[:2])
            for name in ours
        ]
        if len(self.model.classes or ()) == 2 and len(set(self._labels)) == 2:
            rows.append(("AUC", logistic.auc(self._labels, self.scores[:, 0]), np.nan, 0.5, np.nan))
        names = ["measure", "model", "model_error", "baseline", "baseline_error"]
        return pd.DataFrame(rows, columns=names)

    def report(self) -> Report:
        """The measures, whether the model beats the baseline, and the model's own report."""
        (name, ours), (_, naive) = (self._measures(each).popitem() for each in (False, True))
        p = paired.p_positive(naive - ours - np.square(_ROUNDING * self.observed).mean(axis=1))
        guess = "mean" if self.model.classes is None else "shares of the classes"
        verdict = "is lower" if p < paired.LEVEL else "is not shown to be lower"
        model = self.model.report()
        quality: list[Table | str] = [
            Table(f"Quality on {counted(len(ours), 'held-out object')}", self.to_frame()),
            f"The baseline always guesses the training {guess}. The model's {name} {verdict} "
            f"({'p < 0.001' if p < 0.001 else f'p = {p:.2g}'}).",
        ]
        return Report(model.title, [*quality, *model.parts])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """What was predicted against what was observed, and the most important features."""
        left, right = panels(ax, 1, 2, size=(11, 4.5))
        if (classes := self.model.classes) is None:
            left.scatter(self.scores, self.observed, s=8, alpha=0.5, color=COLOURS[0])
            left.axline((self.observed.mean(),) * 2, slope=1, color="black", linewidth=0.8)
        else:
            counts = np.zeros((len(classes), len(classes)), int)
            np.add.at(counts, (self._labels, class_logits(self.scores).argmax(axis=1)), 1)
            left.imshow(counts, cmap="Blues", vmax=1.6 * counts.max(), aspect="auto")
            if len(classes) <= _MOST_LABELLED:
                names = [plot_label(label(name), 12) for name in classes]
                left.set_xticks(range(len(names)), names)
                left.set_yticks(range(len(names)), names)
                for (row, column), count in np.ndenumerate(counts):
                    left.text(column, row, str(count), ha="center", va="center")
        left.set(
            xlabel="predicted",
            ylabel="observed",
            title=plot_label(listed(self.model.targets) or "Held-out objects"),
        )
        self.model.plot(right)
        return left
