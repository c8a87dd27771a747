import itertools
import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

from jaxstrijov import Status, logistic
from jaxstrijov.logistic import _enumeration, _leaders, _search, _subsets


@pytest.fixture
def frame(table):
    X, _ = table
    site = np.resize(["north", "east", "west"], 120)
    return pd.DataFrame({"a": X[:, 0], "site": site, "b": X[:, 1].round(), "c": X[:, 2]})


def by_statsmodels(frame, y, members):
    formula = f"y ~ {' + '.join(['1', *frame.columns[members]])}"
    return sm.Logit.from_formula(formula, frame.assign(y=y)).fit(disp=0)


def assert_equals_statsmodels(search, frame, y):
    fits = [by_statsmodels(frame, y, members) for members in search.top.members]
    areas = [roc_auc_score(y, fit.fittedvalues.round(10)) for fit in fits]
    assert_allclose(search.top.auc, areas, atol=1e-12)
    assert_allclose(search.top.bic, [fit.bic for fit in fits], atol=1e-8)


@pytest.mark.parametrize(("criterion", "count"), [("auc", 15), ("bic", 16)])
def test_every_subset_equals_statsmodels(table, frame, criterion, count):
    y = table[1] if criterion == "auc" else 1 - table[1]
    search = logistic.search_subsets(frame, y, criterion=criterion, repeats=0)
    assert len(np.unique(search.top.members, axis=0)) == search.counts.sum() == count
    assert_equals_statsmodels(search, frame, y)
    assert np.all(np.diff(-search.top.auc if criterion == "auc" else search.top.bic) >= 0)
    assert_allclose(search.frequencies, 8 / count)
    winner = logistic.fit(frame[list(search.best)], y).to_frame()[["term", "coef", "odds_ratio"]]
    pd.testing.assert_frame_equal(search.to_frame("model"), winner, atol=1e-8)
    assert_allclose(search.roc.auc, search.apparent_auc)
    assert "no honest AUC" in " ".join(str(search).split())
    assert len(search.plot()) == 3


def test_the_honest_auc_repeats_the_search_in_each_fold(table, frame):
    y = table[1]
    search = logistic.search_subsets(frame, y, criterion="bic", repeats=1, keep=3)
    (fold,) = _search.deal(y, np.ones(120), 5, 1, 0)
    subsets = np.array(list(itertools.product([False, True], repeat=4)))
    for split in range(5):
        test = fold == split
        fits = [by_statsmodels(frame[~test], y[~test], members) for members in subsets]
        winner = np.argmin([fit.bic for fit in fits])
        assert_array_equal(search.fold_members[split], subsets[winner])
        area = roc_auc_score(y[test], fits[winner].predict(frame[test]))
        assert_allclose(search.fold_auc[split], area)
    assert len(search.to_frame()) == 3
    assert len(search.plot()) == 3


def test_by_bic_noise_gets_no_feature(frame):
    rng = np.random.default_rng(0)
    outcomes = [rng.permutation(120) < 45 for _ in range(30)]
    found = [logistic.search_subsets(frame, y, criterion="bic", repeats=0).best for y in outcomes]
    # Each of three numbers beats log(120) with a chance of 2.9%, and the category with 0.8%.
    assert found.count(()) >= 24
    y = outcomes[found.index(())]
    search = logistic.search_subsets(frame, y, criterion="bic", repeats=1)
    assert_allclose(search.intercept, math.log(45 / 75))
    assert search.apparent_auc == search.roc.auc == 0.5
    assert_array_equal(search.fold_auc_by_size[:, 0], 0.5)
    assert search.to_frame()["features"][0] == "(none)"
    assert "the one without features" in " ".join(str(search).split())
    assert "Youden" not in str(search)
    assert len(search.plot()) == 3


@pytest.mark.parametrize("option", ["keep", "repeats"])
def test_an_endless_option_is_refused(table, option):
    with pytest.raises(ValueError, match=f"{option} must be a whole number, from"):
        logistic.search_subsets(*table, **{option: 10**12})


def test_separated_subsets_are_ranked_and_dependent_ones_counted(table, frame):
    y = table[1]
    search = logistic.search_subsets(frame.assign(b=frame.a, c=y + frame.c / 100), y, repeats=0)
    assert search.best == ("c",)
    assert np.isnan(search.coef).all()
    assert (search.apparent_auc, search.top.bic[0]) == (1, pytest.approx(2 * math.log(120)))
    assert search.counts[[Status.OK, Status.RANK_DEFICIENT, Status.SEPARATED]].tolist() == [5, 4, 6]
    assert "separated by 6 subsets" in str(search)
    assert "dependent columns leave 4 subsets" in str(search)


def test_a_quasi_separated_subset_has_the_limits_of_its_auc_and_bic(table, frame):
    y = table[1]
    sure = (y == 1) & (frame.c > 0)
    search = logistic.search_subsets(frame.assign(c=sure), y, repeats=0)
    (place,) = np.flatnonzero((search.top.members == [True, False, False, True]).all(axis=1))
    rest = by_statsmodels(frame[~sure], y[~sure], [True, False, False, False])
    assert search.top.status[place] == Status.SEPARATED
    assert_allclose(search.top.auc[place], roc_auc_score(y, np.where(sure, 2, rest.predict(frame))))
    assert_allclose(search.top.bic[place], 3 * math.log(120) - 2 * rest.llf, atol=1e-4)


@pytest.mark.slow
def test_slabs_sorting_and_gathering_change_nothing(table, frame, monkeypatch):
    y = table[1]
    expected = logistic.search_subsets(frame, y, keep=6, repeats=1)
    monkeypatch.setattr(_leaders, "_SLAB", 4)
    monkeypatch.setattr(_subsets, "_MOST_COMPARED", 0)
    monkeypatch.setattr(_subsets, "_WIDEST_SHARED", 0)
    search = logistic.search_subsets(frame, y, keep=6, repeats=1)
    for name in ("top", "sizes", "features"):
        pd.testing.assert_frame_equal(search.to_frame(name), expected.to_frame(name))


def test_a_search_resumes_from_its_checkpoint(table, frame, tmp_path):
    first, again = (
        logistic.search_subsets(frame, table[1], repeats=1, checkpoint=tmp_path) for _ in range(2)
    )
    assert str(first) == str(again) == str(logistic.search_subsets(frame, table[1], repeats=1))


def test_the_model_without_features_is_no_part_of_a_checkpoint(frame, tmp_path):
    """A stored search holds the enumerated subsets alone, and must still find that none is best."""
    y = np.arange(120) % 4 == 0
    first, again = (
        logistic.search_subsets(frame, y, criterion="bic", repeats=0, checkpoint=tmp_path)
        for _ in range(2)
    )
    with np.load(tmp_path / "0000/0000/state.npz") as state:
        _, _, done, counts, members, *_ = state.values()
    assert done == counts.sum() == len(members) == 0
    assert first.best == again.best == ()
    assert again.counts.sum() == 16


def test_the_enumeration_lists_each_subset_once():
    listed = _enumeration.members(np.arange(_enumeration.count(7, 4)), 7, 4)
    expected = [s for size in range(1, 5) for s in itertools.combinations(range(7), size)]
    assert sorted(tuple(row[row < 7]) for row in listed) == sorted(expected)


@pytest.mark.parametrize(
    ("features", "count"), [(30, "1,073,741,823 subsets.*size to 8 or"), (3000, r"1.23e\+903")]
)
def test_an_endless_search_is_refused_with_its_count(features, count):
    with pytest.raises(ValueError, match=count):
        logistic.search_subsets(np.zeros((200, features)), np.arange(200) % 2)


@pytest.mark.slow
def test_on_noise_the_honest_auc_is_near_a_half():
    apparent, honest = [], []
    for seed in range(40):
        X = np.random.default_rng(seed).normal(size=(31, 20))
        search = logistic.search_subsets(X, np.arange(31) < 14, max_size=4, repeats=1)
        apparent.append(search.apparent_auc)
        honest.append(search.honest_auc)
    assert 0.85 < np.mean(apparent) < 0.95
    assert 0.44 < np.mean(honest) < 0.56


@pytest.mark.slow
def test_the_heart_datas_best_subsets(real):
    X, y = real("saheart")
    best = logistic.search_subsets(X, y, criterion="bic", repeats=0).best
    assert best == ("tobacco", "ldl", "famhist", "typea", "age")
    search = logistic.search_subsets(X, y, repeats=0, keep=511)
    assert_equals_statsmodels(search, X, y)
    expected = [0.722506, 0.754129, 0.769226, 0.782512, 0.792219]
    assert_allclose(search.by_size.auc[:5], expected, atol=1e-6)


def test_a_code_for_missing_is_named_not_searched(table, frame):
    frame.loc[table[1].argmax(), "a"] = 999_999_999
    with pytest.raises(ValueError, match="'a' has the value 999999999, too far"):
        logistic.search_subsets(frame, table[1], repeats=0)


def test_frequencies_among_all_subsets_are_not_reported(table, frame):
    whole, some = (logistic.search_subsets(frame, table[1], keep=k, repeats=1) for k in (20, 3))
    assert "share_of_top" not in str(whole)
    assert "share_of_top" in str(some)
    bars = [bar.get_width() for bar in whole.plot()[2].patches]
    assert_allclose(sorted(bars), sorted(whole.fold_members.mean(axis=0)))


def test_a_size_that_one_fold_alone_could_fit_does_not_break_the_report(table, frame):
    search = logistic.search_subsets(frame, table[1], repeats=1)
    search.fold_auc_by_size[:, -1] = [1, *[np.nan] * 4]
    assert "The best of 15 subsets" in str(search)


def test_two_events_do_not_give_a_precise_honest_auc(table):
    search = logistic.search_subsets(table[0], np.arange(120) < 2)
    # On noise the AUC's standard deviation is sqrt((rows + 1) / (12 * cases * controls)) = 0.207.
    assert_allclose(search.to_frame("sizes")["honest_auc_error"], 0.207, rtol=0.1)
    assert "better than chance" in " ".join(str(search).split())
