"""The formulas that the ranking benchmarks score, and a NumPy loop that scores them too."""

import numpy as np

from jaxstrijov import superposition

FORMULAS = 1024
DEPTH = 1000


def random_formulas():
    """Six operators each, as in the paper's reseeding, over primitives that keep them finite."""
    grammar = superposition.Grammar(["x", "y"], ["+", "*", "/", "sqrt", "log1p"], constants=False)
    random = np.random.default_rng(0)
    return [str(superposition.random_formula(random, grammar, 6)) for _ in range(FORMULAS)]


def numpy_loop(collection):
    """One formula at a time: its value on every posting, `bincount`, then `argsort` by query."""
    terms, postings, width = collection.terms, collection.postings, len(collection.documents)
    x = postings.tf * np.log1p(collection.average_length / collection.lengths[postings.document])
    y, qtf = terms.df[postings.term] / collection.size, terms.qtf[postings.term]
    keys = terms.query[postings.term].astype(np.int64) * width + postings.document
    keys, candidate = np.unique(keys, return_inverse=True)
    starts = np.searchsorted(keys, np.arange(len(collection.queries) + 1) * width)
    queries = []
    for grades, start, end in zip(collection.qrels.values(), starts, starts[1:], strict=False):
        relevant = [name for name, grade in grades.items() if grade > 0]
        hit = collection.documents[keys[start:end] % width].isin(relevant)
        queries.append((slice(start, end), hit, max(len(relevant), 1)))

    def mean_average_precision(formula):
        values = eval(formula, {"sqrt": np.sqrt, "log1p": np.log1p, "x": x, "y": y})
        scores, total = np.bincount(candidate, values * qtf).astype(np.float32), 0
        for part, hit, relevant in queries:
            # The sort must be stable for ties to fall as in trec_eval.
            ranks = np.flatnonzero(hit[np.argsort(-scores[part], kind="stable")[:DEPTH]]) + 1
            total += (np.arange(1, len(ranks) + 1) / ranks).sum() / relevant
        return total / len(queries)

    return mean_average_precision
