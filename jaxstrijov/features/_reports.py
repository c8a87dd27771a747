"""A model in words, tables and a picture."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from jaxstrijov._base.callers import Array
from jaxstrijov._base.encoding import label
from jaxstrijov._base.plots import COLOURS, panels
from jaxstrijov._base.reports import Report, Table
from jaxstrijov._base.results import Study, static
from jaxstrijov._base.text import counted, listed, plot_label
from jaxstrijov.features._frame import Target
from jaxstrijov.features._solving import class_logits

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from jaxstrijov.features._model import Model

_PLOTTED, _PRINTED = 15, 50


def importance(model: "Model", count: int | None) -> pd.DataFrame:
    """The features with the largest effects."""
    effects = model.coef * model.spread[None]
    strongest = np.abs(effects).argmax(axis=0)
    order = np.argsort(-np.abs(effects).max(axis=0), kind="stable")[:count]
    frame = pd.DataFrame({"feature": [model.columns[j] for j in order]})
    if len(effects) > 1:
        names = np.array(Target(model.baseline[None], model.classes, model.targets).labels, object)
        frame["class" if model.classes else "target"] = names[strongest[order]]
    frame["effect"] = effects[strongest[order], order]
    frame["coefficient"] = model.coef[strongest[order], order]
    return frame


def primitive_frame(model: "Model") -> pd.DataFrame:
    """Each primitive's columns, and its share of the squared effects."""
    squares = np.square(model.coef * model.spread[None]).sum(axis=0)
    rows = [
        (block.primitive.name, span.stop - span.start, squares[span].sum() / (squares.sum() or 1))
        for block, span in zip(model.extractor.blocks, model.extractor.spans, strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["primitive", "columns", "share of the effects"])
    return frame.groupby("primitive", sort=False, as_index=False).sum()


class Predictions(Study):
    """What `Model.predictions` returns: its `predict` and its `scores` for some objects."""

    predicted: Array
    scores: Array
    index: pd.Index
    classes: tuple[Any, ...] | None = static()
    targets: tuple[str, ...] = static()

    def to_frame(self) -> pd.DataFrame:
        """A row for each object, under its own label if pandas gave it one."""
        if self.predicted.ndim == 2:
            frame = pd.DataFrame(self.predicted, self.index, self.targets or None)
            return frame.add_prefix("prediction of ")
        frame = pd.DataFrame(softmax(class_logits(self.scores), axis=1) if self.classes else None)
        frame.columns = [f"probability of {label(name)}" for name in self.classes or ()]
        frame.insert(0, "prediction", self.predicted)
        return frame.set_axis(self.index)

    def report(self) -> Report:
        """The first predictions, each with the probability of its class."""
        frame = self.to_frame()
        if self.classes:
            frame = frame[["prediction"]].assign(probability=frame.iloc[:, 1:].max(axis=1))
        title = "In order" if len(frame) <= _PRINTED else f"The first {_PRINTED}"
        table = Table(title, frame.iloc[:_PRINTED].reset_index(allow_duplicates=True), True)
        return Report(f"Predictions for {counted(len(frame), 'object')}", [table])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A histogram of the predicted amounts, or of the predicted classes' probabilities."""
        (ax,) = panels(ax, size=(6, 4))
        sureness = softmax(class_logits(self.scores), axis=1).max(axis=1)
        ax.hist(sureness if self.classes else self.scores.ravel(), bins=20, color=COLOURS[0])
        name = "probability of the predicted class" if self.classes else "prediction"
        ax.set(xlabel=name, ylabel="objects")
        return ax


def _effect_unit(model: "Model") -> str:
    if model.classes is None:
        return model.targets[0] if len(model.targets) == 1 else "the prediction"
    if len(model.coef) > 1:
        return "a class's logit"
    return f"the log odds of {' = '.join([*model.targets, label(model.classes[1])])}"


def _unrepeated(model: "Model") -> list[str]:
    """The categories whose bins hold less than half of the training rows."""
    rows = model.evidence().groupby("field", sort=False)["rows"].sum()
    return [repr(name) for name in rows.index[2 * rows < model.objects]]


def model_report(model: "Model") -> Report:
    """What was fitted to what, and which features matter."""
    kinds: dict[str, list[str]] = {}
    for field in model.extractor.schema:
        kinds.setdefault(field.kind, []).append(field.name)
    targets = listed(model.targets, most=5)
    if model.classes is None:
        title = f"Ridge regression of {targets}" if targets else "Ridge regression"
    else:
        names = listed([label(name)[:30] for name in model.classes], most=5)
        title = f"{model.method.capitalize()} classifier of {': '.join([*model.targets, names])}"
    read_as = [f"as {kind}: {listed(names, most=5)}" for kind, names in kinds.items()]
    parts: list[Table | str] = [
        f"Fitted to {model.objects:,} objects, with {counted(len(model.spread), 'feature')} and "
        f"the penalty {model.penalty:.2g}."
        + (f" Read {'; '.join(read_as)}." if len(model.extractor.schema) > 1 else ""),
    ]
    if idle := _unrepeated(model):
        parts.append(
            f"Most values of {listed(idle, most=5)} occur only once, and so get no weight. That "
            "suits an id."
        )
    if len(model.losses):
        tenth = max(len(model.losses) // 10, 1)
        first, last = (pd.Series(x).mean() for x in (model.losses[:tenth], model.losses[-tenth:]))
        parts.append(
            f"Over {len(model.losses):,} steps of learning, the validation loss went from "
            f"{first:.3g} to {last:.3g}."
        )
    parts += [
        Table("Primitives", primitive_frame(model)),
        Table("Most important features", model.importance()),
        f"An effect is how far one standard deviation of the feature moves {_effect_unit(model)}.",
    ]
    return Report(title, parts)


def plot_importance(model: "Model", ax: "Axes | None") -> "Axes":
    """Bars for the largest effects."""
    (ax,) = panels(ax, size=(8, 4.5))
    frame = model.importance(_PLOTTED)[::-1]
    colours = [COLOURS[0] if effect > 0 else COLOURS[1] for effect in frame["effect"]]
    ax.barh(range(len(frame)), frame["effect"], color=colours)
    names = frame["feature"] + (" (" + frame.iloc[:, 1] + ")" if len(model.coef) > 1 else "")
    ax.set_yticks(range(len(frame)), [plot_label(name, 52) for name in names], size=8)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.locator_params(axis="x", nbins=5)
    ax.set(
        xlabel=f"effect on {plot_label(_effect_unit(model), 40)}", title="Most important features"
    )
    return ax
