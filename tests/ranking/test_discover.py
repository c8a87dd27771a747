import dataclasses

import jax
import numpy as np
import pytest

from jaxstrijov import ranking, superposition
from jaxstrijov.ranking import _discover, _scoring

SHORT = dataclasses.replace(ranking.SETTINGS, generations=4)


@pytest.fixture(scope="module")
def collection():
    return ranking.generate_collection()


@pytest.fixture(scope="module")
def found(collection):
    return ranking.discover(collection, settings=SHORT)


def test_the_result_is_short_deployable_and_scored_as_printed(found, collection):
    assert not any(map(ranking.engine_objection, [found.best, *found.front]))
    assert max(formula.size for formula in found.front) <= 15
    assert np.all(np.diff(found.search_quality) > 0)
    held_out = collection.select(query for _, query in found.test.queries)
    assert len(held_out.queries) == 30
    for name, formula in [
        ("The formula", str(found.best)),
        ("tuned BM25", ranking.bm25(*found.bm25)),
    ]:
        np.testing.assert_array_equal(
            found.test.of(name), ranking.measure(formula, held_out).average_precision
        )


@pytest.mark.parametrize(
    ("count", "gain", "replaced"), [(1, 1.03, True), (2, 1.03, False), (2, 1.05, True)]
)
def test_over_several_collections_tuned_bm25_gives_way_only_to_a_clear_gain(
    collection, monkeypatch, count, gain, replaced
):
    parts = [collection.select(collection.queries[start::count]) for start in range(count)]
    challenger = ranking.parse("idf * log1p(x)")
    qualities = {ranking.bm25(): 0.3, challenger: 0.3 * gain}

    def quality(self, formulas, measure, depth, few=False):
        return np.array([qualities.get(formula, 0.1) for formula in formulas])

    monkeypatch.setattr(_scoring.Scorer, "quality", quality)
    result = ranking.discover(parts, settings=SHORT, known=[challenger])
    assert result.best == (challenger if replaced else ranking.bm25())
    assert challenger in result.front


def test_the_paired_test_is_scipys(found):
    from scipy.stats import ttest_rel

    ours, rival = found.test.of("The formula"), found.test.of("tuned BM25")
    assert found.p_value == pytest.approx(ttest_rel(ours, rival, alternative="greater").pvalue)
    assert ("is no better than tuned BM25" in str(found)) == (found.p_value >= 0.05)
    assert "generated, not real" in str(found)
    assert len(found.plot()) == 4


def test_a_win_over_tuned_bm25_is_tried_against_a_baseline_that_did_better(found):
    def report(*means):
        values = np.zeros_like(found.test.values) + np.array(means)[:, None, None]
        test = dataclasses.replace(found.test, values=values)
        return " ".join(str(dataclasses.replace(found, test=test)).split())

    assert "than LGD" not in report(0.5, 0.4, 0.3, 0.3, 0.3)
    beaten = report(0.5, 0.4, 0.3, 0.6, 0.3)
    assert "is better than tuned BM25" in beaten
    assert "is no better than LGD" in beaten


def test_the_test_queries_have_no_part_in_the_result(found, collection):
    tested = {query for _, query in found.test.queries}
    qrels = {q: {"7": 1} if q in tested else grades for q, grades in collection.qrels.items()}
    with jax.enable_x64(True):
        again = ranking.discover(dataclasses.replace(collection, qrels=qrels), settings=SHORT)
    assert (again.best, again.front, again.bm25) == (found.best, found.front, found.bm25)
    assert again.test.of("The formula").mean() < 0.1 < found.test.of("The formula").mean()


def test_few_queries_are_cross_validated(found, collection, monkeypatch):
    seen = []

    def find(plan, search, choice, key):
        seen.append([{(c.name, q) for c in part for q in c.queries} for part in (search, choice)])
        fields = found.front, found.search_quality, found.choice_quality, found.history, found.bm25
        return _discover.Found(ranking.parse(f"x ** {len(seen)}"), *fields)

    monkeypatch.setattr(_discover, "find", find)
    parts = [collection.select(collection.queries[:7]), collection.select(collection.queries[7:20])]
    result = ranking.discover(parts)
    everything = set(result.test.queries)
    assert len(everything) == len(result.test.queries) == 20
    assert all(search and choice and not search & choice for search, choice in seen)
    assert seen[5][0] | seen[5][1] == everything
    assert str(result.best) == "x ** 6"
    for query, value in zip(result.test.queries, result.test.of("The formula"), strict=True):
        (fold,) = [n for n, (search, choice) in enumerate(seen, 1) if query not in search | choice]
        alone = ranking.measure(f"x ** {fold}", collection.select([query[1]]))
        assert value == alone.average_precision[0]
    assert "MAP by collection" in str(result)
    assert "The search, cross-validated, is" in str(result)


def test_a_formula_that_fails_on_the_test_queries_scores_zero(found, collection, monkeypatch):
    fields = found.front, found.search_quality, found.choice_quality, found.history, found.bm25
    broken = _discover.Found(ranking.parse("sqrt(2 - tf)"), *fields)
    monkeypatch.setattr(_discover, "find", lambda *arguments: broken)
    result = ranking.discover(collection, paper=True)
    assert not result.test.of("The formula").any()
    assert "is not finite" in result.objection


@pytest.mark.slow
def test_the_algorithm_of_the_paper(collection):
    settings = dataclasses.replace(superposition.PAPER, generations=20)
    result = ranking.discover(collection, paper=True, settings=settings, measure="ndcg")
    assert all(set(f.leaves) <= {"x", "y"} and not f.constants for f in result.front)
    assert np.diff(result.history.evaluations).max() <= 30 + 10
    assert result.search_quality[-1] > result.search_quality[0]
    assert "nDCG@10 differs" in str(result)


@pytest.mark.slow
def test_a_checkpoint_gives_the_same_result(found, collection, tmp_path):
    for _ in range(2):
        again = ranking.discover(collection, settings=SHORT, checkpoint=tmp_path)
        assert str(again) == str(found)


def test_an_iterator_of_other_collections_does_not_resume(found, collection, monkeypatch, tmp_path):
    fields = found.front, found.search_quality, found.choice_quality, found.history, found.bm25
    monkeypatch.setattr(_discover, "find", lambda *arguments: _discover.Found(found.best, *fields))
    for _ in range(2):
        ranking.discover(iter([collection]), checkpoint=tmp_path)
    with pytest.raises(ValueError, match="other settings, data or code"):
        ranking.discover(iter([collection.with_lucene_lengths()]), checkpoint=tmp_path)


@pytest.mark.slow
def test_three_queries_are_enough_to_run(small):
    settings = dataclasses.replace(SHORT, generations=1)
    result = ranking.discover(
        small.select(["q0", "q1", "q2"]), settings=settings, engine_rules=False
    )
    assert sorted(query for _, query in result.test.queries) == ["q0", "q1", "q2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "mrr"}, "measure must be one of"),
        ({"depth": 0}, "depth must be"),
        ({"leaves": ["z"]}, "A leaf must be one of"),
        ({"leaves": "xy"}, "A leaf must be one of"),
        ({"known": ["1 / tf"]}, "breaks the engine's rules"),
    ],
)
def test_bad_options(options, message, small):
    with pytest.raises(ValueError, match=message):
        ranking.discover(small, **options)


def test_bad_collections(small):
    with pytest.raises(ValueError, match="given twice"):
        ranking.discover([small, small])
    with pytest.raises(ValueError, match="'q4' is given twice"):
        ranking.discover([small.select(small.queries[:5]), small.select(small.queries[4:])])
    with pytest.raises(ValueError, match="nothing to find"):
        ranking.discover(dataclasses.replace(small, qrels={q: {"d1": 0} for q in small.queries}))
    with pytest.raises(ValueError, match="at least 3 judged queries"):
        ranking.discover(small.select(["q0"]))
    with pytest.raises(ValueError, match="read_collection reads a folder"):
        ranking.discover("cranfield")
