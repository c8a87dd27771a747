import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from jaxstrijov._base import inputs

X = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[1, 2], [3, np.nan]], r"Column 1 of X has a missing value \(NaN\) in row 1"),
        ([[np.inf, np.inf]], "an infinite value in row 0, and 1 more"),
        ([[1, None]], "missing value"),
        (np.ma.masked_equal([[1, 2]], 2), "missing value"),
        (pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [1, 2]}), "'a' has a missing"),
        (pd.DataFrame({"a": [1, "x"]}, index=["p", "q"]), "'a' has the text 'x' in row q"),
        (pd.DataFrame({"a": [1.5], "b": pd.to_datetime(["2024-01-02"])}), "Column 'b'"),
        ([[1, 2], [3]], "differ in length"),
        ([[1j]], "complex"),
        ([1, 2], "reshape"),
        (np.ones((0, 2)), "empty"),
        (np.ones((2, 2, 2)), "shape is"),
    ],
)
def test_a_bad_matrix_is_named(values, message):
    with pytest.raises(ValueError, match=message):
        inputs.matrix(values)


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([1, 2], None, "y needs one value for each row"),
        (pd.Series([1, np.nan, 3], name="heat"), None, "Column 'heat' has a missing value"),
        ([1, 2, 3], [1, -1, 1], "negative"),
        ([1, 2, 3], [0, 0, 0], "all be zero"),
    ],
)
def test_a_bad_target_or_weight_is_named(y, weights, message):
    with pytest.raises(ValueError, match=message):
        inputs.data(X, y, weights)


def test_one_jax_argument_makes_all_jax():
    assert {array.dtype.name for array in inputs.data(X, [[1], [2], [3]])} == {"float64"}
    table = inputs.data(pd.DataFrame(X), jnp.array([1, np.nan, 3]))
    assert {array.dtype.name for array in table} == {"float32"}
    with pytest.raises(AssertionError):
        inputs.data(X, jnp.ones(2))


def test_padding_has_no_weight_and_wastes_at_most_a_quarter():
    table = inputs.padded(inputs.data(X, [1, 2, 3]))
    assert (table.X.shape, table.weights.sum(), table.y.sum()) == ((64, 2), 3, 6)
    sizes = np.arange(257, 10_000)
    buckets = np.array([inputs.bucket(int(size)) for size in sizes])
    assert ((sizes <= buckets) & (buckets <= 1.25 * sizes)).all()
    assert len(set(buckets)) < 25


@pytest.mark.parametrize("value", [-0.1, 1.5, np.nan, np.inf, "0.5", None])
def test_a_setting_out_of_range_is_named(value):
    with pytest.raises(ValueError, match=r"k must be a number in \[0, 1\]"):
        inputs.number(value, "k", 0, 1)


def test_settings():
    assert inputs.number(np.array(1), "k", 0, 1) == 1
    with pytest.raises(ValueError, match=r"in \(0, 1\)"):
        inputs.number(1, "k", 0, 1, strict=True)
    with pytest.raises(ValueError, match="folds must be a whole number, at least 2"):
        inputs.count(2.5, "folds", 2)
    with pytest.raises(ValueError, match="one of bic, cp, not 'aic'"):
        inputs.choice("aic", "rule", ["bic", "cp"])


def test_rows_that_pair_up_in_two_ways_are_refused():
    frame, y = pd.DataFrame(X), pd.Series([3.0, 1.0, 2.0])
    with pytest.raises(ValueError, match=r"different indexes.*y\.loc\[X\.index\]"):
        inputs.data(frame, y.sort_values())
    with pytest.raises(ValueError, match="y and weights have different indexes"):
        inputs.data(X, y, y.sort_values())
    assert list(inputs.data(frame, y.sort_values().loc[frame.index]).y) == [3, 1, 2]
    assert list(inputs.data(X, y.sort_values()).y) == [1, 2, 3]


def test_what_is_no_array_or_no_number_is_called_so():
    with pytest.raises(ValueError, match=r"is a csr_array.*toarray"):
        inputs.matrix(scipy.sparse.csr_array(X))
    with pytest.raises(ValueError, match="not the text '1'"):
        inputs.number("1", "k", 0, 1)
