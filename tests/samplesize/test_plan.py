import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, norm

from jaxstrijov import batch, samplesize


def test_the_recommendation_is_the_largest_of_its_parts_and_has_an_interval(pilot):
    answer = samplesize.recommend(*pilot)
    prevalence = pilot[1].mean()
    assert (
        answer.n == max(answer.parts.values()) == np.ceil(39.2**2 * prevalence * (1 - prevalence))
    )
    assert len(answer.parts) == 5
    assert "overall risk" in answer.note
    assert answer.low < answer.n < answer.high
    assert answer.verdict == "extrapolated"
    assert "calibration slope lies between" in " ".join(str(answer).split())
    assert samplesize.recommend(*pilot, slope=0.99).n > 2 * answer.n


def test_a_rare_outcome_gets_enough_events_whichever_class_is_the_event():
    X = np.random.default_rng(0).normal(size=(120, 3))
    y = np.isin(np.arange(120), np.argsort(-X[:, 0])[[0, 2, 3, 6, 9, 14, 20, 31]])
    for outcome in (y, ~y):
        answer = samplesize.recommend(X, outcome)
        assert "rarer class to within a third" in answer.note
        assert norm.ppf(0.975) * np.sqrt(8 * 112 / answer.n) / 8 == pytest.approx(1 / 3, rel=0.01)
        # Eight events leave the odds uncertain by a factor of exp(1.645 / sqrt(8)) at least.
        assert answer.high > 1.79 * answer.n


@pytest.mark.slow
@pytest.mark.parametrize(("prevalence", "auc"), [(0.035, 0.85), (0.3, 0.56)])
def test_with_one_feature_most_recommended_studies_find_it(prevalence, auc):
    figures = {"parameters": 1, "prevalence": prevalence, "auc": auc}
    size = samplesize.from_summary(**figures).recommended.n
    people, rng = samplesize.normal_population(**figures), np.random.default_rng(0)
    rows = rng.choice(len(people.X), (2000, size), p=people.share)
    x, y = people.X[rows, 0], rng.random(rows.shape) < people.probability[rows]
    score_tests = [size * np.corrcoef(*study)[0, 1] ** 2 for study in zip(x, y, strict=True)]
    assert np.mean(np.array(score_tests) > chi2.isf(0.05, 1)) > 0.88
    assert y.sum(axis=1).mean() > 33


def test_units_and_the_choice_of_event_hardly_matter(pilot):
    X, y = pilot
    expected = samplesize.recommend(X, y, slope=0.98)
    assert samplesize.recommend(X * [1e6, 1, 1e-6] + 2000, y, slope=0.98).n == expected.n
    assert samplesize.recommend(X, 1 - y, slope=0.98).n == pytest.approx(expected.n, rel=0.15)


def test_a_weak_pilot_gets_its_cause_and_no_number(pilot):
    X, y = pilot
    cases = {
        "shows no signal": (X, np.arange(120) // 2 % 2),
        "rarer class has 5 rows, and needs 6 for 3 parameters": (X, y * (np.cumsum(y) <= 5)),
        "separated from the others by 'x2'": (np.column_stack([X[:, :2], y]), y),
        "too small": (np.random.default_rng(0).normal(size=(31, 400)), np.arange(31) % 2),
    }
    for cause, table in cases.items():
        answer = samplesize.recommend(*table)
        assert (answer.n, answer.low, answer.high) == (None, None, None)
        assert answer.verdict == "cannot be determined"
        assert cause in answer.note


def test_noise_rarely_gets_a_number():
    rng = np.random.default_rng(0)
    pilots = [(rng.normal(size=(120, 3)), rng.random(120) < 0.3) for _ in range(200)]
    assert sum(not samplesize.pilot_population(*pilot).doubt for pilot in pilots) <= 20


def test_dependent_columns_are_an_error_not_a_weak_pilot(pilot):
    X, y = pilot
    with pytest.raises(ValueError, match="not independent"):
        samplesize.from_pilot(X[:, [0, 1, 1]], y)


@pytest.mark.slow
def test_sizes_under_assumptions_follow_a_weak_pilot():
    X, y = np.random.default_rng(0).normal(size=(31, 20)), np.arange(31) < 14
    plan = samplesize.from_pilot(X, y)
    assert plan.recommended.n is plan.low is plan.high is None
    assert list(plan.assumed) == [0.7, 0.8, 0.9]
    expected = samplesize.from_summary(parameters=20, prevalence=14 / 31, auc=0.8).recommended.n
    assert plan.assumed[0.7].n > plan.assumed[0.8].n == expected
    assert f"{expected} patients at an AUC of 0.8" in plan.assumptions
    assert "cannot be determined" in str(plan)
    assert len(plan.plot()[0].get_legend().get_texts()) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "drop", "size"),
    [("saheart", "chd", [], 410), ("birthwt", "low", ["bwt"], 650)],
)
def test_real_pilots(data, name, target, drop, size):
    frame = pd.read_csv(data / "classification" / f"{name}.csv").drop(columns=drop)
    plan = samplesize.from_pilot(frame.drop(columns=target), frame[target])
    assert plan.recommended.n == pytest.approx(size, rel=0.08)
    assert plan.low < size < plan.high
    assert ("Recruit" in str(plan)) == (size > len(frame))
    answers = plan.to_frame()
    assert (answers["n"].isna() == (answers["verdict"] == "cannot be determined")).all()
    assert (answers["verdict"].eq("extrapolated") == answers["n"].fillna(0).gt(len(frame))).all()
    assert plan.curves_frame()["method"].nunique() == 10
    assert len(plan.plot()) == 3


@pytest.mark.parametrize(
    "call",
    [
        samplesize.from_pilot,
        samplesize.recommend,
        samplesize.pilot_population,
        lambda X, y: samplesize.feature_power(X, y, 0),
        lambda X, y: samplesize.confidence_interval(X[0].abs(), y + 1),
    ],
)
def test_rows_in_another_order_are_not_paired_by_position(pilot, call):
    with pytest.raises(ValueError, match="different indexes"):
        call(pd.DataFrame(pilot[0]), pd.Series(pilot[1]).sort_values())


def test_a_flawed_pilot_gets_no_power_and_no_curve(pilot):
    X, y = pilot
    few = np.isin(np.arange(120), np.argsort(X[:, 0])[[-2, -5, -9, -14]])
    assert "too small" in samplesize.feature_power(X, few, 0).note
    people = samplesize.pilot_population(np.column_stack([X[:, :2], y]), y)
    with pytest.raises(ValueError, match="separated from the others by 'x2'"):
        samplesize.curve(people, samplesize.kullback_leibler(), [100])


@pytest.mark.slow
def test_a_size_under_an_assumption_names_the_goal_that_binds(pilot):
    X, y = pilot
    plan = samplesize.from_pilot(np.column_stack([X[:, :2], y]), y)
    assert plan.assumed[0.8].binding == "overall risk to within 0.05 (Riley)"
    assert "overall risk to within 0.05" in str(plan)
    assert "derived from the outcome" in str(plan)
    assert "with floors on optimism" in plan.assumptions
    assert "overall risk" in plan.plot()[0].get_legend().get_texts()[1].get_text()


def test_a_mean_slope_that_hides_poor_studies_is_pointed_out(pilot):
    people = samplesize.pilot_population(*pilot)
    for slope, poor in ((0.6, True), (0.95, False)):
        answer = samplesize.required_size(people, samplesize.calibration(slope))
        assert ("plan with an assurance" in " ".join(str(answer).split())) == poor


def test_a_checkpoint_whose_studies_have_another_layout_is_refused(tmp_path):
    """The marks of this very call, when its folder held fits in other coordinates."""
    marks = {
        "0000": "3cc0c26fcb741556c47fb6d123c7a78eaab2caa3e23b83f018f73d885bcac3cb",
        "0000/0000": "70eb6f24d4b27f4b1c150f68fbf0eba4e69b44b63ea319a23054272f6b225f0b",
    }
    for folder, mark in marks.items():
        (tmp_path / folder).mkdir()
        content = json.dumps({"format": 1, "fingerprint": mark})
        (tmp_path / folder / "checkpoint.json").write_text(content)
    with pytest.raises(ValueError, match="0000 is from other settings, data or code"):
        samplesize.simulate(parameters=3, prevalence=0.2, auc=0.7, checkpoint=tmp_path)


@pytest.mark.slow
def test_a_study_resumes_from_its_checkpoint(pilot, tmp_path):
    def recommended():
        with batch.checkpoint(tmp_path):
            return samplesize.recommend(*pilot).to_frame()

    pd.testing.assert_frame_equal(recommended(), samplesize.recommend(*pilot).to_frame())
    pd.testing.assert_frame_equal(recommended(), samplesize.recommend(*pilot).to_frame())
