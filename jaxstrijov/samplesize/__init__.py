"""How many patients a logistic model needs.

Start with `from_pilot`, or with `from_summary` if there is no pilot. For one method alone, call its
formula, or pass a population and a criterion to `required_size`. These functions plan on the host:
they compute in float64 and cannot be traced.
"""

from jaxstrijov.samplesize._answer import Answer, Curve, Verdict
from jaxstrijov.samplesize._criteria import (
    Criterion,
    auc_loss,
    auc_ratio,
    average_coverage,
    average_length,
    bootstrap_width,
    calibration,
    kullback_leibler,
    posterior_variance,
    utility,
)
from jaxstrijov.samplesize._engine import curve, required_size
from jaxstrijov.samplesize._formulas import confidence_interval, proportion_test, riley
from jaxstrijov.samplesize._pilot_power import feature_power
from jaxstrijov.samplesize._plan import Plan, from_pilot, from_summary
from jaxstrijov.samplesize._population import Population, normal_population, pilot_population
from jaxstrijov.samplesize._power import demidenko, hsieh
from jaxstrijov.samplesize._recommend import recommend, simulate
from jaxstrijov.samplesize._replicates import Replicate

__all__ = [
    "Answer",
    "Criterion",
    "Curve",
    "Plan",
    "Population",
    "Replicate",
    "Verdict",
    "auc_loss",
    "auc_ratio",
    "average_coverage",
    "average_length",
    "bootstrap_width",
    "calibration",
    "confidence_interval",
    "curve",
    "demidenko",
    "feature_power",
    "from_pilot",
    "from_summary",
    "hsieh",
    "kullback_leibler",
    "normal_population",
    "pilot_population",
    "posterior_variance",
    "proportion_test",
    "recommend",
    "required_size",
    "riley",
    "simulate",
    "utility",
]
