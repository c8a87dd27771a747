"""The batch driver: run one function over many replicates, items or steps.

It alone knows about chunks, memory, threads, devices, processes, progress and resuming. A result
depends on none of them.
"""

from jaxstrijov.batch._checkpoint import checkpoint, resumable
from jaxstrijov.batch._cluster import connect, is_leader, leave, locally
from jaxstrijov.batch._driver import map, replicates
from jaxstrijov.batch._hardware import device, on_cpu, require_memory
from jaxstrijov.batch._iterate import iterate
from jaxstrijov.batch._precision import float64
from jaxstrijov.batch._progress import progress

__all__ = [
    "checkpoint",
    "connect",
    "device",
    "float64",
    "is_leader",
    "iterate",
    "leave",
    "locally",
    "map",
    "on_cpu",
    "progress",
    "replicates",
    "require_memory",
    "resumable",
]
