"""Feature generation as a scikit-learn transformer."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxstrijov import features
from jaxstrijov._base import inputs
from jaxstrijov.sklearn._arguments import seed_of


class FeatureGenerator(TransformerMixin, BaseEstimator):
    """Turn series, texts or tables into a design matrix.

    `fit_transform` cross-fits a weight of evidence, to keep y out of a pipeline's training rows.
    There it differs from `fit` then `transform`, as scikit-learn's TargetEncoder does.

    Args:
        primitives: As in `features.fit`; by default, good ones for the kind of object. A table of
            numbers alone gets `numbers` and `steps`, which do not look at y.
        arrays: What a two-dimensional array or a DataFrame of numbers is: a "table", as elsewhere
            in scikit-learn, or "series" in its rows. Every other kind of input speaks for itself.
        random_state: For the primitives that draw.

    Attributes:
        extractor_: The `features.Extractor`.
    """

    def __init__(
        self,
        primitives: Sequence[features.Primitive | str] | str | None = None,
        *,
        arrays: str = "table",
        random_state: Any = 0,
    ) -> None:
        self.primitives = primitives
        self.arrays = arrays
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the vocabularies."""
        y = y if y is None or isinstance(y, pd.Series | pd.DataFrame) else np.asarray(y)
        objects = self._objects(X, reset=True)
        primitives = self.primitives
        if primitives is None and _is_numeric(objects):
            primitives, y = [features.numbers(), features.steps()], None
        self.extractor_ = features.extractor(objects, y, primitives, seed_of(self.random_state))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Learn the vocabularies, and give the training objects' design matrix."""
        return self.fit(X, y).extractor_.transform(self._objects(X, reset=False), training=True)

    def transform(self, X: Any) -> Any:
        """The design matrix of new objects."""
        check_is_fitted(self)
        return self.extractor_.transform(self._objects(X, reset=False))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the generated columns."""
        check_is_fitted(self)
        return np.array(self.extractor_.columns, object)

    def _objects(self, X: Any, *, reset: bool) -> Any:
        """X as `features` takes it, with scikit-learn's own checks for a table."""
        inputs.choice(self.arrays, "arrays", ("table", "series"))
        if isinstance(X, pd.DataFrame):
            X = validate_data(self, X, reset=reset, skip_check_array=True)
            # With pandas output, an earlier step of a pipeline turns every array into a frame.
            in_rows = self.arrays == "series" and _is_numeric(X)
            return inputs.numeric(X, "X", finite=False) if in_rows else X
        if self.arrays == "series" or not _is_table(X):
            return X
        table = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")
        names = getattr(self, "feature_names_in_", inputs.labels(None, table.shape[1]))
        return pd.DataFrame(table, columns=names)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags


def _is_numeric(objects: Any) -> bool:
    return isinstance(objects, pd.DataFrame) and all(t.kind in "biuf" for t in objects.dtypes)


def _is_table(X: Any) -> bool:
    """Whether X is neither named fields, nor texts, nor series with channels or unequal lengths."""
    if scipy.sparse.issparse(X):
        return True
    if isinstance(X, Mapping | pd.Series):
        return False
    rows = X if isinstance(X, list | tuple) else np.atleast_1d(np.asarray(X))
    if len(rows) and isinstance(rows[0], str | Mapping):
        return False
    return len({np.shape(row) for row in rows}) <= 1 and np.ndim(rows) <= 2
