"""A linear model on generated features."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.special import softmax

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.callers import Array
from jaxstrijov._base.linalg import matmul
from jaxstrijov._base.results import Study, static
from jaxstrijov.features import _evaluation, _evidence, _objects, _reports, _targets
from jaxstrijov.features._extractor import Extractor
from jaxstrijov.features._frame import Parameters, Target
from jaxstrijov.features._solving import class_logits

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from jaxstrijov._base.reports import Report


class Model(Study):
    """What `features.fit` returns. Its scores are `transform(objects) @ coef.T + intercept`.

    Attributes:
        coef: [target, column]. Each class is a target, but of two classes only the second is.
        intercept: [target].
        spread: Each column's standard deviation in training.
        baseline: Each target's mean in training.
        penalty: The chosen ridge penalty on the rescaled columns, per row.
        losses: The validation loss at each step of learning, if there were any.
        extractor: The primitives, with their vocabularies and parameters.
        classes: The labels, or None for a regression.
        method: "ridge" or "logistic".
        objects: How many it was fitted to.
        targets: The name of y, or of its columns, if pandas gave any.
    """

    coef: Array
    intercept: Array
    spread: Array
    baseline: Array
    penalty: Array
    losses: Array
    extractor: Extractor = static()
    classes: tuple[Any, ...] | None = static()
    method: str = static()
    objects: int = static()
    targets: tuple[str, ...] = static()

    @property
    def columns(self) -> tuple[str, ...]:
        """The features' names."""
        return self.extractor.columns

    @property
    def parameters(self) -> list[Parameters]:
        """The primitives' parameters: a dictionary of arrays for each block of columns."""
        return self.extractor.parameters

    def transform(
        self,
        objects: Any,
        parameters: Sequence[Parameters] | None = None,
        *,
        training: bool = False,
    ) -> Any:
        """The design matrix; see `Extractor.transform`."""
        return self.extractor.transform(objects, parameters, training=training)

    def scores(self, objects: Any) -> Array:
        """[object, target]: the predicted amounts, or the classes' logits.

        Memory does not grow with the objects' number. JAX series give a differentiable JAX array.
        """
        fields = _objects.read(objects, self.extractor.schema)
        if callers.from_jax(list(fields.values()), self.coef):
            design = jnp.asarray(self.transform(objects))
            coef, intercept = (jnp.asarray(x, design.dtype) for x in (self.coef, self.intercept))
            return matmul(design, coef.T) + intercept[None]
        scores = np.tile(self.intercept, (_objects.count(fields), 1))
        for rows, parts in self.extractor.slabs(fields, self.parameters):
            for span, part in zip(self.extractor.spans, parts, strict=True):
                scores[rows] += part @ self.coef[:, span].T
        return scores

    def predict(self, objects: Any) -> Array:
        """Each object's most probable class, or its amount: [object], or [object, target]."""
        return self._decide(self.scores(objects))

    def _decide(self, scores: Array) -> Array:
        if self.classes is None:
            return scores if scores.shape[1] > 1 else scores[:, 0]
        return pd.Series(self.classes).to_numpy()[class_logits(np.asarray(scores)).argmax(axis=1)]

    def probabilities(self, objects: Any) -> np.ndarray:
        """[object, class], in the order of `classes`."""
        if self.classes is None:
            raise ValueError("A regression has no probabilities. Fit with task='classification'.")
        return softmax(class_logits(np.asarray(self.scores(objects))), axis=1)

    def predictions(self, objects: Any) -> _reports.Predictions:
        """Each object's prediction and the probability of each class, as a table and a plot."""
        scores = np.asarray(self.scores(objects))
        index = _objects.index_of(objects, len(scores))
        return _reports.Predictions(self._decide(scores), scores, index, self.classes, self.targets)

    def design_frame(self, objects: Any, *, training: bool = False) -> pd.DataFrame:
        """`transform` as a table; see `Extractor.design_frame`."""
        return self.extractor.design_frame(objects, training=training)

    def evaluate(self, objects: Any, y: Any) -> _evaluation.Evaluation:
        """The quality on objects that the fit has not seen, beside that of a constant guess."""
        scores = np.asarray(self.scores(objects))
        _objects.check_aligned(objects, y)
        if isinstance(y, pd.DataFrame) and set(y.columns) == set(self.targets):
            y = y[list(self.targets)]
        target = _targets.read_like(y, len(scores), self.classes)
        if target.values.shape != scores.shape:
            raise ValueError(f"y needs {scores.shape[1]} targets, but its shape is {np.shape(y)}.")
        return _evaluation.Evaluation(scores, target.values, self.baseline, self)

    def importance(self, count: int | None = 10) -> pd.DataFrame:
        """The features that move the scores most, or all of them if `count` is None.

        A feature's `effect` is its coefficient times its standard deviation, for the target where
        that is largest. Correlated features share their effect, so read them as a group.
        """
        return _reports.importance(self, None if count is None else inputs.count(count, "count"))

    def evidence(self) -> pd.DataFrame:
        """Each bin of `features.evidence`, if any: its rows, their mean target, its weight."""
        blocks = [block for block in self.extractor.blocks if block.primitive.name == "evidence"]
        endings = _evidence.endings(Target(self.baseline[None], self.classes, self.targets))
        tables = [
            _evidence.bin_table([f.name for f in block.fields], block.learnt.vocabulary, endings)
            for block in blocks
        ]
        empty = pd.DataFrame(columns=["field", "bin", "rows"])
        return pd.concat(tables or [empty], ignore_index=True)

    def save(self, path: str | Path) -> None:
        """Write the model to one .npz file, which `features.load` reads."""
        from jaxstrijov.features._storage import save

        save(self, Path(path))

    def to_frame(self) -> pd.DataFrame:
        """The importance of every feature."""
        return self.importance(None)

    def report(self) -> "Report":
        """The primitives and the most important features."""
        return _reports.model_report(self)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The most important features' effects."""
        return _reports.plot_importance(self, ax)
