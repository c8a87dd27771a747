"""Every small formula: the exhaustive search of Goswami et al. (2014)."""

import collections
import itertools
import math
from collections.abc import Iterator
from typing import Any

from jaxstrijov._base import inputs
from jaxstrijov.superposition._fingerprints import as_probe, fingerprints
from jaxstrijov.superposition._formula import MAX_SIZE, Formula, Node
from jaxstrijov.superposition._grammar import Grammar
from jaxstrijov.superposition._primitives import Primitive

# About a gigabyte of Python objects.
_MOST_FORMULAS = 2_000_000
# Formulas are probed in blocks, so that their values are never all in memory.
_BLOCK = 4096
_COMMUTATIVE = ("+", "*", "min", "max")


def enumerate_formulas(grammar: Grammar, max_size: int, *, probe: Any = None) -> list[Formula]:
    """All formulas without constants of up to `max_size` nodes, from the smallest up.

    Of `a + b` and `b + a`, only one is listed.

    Args:
        grammar: The leaves and primitives.
        max_size: The most nodes.
        probe: As in `evolve`. A formula that is not finite on it, or repeats the values of an
            earlier one, is neither listed nor used as a part of a larger one.

    Raises:
        ValueError: As soon as the next size would take the count beyond two million.

    >>> from jaxstrijov import superposition
    >>> grammar = superposition.Grammar(["x"], ["+", "exp"])
    >>> list(map(str, superposition.enumerate_formulas(grammar, 3)))
    ['x', 'exp(x)', 'x + x', 'exp(exp(x))']
    """
    max_size = inputs.count(max_size, "max_size", high=MAX_SIZE)
    values = as_probe(probe, grammar)
    by_size: dict[int, list[tuple[Node, ...]]] = collections.defaultdict(list)
    # Fingerprint 0 marks a formula that is not finite.
    seen = {0}
    count = 0
    for size in range(1, max_size + 1):
        filled = [part for part in range(1, size) if by_size[part]]
        plans = []
        for primitive in grammar.primitives:
            for sizes in _argument_sizes(primitive, size - 1, filled):
                plans.append((primitive, sizes))
                count += math.prod(len(by_size[part]) for part in sizes)
                if count > _MOST_FORMULAS:
                    raise ValueError(
                        f"This grammar has more than {_MOST_FORMULAS:,} formulas of up to {size} "
                        f"nodes, which is the limit. Set max_size to {size - 1}, or use evolve."
                    )
        trees = itertools.chain(
            [(leaf,) for leaf in grammar.leaves if size == 1],
            *(_trees(primitive, sizes, by_size) for primitive, sizes in plans),
        )
        while block := list(itertools.islice(trees, _BLOCK)):
            if values is None:
                by_size[size] += block
                continue
            hashes = fingerprints(values(list(map(Formula, block)))).tolist()
            for nodes, fingerprint in zip(block, hashes, strict=True):
                if fingerprint not in seen:
                    seen.add(fingerprint)
                    by_size[size].append(nodes)
    return [Formula(nodes) for size in sorted(by_size) for nodes in by_size[size]]


def _argument_sizes(
    primitive: Primitive, total: int, sizes: list[int]
) -> Iterator[tuple[int, ...]]:
    """The ways to share so many nodes among a primitive's arguments, each with one of `sizes`."""

    def shares(total: int, parts: int) -> Iterator[tuple[int, ...]]:
        for first in sizes:
            if parts == 1 and first == total:
                yield (first,)
            elif parts > 1 and first < total <= first + (parts - 1) * sizes[-1]:
                yield from ((first, *rest) for rest in shares(total - first, parts - 1))

    commutative = primitive.name in _COMMUTATIVE
    return (s for s in shares(total, primitive.arity) if not commutative or s[0] <= s[1])


def _trees(
    primitive: Primitive, sizes: tuple[int, ...], by_size: dict[int, list[tuple[Node, ...]]]
) -> Iterator[tuple[Node, ...]]:
    choices: Iterator[tuple[tuple[Node, ...], ...]]
    if primitive.name in _COMMUTATIVE and sizes[0] == sizes[1]:
        choices = itertools.combinations_with_replacement(by_size[sizes[0]], 2)
    else:
        choices = itertools.product(*(by_size[size] for size in sizes))
    return (sum(arguments, (primitive,)) for arguments in choices)
