"""The selectors as a scikit-learn estimator."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxstrijov import selection
from jaxstrijov._base import cells
from jaxstrijov._base.encoding import label
from jaxstrijov._base.outcomes import two_classes
from jaxstrijov.sklearn._arguments import seed_of, training_table


class FeatureSelector(SelectorMixin, RegressorMixin, BaseEstimator):
    """A selector that keeps its features in `transform`, and gives its own model in `predict`.

    Args:
        method: One of `selection.SELECTORS`, or your own function `(key, X, y) -> coef`.
        tuning: As in `selection.selector`.
        folds: Likewise.
        options: That function's other options, such as `{"enter": 0.01}`.
        random_state: Draws the folds and drives the genetic search.

    Attributes:
        coef_: [feature], with 0 for those left out.
        intercept_: The model's intercept.
        result_: The whole `selection.Fit`.
    """

    def __init__(
        self,
        method: str | Callable[..., Any] = "lasso",
        *,
        tuning: str | None = None,
        folds: int = 5,
        options: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.tuning = tuning
        self.folds = folds
        self.options = options
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Select features and fit them. Two classes that are named by text count as 0 and 1."""
        method = self.method
        if not callable(method):
            method = selection.selector(method, self.tuning, folds=self.folds, **self.options or {})
        elif self.tuning is not None or self.options:
            raise ValueError("tuning and options are for a method that is given by its name.")
        X, y = training_table(self, X, y, ensure_min_samples=3)
        self.result_ = selection.select(X, _numbers(y), method, seed=seed_of(self.random_state))
        self.coef_, self.intercept_ = self.result_.coef, float(self.result_.intercept)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The selected model's value for each row."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_ + self.intercept_

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of `predict`, with y as in `fit`."""
        return super().score(X, _numbers(np.asarray(y)), sample_weight)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.coef_ != 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _numbers(y: np.ndarray) -> np.ndarray:
    if isinstance(y[0], str) and len({label(cell).casefold() for cell in y}) == 2:
        return two_classes(y).values
    if isinstance(y[0], str) and cells.is_word(y[0]):
        raise ValueError("A selector fits numbers or two classes, but y holds other words.")
    return y
