"""The batch driver: run one function over many replicates or items, on every core.

It alone knows about chunks, memory, threads and progress. A result depends on none of them.
"""

from jaxstrijov.batch._driver import map, replicates
from jaxstrijov.batch._iterate import iterate
from jaxstrijov.batch._progress import progress

__all__ = ["iterate", "map", "progress", "replicates"]
