import re

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from jaxstrijov import features, logistic


@pytest.fixture(scope="module")
def model(applications):
    return features.fit(*applications)


def test_the_transform_equals_the_printed_table(applications, model):
    X, y = applications
    table, design = model.evidence().set_index(["field", "bin"]), model.design_frame(X)
    np.testing.assert_array_equal(design["evidence of home"], table["weight"]["home"][X["home"]])
    ages = table.loc["age"]
    edges = [float(name.split(", ")[1][:-1]) for name in ages.index[1:]]
    bins = pd.cut(X["age"], [-np.inf, *edges], labels=False).fillna(-1).astype(int) + 1
    np.testing.assert_array_equal(design["evidence of age"], ages["weight"].iloc[bins])
    np.testing.assert_array_equal(ages["rows"], np.bincount(bins))

    rate, missing = np.mean(y == "yes"), y[X["age"].isna()] == "yes"
    expected = logit((missing.sum() + 10 * rate) / (50 + 10)) - logit(rate)
    assert ages.loc["(missing)"].tolist() == pytest.approx([50, missing.mean(), expected])


def test_one_class_is_smoothed_and_the_unseen_weighs_nothing(applications, model):
    rate = np.mean(applications[1] == "yes")
    new = [{"home": home, "age": None, "id": "new"} for home in ("boat", "tent", None)]
    expected = logit((5 + 10 * rate) / 15) - logit(rate)
    assert model.design_frame(new)["evidence of home"].tolist() == [pytest.approx(expected), 0, 0]


def test_an_application_gets_the_same_row_alone(applications, model):
    X, _ = applications
    for row in (0, 1):
        alone = model.transform(X.iloc[[row], ::-1])
        np.testing.assert_array_equal(alone[0], model.transform(X)[row])


def test_ids_carry_no_signal(applications, model):
    X, y = applications
    column = model.columns.index("evidence of id")
    assert not model.transform(X)[:, column].any()
    assert model.coef[0, column] == 0
    # Ids that occur twice are kept, and only cross-fitting keeps their targets out.
    twice = pd.DataFrame({"id": [f"c{j // 2}" for j in range(400)]})
    extractor = features.extractor(twice, y)
    assert logistic.auc(y, extractor.transform(twice)[:, 0]) > 0.8
    assert abs(logistic.auc(y, extractor.transform(twice, training=True)[:, 0]) - 0.5) < 0.08


def test_the_logistic_fit_equals_scikit_learn(applications, model):
    X, y = applications
    design = model.transform(X, training=True)
    scale = np.where(np.arange(design.shape[1]) < 3, 1, design.std(axis=0))
    peer = LogisticRegression(alpha=400 * model.penalty, solver="newton-cholesky", tol=1e-12)
    peer.fit(design / scale, y)
    expected = peer.predict_proba(model.transform(X) / scale)
    np.testing.assert_allclose(model.probabilities(X), expected, atol=1e-6)
    assert model.classes == ("no", "yes")


@pytest.mark.parametrize("method", ["ridge", pytest.param("logistic", marks=pytest.mark.slow)])
def test_many_classes(applications, method):
    X, _ = applications
    y = X["home"].replace({"boat": "own"})
    model = features.fit(X[:300], y[:300], method=method)
    assert model.classes == ("free", "own", "rent")
    assert model.evaluate(X[300:], y[300:]).to_frame()["model"][0] == 1
    np.testing.assert_allclose(model.probabilities(X).sum(axis=1), 1)
    assert "weight for rent" in model.evidence()
    assert model.plot().get_yticklabels()[-1].get_text().endswith(("(free)", "(own)", "(rent)"))


@pytest.mark.slow
def test_formulas_are_computed_and_found():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (64, 3)), columns=["a", "b", "c d"])
    y = X["a"] / X["c d"] + X["b"]
    assert features.extractor(X, y, [features.formulas(1)]).columns == ("a / `c d`",)
    signed = X.assign(b=X["b"] - 3)
    found = features.extractor(signed, X["a"] / signed["b"], [features.formulas(4)]).columns
    assert len(found) == 4 and not any("b" in text.partition("/")[2] for text in found)

    extractor = features.extractor(X, primitives=[features.formulas(["sqrt(a - 2)"])])
    values = np.sqrt((X["a"] - 2).where(X["a"] > 2))
    np.testing.assert_allclose(extractor.transform(X)[:, 0], values.fillna(values.median()))


@pytest.mark.slow
def test_a_formula_outside_its_domain_leaves_the_gradient_finite():
    X = pd.DataFrame({"a": [1.0, 3.0, 6.0]})
    extractor = features.extractor(X, primitives=[features.formulas(["sqrt(a - 2)"])])
    start = jax.tree.map(jnp.asarray, extractor.parameters)
    gradient = jax.jit(jax.grad(lambda parameters: extractor.transform(X, parameters).sum()))(start)
    assert gradient[0]["constants"][0, 0] == pytest.approx(-1 / 2 - 1 / 4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X, y[:-1].to_numpy()), "a value for each of the 400 objects"),
        (lambda X, y: (X, y[::-1]), "index"),
        (lambda X, y: (X, y.where(y.index != 7)), r"missing value \(NaN\) in row 7"),
        (lambda X, y: (X, ["no"] * 400), "at least two classes"),
        (lambda X, y: (X, X["id"]), "400 different values in 400 objects"),
        (lambda X, y: (X.assign(age=[*map(str, range(399)), "3O"]), y), "text '3O' in row 399"),
        (lambda X, y: (X.assign(age=np.inf), y), "'age' has an infinite value in row 0"),
        (lambda X, y: (X.assign(day=pd.Timestamp(0)), y), "'day' holds dates"),
        (lambda X, y: (X, y, [features.kernels()]), "kernels takes series, but the objects have"),
        (lambda X, y: (X, y, [features.numbers().on("home")]), "takes numbers in 'home'"),
        (lambda X, y: (X, y, [features.numbers]), "must be a list of at least one Primitive"),
        (lambda X, y: ({"a": [1, 2, 3], "b": [1, 2]}, y), "'a' has 3 and 'b' has 2"),
        (lambda X, y: (X["age"], y), "use features.forecast"),
        (lambda X, y: (set(X["id"]), y), "must be a list or an array"),
        (lambda X, y: (X[:3], [[1], [1, 2], [3]]), "rows of y differ in length"),
    ],
)
def test_bad_input_is_named(applications, change, message):
    with pytest.raises(ValueError, match=message):
        features.fit(*change(*applications))


def test_new_objects_need_every_field_and_known_classes(applications, model):
    X, y = applications
    with pytest.raises(ValueError, match="lack 'home'"):
        model.predict(X.drop(columns="home"))
    with pytest.raises(ValueError, match="the class 'maybe', which the fit has not seen"):
        model.evaluate(X, y.replace({"no": "maybe"}))


@pytest.mark.parametrize(
    "spelling", ["${}", "{}%", "{} kg", "{},50 €", "EUR {}", "US${},000", "(${})", "{}m2"]
)
def test_numbers_with_a_unit_are_not_taken_for_ids(applications, spelling):
    X, y = applications
    cells = pd.Series([spelling.format(j + 1) for j in range(400)], name="size")
    for objects, target in (
        (X.assign(size=cells), y),
        (X, cells[np.arange(400) // 2].set_axis(X.index)),
    ):
        with pytest.raises(
            ValueError, match=f"'size' has the text '{re.escape(cells[0])}' in row 0"
        ):
            features.fit(objects, target)


def test_one_typing_error_among_few_numbers_is_named():
    rooms = pd.DataFrame({"rooms": [1, 2, 3, 4] * 10 + ["3O"]})
    with pytest.raises(ValueError, match="'rooms' has the text '3O' in row 40"):
        features.extractor(rooms)


@pytest.mark.parametrize(
    "values",
    [
        ["0", "1", "2", "3+"],
        ["36 months", "60 months"],
        ["< 1 year", *(f"{j} years" for j in range(1, 10)), "10+ years"],
        [f"A{j}" for j in range(60)],
        [f"#{j}" for j in range(60)],
        [f"2024-{1 + j}-1" for j in range(12)],
        [f"{j}-{j + 9}" for j in range(10, 70)],
    ],
)
def test_codes_and_short_lists_are_no_numbers(values):
    table = pd.DataFrame({"code": np.resize(values, 120)})
    assert features.extractor(table, np.arange(120) % 2).schema[0].kind != "number"


def test_columns_in_other_units_give_the_same_model(applications, model):
    X, y = applications
    moved = X.assign(age=1000 * X["age"] + 1e6)
    np.testing.assert_allclose(features.fit(moved, y).scores(moved), model.scores(X), atol=1e-5)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y %H:%M", "%m/%d/%y", "%d.%m.%Y", "%B %d, %Y", "%b-%Y", "%d-%b-%y"]
)
def test_dates_written_as_text_are_named(form):
    days = pd.Series(pd.date_range("2020", periods=60, freq="17D").strftime(form))
    days[[0, 59]] = None, "unknown"
    with pytest.raises(ValueError, match=f"'opened' holds dates, such as '{days[1]}'"):
        features.fit(pd.DataFrame({"opened": days}), np.arange(60) % 2)


def test_a_field_does_not_stand_in_for_one_that_differs_in_letter_case():
    table = pd.DataFrame({"t": [1.0, 2.0], "T": [300.0, 310.0]})
    with pytest.raises(ValueError, match="lack 'T'"):
        features.extractor(table).transform(table[["t"]])


@pytest.mark.parametrize(
    ("cells", "message"),
    [(pd.period_range("2020", periods=30, freq="M"), "dates"), ([{"a": 1}] * 30, "a dict")],
)
def test_cells_of_other_types_are_named(cells, message):
    with pytest.raises(ValueError, match=f"'extra' holds {message}"):
        features.extractor(pd.DataFrame({"extra": cells}))
