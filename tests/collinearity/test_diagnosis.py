import json

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from jax.test_util import check_grads
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.stats.outliers_influence import variance_inflation_factor

from jaxstrijov import Status
from jaxstrijov.collinearity import dependencies, diagnose


def table(seed=0, rows=40):
    """Four columns, the width that most tests share."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 4)) @ rng.normal(size=(4, 4)) + rng.normal(size=4)


def peer_vif(X):
    design = np.column_stack([np.ones(len(X)), X])
    return [variance_inflation_factor(design, j + 1) for j in range(X.shape[1])]


def regression_file(data, name):
    return pd.read_csv(data / "regression" / f"{name}.csv")


@pytest.mark.parametrize("name", ["inadequate correlated", "adequate redundant"])
@pytest.mark.parametrize("k", [0.2, 0.8])
def test_closed_forms(plain, name, k):
    found, n = diagnose(plain.design(name, k, exact=True)[0], center=True), 50
    rho = k**2 / (k**2 + (1 - k) ** 2)
    assert_allclose(found.correlation[0, 1:], rho)
    assert_allclose(found.kappa, 1 + n * k**2 / (1 - k) ** 2)
    assert_allclose(found.vif, (1 + (n - 2) * rho) / ((1 - rho) * (1 + (n - 1) * rho)))


@pytest.mark.parametrize(
    ("k", "kappa", "vif", "raw_kappa"), [(0.2, 4.13, 1.05, 2.4e9), (0.8, 801, 16.6, 6.07e11)]
)
def test_published_kappa_and_vif(plain, k, kappa, vif, raw_kappa):
    found = diagnose(plain.design("inadequate correlated", k, exact=True)[0], center=True)
    assert_allclose([found.kappa, found.vif.max()], [kappa, vif], rtol=0.015)
    # The paper mixed the target in at its raw norm.
    odds = 2.74e4 * k / (1 - k)
    found = diagnose(plain.design("adequate redundant", odds / (1 + odds), True)[0], center=True)
    assert_allclose(found.kappa, 1 + 50 * odds**2)
    assert_allclose(found.kappa, raw_kappa, rtol=0.025)


def test_hald(data):
    found = diagnose(regression_file(data, "hald_cement").drop(columns="y"))
    assert found.names == ("x1", "x2", "x3", "x4")
    assert_allclose(found.vif, [38.50, 254.42, 46.87, 282.51], atol=0.005)
    assert_allclose(found.condition_indices, [1, 2.727, 3.778, 10.462, 249.578], atol=5e-4)


def test_belsley(data):
    frame = regression_file(data, "belsley_consumption")
    X = frame.assign(cons=frame["cons"].shift())[["cons", "dpi", "rate", "d_dpi"]][1:]
    found = diagnose(X)
    assert_allclose(found.condition_indices, [1, 4.143, 7.799, 39.406, 375.614], atol=5e-4)
    assert_allclose(found.variance_proportions[-1], [0.421, 0.995, 0.995, 0.001, 0.814], atol=5e-4)
    bare = diagnose(X, intercept=False)
    assert_allclose(bare.condition_indices, [1, 3.767, 26.437, 256.573], atol=5e-4)


def test_nist(data):
    reference = json.loads((data / "regression/nist_reference.json").read_text())
    longley = diagnose(regression_file(data, "nist_longley").drop(columns="y"))
    indices = [1, 9.14, 12.26, 25.34, 230.42, 1048.08, 43275.04]
    assert_allclose(longley.condition_indices, indices, atol=0.005)
    assert_allclose(longley.vif, reference["longley"]["vif"], rtol=1e-12)
    for name, degree, tolerance in [("filip", 10, 1e-6), ("wampler1", 5, 1e-11)]:
        x = regression_file(data, f"nist_{name}")["x"].to_numpy(float)
        found = diagnose(x[:, None] ** np.arange(1, degree + 1))
        assert (found.rank, found.status) == (degree + 1, Status.OK)
        assert_allclose(found.vif, reference[name]["vif"], rtol=tolerance)


def test_agrees_with_statsmodels_and_a_plain_svd():
    X = table()
    found, Z = diagnose(X), np.column_stack([np.ones(len(X)), X])
    _, s, v = np.linalg.svd(Z / np.linalg.norm(Z, axis=0))
    parts = np.square(v / s[:, None])
    assert_allclose(found.vif, peer_vif(X))
    assert_allclose(found.condition_indices, s[0] / s)
    assert_allclose(found.variance_proportions, parts / parts.sum(axis=0))
    assert_allclose(found.correlation, np.corrcoef(X.T))


@pytest.mark.parametrize("shift", [0, 1e6])
def test_a_duplicate_is_infinite_and_the_others_stay_finite(shift):
    X = table() + shift
    X[:, 3] = 0.3 * X[:, 1] + 0.7
    found = diagnose(X)
    assert_array_equal(np.isinf(found.vif), [False, True, False, True])
    assert_allclose(found.vif[[0, 2]], np.array(peer_vif(X[:, :3] - shift))[[0, 2]], rtol=1e-6)
    assert (found.rank, found.kappa, found.status) == (4, np.inf, Status.RANK_DEFICIENT)
    assert_allclose(found.variance_proportions[-1, 1:], [0, 1, 0, 1])
    assert dependencies(X) == ["'x3' is a linear function of 'x1'"]


@pytest.mark.parametrize("constant", [1.0, 0.0, np.resize([0.3, 0.1 + 0.2], 40)])
def test_a_constant_column_changes_no_other_figure(constant):
    X = table()
    X[:, 0] = constant
    found, without = diagnose(X), diagnose(X[:, 1:])
    assert_allclose(found.vif, [np.inf, *without.vif])
    assert_allclose(found.condition_indices, [*without.condition_indices, np.inf])
    assert "'x0' is constant" in str(found)


def test_dependencies_name_each_group():
    level = np.arange(40) % 3
    X = pd.DataFrame({"a": level == 0, "age": table()[:, 0], "b": level == 1, "c": level == 2})
    assert dependencies(X) == ["'c' is a linear combination of 'a' and 'b'"]
    assert dependencies(X, intercept=False) == []
    assert dependencies(X, level < 2) == ["'b' is a linear function of 'a'", "'c' is constant"]
    copies = table()[:, [0, 1, 0, 0]]
    assert dependencies(copies) == ["2 of 'x0', 'x2' and 'x3' are linear combinations of the rest"]


def test_spectra(data):
    frame = regression_file(data, "gasoline_nir")
    found = diagnose(frame.drop(columns="octane"), y=frame["octane"])
    assert (found.rank, found.variance_proportions.shape) == (60, (402, 402))
    assert np.isinf(found.vif).all()
    assert_allclose(found.variance_proportions.sum(axis=0), 1)
    assert "342 of 'nm900' to 'nm1700'" in str(found)
    assert len(str(found).splitlines()) < 40
    assert len(found.plot()) == 2


@pytest.mark.parametrize("rows", [1, 2, 4])
def test_fewer_rows_than_columns(rows):
    found = diagnose(table(rows=rows))
    assert found.rank == rows
    assert np.isinf(found.vif).all()
    assert f"rank is {rows} of 5" in " ".join(str(found).split())
    assert len(found.plot()) == 2


def test_weights_are_repeated_rows_and_units_do_not_matter():
    X, counts = table(), np.arange(40) % 3
    expected = diagnose(np.repeat(X, counts, axis=0))
    for found in diagnose(X, weights=counts), diagnose(X * [1e-200, 1, 1e200, -3], weights=counts):
        assert_allclose(found.vif, expected.vif)
        assert_allclose(found.variance_proportions, expected.variance_proportions)


def test_the_three_definitions_are_distances_between_unit_columns(plain):
    rng = np.random.default_rng(0)
    a, b, c, noise = rng.normal(size=(4, 40))
    X, y = np.column_stack([a, b, 0.1 * noise - a, c]), c + 0.2 * noise
    found, Z = diagnose(X, y=y), plain.unit(X)
    distance = np.linalg.lstsq(Z[:, 1:], Z[:, 0])[1][0]
    assert found.multicollinear(distance * 1.001)[0]
    assert not found.multicollinear(distance * 0.999)[0]
    assert_allclose(found.regression[0, 1:], np.linalg.lstsq(Z[:, 1:], Z[:, 0])[0])
    assert np.argwhere(found.correlated()).tolist() == [[0, 2], [2, 0]]
    assert not found.correlated(0.999 * np.square(Z[:, 0] + Z[:, 2]).sum()).any()
    assert_array_equal(found.correlated_with_target(), [False, False, False, True])
    assert not found.correlated_with_target(0.999 * np.square(Z[:, 3] - plain.unit(y)).sum()).any()
    with pytest.raises(ValueError, match="no target"):
        diagnose(X).correlated_with_target()


def test_a_few_more_rows_compile_nothing(caplog):
    diagnose(table(rows=40))
    with jax.log_compiles():
        diagnose(table(rows=43))
    assert "Compiling" not in caplog.text


def test_a_jax_caller_gets_a_status_for_each_table():
    tables, weights = np.stack([table()] * 4), np.ones((4, 40))
    tables[1, :, 3], tables[2, 0, 0], weights[3, 0] = tables[1, :, 0], np.nan, -1
    run = jax.jit(jax.vmap(lambda X, w: diagnose(X, weights=w)))
    found = run(jnp.asarray(tables, jnp.float32), jnp.asarray(weights, jnp.float32))
    assert found.vif.dtype == jnp.float32
    assert_allclose(found.vif[0], peer_vif(tables[0]), rtol=1e-4)
    failures = [Status.ILL_CONDITIONED, Status.NOT_FINITE, Status.INVALID_INPUT]
    assert found.status.tolist() == [Status.OK, *failures]
    assert np.isnan(found.vif[2:]).all()
    assert "NaN" in str(jax.tree.map(lambda leaf: leaf[2], found))
    with pytest.raises(ValueError, match="batch"):
        found.report()


@pytest.mark.slow
def test_gradients(x64, plain):
    tied = plain.design("adequate redundant", 0.5, exact=True, rows=40, columns=4)[0]
    for X in table(), tied:
        check_grads(jax.jit(lambda X: diagnose(jnp.asarray(X)).vif), (X,), order=2, eps=1e-6)
    check_grads(jax.jit(lambda X: diagnose(X).condition_indices), (table(),), order=1, eps=1e-6)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": [1, np.nan], "b": [1, 2]}), "Column 'a' has a missing value"),
        (np.ones(3), "reshape"),
        (np.ones((2, 8001)), "limit is 8,000"),
    ],
)
def test_bad_input(X, message):
    with pytest.raises(ValueError, match=message):
        diagnose(X)


def test_the_report_says_which_columns_depend_on_which():
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 40))
    X = pd.DataFrame({"rent": a, "food": b, "age": c, "total": a + b + 0.01 * noise})
    words = " ".join(str(diagnose(X)).split())
    assert "above 5 for 3 columns: rent, food and total. The worst is total" in words
    assert "rent, food and total are nearly dependent" in words
    assert diagnose(X).to_frame()["depends_most_on"][3] in ("rent and food", "food and rent")
    words = " ".join(str(diagnose(X.assign(total=2000 + noise))).split())
    assert "the cause is large means in total," in words


def test_a_wide_table_holds_no_matrix_of_columns_by_columns():
    found = diagnose(np.random.default_rng(0).normal(size=(20, 300)))
    assert max(leaf.size for leaf in jax.tree.leaves(found)) < 70 * 300
    assert_allclose(found.variance_proportions.sum(axis=0), 1)


def test_a_wide_table_may_have_an_independent_column(plain):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(40, 5)) @ rng.normal(size=(5, 299)), rng.normal(size=40)]
    found, Z = diagnose(X), plain.unit(X)
    assert np.isinf(found.vif[:-1]).all()
    assert found.vif[-1] == pytest.approx(peer_vif(X[:, -6:])[-1])
    for j in (0, 299):
        expected = np.linalg.lstsq(np.delete(Z, j, axis=1), Z[:, j], rcond=1e-10)[0]
        assert_allclose(np.delete(found.regression[j], j), expected, atol=1e-10)


def test_a_batch_gives_each_table_its_matrices():
    tables = jnp.stack([table(), table() ** 2])
    found, second = jax.vmap(diagnose)(tables), diagnose(np.asarray(tables[1]))
    for name in ("correlation", "regression", "variance_proportions"):
        assert_allclose(getattr(found, name)[1], getattr(second, name), atol=1e-4)


def test_large_means_are_not_called_a_dependence():
    text = " ".join(str(diagnose(np.random.default_rng(0).normal(size=(40, 4)) + 1e6)).split())
    assert "the cause is large means in x0, x1, x2 and x3" in text
    assert "nearly dependent" not in text


def test_a_target_in_another_order_is_refused():
    X = pd.DataFrame(table())
    with pytest.raises(ValueError, match="different indexes"):
        diagnose(X, y=X[0].sort_values())
