import itertools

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


def test_each_primitive_is_the_same_in_numpy_and_in_the_interpreter():
    grammar = sp.Grammar(["x", "y"], sp.PRIMITIVES)
    formulas = [sp.Formula((p, *("x", "y")[: p.arity])) for p in grammar.primitives]
    rows = np.array(list(itertools.product([-2.5, -1, 0, 0.5, 3], repeat=2)))
    called = [formula(x=rows[:, 0], y=rows[:, 1]) for formula in formulas]
    np.testing.assert_allclose(called, sp.evaluate(grammar.encode(formulas), rows), rtol=1e-14)


def test_log1p_is_numpys_to_the_last_places(x64):
    random = np.random.default_rng(0)
    x = [10 ** random.uniform(-300, 308, 2000), random.uniform(-1, 3, 5000)]
    x = np.concatenate([*x, -np.geomspace(1e-20, 1, 99), [0, -2, 1.79e308]])
    formula = GRAMMAR.parse("log1p(x)")
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(formula(x=jnp.asarray(x)), np.log1p(x), rtol=1e-15)
    beyond = formula(x=jnp.array([np.inf, -np.inf, np.nan]))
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
