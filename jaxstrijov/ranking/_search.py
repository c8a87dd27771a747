"""One search: evolve formulas on some queries, and choose among them with others added."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxstrijov import superposition
from jaxstrijov.ranking import _engine, _smooth
from jaxstrijov.ranking._collection import Collection
from jaxstrijov.ranking._leaves import bm25, lgd
from jaxstrijov.ranking._scoring import Scorer
from jaxstrijov.superposition import Formula

_K1 = (0.2, 0.35, 0.6, 0.9, 1.2, 1.6, 2.0, 3.0, 4.5)
_B = (0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 1.0)
_BM25_GRID = list(itertools.product(_K1, _B))

# Several collections ask for a formula that carries over to others. Those that beat tuned BM25 by
# less than this share did not, so BM25 then has this lead in the choice.
_BM25_LEAD = 0.04
# The share of quality that a node costs in the choice: just enough to shed an idle one.
_NODE_COST = 0.0005


class Plan(NamedTuple):
    """What every search of one discovery shares."""

    grammar: superposition.Grammar
    settings: superposition.Settings
    measure: str
    depth: int
    known: list[Formula]
    paper: bool
    engine_rules: bool


class Found(NamedTuple):
    """A search's choice, its front with the quality on both sets, and its rival's k1 and b."""

    best: Formula
    front: tuple[Formula, ...]
    search_quality: np.ndarray
    choice_quality: np.ndarray
    history: superposition.History
    bm25: tuple[float, float]


def find(
    plan: Plan, search: Sequence[Collection], choice: Sequence[Collection], key: jax.Array
) -> Found:
    """Evolve on `search`, and choose on both. The paper's algorithm has no use for `choice`."""
    scorer = Scorer(search, np.float32)
    fitness = functools.partial(scorer.quality, measure=plan.measure, depth=plan.depth)
    evolve = functools.partial(superposition.evolve, fitness, plan.grammar, plan.settings, seed=key)
    rivals = [bm25(*parameters) for parameters in _BM25_GRID]
    rival_quality = fitness(rivals)
    rival = int(np.argmax(rival_quality))
    if plan.paper:
        found = evolve(known=plan.known)
        unused = np.full(len(found.front), np.nan)
        return Found(
            found.best, found.front, found.quality, unused, found.history, _BM25_GRID[rival]
        )

    known = plan.known + _fitting(plan, rivals[rival], bm25(), lgd())
    found = evolve(
        known=known, probe=functools.partial(_engine.probe, engine_rules=plan.engine_rules)
    )

    judge = Scorer(choice, np.float32)
    held_quality = functools.partial(
        judge.quality, measure=plan.measure, depth=plan.depth, few=True
    )
    share = len(judge.weights) / (len(judge.weights) + len(scorer.weights))

    def pooled(quality: np.ndarray, held: np.ndarray) -> np.ndarray:
        return (1 - share) * quality + share * held

    rival = int(np.argmax(pooled(rival_quality, held_quality(rivals))))

    polished = list(map(_tidied, found.front))
    polished += _smooth.tuned(polished, plan.grammar, scorer, found.best)
    entrants = [*_fitting(plan, rivals[rival]), *polished, *map(_tidied, found.population), *known]
    finalists = list(dict.fromkeys([*entrants, *found.front]))
    quality, held = fitness(finalists), held_quality(finalists)
    quality[np.isnan(held)] = np.nan

    @functools.cache
    def accepted(position: int) -> bool:
        return not (plan.engine_rules and _engine.engine_objection(finalists[position]))

    front = _accepted_front(finalists, quality, accepted)
    lead = _BM25_LEAD if len(search) > 1 else 0
    merit = pooled(quality, held) * [
        (1 - _NODE_COST * formula.size) * (1 + lead * (formula == rivals[rival]))
        for formula in finalists
    ]
    return Found(
        finalists[next(filter(accepted, np.argsort(-merit, kind="stable").tolist()))],
        tuple(finalists[position] for position in front),
        quality[front],
        held[front],
        found.history,
        _BM25_GRID[rival],
    )


def _fitting(plan: Plan, *formulas: Formula) -> list[Formula]:
    """Those that are within the search's size and leaves."""
    leaves = set(plan.grammar.leaves)
    return [f for f in formulas if f.size <= plan.settings.max_size and set(f.leaves) <= leaves]


def _tidied(formula: Formula) -> Formula:
    """Simplified, and without the long constants that folding leaves."""
    return superposition.simplify(formula).rounded()


def _accepted_front(
    formulas: list[Formula], quality: np.ndarray, accepted: Callable[[int], bool]
) -> list[int]:
    """The Pareto front of the formulas that pass a check, which is too slow to run on all."""
    quality = quality.copy()
    while not all(map(accepted, front := superposition.pareto_front(formulas, quality))):
        quality[list(itertools.filterfalse(accepted, front))] = np.nan
    if not front:
        raise ValueError("No formula keeps the engine's rules. Search for longer, or allow more.")
    return front
