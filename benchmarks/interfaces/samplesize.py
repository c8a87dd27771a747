import functools

import numpy as np
import statsmodels.api as sm

from benchmarks.interfaces.cases import Call, Command, Table, regression, saved
from jaxstrijov import samplesize

# Every simulation has this many studies of each size. The default is from 128 to 2,048.
STUDIES, SIZE = 32, 500
NOTE = f"with {STUDIES} studies a size"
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
    people = samplesize.pilot_population(X, y)
    return samplesize.required_size(people, samplesize.auc_loss(), replicates=STUDIES)


def of_pilot(function):
    return Call(function.__name__, functools.partial(function, replicates=STUDIES), note=NOTE)


def command(folder, X, y):
    return f"{saved(folder, X, y)} --replicates {STUDIES}"


def two_fits(X, y):
    return [sm.Logit(y, sm.add_constant(part)).fit(disp=0).llf for part in (X, X[:, 1:])]


def of_summary(function, **options):
    def call(parameters):
        return function(parameters=parameters, **FIGURES, **options)

    return Call(function.__name__, call, note=NOTE if options else "")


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
    Call("required_size, auc_loss", required_size, note=NOTE),
    of_pilot(samplesize.recommend),
    of_pilot(samplesize.from_pilot),
    Command("samplesize", command, note=NOTE),
]
SUMMARY = [
    Call("hsieh, demidenko", power_formulas),
    Call("confidence_interval, proportion_test", paper_formulas),
    *map(of_summary, [samplesize.riley, samplesize.normal_population]),
    of_summary(samplesize.simulate, replicates=STUDIES),
    of_summary(samplesize.from_summary, replicates=STUDIES),
]
TABLES = [
    Table("{:,} x {}", [(60, 2), (200, 5), (2000, 5)], pilot, PILOT),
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
