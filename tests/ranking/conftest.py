import functools

import numpy as np
import pytest

from jaxstrijov import ranking


@pytest.fixture(scope="session")
def real(data):
    return functools.cache(lambda name: ranking.read_collection(data / "retrieval" / name))


@pytest.fixture(scope="session")
def texts():
    """Short documents over few words, so that ties abound; queries that repeat words; grades."""
    random = np.random.default_rng(0)
    words = [f"w{number}" for number in range(30)]
    share = 1 / np.arange(1, 31)

    def text(most):
        return " ".join(random.choice(words, random.integers(1, most), p=share / share.sum()))

    documents = {f"d{number}": text(14) for number in range(300)}
    queries = {f"q{number}": text(8) for number in range(12)}
    qrels = {
        query: {
            str(document): int(random.integers(0, 4))
            for document in random.choice(list(documents), random.integers(1, 60), replace=False)
        }
        for query in queries
    }
    return documents, queries, qrels


@pytest.fixture(scope="session")
def small(texts):
    return ranking.Collection.from_texts(*texts, analyzer=str.split)
