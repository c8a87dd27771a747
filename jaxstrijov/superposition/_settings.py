"""The settings of a genetic search: ours, and the paper's."""

import dataclasses
import functools

from jaxstrijov._base import inputs
from jaxstrijov.superposition import _breeding, _metrics, _regularisers
from jaxstrijov.superposition._formula import MAX_SIZE

# Each generation is held in memory as Python objects.
_LARGEST_POPULATION = 100_000
# Over a thousand times the paper's search. The history keeps a row for each.
_MOST_GENERATIONS = 1_000_000
# By default, a node must earn a fifth of a per cent.
_PER_NODE = functools.partial(_regularisers.excess_penalty, penalty=0.002, threshold=0)


@dataclasses.dataclass(frozen=True)
class Settings:
    """How `evolve` searches. Change a few with `dataclasses.replace`.

    Attributes:
        generations: How many, of which the first is random.
        population: The formulas that survive a generation.
        per_size: So many of the best of each size go first, which keeps small parts at hand.
        crossovers: Children of two parents in each generation.
        mutants: Children of one parent in each generation.
        mutations: Each mutant comes from one of these, chosen uniformly.
        max_size: The most nodes in a formula.
        regulariser: The share of its quality that a formula forfeits, or None.
        metric: The distance between formulas by which diversity is measured.
        check_every: Generations between two measurements of diversity.
        stagnation: Below this diversity, the worse half gives way to random formulas. 0 never does.
            Stagnant populations level off near 0.35, or near 1.2 by `subgraph_distance`.
        random_operators: The most operators in the first formulas, and those in a reseeded one.
        evaluations: Stop once so many formulas have been scored, if that comes first.
    """

    generations: int = 50
    population: int = 64
    per_size: int = 4
    crossovers: int = 64
    mutants: int = 192
    mutations: tuple[_breeding.Mutation, ...] = (
        _breeding.replace_subtree,
        _breeding.replace_node,
        _breeding.graft,
        _breeding.prune,
        _breeding.nudge_constant,
    )
    max_size: int = 15
    regulariser: _regularisers.Regulariser | None = _PER_NODE
    metric: _metrics.Metric = _metrics.string_distance
    check_every: int = 2
    stagnation: float = 0.4
    random_operators: int = 6
    evaluations: int | None = None

    def __post_init__(self) -> None:
        inputs.count(self.generations, "generations", high=_MOST_GENERATIONS)
        inputs.count(self.check_every, "check_every", high=_MOST_GENERATIONS)
        inputs.count(self.random_operators, "random_operators", high=MAX_SIZE)
        inputs.count(self.population, "population", 2, _LARGEST_POPULATION)
        inputs.count(self.per_size, "per_size", 0)
        inputs.count(self.crossovers, "crossovers", 0, _LARGEST_POPULATION)
        inputs.count(self.mutants, "mutants", int(self.crossovers == 0), _LARGEST_POPULATION)
        inputs.count(self.max_size, "max_size", high=MAX_SIZE)
        inputs.number(self.stagnation, "stagnation", 0)
        if self.evaluations is not None:
            inputs.count(self.evaluations, "evaluations", high=2**63 - 1)
        if self.mutants and not self.mutations:
            raise ValueError("mutants need at least one function in mutations.")


PAPER = Settings(
    generations=700,
    population=20,
    per_size=0,
    crossovers=20,
    mutants=10,
    mutations=(_breeding.replace_subtree,),
    max_size=63,
    regulariser=_regularisers.leaf_penalty,
    check_every=20,
)
"""The algorithm of Kulunchakov and Strijov (2017). Its grammar has no constants."""
