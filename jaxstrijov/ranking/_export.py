"""A formula as a JAX function, and as the settings of an OpenSearch or Elasticsearch index."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from jaxstrijov._base import callers, inputs
from jaxstrijov._base.elementwise import common_shape, elementwise
from jaxstrijov._base.tokens import WORD
from jaxstrijov.ranking._analyzer import Analyzer
from jaxstrijov.ranking._engine import engine_objection
from jaxstrijov.ranking._leaves import leaf_values, parse
from jaxstrijov.superposition import Formula, Primitive

_FORMAT_VERSION = 1
_ENGLISH = Analyzer()

# The engine's counts are integers, so each is cast before it is divided.
_LENGTH = "doc.length * (double) field.docCount / field.sumTotalTermFreq"
_PAINLESS_LEAVES = {
    "x": f"doc.freq * Math.log1p(1.0 / ({_LENGTH}))",
    "y": "(double) term.docFreq / field.docCount",
    "tf": "doc.freq",
    "length": _LENGTH,
    "idf": "Math.log1p((field.docCount - term.docFreq + 0.5) / (term.docFreq + 0.5))",
    "cf": "(double) term.totalTermFreq / field.docCount",
    "burst": "(double) term.totalTermFreq / term.docFreq",
    # Lucene merges a repeated term into one, whose boost is its count.
    "qtf": "query.boost",
}
_PAINLESS_OPERATIONS = {
    **{name: f"(%s {name} %s)" for name in "+-*/"},
    **{name: f"Math.{name}(%s, %s)" for name in ("min", "max")},
    **{
        name: f"Math.{name}(%s)"
        for name in ("abs", "sqrt", "exp", "log", "log1p", "log10", "sin", "cos", "tanh")
    },
    "**": "Math.pow(%s, %s)",
    "neg": "(-%s)",
    "square": "Math.pow(%s, 2.0)",
    "log2": "(Math.log(%s) / Math.log(2.0))",
}


def to_jax(formula: str | Formula) -> Callable[..., callers.Array]:
    """A formula as a differentiable function of raw counts, which gives one term's score.

    The function takes `tf`, `doc_length`, `df`, `size` (N) and `average_length`, then `cf` if the
    formula needs it, and `qtf`. They broadcast together. A term with `tf` 0 scores 0, so a
    document's score is the sum over all the distinct terms of the query. As elsewhere, NumPy
    arguments alone give a NumPy array in float64.

    >>> from jaxstrijov import ranking
    >>> score = ranking.to_jax("tf / length")
    >>> print(score(tf=[3, 0], doc_length=50, df=7, size=1000, average_length=100))
    [6. 0.]
    """
    parsed = parse(formula)

    @jax.jit
    def compute(*counts: jax.Array) -> jax.Array:
        arrays = jnp.broadcast_arrays(*counts)
        present = arrays[0] > 0
        # Ones stand in for an absent term, so that neither its value nor its gradient is NaN.
        tf, length, df, cf, qtf, size, average = (jnp.where(present, array, 1) for array in arrays)
        leaves = leaf_values(jnp, tf=tf, length=length / average, df=df, cf=cf, qtf=qtf, size=size)
        return jnp.where(present, qtf * parsed(**leaves), 0)

    def score(
        *,
        tf: Any,
        doc_length: Any,
        df: Any,
        size: Any,
        average_length: Any,
        cf: Any = None,
        qtf: Any = 1,
    ) -> callers.Array:
        if cf is None and {"cf", "burst"} & set(parsed.leaves):
            raise ValueError(f"{parsed} needs cf, the term's count in the collection.")
        counts = {
            "tf": tf,
            "doc_length": doc_length,
            "df": df,
            "cf": df if cf is None else cf,
            "qtf": qtf,
            "size": size,
            "average_length": average_length,
        }
        if callers.from_jax(counts):
            # As floats, because JAX would wrap a NumPy integer above 2**31 around.
            dtype = callers.float_dtype(counts)
            counts = {name: jnp.asarray(count, dtype) for name, count in counts.items()}
            common_shape(counts)
            return compute(*counts.values())
        inputs.check_aligned(**counts)
        counts = {name: inputs.numeric(count, name) for name, count in counts.items()}
        common_shape(counts)
        return elementwise(compute, *counts.values())

    return score


def to_painless(formula: str | Formula) -> str:
    """The source of a scripted similarity.

    Raises:
        ValueError: If the engine would rank wrongly with it; see `engine_objection`.

    >>> from jaxstrijov import ranking
    >>> ranking.to_painless("sqrt(tf) / 2")
    'double tf = doc.freq; return query.boost * (Math.sqrt(tf) / 2.0);'
    """
    parsed = parse(formula)
    if objection := engine_objection(parsed):
        raise ValueError(f"A search engine cannot use {parsed}: {objection}.")

    def visit(node: Primitive | str | float, arguments: list[str]) -> str:
        if isinstance(node, Primitive):
            return _PAINLESS_OPERATIONS[node.name] % tuple(arguments)
        return f"({node})" if str(node).startswith("-") else str(node)

    declarations = [f"double {name} = {_PAINLESS_LEAVES[name]};" for name in parsed.leaves]
    return " ".join([*declarations, f"return query.boost * {parsed.fold(visit)};"])


def to_opensearch(
    formula: str | Formula,
    analyzer: Any = _ENGLISH,
    field: str = "text",
) -> dict[str, Any]:
    """The body of a request that creates an OpenSearch or Elasticsearch index with this formula.

    Scoring is over one field, so index a title and its text together, and search with `match`.

    Args:
        formula: One that keeps the engine's rules.
        analyzer: The collection's `analyzer`. An `Analyzer` is exported too. For your own function,
            or None, the field is left with the engine's default, and you must set its equal.
        field: The name of the text field.
    """
    similarity = {"type": "scripted", "script": {"source": to_painless(formula)}}
    settings: dict[str, Any] = {"similarity": {"jaxstrijov": similarity}}
    mapping = {"type": "text", "similarity": "jaxstrijov"}
    if isinstance(analyzer, Analyzer):
        settings["analysis"], mapping["analyzer"] = _analysis(analyzer), "jaxstrijov"
    about = {"jaxstrijov": {"format": _FORMAT_VERSION, "formula": str(parse(formula))}}
    return {"settings": settings, "mappings": {"_meta": about, "properties": {field: mapping}}}


def _analysis(analyzer: Analyzer) -> dict[str, Any]:
    filters: dict[str, Any] = {}
    if analyzer.stop_words:
        filters["jaxstrijov_stop"] = {"type": "stop", "stopwords": sorted(analyzer.stop_words)}
    if analyzer.language:
        filters["jaxstrijov_stem"] = {"type": "snowball", "language": analyzer.language.title()}
    return {
        "tokenizer": {"jaxstrijov": {"type": "pattern", "pattern": WORD, "group": 0}},
        "filter": filters,
        "analyzer": {"jaxstrijov": {"tokenizer": "jaxstrijov", "filter": ["lowercase", *filters]}},
    }
