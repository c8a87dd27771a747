import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxstrijov import Status
from jaxstrijov.collinearity import diagnose, redundancy, removal_order

DESIGNS = ["inadequate correlated", "adequate random", "adequate redundant", "adequate correlated"]
# The last gives kappa = 6e11.
KS = [0.2, 0.8, 1 - 1 / 110_000]
THRESHOLDS = np.array([0.3, 0.5, 0.9, 1.0])
ROWS = 120


def models(X, y, seed=0):
    """Least squares on all columns, and on random subsets down to the empty one."""
    rng, coef = np.random.default_rng(seed), np.zeros((6, X.shape[1]))
    for row, size in zip(coef, (X.shape[1], 33, 32, 5, 1, 0), strict=True):
        chosen = rng.permutation(X.shape[1])[:size]
        row[chosen] = np.linalg.lstsq((X - X.mean(axis=0))[:, chosen], y, rcond=1e-12)[0]
    return coef


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("k", KS)
@pytest.mark.parametrize("name", DESIGNS)
def test_the_order_is_that_of_an_svd_loop(plain, name, k, exact):
    X, _ = plain.design(name, k, exact, rows=ROWS)
    assert removal_order(X).tolist() == plain.order(X)


def test_the_order_on_seeded_tables_with_duplicates_and_near_duplicates(plain):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(ROWS, 50)) @ np.triu(rng.uniform(0.5, 0.9) ** rng.integers(9, size=50))
        for level in 0, 0, 1e-7, 1e-5, 1e-2:
            a, b, c = rng.choice(50, 3, replace=False)
            X[:, a] = X[:, b] + rng.integers(2) * X[:, c] + level * rng.normal(size=ROWS)
        assert removal_order(X * rng.lognormal(size=50)).tolist() == plain.order(X), seed


def test_tied_columns_leave_from_the_last(plain):
    X, _ = plain.design("adequate redundant", KS[-1], exact=True, rows=ROWS)
    assert removal_order(X).tolist() == list(range(50))[::-1]


@pytest.mark.parametrize("k", KS)
@pytest.mark.parametrize("name", DESIGNS)
def test_every_figure_against_numpy(plain, name, k):
    X, y = plain.design(name, k, exact=False, rows=ROWS)
    X, y = X * np.arange(1, 51) + 3, 7 * y - 2
    coef = models(X, y)
    found = redundancy(X, y, coef, THRESHOLDS)
    expected = [[plain.redundancy(X, y, w, s0) for s0 in THRESHOLDS] for w in coef[:-1]]
    assert_array_equal(found.removable, [*expected, [np.nan, np.nan, np.nan, 0]])
    for w, max_vif, stability in zip(coef[:-1], found.max_vif, found.stability, strict=False):
        _, s, v = np.linalg.svd(plain.unit(X[:, w != 0]), full_matrices=False)
        assert_allclose(max_vif, np.square(v / s[:, None]).sum(axis=0).max())
        assert_allclose(stability, 2 * np.log(s[0] / s[-1]), atol=1e-7)
    assert np.isnan([found.max_vif[-1], found.stability[-1]]).all()
    assert (found.status == Status.OK).all()


def test_equal_weights_on_near_copies_lose_35(plain):
    X, y = plain.design("adequate redundant", KS[-1], exact=True, rows=ROWS)
    found = redundancy(X, y, np.full((6, 50), 1 / 50), THRESHOLDS)
    assert found.removable[0].tolist() == [27, 35, 47, 50]
    assert_allclose(np.exp(found.stability), 1 + 50 * (KS[-1] / (1 - KS[-1])) ** 2)


def test_dependence_counts_among_the_selected_columns_only(plain):
    X, y = plain.design("adequate redundant", 0.8, exact=False, rows=ROWS)
    X[:, 40], X[:, 7] = X[:, 2] - X[:, 45], 14.3
    coef = np.zeros((6, 50))
    subsets = [2, 40, 45], [2, 40], [2, 7], [1, 2, 3, 40, 45, 49], [45], range(8, 50)
    for row, chosen in zip(coef, subsets, strict=True):
        row[list(chosen)] = 1 / len(chosen)
    found = redundancy(X, y, coef, THRESHOLDS)
    assert np.isinf(found.max_vif).tolist() == [True, False, True, True, False, False]
    assert_array_equal(np.isinf(found.stability), np.isinf(found.max_vif))
    for model in 0, 1, 3, 4, 5:
        expected = [plain.redundancy(X, y, coef[model], s0) for s0 in THRESHOLDS]
        assert_array_equal(found.removable[model], expected)


def test_weights_are_repeated_rows(plain):
    X, y = plain.design("adequate correlated", 0.8, exact=False, rows=ROWS)
    counts, coef = np.arange(ROWS) % 3, models(X, y)
    found = redundancy(X, y, coef, THRESHOLDS, weights=counts)
    expected = redundancy(np.repeat(X, counts, axis=0), np.repeat(y, counts), coef, THRESHOLDS)
    jax.tree.map(lambda a, b: assert_allclose(a, b, atol=1e-9), found, expected)


@pytest.mark.slow
def test_spectra(data, plain):
    frame = pd.read_csv(data / "regression/gasoline_nir.csv")
    X, y = frame.drop(columns="octane").to_numpy(), frame["octane"].to_numpy()
    assert diagnose(X, order=True).removal_order.tolist() == plain.order(X)
    Z = X - X.mean(axis=0)
    ridge = Z.T @ np.linalg.solve(Z @ Z.T + 1e-3 * np.eye(60), y - y.mean())
    found = redundancy(X, y, ridge)
    assert (found.removable, found.stability) == (plain.redundancy(X, y, ridge, 0.5), np.inf)


@pytest.mark.slow
def test_the_order_through_every_width_of_block(plain):
    X, _ = plain.design("adequate correlated", 0.5, exact=False, rows=250, columns=170)
    assert removal_order(X).tolist() == plain.order(X)


def test_a_batch_in_float32_fails_one_table_at_a_time(plain):
    X, y = plain.design("adequate redundant", 0.8, exact=False, rows=40, columns=6)
    tables, coef = np.stack([X] * 4), np.full((4, 6), 1 / 6)
    tables[1, 0, 0], coef[2, 0], tables[3, :, 0] = np.nan, np.nan, X[:, 1] + 1e-7 * X[:, 0]
    run = jax.jit(jax.vmap(lambda X, coef: redundancy(X, y, coef)))
    found = run(jnp.asarray(tables, jnp.float32), jnp.asarray(coef, jnp.float32))
    failures = [Status.NOT_FINITE, Status.NOT_FINITE, Status.ILL_CONDITIONED]
    assert found.status.tolist() == [Status.OK, *failures]
    assert found.removable.dtype == found.stability.dtype == jnp.float32
    assert_array_equal(found.removable[:3], [plain.redundancy(X, y, coef[0], 0.5), np.nan, np.nan])
    assert_allclose(found.stability[0], np.log(np.linalg.cond(np.corrcoef(X.T))), rtol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"coef": np.ones(3)}, "each of the 50 columns"),
        ({"coef": np.full(50, np.nan)}, "coef has a missing value"),
        ({"s0": -1}, "s0 must be"),
        ({"y": np.full(ROWS, 0.1)}, "y is constant"),
    ],
)
def test_bad_input(plain, change, message):
    X, y = plain.design("adequate random", 0, exact=False, rows=ROWS)
    with pytest.raises(ValueError, match=message):
        redundancy(**{"X": X, "y": y, "coef": np.ones((6, 50)), "s0": THRESHOLDS} | change)


def test_tables_keep_names_models_and_thresholds_apart(plain):
    X, y = plain.design("adequate correlated", 0.8, exact=False, rows=ROWS)
    order = removal_order(pd.DataFrame(X).add_prefix("c"))
    assert list(order.items()) == [(f"c{j}", j) for j in plain.order(X)]
    coef = models(X, y)
    row = redundancy(X, y, coef, THRESHOLDS).to_frame().iloc[len(THRESHOLDS) + 2]
    assert (row["model"], row["s0"]) == (1, THRESHOLDS[2])
    assert row["removable"] == plain.redundancy(X, y, coef[1], THRESHOLDS[2])
