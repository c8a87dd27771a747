import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import minimize

from jaxstrijov import superposition as sp
from jaxstrijov.superposition import _descent

GRAMMAR = sp.Grammar(["x", "y"])
X = np.random.default_rng(0).uniform(0.5, 2, (20, 2))
TARGET = 3 * np.exp(-0.7 * X[:, 0])


def loss(values, y):
    return ((values - y) ** 2).mean()


def loss_of(formula):
    return loss(formula(x=X[:, 0], y=X[:, 1]), TARGET)


def test_tuning_finds_the_constants():
    formulas = ["exp(-1 * x) * 2", "x + y", "sqrt(-1 * x)"]
    tuned = sp.tune(formulas, GRAMMAR, loss, X, TARGET)
    assert tuned[0].constants == pytest.approx((-0.7, 3), rel=2e-3)
    assert list(map(str, tuned[1:])) == formulas[1:]
    # The root's slope at zero is infinite, and must not hide those rows from the constant.
    dummy = np.c_[np.arange(len(X)) % 2, X[:, 1]]
    (shifted,) = sp.tune("sqrt(x) + 1", GRAMMAR, loss, dummy, TARGET)
    assert shifted.constants == pytest.approx([TARGET.mean() - 0.5], rel=1e-3)
    assert sp.tune("sqrt(x) + 1", GRAMMAR, loss, dummy, TARGET.tolist()) == [shifted]
    with pytest.raises(ValueError, match=r"shared\[0\] has a missing value \(NaN\) in row 0"):
        sp.tune("x + 1", GRAMMAR, loss, X, np.r_[np.nan, TARGET[1:]])
    # Least squares, whatever the order of the rows and the units of the TARGET.
    slope = X[:, 0] @ TARGET / (X[:, 0] @ X[:, 0])
    (line,) = sp.tune("1000 * x", GRAMMAR, loss, X[::-1], 1000 * TARGET[::-1])
    assert line.constants == pytest.approx([1000 * slope], rel=1e-3)


@pytest.mark.parametrize(
    "text", ["1.5 / (x + 0.2) + 0.1", "x + 0.15 * 2.7 + x", "log1p(9 / x) * 5"]
)
def test_tuning_is_as_good_as_scipy(text):
    formula = GRAMMAR.parse(text)
    theirs = minimize(
        lambda c: loss_of(formula.with_constants(c)), formula.constants, method="Nelder-Mead"
    )
    (tuned,) = sp.tune(formula, GRAMMAR, loss, X, TARGET)
    assert loss_of(tuned) <= 1.01 * theirs.fun


def test_few_digits_do_not_stall_a_descent_in_a_narrow_valley():
    starts = np.random.default_rng(0).uniform([0.5, -1.5, 0.2], [10, -0.4, 5], (30, 3)).tolist()
    formulas = map(GRAMMAR.parse("1 * exp(1 * x) + 1").with_constants, starts)
    tuned = sp.tune(formulas, GRAMMAR, loss, X, TARGET + 1.2, digits=2)
    assert set(map(str, tuned)) == {"3 * exp(-0.7 * x) + 1.2"}


def test_rounding_never_makes_a_formula_worse_or_takes_it_out_of_its_domain():
    random = np.random.default_rng(0)
    formulas = [sp.random_formula(random, GRAMMAR, 6, 15) for _ in range(600)]
    with np.errstate(over="ignore"):
        formulas = [f for f in formulas if f.constants and loss_of(f) < 1e12]
    assert len(formulas) > 100
    for before, after in zip(formulas, sp.tune(formulas, GRAMMAR, loss, X, TARGET), strict=True):
        assert loss_of(after) <= loss_of(before) * (1 + 1e-12), before


@pytest.mark.parametrize(("digits", "expected"), [(1, 4), (4, 3.712)])
def test_the_descent_ends_when_the_digits_have_settled(digits, expected):
    tried = []

    def parabola(point):
        jax.debug.callback(tried.append, point)
        return jnp.square(point - 3.7123).sum(), 2 * (point - 3.7123)

    assert _descent.minimise(parabola, jnp.array([2.0]), 200, 1e-9, digits) == pytest.approx(
        expected
    )
    jax.effects_barrier()
    assert len(tried) < 30


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_constant_beyond_float32_is_kept():
    assert sp.tune("1e39 * x", GRAMMAR, loss, jnp.asarray(X), TARGET) == [GRAMMAR.parse("1e39 * x")]


def test_a_tiny_constant_is_tuned_in_float32():
    def parabola(point):
        return jnp.square(1e25 * point - 3).sum(), 2e25 * (1e25 * point - 3)

    found = _descent.minimise(parabola, jnp.array([1e-25], jnp.float32), 200, 0.1, 4)
    np.testing.assert_allclose(found, 3e-25, rtol=1e-4)
