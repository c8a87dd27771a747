import math

import jax.numpy as jnp
import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

from jaxstrijov import samplesize
from jaxstrijov.samplesize._pilot import signal_limits


def test_the_papers_two_formulas():
    assert samplesize.confidence_interval(0.5, 0.05).n == 385
    assert samplesize.confidence_interval([0.1, 5.0, 0.2], [0.05, 0.5, 0.05]).n == 385
    assert samplesize.proportion_test(0.5, 0.6).n == 194
    assert samplesize.proportion_test(0.5, 0.5).verdict == "cannot be determined"


@pytest.mark.parametrize(
    ("r2", "prevalence", "sizes"),
    [
        (0.288, 0.174, [623, 662, 221]),
        (0.55, 0.174, [255, 532, 221]),
        (0.288, 0.25, [623, 590, 289]),
    ],
)
def test_riley_equals_pmsampsize(r2, prevalence, sizes):
    answer = samplesize.riley(parameters=24, prevalence=prevalence, r2=r2)
    assert list(answer.parts.values()) == sizes
    assert (answer.n, answer.verdict) == (max(sizes), "reached")
    assert f"{max(sizes)} patients" in str(answer)


def test_riley_from_an_auc_equals_a_fit_to_two_normal_classes():
    scores = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    x = np.concatenate([np.tile(scores, 4), scores + math.sqrt(2) * stats.norm.ppf(0.85)])
    fit = sm.Logit(np.arange(len(x)) >= 80_000, sm.add_constant(x)).fit(disp=0)
    expected = samplesize.riley(parameters=10, prevalence=0.2, r2=1 - math.exp(-fit.llr / len(x)))
    answer = samplesize.riley(parameters=10, prevalence=0.2, auc=0.85)
    assert answer.parts == expected.parts
    # pmsampsize estimates the same R² from random draws, and gives 309.
    assert answer.n == pytest.approx(309, rel=0.01)
    assert len(answer.plot().patches) == 3


@pytest.mark.parametrize(
    ("effect", "sizes"),
    [
        ({"odds_ratio": 1.5, "rate": 0.5}, [317, 355, 337]),
        (
            {"odds_ratio": (0.1 / 0.9) / (0.05 / 0.95), "rate": 0.05, "exposed": 0.5},
            [1437, 1498, 1437],
        ),
    ],
)
def test_power_equals_gpower(effect, sizes):
    assert samplesize.hsieh(**effect, power=0.95).n == sizes[0]
    assert samplesize.demidenko(**effect, power=0.95).n == sizes[1]
    assert samplesize.demidenko(**effect, power=0.95, correction=True).n == sizes[2]
    assert samplesize.hsieh(**effect, power=0.95, r2=0.5).n == pytest.approx(2 * sizes[0], abs=1)


def test_unequal_groups_equal_statsmodels_two_proportions():
    control = sm.stats.samplesize_proportions_2indep_onetail(-0.2, 0.4, 0.8, ratio=0.25)
    answer = samplesize.hsieh(odds_ratio=(0.4 / 0.6) / (0.2 / 0.8), rate=0.2, exposed=0.2)
    assert answer.n == math.ceil(1.25 * control)


def test_the_three_tests_from_a_pilot_equal_statsmodels(pilot):
    X, y = pilot
    design = sm.add_constant(X)
    full = sm.Logit(y, design).fit(disp=0)
    reduced = sm.Logit(y, design[:, [0, 2, 3]]).fit(disp=0)
    restricted = np.insert(reduced.params, 1, 0)
    score = design.T @ (y - expit(design @ restricted))
    statistics = {
        "wald": full.tvalues[1] ** 2,
        "score": score @ np.linalg.solve(-full.model.hessian(restricted), score),
        "likelihood_ratio": 2 * (full.llf - reduced.llf),
    }
    for test, statistic in statistics.items():
        plain = samplesize.feature_power(X, y, 0, test, shrink=False)
        shrunk = samplesize.feature_power(X, y, "x0", test)
        assert plain.n == math.ceil(120 * 7.849 / statistic)
        assert shrunk.n == math.ceil(120 * 7.849 / (statistic - 1))
        assert shrunk.low < plain.n <= shrunk.n < shrunk.high
    assert samplesize.feature_power(X, y, 2).verdict == "cannot be determined"
    assert samplesize.feature_power(X, y, 2, shrink=False).high == math.inf


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("riley", {"parameters": 5, "prevalence": 0.2}, "either r2"),
        ("riley", {"parameters": 5, "prevalence": 20, "auc": 0.8}, r"prevalence .* \(0, 1\)"),
        ("riley", {"parameters": 5, "prevalence": 0.05, "r2": 0.5}, r"Cox-Snell r2 .* \(0, 0.32"),
        ("simulate", {"parameters": 5, "prevalence": 0.2, "auc": 0.5}, "auc must be"),
        ("simulate", {"parameters": 999, "prevalence": 0.2, "auc": 0.8}, "from 1 to 200"),
        ("simulate", {"parameters": 5, "prevalence": 0.2, "auc": 0.8, "slope": 1}, "slope must be"),
        ("hsieh", {"odds_ratio": -1, "rate": 0.2}, "odds_ratio must be"),
        ("demidenko", {"odds_ratio": 2, "rate": 0.2, "power": 0.01}, "power must be"),
        ("confidence_interval", {"spread": 1, "margin": 0}, "margin above 0"),
    ],
)
def test_bad_settings(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(samplesize, function)(**arguments)


def test_jax_scalars_are_checked_like_numbers():
    assert samplesize.riley(parameters=24, prevalence=jnp.array(0.25), r2=jnp.array(0.288)).n == 623
    with pytest.raises(ValueError, match="Cox-Snell r2 must be"):
        samplesize.riley(parameters=5, prevalence=0.2, r2=jnp.array(0.7))


@pytest.mark.parametrize("level", [0.05, 1])
@pytest.mark.parametrize(("degrees", "signal"), [(1, 0.8), (1, 4), (8, 2.4), (8, 60)])
def test_a_signals_interval_covers_it_among_the_pilots_that_get_one(degrees, signal, level):
    law = stats.ncx2(degrees, signal)
    shown = law.isf(law.sf(stats.chi2.isf(level, degrees)) * (np.arange(100) + 0.5) / 100)
    most, least = np.transpose([signal_limits(one, degrees, level) for one in shown])
    assert np.sum(least > signal) == 5
    assert np.sum(most < signal) <= 5


def test_a_barely_significant_pilot_sets_no_upper_limit():
    """Four in ten significant pilots of pure noise would beat its p of 0.02."""
    exposed, ill = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [30, 10, 20, 20], axis=1)
    assert samplesize.feature_power(exposed[:, None], ill, 0).high == math.inf
    assert samplesize.feature_power(exposed[:, None], ill, 0, shrink=False).high < math.inf
