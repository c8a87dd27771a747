import numpy as np
from scipy.optimize import minimize

from benchmarks.interfaces.cases import Call, Table
from jaxstrijov import superposition

GRAMMAR = superposition.Grammar(["x", "y"], ["+", "*", "/", "sqrt", "log1p"])
SETTINGS = superposition.Settings(generations=10)
MUTATIONS = SETTINGS.mutations
METRICS = [
    superposition.subgraph_distance,
    superposition.string_distance,
    superposition.tree_distance,
]
REGULARISERS = [
    superposition.step_penalty,
    superposition.excess_penalty,
    superposition.leaf_penalty,
]
# A repeated call would only read the memory of recent pairs, as long as they fit into it.
UNCACHED = superposition.string_distance.__wrapped__
RANDOM = np.random.default_rng(0)


def names(functions):
    return ", ".join(function.__name__ for function in functions)


def population(count):
    random = np.random.default_rng(0)
    return [superposition.random_formula(random, GRAMMAR, 6, 15) for _ in range(count)]


FORMULAS = population(256)
PROGRAMS = GRAMMAR.encode(FORMULAS)
CODE = [compile(str(formula), "", "eval") for formula in FORMULAS]
STARTS = [formula for formula in FORMULAS if formula.constants and formula.leaves][:8]


def table(rows):
    X = np.random.default_rng(0).uniform(0.5, 2, (rows, 2))
    return X, np.sqrt(X[:, 0]) / (0.3 + X[:, 1])


def scope(X):
    return {"sqrt": np.sqrt, "log1p": np.log1p, "x": X[:, 0].copy(), "y": X[:, 1].copy()}


def numpy_values(X, y):
    values, leaves = np.empty((len(CODE), len(X))), scope(X)
    for row, code in zip(values, CODE, strict=True):
        row[:] = eval(code, leaves)
    return values


def loss(values, y):
    return ((values - y) ** 2).mean()


def scipy_tuned(X, y):
    leaves = scope(X)
    for formula in STARTS:
        numbers = iter(range(formula.size))
        nodes = (f"c{next(numbers)}" if isinstance(n, float) else n for n in formula.nodes)
        arguments = ", ".join(f"c{j}" for j in range(len(formula.constants)))
        values = eval(f"lambda {arguments}: {superposition.Formula(tuple(nodes))}", leaves)
        minimize(lambda constants, values=values: loss(values(*constants), y), formula.constants)


def evolve(X, y):
    def fitness(formulas):
        return -np.abs(superposition.evaluate(GRAMMAR.encode(formulas), X) - y).mean(axis=1)

    return superposition.evolve(fitness, GRAMMAR, SETTINGS, probe=X[:16])


def distances(metric):
    """Past the metrics' memory of recent pairs."""
    return lambda formulas: list(map(metric.__wrapped__, formulas, formulas[1:]))


ROW_CASES = [
    Call(
        "evaluate",
        lambda X, y: superposition.evaluate(PROGRAMS, X),
        "NumPy's `eval`",
        numpy_values,
        "of 256 formulas",
    ),
    Call(
        "Formula",
        lambda X, y: FORMULAS[0](x=X[:, 0], y=X[:, 1]),
        "NumPy's `eval`",
        lambda X, y: eval(CODE[0], scope(X)),
        "called",
    ),
    Call(
        "tune",
        lambda X, y: superposition.tune(STARTS, GRAMMAR, loss, X, y),
        "SciPy's BFGS",
        scipy_tuned,
        "of 8 formulas",
    ),
    Call("evolve", evolve, note="for 10 generations"),
]
POPULATION_CASES = [
    Call("Grammar.encode", GRAMMAR.encode),
    Call("random_formula", lambda formulas: population(len(formulas))),
    Call(
        "crossover",
        lambda formulas: [superposition.crossover(RANDOM, f, formulas[0], 15) for f in formulas],
    ),
    Call(
        names(MUTATIONS),
        lambda formulas: [m(RANDOM, f, GRAMMAR, 15) for f in formulas for m in MUTATIONS],
    ),
    Call(names(REGULARISERS), lambda formulas: [r(f) for f in formulas for r in REGULARISERS]),
    *(Call(metric.__name__, distances(metric)) for metric in METRICS),
    Call(
        "diversity",
        lambda formulas: superposition.diversity(formulas[: len(formulas) // 10], UNCACHED),
        note="of a tenth",
    ),
    Call("simplify", lambda formulas: list(map(superposition.simplify, formulas))),
    Call(
        "pareto_front",
        lambda formulas: superposition.pareto_front(formulas, RANDOM.random(len(formulas))),
    ),
]

TABLES = [
    Table("{:,} rows", [(50,), (1000,), (10_000,)], table, ROW_CASES),
    Table("{:,} formulas", [(20,), (200,), (2000,)], lambda n: (population(n),), POPULATION_CASES),
    Table(
        "up to {1} nodes",
        [(0, 4), (0, 8), (0, 10)],
        lambda _, size: (GRAMMAR, size),
        [Call("enumerate_formulas", superposition.enumerate_formulas)],
    ),
]
