"""A scikit-learn estimator as a selector."""

import copy
import dataclasses
from typing import Any

import jax
import numpy as np

from jaxstrijov import selection


@dataclasses.dataclass(frozen=True)
class FromEstimator:
    """Fits a fresh copy to each data set.

    An estimator that predicts must do so linearly, and its slopes are the coefficients; that serves
    pipelines and grid searches too. One that only selects is followed by least squares.
    """

    estimator: Any

    def __call__(self, key: jax.Array, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        fitted = copy.deepcopy(self.estimator).fit(X.copy(), y)
        if not hasattr(fitted, "predict"):
            return selection.least_squares(X * fitted.get_support(), y).coef
        features = X.shape[1]
        origin, *steps = np.ravel(fitted.predict(np.eye(features + 1, features, -1)))
        slopes = np.array(steps) - origin
        tolerance = np.finfo(float).eps ** 0.5 * (np.abs(y).max() + abs(origin))
        if np.abs(origin + X @ slopes - np.ravel(fitted.predict(X))).max() > tolerance:
            raise ValueError("Its predictions are not linear. Wrap it in SelectFromModel.")
        return slopes
