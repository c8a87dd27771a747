import jax
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge

from jaxstrijov import features
from jaxstrijov._base.tables import read_table
from jaxstrijov.features._sparse import Runs


@pytest.mark.parametrize(
    ("primitive", "options"),
    [
        (features.words(), {"ngram_range": (1, 2), "token_pattern": r"\w+"}),
        (features.characters(2, 3), {"ngram_range": (2, 3), "analyzer": "char_wb"}),
    ],
)
def test_tf_idf_equals_scikit_learn(messages, primitive, options):
    texts, _ = messages
    peer = TfidfVectorizer(sublinear_tf=True, min_df=2, **options).fit(texts)
    extractor = features.extractor(texts, primitives=[primitive])
    new = ["", "WIN win a new prize", "zzz", *texts[:5], ""]
    design = extractor.transform(new)
    assert scipy.sparse.issparse(design)
    assert extractor.columns == tuple(
        f'{primitive.name} "{t}"' for t in peer.get_feature_names_out()
    )
    np.testing.assert_allclose(design.toarray(), peer.transform(new).toarray(), atol=1e-14)
    np.testing.assert_array_equal(extractor.transform(new[1:2]).toarray(), design[[1]].toarray())
    assert extractor.transform([None]).nnz == 0


def test_combining_marks_stay_in_their_words():
    extractor = features.extractor(["हिन्दी भाषा", "CAFE\u0301 café"], None, [features.words(1, 1)])
    assert extractor.columns == ('words "café"', 'words "भाषा"', 'words "हिन्दी"')


def test_the_sparse_fits_equal_scikit_learn(messages):
    texts, y = messages
    model = features.fit(texts, y)
    design, strength = model.transform(texts), model.penalty * len(y)
    peer = LogisticRegression(alpha=strength, solver="newton-cholesky", tol=1e-12).fit(design, y)
    np.testing.assert_allclose(model.coef, peer.coef_, atol=1e-3)
    np.testing.assert_allclose(model.probabilities(texts), peer.predict_proba(design), atol=1e-5)
    assert model.predict(["claim your cash", "lunch soon"]).tolist() == ["spam", "ham"]

    lengths = np.array([len(text) + 0.5 for text in texts])
    model = features.fit(texts, lengths)
    peer = Ridge(model.penalty * len(y), solver="svd").fit(design.toarray(), lengths)
    np.testing.assert_allclose(model.predict(texts), peer.predict(design.toarray()), atol=1e-5)


def test_a_text_and_numbers_combine(messages):
    texts, topic = messages
    amount = np.random.default_rng(1).normal(size=len(texts))
    frame = pd.DataFrame({"note": texts, "amount": 1e6 + amount})
    y = 3.0 * (topic == "spam") + 2 * amount
    model = features.fit(frame[:90], y[:90])
    assert np.abs(model.predict(frame[90:]) - y[90:]).mean() < 0.4
    assert model.importance(1)["feature"].tolist() == ["amount"]
    assert 'note: words "prize"' in model.columns
    direct = model.transform(frame) @ model.coef.T + model.intercept
    np.testing.assert_allclose(model.scores(frame), direct, atol=1e-7)


def test_stray_quotes_lose_no_message(data):
    assert read_table(data / "objects" / "sms_spam.tsv", header=False).shape == (5574, 2)


@pytest.mark.parametrize("seed", range(3))
def test_sparse_products_equal_dense_ones(seed, x64):
    rng = np.random.default_rng(seed)
    # Some rows are empty, and some fill several runs.
    matrix = rng.normal(size=(12, 64)) * (rng.random((12, 64)) < rng.random((12, 1)) ** 3)
    dense = rng.normal(size=(64, 2))
    product = jax.jit(Runs.__matmul__)(Runs.of(scipy.sparse.csr_array(matrix)), dense)
    np.testing.assert_allclose(product, matrix @ dense, atol=1e-13)


def test_the_order_of_the_texts_changes_no_feature(messages):
    texts, _ = messages
    one, other = features.extractor(texts), features.extractor(texts[::-1])
    assert one.columns == other.columns
    assert (one.transform(texts) != other.transform(texts)).nnz == 0
