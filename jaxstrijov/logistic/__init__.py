"""Logistic regression for one table, many resamples of it, or every subset of its features.

`newton`, `fit_many` and `whiten` are the JAX kernels underneath, for batches of your own, and a
`Design` gives them other linear algebra.
"""

from jaxstrijov.logistic._basis import Basis, whiten
from jaxstrijov.logistic._calibration import calibration_slope
from jaxstrijov.logistic._designs import Design, Direction, Multiplied, Shared
from jaxstrijov.logistic._diagnosis import SeparationError
from jaxstrijov.logistic._fit import Fit, fit
from jaxstrijov.logistic._loss import loss
from jaxstrijov.logistic._newton import Solution, fit_many, newton
from jaxstrijov.logistic._resamples import Bootstrap, CrossValidation, bootstrap, cross_validate
from jaxstrijov.logistic._roc import Roc, auc, roc, smooth_auc
from jaxstrijov.logistic._search import Ranking, Search, search_subsets

__all__ = [
    "Basis",
    "Bootstrap",
    "CrossValidation",
    "Design",
    "Direction",
    "Fit",
    "Multiplied",
    "Ranking",
    "Roc",
    "Search",
    "SeparationError",
    "Shared",
    "Solution",
    "auc",
    "bootstrap",
    "calibration_slope",
    "cross_validate",
    "fit",
    "fit_many",
    "loss",
    "newton",
    "roc",
    "search_subsets",
    "smooth_auc",
    "whiten",
]
