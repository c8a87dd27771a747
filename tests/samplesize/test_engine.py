import jax
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import entr, expit
from sklearn.metrics import roc_auc_score

from jaxstrijov import samplesize
from jaxstrijov.samplesize import _replicates


@pytest.fixture
def people(pilot):
    return samplesize.pilot_population(*pilot)


def true_auc(people, score=None):
    risks = people.probability
    weights = np.append(people.share * risks, people.share * (1 - risks))
    score = np.tile(risks if score is None else score, 2)
    return roc_auc_score(np.repeat([1, 0], len(risks)), score, sample_weight=weights)


def information(people):
    X = sm.add_constant((people.X - people.X.mean(0)) / people.X.std(0))
    return (X.T * (people.probability * (1 - people.probability))) @ X / len(X)


def test_the_pilots_model_is_shrunk_to_its_unbiased_signal(pilot, people):
    X, y = pilot
    fit, risks = sm.Logit(y, sm.add_constant(X)).fit(disp=0), people.probability
    assert_allclose(risks.mean(), y.mean())
    assert_allclose(
        2 * (-fit.llnull - np.sum(entr(risks) + entr(1 - risks))), fit.llr - 3, rtol=1e-6
    )


@pytest.mark.parametrize(("prevalence", "auc"), [(0.2, 0.85), (0.01, 0.95), (0.7, 0.55)])
def test_a_normal_population_has_its_prevalence_and_auc(prevalence, auc):
    people = samplesize.normal_population(parameters=4, prevalence=prevalence, auc=auc)
    assert_allclose(people.share @ people.probability, prevalence)
    assert_allclose(true_auc(people), auc, atol=5e-4)


def test_a_curve_compiles_once_and_takes_a_users_criterion(people, monkeypatch):
    traces, fit = [], _replicates._fit

    def counted_fit(*arguments):
        traces.append("fit")
        return fit(*arguments)

    def patients(study):
        traces.append("measure")
        return (study.cases + study.controls).sum()

    monkeypatch.setattr(_replicates, "_fit", counted_fit)
    criterion, sizes = samplesize.Criterion("size", patients, at_least=1000), [200, 5000, 10**6]
    assert_allclose(samplesize.curve(people, criterion, sizes).values, sizes, rtol=0.01)
    answer = samplesize.required_size(people, criterion)
    assert (answer.n, answer.verdict) == (pytest.approx(1000, rel=0.01), "extrapolated")
    assert traces == ["fit", "measure"]


@pytest.mark.slow
def test_an_unreachable_goal_gets_no_number_and_a_trivial_one_still_needs_a_fit(people):
    slope = samplesize.calibration()
    never = samplesize.required_size(people, slope._replace(at_least=1.5))
    assert (never.n, never.verdict) == (None, "cannot be determined")
    always = samplesize.required_size(people, slope._replace(at_least=-99))
    assert always.verdict == "reached"
    assert "the fit fails" in always.note
    assert samplesize.curve(people, slope, [always.n]).failed[0] == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_a_curve_depends_on_neither_units_nor_mixed_features_nor_padding(people, seed):
    rng = np.random.default_rng(seed)
    X = people.X @ rng.normal(size=(3, 3)) * 10 ** rng.uniform(-4, 4, 3) + 50
    other = samplesize.Population(
        np.vstack([X, 9 * X[:4]]),
        np.append(people.probability, np.full(4, 0.5)),
        np.append(8 * people.share, np.zeros(4)),
    )
    curves = [samplesize.curve(p, samplesize.calibration(), [150]) for p in (people, other)]
    assert_allclose(curves[0].values, curves[1].values, atol=1e-7)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sizes": range(1, 10**12)}, "sizes must list from 1 to 1,000"),
        ({"sizes": [2**24 + 1]}, "A size.*16,777,216"),
        ({"replicates": 10**6 + 1}, "replicates.*1,000,000"),
        ({"population": np.ones((9, 2))}, "must be a Population"),
    ],
)
def test_a_curve_past_a_limit_is_refused(people, change, message):
    given = {"population": people, "criterion": samplesize.calibration(), "sizes": [100]}
    with pytest.raises(ValueError, match=message):
        samplesize.curve(**given | change)


def test_a_column_that_varies_only_among_absent_patients_is_named():
    X = pd.DataFrame({"smoker": [0, 1, 0, 1], "male": [0, 0, 1, 1], "age": [40, 50, 60, 70]})
    X, shares = pd.concat([X, X.assign(age=X.age**2)]), [1, 1, 0, 0] * 2
    people = samplesize.Population(X, np.linspace(0.1, 0.4, 8), shares)
    with pytest.raises(ValueError, match=r"'male' is constant\. Drop such columns\.$"):
        samplesize.curve(people, samplesize.calibration(), [100])


def test_results_depend_on_the_seed_alone(people):
    def slope(seed):
        return samplesize.curve(people, samplesize.calibration(), [150], seed=seed).values

    with jax.enable_x64(True):
        expected = slope(1)
    assert slope(jax.random.key(1)) == expected != slope(2)


@pytest.mark.slow
def test_curves_equal_a_plain_loop_over_drawn_patients(people):
    rng, design = np.random.default_rng(0), sm.add_constant(people.X)
    slopes, losses, ratios = [], [], []
    for _ in range(1200):
        rows = rng.integers(120, size=100)
        y = rng.random(100) < people.probability[rows]
        logits = design @ sm.Logit(y, design[rows]).fit(disp=0).params
        slopes.append(sm.Logit(people.probability, sm.add_constant(logits)).fit(disp=0).params[1])
        losses.append(true_auc(people) - (new := true_auc(people, logits)))
        ratios.append(new / roc_auc_score(y, logits[rows]))
    expected = {
        samplesize.calibration(): slopes,
        samplesize.calibration(assurance=0.8): np.array(slopes) >= 0.9,
        samplesize.auc_loss(): losses,
        samplesize.auc_ratio(): ratios,
    }
    for criterion, values in expected.items():
        curve = samplesize.curve(people, criterion, [100])
        error = np.hypot(np.std(values) / np.sqrt(len(values)), curve.errors[0])
        assert abs(curve.values[0] - np.mean(values)) < 3 * error, criterion.goal


@pytest.mark.slow
@pytest.mark.parametrize("signal", [True, False])
def test_the_divergence_tends_to_coefficients_over_twice_the_size(pilot, signal):
    X, y = pilot
    people = samplesize.pilot_population(X, y if signal else np.arange(120) // 2 % 2)
    sizes = np.array([160, 640, 10_000])
    curve = samplesize.curve(people, samplesize.kullback_leibler(), sizes)
    assert_allclose(curve.values, 4 / (2 * sizes), rtol=0.15)
    if not signal:
        assert "no signal" in samplesize.required_size(people, samplesize.kullback_leibler()).note


@pytest.mark.slow
def test_the_later_criteria_meet_their_large_sample_limits(people):
    variance = np.diagonal(np.linalg.inv(information(people)))[1:].max()
    for_width = variance * (2 * 1.96 / 0.2) ** 2
    expected = {
        samplesize.posterior_variance(0.002): variance / 0.002,
        samplesize.average_length(0.2): for_width,
        samplesize.average_coverage(0.2): for_width,
        samplesize.bootstrap_width(0.2): for_width,
        samplesize.utility(1e-6): np.sqrt(4 / (2 * 1e-6)),
    }
    for criterion, size in expected.items():
        assert samplesize.required_size(people, criterion).n == pytest.approx(size, rel=0.08)


@pytest.mark.slow
def test_the_published_case():
    case = {"parameters": 10, "prevalence": 0.2, "auc": 0.85}
    answer = samplesize.simulate(**case)
    assert 480 <= answer.n <= 560
    assert answer.error < 0.02 * answer.n
    assert samplesize.simulate(**case, assurance=0.8).n > 1.5 * answer.n
    both = samplesize.simulate(**case, auc_loss=0.002)
    assert both.n == both.parts["mean loss of AUC at most 0.002"] > answer.n


@pytest.mark.slow
def test_a_large_pilot_is_thinned_without_changing_the_size():
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [rng.normal(size=(8000, 4)), rng.lognormal(size=8000), rng.random(8000) < 0.05]
    )
    y = rng.random(8000) < expit(X @ [0.7, 0.3, 0, 0, 0.2, 1] - 1.5)
    thinned = samplesize.pilot_population(X, y)
    assert len(thinned.X) <= 2048
    whole = samplesize.Population(
        X, sm.Logit(y, sm.add_constant(X)).fit(disp=0).predict(), np.ones(8000)
    )
    sizes = [samplesize.required_size(p, samplesize.calibration()).n for p in (thinned, whole)]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.07)
