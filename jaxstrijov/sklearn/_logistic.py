"""Logistic regression as a scikit-learn estimator."""

import dataclasses
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxstrijov import logistic
from jaxstrijov.sklearn._arguments import training_table


class LogisticRegression(ClassifierMixin, BaseEstimator):
    """Two-class logistic regression, with standard errors and Firth's penalty.

    Args:
        penalty: The ridge penalty, which is scikit-learn's alpha and has its default. At 0, classes
            that a feature separates are an error that names it.
        firth: As in `logistic.fit`.

    Attributes:
        classes_: The two labels; the model is for the second.
        coef_: [1, feature].
        intercept_: [1].
        result_: The whole `logistic.Fit`, with its standard errors and its report.
    """

    def __init__(self, penalty: float = 1.0, *, firth: bool = False) -> None:
        self.penalty = penalty
        self.firth = firth

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model; a weight says how many rows a row stands for."""
        name = getattr(y, "name", None) or "y"
        X, y = training_table(self, X, y)
        check_classification_targets(y)
        classes, events = np.unique(y, return_inverse=True)
        if len(classes) != 2:
            found = "one class" if len(classes) == 1 else f"{len(classes)} classes"
            raise ValueError(f"Only binary classification is supported. y has {found}.")
        weights = None if sample_weight is None else np.asarray(sample_weight)
        fit = logistic.fit(X, events, weights, self.penalty, self.firth)
        self.result_ = dataclasses.replace(fit, event=f"{name} = {classes[1]}")
        self.classes_ = classes
        self.coef_, self.intercept_ = self.result_.coef[None], np.array([self.result_.intercept])
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The log odds of the second class."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_[0] + self.intercept_[0]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, [row, class]."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict(self, X: Any) -> np.ndarray:
        """The more probable class."""
        is_event = self.decision_function(X) > 0
        return self.classes_[is_event.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
