import dataclasses

import jax
import numpy as np
import pytest

from jaxstrijov import superposition as sp
from jaxstrijov.superposition import _evolve

GRAMMAR = sp.Grammar(["x", "y"])
X = np.random.default_rng(0).uniform(0.5, 2, (20, 2))
SHORT = sp.Settings(generations=8)


def closeness(formulas):
    values = sp.evaluate(GRAMMAR.encode(formulas), X)
    return -np.abs(values - np.sqrt(X[:, 0]) / X[:, 1] - X[:, 0]).mean(axis=1)


def count_x(formulas):
    return [formula.nodes.count("x") for formula in formulas]


@pytest.mark.parametrize("limit", [1, 2, 5, 15])
def test_a_child_of_any_operator_is_within_the_size_limit(limit):
    random = np.random.default_rng(limit)
    grammar = sp.Grammar(["x", "y"], ["+", "exp", sp.Primitive("three", max, 3)])
    for _ in range(200):
        first, second = (sp.random_formula(random, grammar, 9, limit) for _ in range(2))
        children = [mutate(random, first, grammar, limit) for mutate in SHORT.mutations]
        for child in [first, sp.crossover(random, first, second, limit), *children]:
            assert child.size <= limit
            assert grammar.parse(str(child)) == child


def test_symbolic_regression_recovers_the_formula():
    result = sp.evolve(
        closeness, sp.Grammar([*"xy"], constants=False), sp.Settings(generations=25), probe=X
    )
    assert closeness([result.best]) > -1e-12
    assert np.all(np.diff(result.quality) > 0)
    assert np.all(np.diff([formula.size for formula in result.front]) > 0)
    np.testing.assert_array_equal(result.quality, closeness(result.front))
    assert str(result.best) in str(result)
    assert len(result.plot()) == 3


def test_a_function_is_scored_again_only_in_a_smaller_form():
    scored = []
    sp.evolve(lambda fs: scored.extend(fs) or closeness(fs), GRAMMAR, SHORT, probe=X)
    values = sp.evaluate(GRAMMAR.encode(scored), X)
    assert np.isfinite(values).all()
    keys = {(row.tobytes(), formula.size) for row, formula in zip(values, scored, strict=True)}
    # A few are forgotten, when another takes their slot in the search's memory.
    assert len(keys) > 0.98 * len(scored)


def test_the_seed_alone_decides():
    first = sp.evolve(count_x, GRAMMAR, SHORT, seed=1)
    with jax.enable_x64(True):
        assert sp.evolve(count_x, GRAMMAR, SHORT, seed=1).population == first.population
    assert sp.evolve(count_x, GRAMMAR, SHORT, seed=2).population != first.population


def test_a_search_resumes_from_its_arrays_alone():
    def search():
        return _evolve._Search(closeness, GRAMMAR, SHORT, [], lambda fs: closeness(fs)[:, None])

    one, keys = search(), jax.random.split(jax.random.key(0), 2)
    state, _ = one.step(keys[0], one.start())
    saved = jax.tree.map(np.array, state)
    assert jax.tree.map(np.shape, saved) == jax.tree.map(np.shape, one.start())
    np.testing.assert_equal(one.step(keys[1], state), search().step(keys[1], saved))
    np.testing.assert_equal(state, saved)


def test_known_formulas_seed_the_search():
    known = "sqrt(x) / y + x + 0 * tanh(x)"
    settings = sp.Settings(generations=1)
    assert str(sp.evolve(closeness, GRAMMAR, settings, known=[known]).best) == known
    with pytest.raises(ValueError, match="has 11 nodes"):
        sp.evolve(closeness, GRAMMAR, sp.Settings(max_size=5), known=[known])


def test_stagnation_brings_in_new_formulas():
    settings = dataclasses.replace(sp.PAPER, generations=100, max_size=15)
    never = sp.evolve(count_x, GRAMMAR, dataclasses.replace(settings, stagnation=0))
    reseeding = sp.evolve(count_x, GRAMMAR, dataclasses.replace(settings, stagnation=0.6))
    history = reseeding.history
    assert not never.history.reseeded.any()
    assert history.reseeded[-1]
    np.testing.assert_array_equal(history.reseeded, history.diversity < 0.6)
    assert sp.diversity(reseeding.population) > sp.diversity(never.population)
    assert np.all(np.diff(history.quality) >= 0)


def test_the_history_follows_a_leader_that_reseeding_brought():
    settings = sp.Settings(
        generations=1, population=8, per_size=0, crossovers=0, mutants=1, check_every=1
    )
    found = sp.evolve(lambda formulas: [f.size for f in formulas], GRAMMAR, settings, known=["x"])
    assert found.history.size[-1] == found.history.quality[-1] == found.best.size > 1


def test_a_regulariser_holds_size_down():
    heavy = dataclasses.replace(SHORT, regulariser=lambda formula: formula.size > 5)
    assert sp.evolve(count_x, GRAMMAR, heavy).best.size == 5
    assert sp.evolve(count_x, GRAMMAR, SHORT).best.size > 5


def test_a_budget_of_evaluations_is_met_exactly():
    scored = []
    settings = dataclasses.replace(sp.PAPER, evaluations=333)
    result = sp.evolve(lambda fs: scored.extend(fs) or count_x(fs), GRAMMAR, settings)
    assert len(scored) == result.history.evaluations[-1] == 333


def test_bad_fitness_and_settings():
    with pytest.raises(ValueError, match="No formula had a finite fitness"):
        sp.evolve(lambda formulas: [np.nan] * len(formulas), GRAMMAR, SHORT)
    with pytest.raises(ValueError, match="No formula had a finite fitness"):
        sp.evolve(count_x, GRAMMAR, SHORT, probe=lambda fs: np.full((len(fs), 1), np.nan))
    with pytest.raises(ValueError, match="one number for each"):
        sp.evolve(lambda formulas: 1.0, GRAMMAR, SHORT)
    with pytest.raises(ValueError, match="max_size"):
        sp.Settings(max_size=256)
    for name in ("generations", "population", "crossovers", "mutants", "random_operators"):
        with pytest.raises(ValueError, match=f"{name} must be a whole number, from"):
            sp.Settings(**{name: 10**12})
    assert sp.random_formula(np.random.default_rng(0), GRAMMAR, 10**12).size == sp.MAX_SIZE


def test_enumeration_counts_trees():
    # Trees of one unary and one binary operator over one leaf: the Motzkin numbers.
    formulas = sp.enumerate_formulas(sp.Grammar(["x"], ["exp", "/"]), 8)
    assert np.bincount([f.size for f in formulas])[1:].tolist() == [1, 1, 2, 4, 9, 21, 51, 127]
    # Those of one commutative operator: the Wedderburn-Etherington numbers.
    formulas = sp.enumerate_formulas(sp.Grammar(["x"], ["+"]), 13)
    assert np.bincount([f.size for f in formulas])[1::2].tolist() == [1, 1, 1, 2, 3, 6, 11]
    # Those of one operator of eight arguments: the Fuss-Catalan numbers.
    formulas = sp.enumerate_formulas(sp.Grammar(["x"], [sp.Primitive("eight", max, 8)]), 41)
    assert np.bincount([f.size for f in formulas])[1::8].tolist() == [1, 1, 8, 92, 1240, 18278]
    with pytest.raises(ValueError, match="Set max_size to 2"):
        sp.enumerate_formulas(sp.Grammar([f"x{j}" for j in range(1000)]), 50)


def test_enumeration_drops_what_computes_the_same():
    formulas = sp.enumerate_formulas(sp.Grammar(["x", "y"], ["+"]), 7, probe=X)
    # Sums of one to four terms, which differ only in how many are x.
    assert len(formulas) == 2 + 3 + 4 + 5
