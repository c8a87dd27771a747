"""Another formula, or a few more rows, compile nothing."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from jaxstrijov import features, ranking, superposition


def test_calling_folding_and_exporting_a_formula(compiled):
    for name, primitive in superposition.PRIMITIVES.items():
        folded = superposition.simplify(
            superposition.Formula((primitive, *[2.0] * primitive.arity))
        )
        assert folded.size == 1, name
    assert ranking.parse("tanh(x) / y")(x=np.ones((77, 1)), y=np.ones(91)).shape == (77, 91)
    assert ranking.to_opensearch(" + ".join(["sqrt(tf)"] * 25))
    assert not compiled


def test_a_primitive_of_ones_own(compiled):
    above = superposition.Primitive("above", lambda a, b: jnp.stack([a, b]).argmin(axis=0), 2)
    formula = superposition.Grammar(["x"], [above]).parse("above(x, 2) ** -1")
    formula(x=np.arange(3))
    compiled.clear()
    np.testing.assert_array_equal(formula(x=[[1, 3], [4, 0]]), [[np.inf, 1], [1, np.inf]])
    assert not compiled


def test_a_ranking_formula_on_numpy_counts(compiled):
    score = ranking.to_jax("tf / length")
    counts = {"doc_length": np.array([30, 7]), "df": 7, "size": 1000, "average_length": 10}
    score(tf=np.ones((3, 1)), **counts)
    compiled.clear()
    tf = np.arange(6)[:, None]
    np.testing.assert_allclose(score(tf=tf, **counts), tf / np.array([[3, 0.7]]), rtol=1e-14)
    assert not compiled
    with pytest.raises(ValueError, match=r"tf has a missing value \(NaN\) in row 1"):
        score(tf=[1, np.nan], **counts)


def test_features_from_other_formulas(compiled):
    X = pd.DataFrame({"a": [1.0, 4.0, 9.0], "b": [2.0, 0.0, 3.0]})
    features.extractor(X, primitives=[features.formulas("sqrt(a)")]).transform(X)
    compiled.clear()
    values = features.extractor(X, primitives=[features.formulas("a / b")]).transform(X)
    np.testing.assert_allclose(values[:, 0], [0.5, 1.75, 3])
    assert not compiled
