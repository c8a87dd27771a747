"""The three structural metrics of Kulunchakov and Strijov (2017). All constants are one label."""

import functools
import itertools
from collections.abc import Callable, Sequence

from jaxstrijov.superposition._formula import Formula, Node

Metric = Callable[[Formula, Formula], float]

# A stagnant population shows the same pairs at check after check.
_remembered = functools.lru_cache(maxsize=4096)


def _labels(formula: Formula) -> list[str]:
    def label(node: Node) -> str:
        return "" if isinstance(node, float) else node if isinstance(node, str) else f"({node.name}"

    return list(map(label, formula.nodes))


@_remembered
def subgraph_distance(first: Formula, second: Formula) -> int:
    """μ1: the two sizes, less twice that of the largest connected part that both trees hold.

    >>> from jaxstrijov import superposition
    >>> parse = superposition.Grammar(["x", "y"]).parse
    >>> superposition.subgraph_distance(parse("exp(x / y)"), parse("x / y + x"))
    3
    """
    ours, theirs = _labels(first), _labels(second)
    common: dict[tuple[int, int], int] = {}
    for i, j in itertools.product(reversed(range(first.size)), reversed(range(second.size))):
        if ours[i] == theirs[j]:
            arguments = zip(first.children(i), second.children(j), strict=True)
            common[i, j] = 1 + sum(common.get(pair, 0) for pair in arguments)
    return first.size + second.size - 2 * max(common.values(), default=0)


@_remembered
def string_distance(first: Formula, second: Formula) -> int:
    """μ2: the Levenshtein distance between the depth-first strings of labels.

    A column of the usual table is kept as two bit masks, of where it rises and where it falls
    (Myers, 1999), so that a label costs a few integer operations.
    """
    places: dict[str, int] = {}
    for position, label in enumerate(_labels(first)):
        places[label] = places.get(label, 0) | 1 << position
    column = (1 << first.size) - 1
    rises, falls = column, 0
    for label in _labels(second):
        matches = places.get(label, 0) | falls
        level = (((matches & rises) + rises) ^ rises) | matches
        grows, shrinks = (falls | ~(level | rises)) << 1 | 1, (rises & level) << 1
        rises, falls = (shrinks | ~(level | grows)) & column, level & grows & column
    return second.size + rises.bit_count() - falls.bit_count()


@_remembered
def tree_distance(first: Formula, second: Formula) -> int:
    """μ3: the fewest insertions, deletions and relabellings of nodes (Zhang and Shasha, 1989)."""
    # Read backwards, the nodes are in the postorder of the mirrored trees, whose distance is equal.
    ours, theirs = _labels(first)[::-1], _labels(second)[::-1]
    our_starts, their_starts = (
        [node + 1 - size for node, size in enumerate(reversed(formula.sizes))]
        for formula in (first, second)
    )
    trees = [[0] * second.size for _ in ours]
    for root, other in itertools.product(_key_roots(our_starts), _key_roots(their_starts)):
        start, other_start = our_starts[root], their_starts[other]
        columns = range(other_start, other + 1)
        forests = [list(range(len(columns) + 1))]
        for i in range(start, root + 1):
            above, before = forests[-1], forests[our_starts[i] - start]
            row = [above[0] + 1]
            for offset, j in enumerate(columns):
                whole = our_starts[i] == start and their_starts[j] == other_start
                if whole:
                    paired = above[offset] + (ours[i] != theirs[j])
                else:
                    paired = before[their_starts[j] - other_start] + trees[i][j]
                row.append(min(paired, above[offset + 1] + 1, row[-1] + 1))
                if whole:
                    trees[i][j] = row[-1]
            forests.append(row)
    return trees[-1][-1]


def _key_roots(starts: list[int]) -> list[int]:
    """The highest node above each leftmost leaf, in postorder."""
    return sorted({start: node for node, start in enumerate(starts)}.values())


def diversity(formulas: Sequence[Formula], metric: Metric = string_distance) -> float:
    """The mean distance between two of the formulas, over their mean size. Zero is stagnation."""
    distances = [metric(*pair) for pair in itertools.combinations(formulas, 2)]
    if not distances:
        return 0.0
    return sum(distances) / len(distances) / (sum(f.size for f in formulas) / len(formulas))
