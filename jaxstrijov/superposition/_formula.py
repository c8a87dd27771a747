"""A formula is a tree, kept as the tuple of its nodes in depth-first order."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.elementwise import common_shape
from jaxstrijov.superposition import _printing
from jaxstrijov.superposition._primitives import Primitive, in_numpy

Node = Primitive | str | float
"""An operation, the name of a leaf, or a constant."""

MAX_SIZE = 255
"""The most nodes in a formula, and so also its deepest nesting."""


@dataclasses.dataclass(frozen=True, repr=False)
class Formula:
    """A superposition of primitives over named leaves and constants. `Grammar.parse` makes one.

    Its text parses back to the same formula, and calling it computes it.

    >>> from jaxstrijov import superposition
    >>> formula = superposition.Grammar(["x", "y"]).parse("sqrt(x/(y+1))")
    >>> print(formula, formula.size, formula(x=8, y=1))
    sqrt(x / (y + 1)) 6 2.0
    """

    nodes: tuple[Node, ...]

    @property
    def size(self) -> int:
        """The number of nodes: operations, leaves and constants."""
        return len(self.nodes)

    @property
    def leaves(self) -> tuple[str, ...]:
        """The names that it reads, each once."""
        return tuple(dict.fromkeys(node for node in self.nodes if isinstance(node, str)))

    @property
    def constants(self) -> tuple[float, ...]:
        """The constants, from left to right."""
        return tuple([node for node in self.nodes if isinstance(node, float)])

    def with_constants(self, constants: Iterable[float]) -> "Formula":
        """The same tree with other constants, from left to right."""
        rest = iter(constants)
        return Formula(tuple(float(next(rest)) if isinstance(n, float) else n for n in self.nodes))

    def rounded(self, digits: int = 3) -> "Formula":
        """The same tree with its constants cut to so many significant digits."""
        return self.with_constants(rounded(value, digits) for value in self.constants)

    @functools.cached_property
    def sizes(self) -> tuple[int, ...]:
        """The size of the subtree at each node."""
        sizes: list[int] = []
        stack: list[int] = []
        for node in reversed(self.nodes):
            size = 1
            if isinstance(node, Primitive):
                for _ in range(node.arity):
                    size += stack.pop()
            stack.append(size)
            sizes.append(size)
        return tuple(reversed(sizes))

    def children(self, position: int) -> list[int]:
        """The positions of a node's arguments."""
        sizes, found, child = self.sizes, [], position + 1
        while child < position + sizes[position]:
            found.append(child)
            child += sizes[child]
        return found

    def subtree(self, position: int) -> "Formula":
        """The formula at a node."""
        return Formula(self.nodes[position : position + self.sizes[position]])

    def replace(self, position: int, subtree: "Formula") -> "Formula":
        """This formula with another in place of the subtree at a node."""
        end = position + self.sizes[position]
        return Formula(self.nodes[:position] + subtree.nodes + self.nodes[end:])

    def fold[T](self, visit: Callable[[Node, list[T]], T]) -> T:
        """Compute `visit(node, results of its arguments)` from the leaves up to the root."""
        stack: list[T] = []
        for node in reversed(self.nodes):
            arity = node.arity if isinstance(node, Primitive) else 0
            stack.append(visit(node, [stack.pop() for _ in range(arity)]))
        return stack[0]

    def __call__(self, /, **leaves: Any) -> callers.Array:
        """The formula's value, for leaves that broadcast together. It is differentiable."""
        if missing := [name for name in self.leaves if name not in leaves]:
            raise ValueError(f"{self} needs a value for {missing[0]!r}.")
        if callers.from_jax(leaves):
            return self._with_jax(leaves)
        inputs.check_aligned(**leaves)
        return self._with_numpy({name: inputs.numeric(v, name) for name, v in leaves.items()})

    def _with_numpy(self, leaves: dict[str, np.ndarray]) -> np.ndarray:
        def visit(node: Node, arguments: list[np.ndarray]) -> np.ndarray:
            if isinstance(node, Primitive):
                return in_numpy(node, arguments)
            return leaves[node] if isinstance(node, str) else np.array(node)

        shape = common_shape(leaves)
        with np.errstate(all="ignore"):
            return np.full(shape, self.fold(visit))[()]

    def _with_jax(self, leaves: dict[str, Any]) -> jax.Array:
        dtype = callers.float_dtype(leaves)
        shape = common_shape(leaves)

        def visit(node: Node, arguments: list[jax.Array]) -> jax.Array:
            if isinstance(node, Primitive):
                return node.function(*arguments)
            value = leaves[node] if isinstance(node, str) else node
            return jnp.broadcast_to(jnp.asarray(value, dtype), shape)

        return self.fold(visit)

    def latex(self) -> str:
        r"""The formula in LaTeX, without dollar signs.

        >>> from jaxstrijov import superposition
        >>> print(superposition.Grammar(["x", "y"]).parse("log1p(x / y)").latex())
        \ln\left(1 + \frac{x}{y}\right)
        """
        return self.fold(_printing.latex).text

    def __str__(self) -> str:
        return self.fold(_printing.plain).text

    def __repr__(self) -> str:
        return f"Formula({str(self)!r})"

    def _repr_latex_(self) -> str:
        return f"${self.latex()}$"


def rounded(value: float, digits: int = 3) -> float:
    """A constant cut to the digits that people read, so that it is scored as it is printed."""
    return float(f"{value:.{digits}g}")
