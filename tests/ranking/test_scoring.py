import collections
import math

import jax
import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from jax.test_util import check_grads

from jaxstrijov import batch, ranking
from jaxstrijov.ranking import _scoring

FORMULAS = ["log1p(x / y)", "1", "y", "-tf", "tf - 1", "idf * burst / qtf", "cf * length"]
FORMULAS.append(str(ranking.bm25()))
NAMES = {"map": "average_precision", "ndcg_cut_10": "ndcg", "P_10": "precision"}


def by_hand(formula, documents, queries):
    """A run computed term by term from the definitions, with none of the library's code."""
    counts = {name: collections.Counter(text.split()) for name, text in documents.items()}
    size, average = len(counts), np.mean([c.total() for c in counts.values()])
    code, run = compile(formula, "formula", "eval"), {}
    for query, text in queries.items():
        scores = run[query] = collections.defaultdict(float)
        for word in text.split():
            holders = {name: c for name, c in counts.items() if word in c}
            df, cf = len(holders), sum(c[word] for c in holders.values())
            for name, c in holders.items():
                leaves = {
                    "x": c[word] * math.log(1 + average / c.total()),
                    "y": df / size,
                    "tf": c[word],
                    "length": c.total() / average,
                    "idf": math.log(1 + (size - df + 0.5) / (df + 0.5)),
                    "cf": cf / size,
                    "burst": cf / df,
                    "qtf": text.split().count(word),
                }
                scores[name] += eval(code, vars(math), leaves)
    return {query: dict(scores) for query, scores in run.items()}


def by_trec_eval(run, qrels, name):
    found = pytrec_eval.RelevanceEvaluator(qrels, {name}).evaluate(run)
    return np.array([found.get(query, {name: 0})[name] for query in qrels])


@pytest.mark.parametrize("formula", FORMULAS)
def test_every_measure_equals_pytrec_eval(formula, texts, small):
    documents, queries, qrels = texts
    run = by_hand(formula, documents, queries)
    for measures in (ranking.measure(formula, small), ranking.measure_run(run, qrels)):
        for name, field in NAMES.items():
            np.testing.assert_allclose(getattr(measures, field), by_trec_eval(run, qrels, name))
    for depth in (None, 7):
        cut = {
            query: dict(sorted(s.items(), key=lambda i: (np.float32(i[1]), i[0]))[-(depth or 0) :])
            for query, s in run.items()
        }
        expected = by_trec_eval(cut, qrels, "map").mean()
        assert ranking.mean_average_precision(formula, small, depth) == pytest.approx(expected)
        assert ranking.rank(formula, small, depth)["q0"].keys() == cut["q0"].keys()


@pytest.mark.parametrize("measure", ["map", "ndcg"])
def test_counting_and_sorting_agree_bit_for_bit(measure, small):
    parts = [small, small.select(["q1", "q5"])]
    counted = ranking.fitness(parts, measure, depth=50)(FORMULAS)
    sorter = _scoring.Scorer(parts, np.float32)
    np.testing.assert_array_equal(counted, sorter.quality(FORMULAS, measure, 50, few=True))
    field = "average_precision" if measure == "map" else "ndcg"
    means = [getattr(ranking.measure(FORMULAS[0], part, 50), field).mean() for part in parts]
    assert counted[0] == pytest.approx(np.mean(means), abs=1e-4)


def test_crowds_of_equal_candidates_are_counted_as_sorting_ranks_them():
    random = np.random.default_rng(0)
    documents = {n: " ".join(random.choice([*"abc"], random.integers(1, 8))) for n in range(900)}
    queries = {"1": "a", "2": "a b", "3": "c c b a"}
    qrels = {query: random.choice(900, 25, replace=False) for query in queries}
    scorer = _scoring.Scorer([ranking.Collection.from_texts(documents, queries, qrels, str.split)])
    assert scorer._layout[0].crowds is not None
    np.testing.assert_array_equal(scorer._counted(FORMULAS)[0], scorer._sorted(FORMULAS)[0])


def test_a_result_depends_on_no_chunk_flag_or_neighbour(small, monkeypatch):
    alone = [ranking.mean_average_precision(formula, small) for formula in FORMULAS]
    with jax.enable_x64(True):
        assert ranking.mean_average_precision(FORMULAS * 9, small).tolist() == alone * 9
    original = batch.map
    monkeypatch.setattr(batch, "map", lambda *a, **options: original(*a, **options, chunk=4))
    assert ranking.mean_average_precision(FORMULAS * 9, small).tolist() == alone * 9


def test_a_few_more_documents_or_queries_keep_the_shapes_of_the_count():
    def shapes(*size):
        layout, _ = _scoring.Scorer([ranking.generate_collection(*size)])._layout
        return jax.tree.structure(layout), [leaf.shape for leaf in jax.tree.leaves(layout)]

    assert shapes(1000, 30) == shapes(1003, 30) == shapes(1000, 33)


def tied(names, qrels):
    return ranking.Collection.from_texts(dict.fromkeys(names, "wing"), {"q": "wing"}, qrels)


@pytest.mark.parametrize(
    ("names", "expected"), [("d1 d2 d3", 1), ("d5 d4 d3", 1 / 3), ("d10 d3", 1)]
)
def test_ties_go_to_the_larger_id_in_any_input_order(names, expected):
    for order in (names.split(), names.split()[::-1]):
        collection = tied(order, {"q": {"d3": 1}})
        assert (
            ranking.mean_average_precision(["1", "x", "0"], collection).tolist() == [expected] * 3
        )


def test_qrels_from_an_iterator_serve_twice():
    rows = iter([("q", "d1", 1)])
    collection = tied(["d1", "d2"], rows)
    assert [ranking.mean_average_precision("x", collection) for _ in range(2)] == [0.5, 0.5]
    with pytest.raises(ValueError, match="used up"):
        tied(["d1", "d2"], rows)


def test_which_queries_and_documents_count():
    collection = ranking.Collection.from_texts(
        {"a": "wing", "b": "", "c": "heat"},
        {"half": "wing", "stop": "of the", "barren": "wing", "unjudged": "wing"},
        {"half": ["a", "c"], "stop": ["a"], "barren": {"a": 0}, "textless": ["a"]},
    )
    measures = ranking.measure("log1p(x / y)", collection)
    assert measures.queries == ("half", "stop", "barren")
    assert measures.average_precision.tolist() == [0.5, 0, 0]
    assert measures.judged.tolist() == [1, 0, 1]
    assert ranking.mean_average_precision("x", collection) == pytest.approx(0.5 / 3)
    assert ranking.mean_average_precision("x", collection.select(["stop"])) == 0
    assert "textless" in collection.notes[0]


def test_the_count_tells_tiny_scores_apart(small):
    formula = "1e-36 * (1 + 1e-4 * tf)"
    expected = ranking.measure(formula, small).average_precision.mean()
    assert ranking.mean_average_precision([formula] * 17, small) == pytest.approx(expected)


def test_what_is_not_finite_is_the_worst(small):
    broken = ["exp(exp(99 * x))", "sqrt(1 - tf)", "1 / (tf - 1)", "exp(100)"]
    broken.append("3e38")
    for copies in (1, 4):
        assert not ranking.mean_average_precision(broken * copies, small).any()
    assert np.isnan(ranking.fitness(small)(broken)).all()
    with pytest.raises(ValueError, match="not finite in float32 for query 'q0' and document"):
        ranking.measure(broken[1], small)


@pytest.mark.parametrize(
    ("documents", "qrels", "message"),
    [
        ({"a": "wing"}, {"q": {"A": 1}}, "None of the 1 judgements"),
        ({"a": "wing"}, {"Q": {"a": 1}}, "None of the 1 judgements"),
        ({"a": "wing"}, {"q": {"a": 0.5}}, "whole number"),
        ({"a": "wing"}, [("q", "a", 1), ("q", "a", 0)], "judged twice"),
        ({"a": "wing"}, [("q", 0, 1, 1)], "second column"),
        ({"0": "wing"}, [["q", "0", "7", "1"]], "second column"),
        ({"1": "wing"}, {"q": pd.Series({7: 1})}, "could hold grades or documents"),
        ({"a": "wing"}, pd.Series({"q": ["a"]}), "qrels is a Series"),
        ({"a": "wing"}, "qrels.txt", "read_qrels reads a file"),
        ({1: "wing", "1": "heat"}, {"q": [1]}, "appears twice"),
        (["wing"], {"q": [0]}, "Give each document an id"),
        ({"a": None}, {"q": ["a"]}, "must be text"),
        ({"a": "heat"}, {"q": ["a"]}, "holds a term of any query"),
        ({}, {"q": ["a"]}, "no documents"),
    ],
)
def test_bad_collections(documents, qrels, message):
    with pytest.raises(ValueError, match=message):
        ranking.Collection.from_texts(documents, {"q": "wing"}, qrels)


def test_a_table_of_postings_equals_its_texts(texts, small):
    documents, queries, qrels = texts
    rows = [
        (query, word, name, text.split().count(word), len(text.split()), asked.split().count(word))
        for query, asked in queries.items()
        for word in set(asked.split())
        for name, text in documents.items()
        if word in text.split()
    ]
    table = pd.DataFrame(rows, columns=["query", "term", "doc", "tf", "doc_length", "qtf"])
    table["df"] = table.groupby(["query", "term"])["tf"].transform("size")
    options = {"size": small.size, "average_length": small.average_length}
    collection = ranking.Collection.from_postings(table.sample(frac=1), qrels, **options)
    for formula in FORMULAS:
        ours, theirs = (ranking.measure(formula, c).average_precision for c in (collection, small))
        assert ours.mean() == pytest.approx(theirs.mean())
    with pytest.raises(ValueError, match="row 3 of the postings, tf is not positive"):
        ranking.Collection.from_postings(table.assign(tf=table.index != 3), qrels, **options)
    with pytest.raises(ValueError, match="Several columns of the postings read as 'df'"):
        ranking.Collection.from_postings(table.assign(**{"DF %": 0.5}), qrels, **options)


def test_smooth_average_precision(x64):
    from sklearn.metrics import average_precision_score

    random = np.random.default_rng(0)
    scores, relevant = random.normal(size=(2, 12)), 1.0 * (random.random((2, 12)) < 0.5)
    present = np.tile(np.arange(12) < 9, (2, 1))
    exact = [average_precision_score(r[:9], s[:9]) for r, s in zip(relevant, scores, strict=True)]
    assert ranking.smooth_average_precision(scores, relevant, present, 1e-6) == pytest.approx(exact)
    check_grads(
        lambda s: ranking.smooth_average_precision(s, relevant), [jax.device_put(scores)], 1
    )
    assert ranking.smooth_average_precision([1, 2], [0, 0]) == 0
    graded = ranking.smooth_average_precision([3, 2, 1], [-1, 3, 2], temperature=0.01)
    assert graded == pytest.approx((1 / 2 + 2 / 3) / 2)
    with pytest.raises(ValueError, match="different indexes"):
        ranking.smooth_average_precision(pd.Series([1, 2]), pd.Series([0, 1], [1, 0]))
    with pytest.raises(ValueError, match="the limit is 16,384"):
        ranking.smooth_average_precision(np.ones(10**6), np.ones(10**6))


def test_analyzer():
    assert ranking.Analyzer()("CAFE\u0301S of Rome") == ranking.Analyzer()("cafés rome")
    assert ranking.Analyzer(None)("किताबें, The") == ["किताबें", "the"]
    with pytest.raises(ValueError, match="language must be one of"):
        ranking.Analyzer("klingon")


def test_judgements_with_named_fields_are_read_by_name():
    frame = pd.DataFrame({"doc_id": [1, 2], "iteration": 0, "query_id": [2, 2], "rel": [3, 0]})
    texts = {1: "wing", 2: "wing"}
    for qrels in (frame, frame.itertuples(), frame.to_dict("records")):
        assert ranking.Collection.from_texts(texts, texts, qrels).qrels == {"2": {"1": 3, "2": 0}}


def test_one_id_selects_one_query():
    texts = dict.fromkeys((1, 2, 12), "wing")
    assert ranking.Collection.from_texts(texts, texts, {1: 1, 2: 1, 12: 1}).select(
        "12"
    ).queries == ("12",)


def test_a_zero_that_is_no_fault_of_the_ranker_is_explained(small):
    nothing = ranking.Collection.from_texts({"a": "wing"}, {"q": "wing"}, {"q": {"a": 0}})
    assert "every ranker scores 0" in nothing.notes[0]
    run = ranking.rank("x", small)
    assert not ranking.compare({"mine": run}, small).notes
    del run["q3"]
    (note,) = ranking.compare({"mine": run}, small).notes
    assert note == "mine lacks 1 of the 12 judged queries, and scores 0 on them: q3."


def test_bad_comparisons(small):
    run = ranking.rank("x", small)
    with pytest.raises(ValueError, match="A run must be"):
        ranking.compare(run, small)
    with pytest.raises(ValueError, match="Pass one Collection"):
        ranking.compare("x", [small])
    with pytest.raises(ValueError, match="Pass one Collection"):
        ranking.baselines([small])
    with pytest.raises(ValueError, match="beyond float32"):
        ranking.measure_run({"q": {"a": 1e300, "b": 1e200}}, {"q": ["a"]})


def test_a_rankers_name_is_a_heading_as_it_stands():
    values = np.random.default_rng(0).random((2, 4, 2))
    queries = (("one", "q"), ("two", "q"))
    found = ranking.Comparison(values, ("fit_error", "fit"), queries, "fit", "map", ())
    assert "fit_error" in str(found).partition("MAP by collection")[2].splitlines()[1]
    found = ranking.Comparison(values, ("collection", "queries"), queries, "queries", "map", ())
    row = str(found).partition("MAP by collection")[2].splitlines()[3]
    assert row.split() == ["one", "1", *(f"{value:.3g}" for value in values[:, 0, 0])]
