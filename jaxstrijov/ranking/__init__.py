"""Short ranking formulas: measure them, discover them, and deploy them.

`read_collection` or `Collection.from_texts` gives a test collection. `discover` searches it for a
formula, `mean_average_precision` and `compare` measure formulas, and `to_opensearch` exports one.
"""

from jaxstrijov.ranking._analyzer import Analyzer
from jaxstrijov.ranking._collection import Collection
from jaxstrijov.ranking._comparison import Comparison, baselines, compare
from jaxstrijov.ranking._discover import SETTINGS, discover
from jaxstrijov.ranking._discovery import Discovery
from jaxstrijov.ranking._engine import engine_objection
from jaxstrijov.ranking._export import to_jax, to_opensearch, to_painless
from jaxstrijov.ranking._generated import generate_collection
from jaxstrijov.ranking._leaves import LEAVES, bm25, dirichlet, lgd, parse
from jaxstrijov.ranking._measures import Measures, measure_run
from jaxstrijov.ranking._scoring import fitness, mean_average_precision, measure, rank
from jaxstrijov.ranking._smooth import smooth_average_precision
from jaxstrijov.ranking._sources import read_collection
from jaxstrijov.ranking._trec_files import read_qrels, read_run, write_run

__all__ = [
    "LEAVES",
    "SETTINGS",
    "Analyzer",
    "Collection",
    "Comparison",
    "Discovery",
    "Measures",
    "baselines",
    "bm25",
    "compare",
    "dirichlet",
    "discover",
    "engine_objection",
    "fitness",
    "generate_collection",
    "lgd",
    "mean_average_precision",
    "measure",
    "measure_run",
    "parse",
    "rank",
    "read_collection",
    "read_qrels",
    "read_run",
    "smooth_average_precision",
    "to_jax",
    "to_opensearch",
    "to_painless",
    "write_run",
]
