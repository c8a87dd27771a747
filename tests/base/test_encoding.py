import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from jaxstrijov._base.encoding import encode
from jaxstrijov._base.outcomes import two_classes


def test_text_categoricals_and_named_codes_equal_pandas_dummies():
    frame = pd.DataFrame(
        {
            "age": [61, 47, 55, 70],
            "site": ["west", "east ", "east", "north"],
            "stage": pd.Categorical(["low", "high", "low", "high"], ["none", "low", "high"]),
            "race": [10.0, 2.0, 1.0, 2.0],
            "flag": [True, False, True, True],
        }
    )
    X, encoding = encode(frame, ["race"])
    tidy = frame.assign(
        site=frame.site.str.strip(), stage=frame.stage.cat.remove_unused_categories()
    )
    dummies = pd.get_dummies(
        tidy.astype({"race": int}),
        columns=["site", "stage", "race"],
        prefix_sep="=",
        drop_first=True,
    )
    assert sorted(encoding.columns) == sorted(dummies.columns)
    assert_array_equal(X, dummies[list(encoding.columns)].astype(float))
    assert encoding.owners.tolist() == [0, 1, 1, 2, 3, 3, 4]
    assert_array_equal(encoding.apply(frame.iloc[2:, ::-1]), X[2:])
    with pytest.raises(ValueError, match=r"'site' has 'south', which the fit has not seen"):
        encoding.apply(frame.assign(site="south"))
    with pytest.raises(ValueError, match="X lacks 'age'"):
        encoding.apply(frame.drop(columns="age"))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["1.2", "<0.5", "3", "4"], r"'x' holds numbers, but has the text '<0.5' in row 1"),
        ([1.5, "n.d.", 2.5, 3], r"'x' holds numbers, but has the text 'n.d.' in row 1"),
        (["a", None, "b"], r"'x' has a missing value \(NaN\) in row 1"),
        (["a", "b", " "], r"'x' has a missing value \(NaN\) in row 2"),
        (pd.array([1, None], "Int64"), r"'x' has a missing value \(NaN\) in row 1"),
        ([f"P{j}" for j in range(30)], "30 different values in 30 rows.*id"),
        ([f"{j % 20}.5 kg/m2" for j in range(99)], "numbers with units, such as '0.5 kg/m2'"),
        (["Male", "male", "female"], "both 'Male' and 'male'"),
        (["male.", "male", "female"], "both 'male' and 'male.'"),
        (pd.to_datetime(["2020-01-01"]), "Convert them"),
    ],
)
def test_a_doubtful_column_is_refused(column, message):
    with pytest.raises(ValueError, match=message):
        encode(pd.DataFrame({"x": column}))


def test_naming_a_column_categorical_settles_the_doubt():
    frame = pd.DataFrame({"gene": ["AA", "Aa", "aa"], "nodes": ["1", "2", "3+"]})
    assert encode(frame, ["gene", 1])[1].columns == ("gene=Aa", "gene=aa", "nodes=2", "nodes=3+")
    with pytest.raises(ValueError, match="'genes', which is no feature"):
        encode(frame, ["genes"])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([1, 2], "reshape"),
        ([[1], [2, 3]], "differ in length"),
        ([[]], "empty"),
        (pd.Series([1]), "reshape"),
    ],
)
def test_bad_shapes(X, message):
    with pytest.raises(ValueError, match=message):
        encode(X)


@pytest.mark.parametrize(
    ("y", "event"),
    [
        ([0.0, 1.0, 1.0], "1"),
        ([2, 10, 10], "10"),
        (["2", "10", "10"], "10"),
        (["no", "Yes", "yes "], "Yes"),
        (["Control", "Case", "Case"], "Case"),
        (["no relapse", "death", "death"], "death"),
        (["-", "+", "+"], "+"),
        (np.array([[False], [True], [True]]), "True"),
        (pd.Categorical(["z", "a", "a"], ["z", "a"]), "a"),
        (pd.Categorical(["no", "yes", "yes"], ["yes", "no"]), "yes"),
        (pd.Categorical([0, 1, 1], [1, 0]), "1"),
        (pd.Categorical([False, True, True], [True, False]), "True"),
        (["No", "cancer", "cancer"], "cancer"),
    ],
)
def test_the_event(y, event):
    outcome = two_classes(y)
    assert (outcome.values.tolist(), outcome.event) == ([0, 1, 1], f"y = {event}")


def test_a_chosen_event():
    assert two_classes([0, 1], event="FALSE").values.tolist() == [1, 0]
    with pytest.raises(ValueError, match=r"no value 'maybe'. Choose the event from 'no' and 'yes'"):
        two_classes(["no", "yes"], event="maybe")


def test_a_column_is_never_taken_for_another():
    frame = pd.DataFrame([[0.5, 1, 2], [1.5, 3, 4]], columns=[1, 2, 3])
    with pytest.raises(ValueError, match="one column's name and another's position"):
        encode(frame, [2])
    assert encode(frame, ["2"])[1].columns == ("1", "2=3", "3")
    with pytest.raises(ValueError, match="Several columns are called 'a'"):
        encode(frame.set_axis(["a", "b", "a"], axis=1))
