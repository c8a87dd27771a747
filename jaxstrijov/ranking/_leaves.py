"""What a ranking formula may read, and the classic formulas in those terms."""

import types
from typing import Any

from jaxstrijov import superposition
from jaxstrijov._base import inputs
from jaxstrijov.superposition import Formula

LEAVES = types.MappingProxyType(
    {
        "x": "tf * log1p(1 / length), the paper's normalised frequency",
        "y": "df / N, the share of documents that hold the term",
        "tf": "the term's count in the document",
        "length": "the document's length over the average length",
        "idf": "log((N + 1) / (df + 0.5)), as in BM25",
        "cf": "the term's count in the collection, over N",
        "burst": "cf / y, the term's mean count in the documents that hold it",
        "qtf": "the term's count in the query",
    }
)
"""The names that a formula may use, and their meanings."""

GRAMMAR = superposition.Grammar(LEAVES, superposition.PRIMITIVES)


def leaf_values(
    numpy: Any, *, tf: Any, length: Any, df: Any, cf: Any, qtf: Any, size: Any
) -> dict[str, Any]:
    """The leaves, by NumPy or `jax.numpy`, from counts and the relative length."""
    return {
        "x": tf * numpy.log1p(1 / length),
        "y": df / size,
        "tf": tf,
        "length": length,
        "idf": numpy.log1p((size - df + 0.5) / (df + 0.5)),
        "cf": cf / size,
        "burst": cf / df,
        "qtf": qtf,
    }


def parse(formula: str | Formula) -> Formula:
    """Read a formula over `LEAVES`. It is summed over the query's terms that are in the document.

    >>> from jaxstrijov import ranking
    >>> ranking.parse("ln(1 + x/y)")
    Formula('log(1 + x / y)')
    """
    return GRAMMAR.parse(formula)


def bm25(k1: float = 1.2, b: float = 0.75) -> Formula:
    """BM25 as Lucene has it, without the constant factor k1 + 1.

    >>> from jaxstrijov import ranking
    >>> ranking.bm25()
    Formula('idf * tf / (tf + 0.3 + 0.9 * length)')
    """
    k1, b = inputs.number(k1, "k1", 0), inputs.number(b, "b", 0, 1)
    return parse(f"idf * tf / (tf + {k1 * (1 - b):.12g} + {k1 * b:.12g} * length)")


def lgd() -> Formula:
    """The log-logistic model of Clinchant and Gaussier (2010)."""
    return parse("log1p(x / y)")


def dirichlet(average_length: float, mu: float = 2000) -> Formula:
    """Query likelihood with Dirichlet smoothing as Lucene has it: term by term, and never negative.

    Args:
        average_length: That of the collection, because a formula sees only relative lengths.
        mu: The weight of the prior, in terms.
    """
    average_length = inputs.number(average_length, "average_length", 0, strict=True)
    prior = f"{inputs.number(mu, 'mu', 0, strict=True) / average_length:.6g}"
    return parse(f"max(log((tf / cf + {prior}) / (length + {prior})), 0)")
