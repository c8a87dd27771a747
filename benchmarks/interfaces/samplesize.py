import numpy as np
import statsmodels.api as sm

from benchmarks.interfaces.cases import Call, Command, Table, regression, saved
from jaxstrijov import samplesize

STUDIES, SIZE = 128, 500
FIGURES = {"prevalence": 0.2, "auc": 0.85}


def pilot(rows, features):
    X, score = regression(rows, features)
    return X, (score > 0).astype(float)


def slopes_loop(X, y):
    """Each study is drawn from the pilot's model, fitted, and calibrated on the pilot's rows."""
    rng, design = np.random.default_rng(0), sm.add_constant(X)
    risks, slopes = sm.Logit(y, design).fit(disp=0).predict(), []
    for rows in rng.integers(len(y), size=(STUDIES, SIZE)):
        coef = sm.Logit(rng.random(SIZE) < risks[rows], design[rows]).fit(disp=0).params
        slopes.append(sm.Logit(risks, sm.add_constant(design @ coef)).fit(disp=0).params[1])
    return np.mean(slopes)


def curve(X, y):
    people = samplesize.pilot_population(X, y)
    return samplesize.curve(people, samplesize.calibration(), [SIZE], replicates=STUDIES)


def required_size(X, y):
    return samplesize.required_size(samplesize.pilot_population(X, y), samplesize.auc_loss())


def two_fits(X, y):
    return [sm.Logit(y, sm.add_constant(part)).fit(disp=0).llf for part in (X, X[:, 1:])]


def of_summary(function):
    return Call(function.__name__, lambda parameters: function(parameters=parameters, **FIGURES))


def power_formulas(_):
    return [f(odds_ratio=1.5, rate=0.3) for f in (samplesize.hsieh, samplesize.demidenko)]


def paper_formulas(parameters):
    spreads = np.arange(1, parameters + 1)
    return samplesize.confidence_interval(spreads, 0.1), samplesize.proportion_test(0.5, 0.6)


PILOT = [
    Call("feature_power", lambda X, y: samplesize.feature_power(X, y, 0), "two `Logit`", two_fits),
    Call(
        "pilot_population, curve, calibration",
        curve,
        "a `Logit` loop",
        slopes_loop,
        f"of {STUDIES} studies",
    ),
    Call("required_size, auc_loss", required_size),
    Call("recommend", samplesize.recommend),
    Call("from_pilot", samplesize.from_pilot),
    Command("samplesize", saved),
]
SUMMARY = [
    Call("hsieh, demidenko", power_formulas),
    Call("confidence_interval, proportion_test", paper_formulas),
    *map(of_summary, [samplesize.riley, samplesize.normal_population, samplesize.simulate]),
    of_summary(samplesize.from_summary),
]
TABLES = [
    Table("{:,} x {}", [(60, 2), (300, 8), (3000, 8)], pilot, PILOT),
    # A summary has no rows, so the first number is idle and the settings alone are repeated.
    Table("{1} parameters", [(0, 2), (0, 4), (0, 40)], lambda _, size: (size,), SUMMARY),
]
UNTIMED = dict.fromkeys(
    [
        "auc_ratio",
        "average_coverage",
        "average_length",
        "bootstrap_width",
        "kullback_leibler",
        "posterior_variance",
        "utility",
    ],
    "it only describes a criterion, which `from_pilot` simulates",
)
