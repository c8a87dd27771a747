"""One search: evolve formulas on some queries, and choose among them on others."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxstrijov import superposition
from jaxstrijov.ranking import _engine, _smooth
from jaxstrijov.ranking._collection import Collection
from jaxstrijov.ranking._leaves import bm25, lgd
from jaxstrijov.ranking._scoring import Scorer
from jaxstrijov.superposition import Formula

_K1 = (0.3, 0.6, 0.9, 1.2, 1.6, 2.0, 3.0, 4.5)
_B = (0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9, 1.0)
_BM25_GRID = list(itertools.product(_K1, _B))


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
    """Evolve on `search`, and choose on `choice`. The paper's algorithm has no use for that."""
    scorer = Scorer(search, np.float32)
    fitness = functools.partial(scorer.quality, measure=plan.measure, depth=plan.depth)
    rivals = [bm25(*parameters) for parameters in _BM25_GRID]
    rival_quality = fitness(rivals)
    known = plan.known
    if not plan.paper:
        classics = [rivals[np.argmax(rival_quality)], bm25(), lgd()]
        known = known + [formula for formula in classics if _fits(formula, plan)]
    probe = functools.partial(_engine.probe, engine_rules=plan.engine_rules)
    evolution = superposition.evolve(
        fitness,
        plan.grammar,
        plan.settings,
        known=known,
        probe=None if plan.paper else probe,
        seed=key,
    )
    if plan.paper:
        unused = np.full(len(evolution.front), np.nan)
        rival = _BM25_GRID[np.argmax(rival_quality)]
        return Found(
            evolution.best, evolution.front, evolution.quality, unused, evolution.history, rival
        )

    # Folding leaves constants of many digits, which no ranking needs.
    polished = [
        formula.with_constants(float(f"{value:.3g}") for value in formula.constants)
        for formula in map(superposition.simplify, evolution.front)
    ]
    polished += _smooth.tuned(polished, plan.grammar, scorer, evolution.best)
    finalists = list(dict.fromkeys([*polished, *evolution.front, *evolution.population, *known]))
    quality = fitness(finalists)
    positions = _accepted_front(finalists, quality, plan.engine_rules)
    front, quality = [finalists[position] for position in positions], quality[positions]

    judge = Scorer(choice, np.float32, few=True)
    held = judge.quality([*front, *rivals], plan.measure, plan.depth)
    share = len(judge.weights) / (len(judge.weights) + len(scorer.weights))
    rival = _BM25_GRID[np.argmax(share * held[len(front) :] + (1 - share) * rival_quality)]
    held = held[: len(front)]
    best = front[np.argmax(np.nan_to_num(held, nan=-1))]
    return Found(best, tuple(front), quality, held, evolution.history, rival)


def _fits(formula: Formula, plan: Plan) -> bool:
    return formula.size <= plan.settings.max_size and set(formula.leaves) <= set(
        plan.grammar.leaves
    )


def _accepted_front(formulas: list[Formula], quality: np.ndarray, engine_rules: bool) -> list[int]:
    """The Pareto front of those that pass the fine check of the rules, which is run on few."""
    quality, passed = quality.copy(), set[int]()
    while unchecked := set(front := superposition.pareto_front(formulas, quality)) - passed:
        for position in unchecked:
            if engine_rules and _engine.engine_objection(formulas[position]):
                quality[position] = np.nan
        passed |= unchecked
    if not front:
        raise ValueError("No formula keeps the engine's rules. Search for longer, or allow more.")
    return front
