import jax
import numpy as np
import pytest

from jaxstrijov import ranking, superposition
from jaxstrijov.ranking import _export


@pytest.mark.parametrize(
    ("formula", "objection"),
    [
        ("exp(tf)", "not finite"),
        ("x * (idf - 1)", "negative"),
        ("x / (1 + square(x / 5000))", "falls as tf grows"),
        ("tf * (length + 50 / length)", "rises with the document's length"),
    ],
)
def test_the_rules_are_checked_beyond_any_training_data(formula, objection):
    assert objection in ranking.engine_objection(formula)
    with pytest.raises(ValueError, match=objection):
        ranking.to_opensearch(formula)


def test_the_baselines_keep_the_rules(small):
    assert not any(map(ranking.engine_objection, ranking.baselines(small).values()))


def test_every_leaf_and_primitive_has_a_translation():
    assert _export._PAINLESS_LEAVES.keys() == ranking.LEAVES.keys()
    assert _export._PAINLESS_OPERATIONS.keys() == superposition.PRIMITIVES.keys()


def test_a_foreign_analyzer_is_not_passed_off_as_ours():
    assert "analysis" in ranking.to_opensearch("x")["settings"]
    assert "analysis" not in ranking.to_opensearch("x", str.split)["settings"]


def test_the_jax_function_is_bm25_with_a_gradient():
    def score(tf, length):
        return ranking.to_jax(ranking.bm25())(
            tf=tf, doc_length=length, df=np.array([5, 0]), size=100, average_length=20, qtf=2
        ).sum()

    idf = np.log(1 + 95.5 / 5.5)
    value, gradient = jax.jit(jax.value_and_grad(score))(np.array([3.0, 0.0]), 40)
    assert value == pytest.approx(2 * idf * 3 / 5.1, rel=1e-5)
    assert gradient.tolist() == pytest.approx([2 * idf * 2.1 / 5.1**2, 0], rel=1e-5)
    with pytest.raises(ValueError, match="needs cf"):
        ranking.to_jax("burst")(tf=1, doc_length=1, df=1, size=1, average_length=1)


@pytest.mark.parametrize("array", [np.array, jax.numpy.array])
def test_the_jax_function_takes_large_counts_and_names_a_wrong_shape(array):
    score = ranking.to_jax("y")
    counts = {"tf": array([1, 1]), "doc_length": 9, "size": np.int64(2**32), "average_length": 9}
    np.testing.assert_allclose(score(df=np.array([1, 2**31]), **counts), [2**-32, 0.5], rtol=1e-6)
    with pytest.raises(ValueError, match=r"tf has \(2,\), df has \(3,\)"):
        score(df=[1, 2, 3], **counts)
