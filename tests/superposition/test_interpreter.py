import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from jax.test_util import check_grads

from jaxstrijov import superposition as sp
from jaxstrijov.superposition import _interpreter

GRAMMAR = sp.Grammar(["x", "y"])
X = np.random.default_rng(0).uniform(0.5, 2, (20, 2))


def in_numpy(formula):
    names = {**vars(np), "min": np.minimum, "max": np.maximum, "x": X[:, 0], "y": X[:, 1]}
    names["constants"] = iter(np.array(formula.constants))
    # With NumPy's numbers in place of Python's, nothing raises outside its domain.
    named = sp.Formula(tuple("C" if isinstance(n, float) else n for n in formula.nodes))
    with np.errstate(all="ignore"):
        value = eval(str(named).replace("C", "next(constants)"), names)
    return np.broadcast_to(value, len(X))


def test_a_population_agrees_with_numpy():
    grammar, random = sp.Grammar(["x", "y"], sp.PRIMITIVES), np.random.default_rng(0)
    formulas = [sp.random_formula(random, grammar, index % 12) for index in range(300)]
    expected = np.array(list(map(in_numpy, formulas)))
    values = sp.evaluate(grammar.encode(formulas), X)
    assert np.isclose(values, expected, rtol=1e-7, atol=1e-12, equal_nan=True).mean() > 0.999
    assert 0 < np.isnan(expected).mean() < 0.5


def test_log1p_is_numpys_to_the_last_places():
    random = np.random.default_rng(0)
    x = [10 ** random.uniform(-300, 308, 2000), random.uniform(-1, 3, 5000)]
    x = np.concatenate([*x, -np.geomspace(1e-20, 1, 99), [0, -2, 1.79e308]])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(GRAMMAR.parse("log1p(x)")(x=x), np.log1p(x), rtol=1e-15)
    beyond = [GRAMMAR.parse(f"log1p({top} / x)")(x=0) for top in (1, -1, 0)]
    np.testing.assert_array_equal(beyond, [np.inf, np.nan, np.nan])


def test_a_value_depends_on_no_other_row_or_formula():
    random = np.random.default_rng(0)
    formulas = [sp.random_formula(random, GRAMMAR, 5) for _ in range(70)]
    rows, kept = random.permutation(len(X))[:17], random.permutation(70)[:9]
    part = sp.evaluate(GRAMMAR.encode([formulas[index] for index in kept]), X[rows])
    np.testing.assert_array_equal(part, sp.evaluate(GRAMMAR.encode(formulas), X)[kept][:, rows])


def test_the_bushiest_trees_fit_the_registers():
    text = "sqrt(x)"
    for _ in range(6):
        text = f"({text}) / ({text.replace('x', 'y', 1)}) "
        formula = GRAMMAR.parse(text)
        np.testing.assert_allclose(sp.evaluate(GRAMMAR.encode([formula]), X)[0], in_numpy(formula))


def test_a_long_chain_gets_more_registers():
    formula = GRAMMAR.parse(" + ".join(f"{n} * x" for n in range(40)))
    np.testing.assert_allclose(sp.evaluate(GRAMMAR.encode([formula]), X)[0], 780 * X[:, 0])


def test_a_primitive_of_ones_own_is_traced_once_for_all_formulas():
    traces = []

    def choose(test, left, right):
        traces.append(1)
        return jnp.where(test > 1, left, right)

    grammar = sp.Grammar(["x", "y"], ["+", "exp", sp.Primitive("choose", choose, 3)])
    sp.evaluate(grammar.encode(["x"]), X)
    before = len(traces)
    values = sp.evaluate(grammar.encode(["choose(x + 0, exp(y), y + 2)"] * 99), X[:17])
    assert len(traces) == before
    x, y = X[:17].T
    np.testing.assert_allclose(values[0], np.where(x > 1, np.exp(y), y + 2))


def test_the_kernel_for_accelerators_gives_the_same_values():
    programs = GRAMMAR.encode(["x", "2", "sqrt(x - y)", "log1p(x / y) * exp(0.5 * y)"])
    side_by_side = _interpreter.run(jax.device_put(programs), jnp.asarray(X), side_by_side=True)
    np.testing.assert_allclose(side_by_side, sp.evaluate(programs, X), rtol=1e-4)


def test_gradients_match_finite_differences(x64):
    grammar = sp.Grammar(["x", "y"], ["*", "/", "log1p"])
    programs = grammar.encode(["log1p(2 * x / y)", "0.5 / y", "x"])
    values = jax.jit(lambda constants, X: sp.evaluate(programs.with_constants(constants), X))
    point = jnp.asarray(programs.constants), jnp.asarray(X)
    check_grads(values, point, order=1)
    curvature = jax.hessian(lambda c: values(point[0].at[0, 0].set(c), point[1])[0, 0])(2.0)
    ratio = X[0, 0] / X[0, 1]
    assert curvature == pytest.approx(-(ratio**2) / (1 + 2 * ratio) ** 2)


def test_a_frame_is_read_by_name():
    programs = GRAMMAR.encode(["x / y"])
    frame = pd.DataFrame({"id": "a", "y": X[:, 1], "x": X[:, 0]})
    np.testing.assert_allclose(sp.evaluate(programs, frame)[0], X[:, 0] / X[:, 1])
    with pytest.raises(ValueError, match="no column 'x'"):
        sp.evaluate(programs, frame[["y"]])
    with pytest.raises(ValueError, match="each of 2 leaves"):
        sp.evaluate(programs, X[:, :1])


def test_tuning_finds_the_constants():
    def loss(values, y):
        return jnp.mean((values - y) ** 2)

    target = 3 * np.exp(-0.7 * X[:, 0])
    formulas = ["exp(-1 * x) * 2", "x + y", "sqrt(-1 * x)"]
    tuned = sp.tune(formulas, GRAMMAR, loss, X, target, steps=400)
    assert tuned[0].constants == pytest.approx((-0.7, 3), rel=2e-3)
    assert list(map(str, tuned[1:])) == formulas[1:]
    # The root's slope at zero is infinite, and must not hide those rows from the constant.
    dummy = np.c_[np.arange(len(X)) % 2, X[:, 1]]
    (shifted,) = sp.tune("sqrt(x) + 1", GRAMMAR, loss, dummy, target, steps=400)
    assert shifted.constants == pytest.approx([target.mean() - 0.5], rel=1e-3)
    assert sp.tune("sqrt(x) + 1", GRAMMAR, loss, dummy, target.tolist(), steps=400) == [shifted]
    with pytest.raises(ValueError, match=r"shared\[0\] has a missing value \(NaN\) in row 0"):
        sp.tune("x + 1", GRAMMAR, loss, X, np.r_[np.nan, target[1:]])
    # Least squares, whatever the order of the rows and the units of the target.
    slope = X[:, 0] @ target / (X[:, 0] @ X[:, 0])
    (line,) = sp.tune("1000 * x", GRAMMAR, loss, X[::-1], 1000 * target[::-1], steps=400)
    assert line.constants == pytest.approx([1000 * slope], rel=1e-3)
