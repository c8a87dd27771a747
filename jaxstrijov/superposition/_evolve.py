"""Genetic programming with reseeding on stagnation (Kulunchakov and Strijov, 2017)."""

import collections
import math
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.random import Generator

from jaxstrijov import batch
from jaxstrijov.superposition._breeding import crossover, pick, random_formula
from jaxstrijov.superposition._evolution import Evolution, History, pareto_front
from jaxstrijov.superposition._fingerprints import Probe, as_probe, fingerprints
from jaxstrijov.superposition._formula import Formula
from jaxstrijov.superposition._grammar import Grammar
from jaxstrijov.superposition._metrics import diversity
from jaxstrijov.superposition._population import Member, Packed, Packer
from jaxstrijov.superposition._settings import Settings

Fitness = Callable[[Sequence[Formula]], Any]

# Slots in the table of what has been scored. One that is overwritten only costs a second score.
_MEMORY = 1 << 16
# Diversity is measured on an even sample of the population, because pairs grow as its square.
_DIVERSITY_SAMPLE = 20


class _State(NamedTuple):
    """Everything that changes during a search."""

    population: Packed
    front: Packed
    seen: np.ndarray
    seen_size: np.ndarray
    generation: np.ndarray
    evaluations: np.ndarray


@batch.resumable
def evolve(
    fitness: Fitness,
    grammar: Grammar,
    settings: Settings | None = None,
    *,
    known: Iterable[str | Formula] = (),
    probe: Any = None,
    seed: int | jax.Array = 0,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Evolution:
    """Search for formulas of high fitness.

    Each generation adds children and mutants to the population, and keeps the best by regularised
    quality. Of formulas that differ only in their constants, one survives.

    Args:
        fitness: Takes a list of formulas and gives a quality for each; more is better, and one that
            is not finite is the worst.
        grammar: What formulas are made of.
        settings: By default, `Settings()`.
        known: Formulas that join the first generation.
        probe: A few rows [row, leaf]. A formula is not scored if it is not finite on them, or if
            one that is no larger has given the same values. A function in their place takes a
            list of formulas and gives each a row of values, so it can rule formulas out with NaN.
        seed: An integer or a key.
        checkpoint: A folder in which to save progress, and from which to resume.

    >>> import numpy as np
    >>> from jaxstrijov import superposition
    >>> grammar = superposition.Grammar(["x"], ["+", "*"], constants=False)
    >>> X = np.linspace(1, 2, 9)[:, None]
    >>> def fitness(formulas):
    ...     values = superposition.evaluate(grammar.encode(formulas), X)
    ...     return -abs(values - X.T**2).mean(axis=1)
    >>> superposition.evolve(fitness, grammar, superposition.Settings(generations=2)).best
    Formula('x * x')
    """
    settings = settings or Settings()
    seeds = grammar.parse_all(known)
    if large := [formula for formula in seeds if formula.size > settings.max_size]:
        raise ValueError(
            f"The known formula {large[0]} has {large[0].size} nodes, but max_size is "
            f"{settings.max_size}. Raise max_size, or leave the formula out."
        )
    search = _Search(fitness, grammar, settings, seeds, as_probe(probe, grammar))
    state, history = batch.iterate(
        search.step,
        search.start(),
        settings.generations,
        seed=seed,
        until=lambda state: int(state.evaluations) >= search.budget,
        label="Generations",
    )
    if not (front := search.packer.unpack(state.front)):
        raise ValueError(
            "No formula had a finite fitness. Check the fitness and the probe, or give a known "
            "formula that passes them."
        )
    population = [m.formula for m in search.packer.unpack(state.population) if m.quality > -np.inf]
    quality = np.array([member.quality for member in front])
    formulas = tuple(member.formula for member in front)
    return Evolution(quality, history, population[0], formulas, tuple(population))


class _Search:
    """What stays fixed during a search, and the step from one state to the next."""

    def __init__(
        self,
        fitness: Fitness,
        grammar: Grammar,
        settings: Settings,
        known: list[Formula],
        probe: Probe | None,
    ) -> None:
        self.fitness, self.grammar, self.settings = fitness, grammar, settings
        self.known, self.probe = known, probe
        self.packer = Packer(grammar, settings.max_size)
        self.budget = settings.evaluations or np.iinfo(np.int64).max

    def start(self) -> _State:
        slots = 1 if self.probe is None else _MEMORY
        return _State(
            self.packer.pack([], self.settings.population),
            self.packer.pack([], self.settings.max_size),
            seen=np.zeros(slots, np.uint64),
            seen_size=np.zeros(slots, np.uint8),
            generation=np.zeros((), np.int64),
            evaluations=np.zeros((), np.int64),
        )

    def step(self, key: jax.Array, state: _State) -> tuple[_State, History]:
        settings = self.settings
        random = np.random.default_rng(np.asarray(jax.random.key_data(key)))
        parents = self.packer.unpack(state.population)
        children = self._breed(random, [member.formula for member in parents])
        state, scored = self._score(state, children, parents)
        population = self._survivors(parents + scored)
        formulas = [member.formula for member in population]

        spread = np.nan
        if (state.generation + 1) % settings.check_every == 0:
            stride = -(-len(formulas) // _DIVERSITY_SAMPLE)
            spread = diversity(formulas[:: stride or 1], settings.metric)
        if reseeded := spread < settings.stagnation:
            kept = population[: settings.population // 2]
            count = settings.population - len(kept)
            fresh = [self._random(random, settings.random_operators) for _ in range(count)]
            state, scored = self._score(state, fresh, kept)
            population = self._survivors(kept + scored)

        state = state._replace(
            population=self.packer.pack(population, settings.population),
            generation=state.generation + 1,
        )
        quality, size = -np.inf, 0
        if population:
            quality, size = population[0].quality, population[0].formula.size
        mean_size = sum(formula.size for formula in formulas) / max(len(formulas), 1)
        return state, History(quality, size, mean_size, spread, reseeded, state.evaluations)

    def _random(self, random: Generator, operators: int) -> Formula:
        return random_formula(random, self.grammar, operators, self.settings.max_size)

    def _breed(self, random: Generator, parents: list[Formula]) -> list[Formula]:
        settings, limit = self.settings, self.settings.max_size
        if not parents:
            count = settings.crossovers + settings.mutants - len(self.known)
            operators = range(1, settings.random_operators + 1)
            return self.known + [
                self._random(random, pick(random, operators)) for _ in range(count)
            ]
        children = [
            crossover(random, pick(random, parents), pick(random, parents), limit)
            for _ in range(settings.crossovers)
        ]
        for _ in range(settings.mutants):
            mutation = pick(random, settings.mutations)
            children.append(mutation(random, pick(random, parents), self.grammar, limit))
            if children[-1].size > limit:
                raise ValueError(f"The mutation {mutation!r} gave a formula beyond max_size.")
        return children

    def _score(
        self, state: _State, formulas: list[Formula], present: list[Member]
    ) -> tuple[_State, list[Member]]:
        """Score those of the formulas that are new, as far as the budget goes."""
        if self.probe is None:
            hashes = fingerprints(np.hstack(self.packer.trees(formulas, len(formulas))))
        else:
            hashes = fingerprints(self.probe(formulas))
        sizes = np.array([formula.size for formula in formulas])
        slots = hashes % len(state.seen)
        new = (hashes != 0) & ((state.seen[slots] != hashes) | (sizes < state.seen_size[slots]))
        smallest = {member.fingerprint: member.formula.size for member in present}
        chosen: dict[int, int] = {}
        for index in np.flatnonzero(new).tolist():
            if sizes[index] < smallest.get(fingerprint := int(hashes[index]), math.inf):
                chosen[fingerprint], smallest[fingerprint] = index, int(sizes[index])
        indices = list(chosen.values())[: self.budget - state.evaluations]
        if not indices:
            return state, []

        formulas = [formulas[index] for index in indices]
        quality = np.asarray(self.fitness(formulas), np.float64)
        if quality.shape != (len(formulas),):
            raise ValueError(
                f"fitness must give one number for each of the {len(formulas)} formulas, but its "
                f"result has the shape {quality.shape}."
            )
        quality = np.where(np.isfinite(quality), quality, -np.inf)
        scored = list(map(Member, formulas, quality.tolist(), hashes[indices].tolist()))
        if self.probe is not None:
            state = state._replace(seen=state.seen.copy(), seen_size=state.seen_size.copy())
            state.seen[slots[indices]] = hashes[indices]
            state.seen_size[slots[indices]] = sizes[indices]
        contenders = self.packer.unpack(state.front) + scored
        front = pareto_front([m.formula for m in contenders], [m.quality for m in contenders])
        return state._replace(
            front=self.packer.pack([contenders[i] for i in front], self.settings.max_size),
            evaluations=state.evaluations + len(scored),
        ), scored

    def _survivors(self, members: list[Member]) -> list[Member]:
        """The best by regularised quality, one for each function and one for each shape of tree."""
        regulariser = self.settings.regulariser

        def rank(member: Member) -> tuple[float, int]:
            formula, quality, _ = member
            if regulariser is not None and quality > -np.inf:
                quality -= abs(quality) * regulariser(formula)
            return -quality, formula.size

        reserved: list[Member] = []
        others: list[Member] = []
        taken: set[Any] = set()
        places = collections.Counter[int]()
        for member in sorted(members, key=rank):
            nodes = member.formula.nodes
            shape = tuple(None if isinstance(node, float) else node for node in nodes)
            if taken.isdisjoint(marks := (shape, member.fingerprint)):
                taken.update(marks)
                places[len(nodes)] += 1
                leads = places[len(nodes)] <= self.settings.per_size and member.quality > -np.inf
                (reserved if leads else others).append(member)
        return sorted((reserved + others)[: self.settings.population], key=rank)
