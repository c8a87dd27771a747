import numpy as np
import pytest
import pytrec_eval

from jaxstrijov import ranking

BM25 = {
    "cranfield": 0.306,
    "cisi": 0.226,
    "cacm": 0.327,
    "med": 0.533,
    "npl": 0.291,
    "scifact": 0.645,
}
SIZES = {"cranfield": (1400, 225), "cisi": (1460, 76), "cacm": (3204, 52), "med": (1033, 30)}
SIZES |= {"npl": (11429, 93), "scifact": (5183, 300)}
TREC = ["trec5", "trec6", "trec7", "trec8"]


def logarithm(text):
    return f"log10(1 + {text})"


L, X = logarithm, "(x / log(10))"
PAPER = {
    f"exp(sqrt({L(f'{X} / y')}))": (0.1757, 0.2797, 0.2008, 0.2781),
    f"({X} / y) ** 0.25": (0.1782, 0.2777, 0.1981, 0.2742),
    L(L(f"{L(L(X))} / sqrt({X} + {L(f'sqrt({X})')})") + " / y"): (0.1894, 0.2799, 0.2130, 0.2881),
    L(L(L(f"{L(L(X))} / sqrt({X} + {L(X)})")) + " / sqrt(y)"): (0.1912, 0.2811, 0.2126, 0.2876),
    ranking.bm25(): (0.1677, 0.2722, 0.1887, 0.2651),
    ranking.bm25(0.6, 0.3): (0.1776, 0.2871, 0.2074, 0.2778),
    ranking.lgd(): (0.1751, 0.2811, 0.2008, 0.2777),
}


@pytest.mark.slow
@pytest.mark.parametrize("column", range(4))
def test_the_results_of_the_paper(column, real):
    found = ranking.mean_average_precision(PAPER, real(TREC[column]), depth=None)
    np.testing.assert_allclose(found, [row[column] for row in PAPER.values()], atol=1e-4)
    assert "judgements name a document that is not in" in real(TREC[column]).notes[0]


@pytest.mark.parametrize("name", BM25)
def test_bm25_from_the_original_files(name, real):
    collection = real(name)
    assert (collection.size, len(collection.queries)) == SIZES[name]
    found = ranking.measure(ranking.bm25(), collection).average_precision.mean()
    assert found == pytest.approx(BM25[name], rel=0.03)
    assert any("by position" in note for note in collection.notes) == (name == "cranfield")


@pytest.mark.slow
@pytest.mark.parametrize("name", [*BM25, *TREC])
def test_map_equals_pytrec_eval_on_scores_computed_apart(name, real):
    collection = real(name)
    terms, postings = collection.terms, collection.postings
    x = postings.tf * np.log(1 + collection.average_length / collection.lengths[postings.document])
    y = terms.df[postings.term] / collection.size
    evaluator = pytrec_eval.RelevanceEvaluator(collection.qrels, {"map"})
    for formula, values in {"log1p(x / y)": np.log1p(x / y), "y": y}.items():
        weighted, run = values * terms.qtf[postings.term], {}
        for position, query in enumerate(collection.queries):
            mine = terms.query[postings.term] == position
            documents, inverse = np.unique(postings.document[mine], return_inverse=True)
            scores = np.bincount(inverse, weighted[mine]).tolist()
            run[query] = dict(zip(collection.documents[documents], scores, strict=True))
        expected = sum(found["map"] for found in evaluator.evaluate(run).values()) / len(run)
        # One formula is ranked by sorting, and many by counting.
        for copies in (1, 24):
            found = ranking.mean_average_precision([formula] * copies, collection, depth=None)
            assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("qrels", "results", "depth", "output"),
    [
        ("qrels.test", "results.test", None, "out.test.aq"),
        ("qrels.test.with-comments", "results.test", None, "out.test.aq"),
        ("qrels.test", "results.trunc", None, "out.test.aqc"),
        ("qrels.test", "results.trunc", 100, "out.test.aqcM"),
    ],
)
def test_the_test_files_of_trec_eval(qrels, results, depth, output, data):
    folder = data / "retrieval" / "trec_eval"
    run = ranking.read_run(folder / results)
    measures = ranking.measure_run(run, ranking.read_qrels(folder / qrels), depth)
    rows = map(str.split, (folder / output).read_text().splitlines())
    printed = {(name, query): value for name, query, value in rows}
    fields = measures.average_precision, measures.ndcg, measures.precision
    for name, values in zip(("map", "ndcg_cut_10", "P_10"), fields, strict=True):
        assert f"{values.mean():.4f}" == printed[name, "all"]
        for query, value in zip(measures.queries, values, strict=True):
            assert f"{value:.4f}" == printed.get((name, query), "0.0000")
