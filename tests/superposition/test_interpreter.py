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
    values = sp.evaluate(grammar.encode(["choose(x + 0, exp(y), y + 2)"]), X[:17])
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
