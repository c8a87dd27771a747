"""How work is cut into chunks for the hardware at hand."""

import os
from typing import NamedTuple

import jax

from jaxstrijov._base import inputs

# A vectorised chunk should stay in a core's cache. A sequential one only has to outlast its
# dispatch, and yet end often enough for progress and Ctrl-C.
_CPU_VECTORISED_BYTES = 2 << 20
_CPU_SEQUENTIAL_BYTES = 16 << 20
# XLA's temporaries come on top of a caller's estimate, so take a small share of the device.
_DEVICE_SHARE = 1 / 16
_DEVICE_BYTES_IF_UNKNOWN = 8 << 30
_LARGEST_CPU_CHUNK = 1 << 10
_LARGEST_DEVICE_CHUNK = 1 << 16


class Plan(NamedTuple):
    """Items in a chunk, chunks in flight, and whether a chunk's items run side by side."""

    chunk: int
    workers: int
    side_by_side: bool


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def plan(count: int, item_bytes: int, vectorised: bool, chunk: int | None = None) -> Plan:
    """Cache-sized chunks on every core of a CPU, or one large chunk at a time on a GPU.

    Chunks are powers of two, so that similar counts share a compilation.
    """
    device = jax.local_devices()[0]
    on_cpu = device.platform == "cpu"
    workers = cores() if on_cpu else 1
    if chunk is None:
        if on_cpu:
            budget = _CPU_VECTORISED_BYTES if vectorised else _CPU_SEQUENTIAL_BYTES
        else:
            memory = (device.memory_stats() or {}).get("bytes_limit", _DEVICE_BYTES_IF_UNKNOWN)
            budget = int(memory * _DEVICE_SHARE)
        fitting = 1 << max((budget // max(item_bytes, 1)).bit_length() - 1, 0)
        enough = 1 << ((count - 1) // workers).bit_length()
        chunk = min(fitting, enough, _LARGEST_CPU_CHUNK if on_cpu else _LARGEST_DEVICE_CHUNK)
    chunk = inputs.count(chunk, "chunk")
    return Plan(chunk, min(workers, -(-count // chunk)), not on_cpu)
