"""How work is cut into chunks for the hardware at hand."""

from typing import Any, NamedTuple

from jaxstrijov._base import inputs
from jaxstrijov.batch import _cluster, _hardware

# A vectorised chunk should stay in a core's cache. A sequential one only has to outlast its
# dispatch, and yet end often enough for progress and Ctrl-C.
_CPU_VECTORISED_BYTES = 2 << 20
_CPU_SEQUENTIAL_BYTES = 16 << 20
# XLA's temporaries come on top of a caller's estimate, so take a small share of the memory.
_DEVICE_SHARE, _HOST_SHARE = 1 / 16, 1 / 2
_LARGEST_CPU_CHUNK = 1 << 10
_LARGEST_DEVICE_CHUNK = 1 << 16


class Plan(NamedTuple):
    """How a process runs its items.

    Attributes:
        chunk: The items that one device takes at a time.
        devices: The devices over which each call is sharded.
        workers: The calls in flight, each on a thread.
        side_by_side: Whether a chunk's items run under `vmap`, or in turn.
    """

    chunk: int
    devices: tuple[Any, ...]
    workers: int
    side_by_side: bool

    @property
    def call(self) -> int:
        """The items in one call."""
        return self.chunk * len(self.devices)


def plan(count: int, item_bytes: int, vectorised: bool, chunk: int | None = None) -> Plan:
    """Cache-sized chunks on every core of a CPU, or one large chunk at a time on each GPU.

    Chunks are powers of two, so that similar counts share a compilation.
    """
    count, item_bytes = -(-count // _cluster.processes()), max(int(item_bytes), 1)
    devices, on_cpu = _hardware.devices(), _hardware.on_cpu()
    if on_cpu:
        # The cores share one memory, so large items leave some of them idle.
        room = max(int(_HOST_SHARE * _hardware.host_memory()) // item_bytes, 1)
        devices = devices[: min(count, room)]
        workers = max(min(_hardware.cores(), room) // len(devices), 1)
        budget = _CPU_VECTORISED_BYTES if vectorised else _CPU_SEQUENTIAL_BYTES
    else:
        devices, workers = devices[:count], 1
        budget = int(_DEVICE_SHARE * _hardware.device_memory())
    if chunk is None:
        fitting = 1 << max((budget // item_bytes).bit_length() - 1, 0)
        enough = 1 << ((count - 1) // (workers * len(devices))).bit_length()
        chunk = min(fitting, enough, _LARGEST_CPU_CHUNK if on_cpu else _LARGEST_DEVICE_CHUNK)
    chunk = inputs.count(chunk, "chunk")
    return Plan(
        chunk, tuple(devices), min(workers, -(-count // (chunk * len(devices)))), not on_cpu
    )
