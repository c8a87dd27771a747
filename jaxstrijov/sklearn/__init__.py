"""scikit-learn estimators, for pipelines and grid searches. They need the `sklearn` extra."""

from jaxstrijov.sklearn._features import FeatureGenerator
from jaxstrijov.sklearn._logistic import LogisticRegression
from jaxstrijov.sklearn._selector import FeatureSelector

__all__ = ["FeatureGenerator", "FeatureSelector", "LogisticRegression"]
