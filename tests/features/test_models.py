import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import Ridge

from jaxstrijov import features
from jaxstrijov.features._targets import read_like, read_target

SMALL = [features.kernels(1), features.moments()]


def test_series_are_classified_with_honest_probabilities(bumps):
    (X, y), (new, truth) = bumps(32, 0), bumps(32, 1)
    names = np.array(["down", "up"])
    model = features.fit(X, names[y], SMALL)
    found, chances = model.evaluate(new, names[truth]), model.probabilities(new)
    expected = [
        metrics.accuracy_score(names[truth], model.predict(new)),
        metrics.log_loss(truth, chances),
        metrics.roc_auc_score(truth, chances[:, 1]),
    ]
    assert found.to_frame()["model"].tolist() == pytest.approx(expected)
    assert found.to_frame()["baseline"].tolist() == pytest.approx([0.5, np.log(2), 0.5])
    assert expected[0] > 0.95
    assert "log loss is lower" in str(found)
    assert [text.get_text() for text in found.plot().get_xticklabels()] == ["down", "up"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).scores(new), model.scores(new))

    noise = features.fit(X, np.random.default_rng(0).permutation(y), SMALL)
    assert np.abs(noise.probabilities(new) - 0.5).mean() < 0.2


def test_a_regression_recovers_its_formula(bumps):
    X, _ = bumps(32, 0)
    y = np.column_stack([5 + 2 * X.std(axis=(1, 2)), -X.std(axis=(1, 2))])
    model = features.fit(X, y, [features.moments()])
    top = model.importance(1).iloc[0]
    assert (top["feature"], top["coefficient"]) == ("standard deviation", pytest.approx(2, 1e-4))
    np.testing.assert_allclose(model.predict(X), y, atol=1e-5)
    with pytest.raises(ValueError, match="no probabilities"):
        model.probabilities(X)


@pytest.mark.slow
def test_the_defaults_combine_series_text_and_table(bumps, messages):
    (X, up), (texts, topic) = bumps(120, 0), messages
    objects = {"signal": list(X), "note": texts, "more": pd.DataFrame({"age": np.arange(120.0)})}
    found = features.hold_out(objects, up)
    assert (found.model.objects, len(found.scores)) == (90, 30)
    assert found.to_frame()["model"][0] > 0.9
    names = {block.primitive.name for block in found.model.extractor.blocks}
    assert {"kernels", "bands", "words", "evidence", "numbers"} <= names
    assert features.hold_out(objects, topic).to_frame()["model"][0] > 0.9


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([2, 1, 2, 1], (1, 2)),
        (["Yes", "no", "yes ", "no"], ("no", "Yes")),
        (["control", "case", "case"], ("control", "case")),
        (["A", "B", "\uff21", "B"], ("A", "B")),
        (pd.Categorical(list("SMLS"), ["XS", "S", "M", "L"]), ("S", "M", "L")),
        ([10.0, 9.0, 2.0, 2.0], (2.0, 9.0, 10.0)),
        (np.arange(104) // 2 + 1, tuple(range(1, 53))),
        ([0.5, 1.5, 2.5, 0.5], None),
        (np.arange(100) // 2 + 18, None),
        ([120, 340, 90], None),
        ([str(100 + j // 2 * 7) for j in range(24)], tuple(str(100 + j * 7) for j in range(12))),
        ([str(j / 8) for j in range(24)], None),
    ],
)
def test_the_values_decide_between_classes_and_amounts(y, classes):
    assert read_target(y, len(y), None).classes == classes


def test_true_and_false_are_the_classes_1_and_0():
    assert read_like([1, 0], 2, (False, True)).strata.tolist() == [1, 0]
    assert read_like([False, True], 2, (0, 1)).strata.tolist() == [0, 1]


def test_rounding_is_no_gain_over_the_baseline():
    model = features.fit(pd.DataFrame({"Dose": np.arange(32.0)}), np.arange(32) / 8, "numbers")
    exact = np.full((12, 1), 7.3)
    found = features.Evaluation(exact, exact, np.nextafter(exact[0], 8), model)
    assert "is not shown to be lower" in found.report().parts[1]


def test_amounts_that_were_taken_for_classes_get_that_remedy():
    with pytest.raises(ValueError, match=r"each of the 8 classes or.*set task to regression"):
        features.hold_out(np.eye(8), np.arange(8) / 3, task="classification")


def test_a_primitive_must_fill_its_columns():
    def learn(generator, series, target):
        return features.Learnt(["a"])

    two = features.Primitive("two", learn, lambda _, series, known: series.values[0, :2])
    with pytest.raises(ValueError, match=r"two names 1 columns.*\(1, 2\)"):
        features.extractor([[1, 2]], primitives=[two]).transform([[1, 2]])
    odd = features.Primitive("odd", learn, lambda _, series, known: 1 / series.values[0, 0])
    with pytest.raises(ValueError, match="odd gives no finite number for 'a' of object 1"):
        features.extractor([[1, 2]], primitives=[odd]).transform([[1, 2], [0, 2]])


def test_constant_series_give_the_shares_of_the_classes():
    model = features.fit(np.full((32, 1, 30), 14.3), np.arange(32) % 4 == 0, SMALL)
    assert not model.coef.any()
    assert model.predict(np.zeros((32, 1, 30))).tolist() == [False] * 32


@pytest.mark.slow
def test_a_large_dense_fit_by_conjugate_gradients_is_the_same_ridge(bumps, monkeypatch):
    X, y = bumps(64, 0)
    monkeypatch.setattr("jaxstrijov.features._solving.LARGEST_EXACT", 8)
    model = features.fit(X, y + X[:, 0, 0], features.statistics())
    design = model.transform(X) / np.where(model.spread > 0, model.spread, np.inf)
    peer = Ridge(64 * model.penalty).fit(design, y + X[:, 0, 0])
    np.testing.assert_allclose(model.predict(X), peer.predict(design), atol=1e-5)


def test_normalised_series_predict_alike_however_they_were_rounded(bumps):
    X, y = bumps(32, 0)
    X /= X.std(axis=2, keepdims=True)
    model = features.fit(X, y, [features.moments()])
    assert not model.coef[0, :2].any()
    np.testing.assert_allclose(model.scores(X.round(5)), model.scores(X), atol=1e-3)
    # Small units, and levels far apart, are no rounding.
    X, y = bumps(32, 0)
    apart = 1e-15 * (X + 1e7 * np.arange(32)[:, None, None])
    assert features.fit(apart, y, [features.moments()]).coef.all()


def test_each_class_may_have_one_object_if_the_task_says_so(bumps):
    X, _ = bumps(32, 0)
    model = features.fit(X, np.arange(32), SMALL, task="classification")
    assert (model.predict(X) == np.arange(32)).mean() > 0.9


def test_holding_out_reads_the_objects_as_a_fit_does():
    y = pd.Categorical(["low", "high"] * 16, ["low", "high"])
    names = [f"{'anna' if j % 2 else 'boris'}{j}" for j in range(32)]
    found = features.hold_out(names, y, method="ridge")
    assert found.model.extractor.schema[0].kind == "text"
    assert found.model.classes == ("low", "high")
    assert found.to_frame()["model"][0] == 1
    mixed = {"a": list(range(32)), "b": pd.Series(np.arange(32) % 2, range(5, 37))}
    assert features.hold_out(mixed, y, [features.numbers()], method="ridge").model.objects == 24


def test_pandas_rows_must_stand_in_one_order():
    column = pd.Series([1.0, 2.0, 4.0, 3.0])
    with pytest.raises(ValueError, match="different indexes"):
        features.extractor({"x": column, "y": column[::-1]})
    with pytest.raises(ValueError, match="different indexes"):
        features.validation_loss(column.to_frame(), column[::-1], [0, 0, 0, 1])


def test_a_list_of_primitives_may_stand_among_others(bumps):
    nested = features.extractor(bumps(32, 0)[0], None, [features.fourier(), features.statistics()])
    assert len(nested.columns) == 4 + 46


def test_the_report_names_a_column_that_never_repeats():
    X = pd.DataFrame({"loan": [f"L{j}" for j in range(32)], "home": ["own", "rent"] * 16})
    model = features.fit(X, np.arange(32) % 2, method="ridge")
    assert "Most values of 'loan' occur only once" in str(model)


def test_a_named_target_of_three_classes_is_held_out():
    species = pd.Series(np.resize(["oak", "ash", "elm"], 36), name="species")
    X = pd.DataFrame({"leaf": species.map({"oak": "lobed", "ash": "pinnate", "elm": "toothed"})})
    found = features.hold_out(X, species, method="ridge", refit=True)
    assert "species" in found.report().title
    assert list(found.model.predict(X)) == list(species)


def test_names_and_labels_reach_the_results(tmp_path):
    X = pd.DataFrame({"Dose": np.arange(32.0)}, pd.Index(range(100, 132), name="patient"))
    y = pd.DataFrame({"pulse": 2 * X["Dose"] + 0.5, "pressure": -X["Dose"]})
    found = features.hold_out(X, y, refit=True)
    assert (found.model.objects, len(found.scores)) == (32, 8)
    found.model.save(tmp_path / "model.npz")
    model = features.load(tmp_path / "model.npz")
    assert model.report().title == "Ridge regression of pulse and pressure"
    assert model.importance(1)["target"].tolist() == ["pulse"]
    predictions = model.predictions(X.rename(columns=str.upper)).to_frame()
    pd.testing.assert_frame_equal(predictions, y.add_prefix("prediction of "), atol=1e-3)
    assert model.evaluate(X, y[["pressure", "pulse"]]).to_frame()["model"][0] < 1e-3
    assert model.design_frame(X).loc[105, "Dose"] == 5
    assert "evidence of Dose for pulse" in model.columns
    assert "<td>Dose</td>" in model.extractor._repr_html_()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: features.lags(10**12), "from 1 to 65,536"),
        (lambda: features.rolling([2**16 + 1]), "from 2 to 65,536"),
        (lambda: features.seasonal(1e12, 10**12), "from 1 to 4,096"),
        (lambda: features.fit(np.ones((4, 9)), [0, 1] * 2, steps=10**12), "to 1,000,000"),
        (lambda: features.forecast(np.ones(99), 2, window=10**12), "from 2 to 65,536"),
        (lambda: features.extractor([pd.DataFrame(np.ones((9, 3)))]), "times or channels"),
        (lambda: features.extractor(pd.DataFrame(np.eye(4)), None, "moments"), "to_numpy"),
    ],
)
def test_limits_and_doubtful_shapes_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
