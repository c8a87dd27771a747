import dataclasses
import functools
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytrec_eval
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.interfaces.cases import Call, Command, Table
from benchmarks.ranking_peers import numpy_loop, random_formulas
from jaxstrijov import ranking

SCRATCH = tempfile.TemporaryDirectory()
FORMULAS = random_formulas()[:128]
LGD = "log1p(x / y)"
MEASURES = {"map", "ndcg_cut_10", "P_10"}
SHORT = dataclasses.replace(ranking.SETTINGS, generations=5)
WORDS, QUERIES = 20_000, 100

EVALUATE_SCRIPT = """
import numpy as np, pandas as pd, pytrec_eval
from sklearn.feature_extraction.text import CountVectorizer
documents, queries = pd.read_csv("wings/documents.csv"), pd.read_csv("wings/queries.csv")
counts = (words := CountVectorizer()).fit_transform(documents.text).astype(float)
lengths, y = counts.sum(1).A1, (counts > 0).mean(0).A1
x = counts.data * np.repeat(np.log1p(lengths.mean() / lengths), np.diff(counts.indptr))
counts.data = np.log1p(x / y[counts.indices])
run = {
    str(query): dict(zip(documents.id[row.indices].astype(str), row.data))
    for query, row in zip(queries.id, words.transform(queries.text) @ counts.T)
}
qrels = pytrec_eval.parse_qrel(open("wings/qrels"))
print(pytrec_eval.RelevanceEvaluator(qrels, {"map", "ndcg_cut_10", "P_10"}).evaluate(run))
"""


class Texts(NamedTuple):
    documents: dict
    queries: dict
    qrels: dict

    def save(self, folder):
        folder.mkdir(exist_ok=True)
        for name, texts in (("documents", self.documents), ("queries", self.queries)):
            frame = pd.DataFrame(texts.items(), columns=["id", "text"])
            frame.to_csv(folder / f"{name}.csv", index=False)
        pairs = ((query, document) for query, grades in self.qrels.items() for document in grades)
        (folder / "qrels").write_text("".join(f"{q} 0 {d} 1\n" for q, d in pairs))
        return folder


@functools.cache
def texts(count):
    """Words by Zipf's law. A query takes a word from each of four of its ten relevant documents."""
    random, share = np.random.default_rng(0), 1 / (np.arange(WORDS) + 20)
    edges, words = np.cumsum(share / share.sum()), np.array([f"w{n}" for n in range(WORDS + 1)])
    drawn = [
        words[edges.searchsorted(random.random(random.integers(20, 120)))] for _ in range(count)
    ]
    # From the first documents, so that a few more leave the queries as they are.
    random, queries, qrels = np.random.default_rng(1), {}, {}
    for query in map(str, range(QUERIES)):
        relevant = random.choice(count // 10 * 10, 10, replace=False)
        queries[query] = " ".join(random.choice(drawn[document]) for document in relevant[:4])
        qrels[query] = dict.fromkeys(map(str, relevant), 1)
    return Texts({str(n): " ".join(words) for n, words in enumerate(drawn)}, queries, qrels)


class Job(NamedTuple):
    texts: Texts
    folder: Path
    collection: ranking.Collection
    run: dict
    run_file: Path


@functools.cache
def prepared(count):
    collection = ranking.Collection.from_texts(*texts(count))
    run, run_file = ranking.rank(LGD, collection), Path(SCRATCH.name, f"{count}.run")
    ranking.write_run(run, run_file)
    return Job(texts(count), texts(count).save(run_file.with_suffix("")), collection, run, run_file)


def make(count):
    """With a copy of the collection, so that a cold call has to lay it out."""
    return (prepared(count)._replace(collection=prepared(count).collection.noting()),)


loop_of = functools.cache(numpy_loop)
fitness_of = functools.cache(ranking.fitness)


def loop(job, formulas=FORMULAS):
    return list(map(loop_of(job.collection), formulas))


def counts(documents):
    return CountVectorizer(analyzer=ranking.Analyzer()).fit_transform(documents)


def trec_eval(job):
    return pytrec_eval.RelevanceEvaluator(job.texts.qrels, MEASURES).evaluate(job.run)


def parsed(parse, path):
    with path.open() as file:
        return parse(file)


def pandas_run(job):
    rows = [(q, "Q0", d, score) for q, scores in job.run.items() for d, score in scores.items()]
    frame = pd.DataFrame(rows).sort_values([0, 3, 2], ascending=False)
    frame.insert(3, "rank", frame.groupby(0).cumcount() + 1)
    frame.assign(tag="t").to_csv(job.run_file.with_suffix(".csv"), sep=" ", index=False)


def words(options):
    return lambda folder, job: f"{job.texts.save(folder / 'wings').name} {options}"


COLLECTION_CASES = [
    Call(
        "Collection.from_texts",
        lambda job: ranking.Collection.from_texts(*job.texts),
        "`CountVectorizer`",
        lambda job: counts(job.texts.documents.values()),
    ),
    Call(
        "read_collection",
        lambda job: ranking.read_collection(job.folder),
        "pandas and `CountVectorizer`",
        lambda job: counts(pd.read_csv(job.folder / "documents.csv").text),
    ),
    Call("generate_collection", lambda job: ranking.generate_collection(job.collection.size)),
    Call(
        "read_qrels",
        lambda job: ranking.read_qrels(job.folder / "qrels"),
        "pytrec_eval",
        lambda job: parsed(pytrec_eval.parse_qrel, job.folder / "qrels"),
    ),
    Call(
        "read_run",
        lambda job: ranking.read_run(job.run_file),
        "pytrec_eval",
        lambda job: parsed(pytrec_eval.parse_run, job.run_file),
    ),
    Call("write_run", lambda job: ranking.write_run(job.run, job.run_file), "pandas", pandas_run),
    Call("rank", lambda job: ranking.rank(LGD, job.collection)),
    Call(
        "measure",
        lambda job: ranking.measure(LGD, job.collection),
        "a NumPy loop, MAP only",
        lambda job: loop(job, [LGD]),
    ),
    Call(
        "measure_run",
        lambda job: ranking.measure_run(job.run, job.texts.qrels),
        "pytrec_eval",
        trec_eval,
    ),
    Call(
        "mean_average_precision",
        lambda job: ranking.mean_average_precision(FORMULAS, job.collection),
        "a NumPy loop",
        loop,
        f"of {len(FORMULAS)} formulas",
    ),
    Call(
        "fitness",
        lambda job: fitness_of(job.collection)(FORMULAS),
        "a NumPy loop",
        loop,
        f"of {len(FORMULAS)} formulas",
    ),
    Call("compare, baselines", lambda job: ranking.compare(LGD, job.collection)),
    Call(
        "discover",
        lambda job: ranking.discover(job.collection, settings=SHORT),
        note="for 5 generations",
    ),
    Command("evaluate", words(f"--formula '{LGD}'"), "scikit-learn, pytrec_eval", EVALUATE_SCRIPT),
    Command("discover", words("--generations 5"), note="for 5 generations"),
]


def lists(length):
    random = np.random.default_rng(0)
    return random.normal(size=(32, length)), random.integers(1, 9, (32, length)) // 8


def numpy_smooth(scores, relevant):
    above = expit((scores[:, None, :] - scores[:, :, None]) / 0.1)
    precision = (0.5 + (above @ relevant[..., None])[..., 0]) / (0.5 + above.sum(axis=2))
    return (relevant * precision).sum(axis=1) / relevant.sum(axis=1)


SCORE = ranking.to_jax(LGD)
LIST_CASES = [
    Call("smooth_average_precision", ranking.smooth_average_precision, "NumPy", numpy_smooth),
    Call(
        "to_jax",
        lambda _, tf: SCORE(tf=tf, doc_length=50, df=7, size=1000, average_length=100),
        "NumPy",
        lambda _, tf: np.log1p(tf * np.log1p(100 / 50) / (7 / 1000)),
    ),
]

FORMULA_CASES = [
    Call("parse", ranking.parse, "Python's `compile`", lambda text: compile(text, "", "eval")),
    Call("engine_objection", ranking.engine_objection),
    Call("to_opensearch, to_painless", ranking.to_opensearch),
]

TABLES = [
    Table("{:,} documents", [(200,), (3000,), (30_000,)], make, COLLECTION_CASES),
    Table("32 lists of {:,}", [(10,), (100,), (1000,)], lists, LIST_CASES),
    Table("a sum of {}", [(1,), (3,), (30,)], lambda n: (" + ".join([LGD] * n),), FORMULA_CASES),
]
UNTIMED = dict.fromkeys(["bm25", "lgd", "dirichlet"], "it only parses a short text")
