"""Scored formulas as arrays of a fixed shape, which is how a search's state holds them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxstrijov.superposition._formula import Formula, Node
from jaxstrijov.superposition._grammar import Grammar

_NOTHING, _CONSTANT = 0, 1


class Member(NamedTuple):
    """A formula, its quality (minus infinity if it has none), and the hash of what it computes."""

    formula: Formula
    quality: float
    fingerprint: int


class Packed(NamedTuple):
    """Members as rows. A row of `codes` [member, node] that is all zero holds none."""

    codes: np.ndarray
    constants: np.ndarray
    quality: np.ndarray
    fingerprints: np.ndarray


class Packer:
    """Packs and unpacks the formulas of one grammar, of up to `width` nodes."""

    def __init__(self, grammar: Grammar, width: int) -> None:
        self.width = width
        self.symbols: dict[int, Node] = dict(
            enumerate([*grammar.leaves, *grammar.known.values()], _CONSTANT + 1)
        )
        self.codes = {symbol: code for code, symbol in self.symbols.items()}

    def trees(self, formulas: Sequence[Formula], rows: int) -> tuple[np.ndarray, np.ndarray]:
        """The codes and the constants, node by node."""
        codes, constants = np.zeros((rows, self.width), np.int32), np.zeros((rows, self.width))
        for row, formula in enumerate(formulas):
            nodes = formula.nodes
            codes[row, : len(nodes)] = [self.codes.get(node, _CONSTANT) for node in nodes]
            constants[row, : len(nodes)] = [n if isinstance(n, float) else 0 for n in nodes]
        return codes, constants

    def pack(self, members: Sequence[Member], rows: int) -> Packed:
        """The members, then empty rows."""
        quality, fingerprints = np.full(rows, -np.inf), np.zeros(rows, np.uint64)
        for row, member in enumerate(members):
            quality[row], fingerprints[row] = member.quality, member.fingerprint
        return Packed(*self.trees([m.formula for m in members], rows), quality, fingerprints)

    def unpack(self, packed: Packed) -> list[Member]:
        """The members that the rows hold."""
        members = []
        for codes, constants, *rest in zip(*(array.tolist() for array in packed), strict=True):
            pairs = zip(codes, constants, strict=True)
            if nodes := tuple(self.symbols.get(c, value) for c, value in pairs if c != _NOTHING):
                members.append(Member(Formula(nodes), *rest))
        return members
