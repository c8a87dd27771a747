import functools
import itertools
import math

import numpy as np
import pytest

from jaxstrijov import superposition as sp

GRAMMAR = sp.Grammar(["x", "y"], constants=False)
RANDOM = np.random.default_rng(0)
FORMULAS = [sp.random_formula(RANDOM, GRAMMAR, index % 7) for index in range(25)]
METRICS = [sp.subgraph_distance, sp.string_distance, sp.tree_distance]


@functools.cache
def forest_distance(first, second):
    """Edit distance by its definition, for forests of (label, children)."""
    if not first and not second:
        return 0
    options = []
    if first:
        options.append(1 + forest_distance(first[0][1] + first[1:], second))
    if second:
        options.append(1 + forest_distance(first, second[0][1] + second[1:]))
    if first and second:
        inner = forest_distance(first[0][1], second[0][1]) + (first[0][0] != second[0][0])
        options.append(inner + forest_distance(first[1:], second[1:]))
    return min(options)


def test_edit_distances_match_their_definition():
    for pair in itertools.combinations(FORMULAS, 2):
        trees = [(f.fold(lambda node, children: (node, tuple(children))),) for f in pair]
        strings = [tuple((node, ()) for node in f.nodes) for f in pair]
        assert sp.tree_distance(*pair) == forest_distance(*trees)
        assert sp.string_distance(*pair) == forest_distance(*strings)


def test_the_common_subgraph_need_not_reach_the_leaves():
    first, second = map(GRAMMAR.parse, ["exp(sqrt(x) + y)", "sqrt(y) + y"])
    assert sp.subgraph_distance(first, second) == 5 + 4 - 2 * 3


@pytest.mark.parametrize("metric", METRICS)
def test_the_axioms_of_a_metric(metric):
    table = np.array([[metric(a, b) for b in FORMULAS] for a in FORMULAS])
    assert ((table == 0) == np.array([[a == b for b in FORMULAS] for a in FORMULAS])).all()
    assert (table == table.T).all()
    assert (table[:, None, :] <= table[:, :, None] + table[None]).all()


def test_diversity():
    formulas = list(map(GRAMMAR.parse, ["x + y", "x * y", "y"]))
    assert sp.diversity(formulas) == pytest.approx((1 + 2 + 2) / 3 / (7 / 3))
    assert sp.diversity(formulas[:1]) == 0


def test_regularisers():
    formula = GRAMMAR.parse("sqrt(x + y) / 2")
    assert [sp.step_penalty(formula, 0.1, threshold) for threshold in (5, 6)] == [0.1, 0]
    assert [sp.excess_penalty(formula, 0.1, threshold) for threshold in (4, 9)] == [0.2, 0]
    assert sp.leaf_penalty(formula) == pytest.approx(0.005 * 3 * math.log2(7))
