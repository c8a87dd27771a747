"""From series, texts and applications to a design matrix and a linear model.

`fit` does it all. A `Primitive` is one way to make features, and the functions that return one can
be combined in its `primitives`. `forecast` and `rolling_origin` are for one long series.
"""

from jaxstrijov.features._archives import Labelled
from jaxstrijov.features._backtest import Backtest, rolling_origin
from jaxstrijov.features._defaults import PRIMITIVES
from jaxstrijov.features._evaluation import Evaluation
from jaxstrijov.features._evidence import evidence
from jaxstrijov.features._extractor import Extractor, extractor
from jaxstrijov.features._files import read_objects, read_series
from jaxstrijov.features._fit import fit
from jaxstrijov.features._forecast import Forecaster, forecast
from jaxstrijov.features._frame import Learnt, Primitive, Series, Target
from jaxstrijov.features._history import lags, rolling, seasonal
from jaxstrijov.features._holdout import hold_out
from jaxstrijov.features._kernels import kernels
from jaxstrijov.features._learning import validation_loss
from jaxstrijov.features._model import Model
from jaxstrijov.features._numbers import formulas, numbers, steps
from jaxstrijov.features._reports import Predictions
from jaxstrijov.features._segments import autoregression, fourier, singular_spectrum
from jaxstrijov.features._shapelets import dilated_shapelets, shapelets
from jaxstrijov.features._statistics import (
    autocorrelation,
    bands,
    histogram,
    moments,
    quantiles,
    statistics,
    trend,
)
from jaxstrijov.features._storage import load
from jaxstrijov.features._texts import characters, words

__all__ = [
    "PRIMITIVES",
    "Backtest",
    "Evaluation",
    "Extractor",
    "Forecaster",
    "Labelled",
    "Learnt",
    "Model",
    "Predictions",
    "Primitive",
    "Series",
    "Target",
    "autocorrelation",
    "autoregression",
    "bands",
    "characters",
    "dilated_shapelets",
    "evidence",
    "extractor",
    "fit",
    "forecast",
    "formulas",
    "fourier",
    "histogram",
    "hold_out",
    "kernels",
    "lags",
    "load",
    "moments",
    "numbers",
    "quantiles",
    "read_objects",
    "read_series",
    "rolling",
    "rolling_origin",
    "seasonal",
    "shapelets",
    "singular_spectrum",
    "statistics",
    "steps",
    "trend",
    "validation_loss",
    "words",
]
