"""Logistic regression for one table, many resamples of it, or every subset of its features.

`fit_many` serves batches of your own. `newton` is the loop underneath, and a `Design` gives it
other linear algebra.
"""

from jaxstrijov.logistic._calibration import calibration_slope
from jaxstrijov.logistic._designs import Design, Direction
from jaxstrijov.logistic._diagnosis import SeparationError
from jaxstrijov.logistic._fit import Fit, fit
from jaxstrijov.logistic._loss import loss
from jaxstrijov.logistic._many import Fits, Prepared, fit_many, prepare
from jaxstrijov.logistic._newton import newton
from jaxstrijov.logistic._resamples import Bootstrap, CrossValidation, bootstrap, cross_validate
from jaxstrijov.logistic._roc import Roc, auc, roc, smooth_auc
from jaxstrijov.logistic._search import Search, Subsets, search_subsets

__all__ = [
    "Bootstrap",
    "CrossValidation",
    "Design",
    "Direction",
    "Fit",
    "Fits",
    "Prepared",
    "Roc",
    "Search",
    "SeparationError",
    "Subsets",
    "auc",
    "bootstrap",
    "calibration_slope",
    "cross_validate",
    "fit",
    "fit_many",
    "loss",
    "newton",
    "prepare",
    "roc",
    "search_subsets",
    "smooth_auc",
]
