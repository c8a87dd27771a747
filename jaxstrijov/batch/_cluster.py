"""Several processes that run the same script, and exchange what each has computed."""

import contextlib
import contextvars
import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov.batch._fingerprint import fingerprint

# How long the others wait for a process that has fallen silent.
_HEARTBEAT_SECONDS = 30
# Comparing every large array at every batch would cost more than many a batch.
_LARGEST_COMPARED = 1 << 12

_LOCAL = contextvars.ContextVar("local", default=False)


def connect(
    coordinator: str | None = None, processes: int | None = None, process: int | None = None
) -> None:
    """Join the other processes of a job, before any computation. Every later batch is shared.

    Under Slurm or Open MPI, give no argument. By hand, give all three.

    Args:
        coordinator: `host:port` on the machine of process 0, which listens at that address alone.
        processes: How many there are.
        process: This one's number, from 0.
    """
    given = [value is not None for value in (coordinator, processes, process)]
    if any(given) and not all(given):
        raise ValueError("Give the coordinator, the number of processes and this process's number.")
    by_hand: dict[str, Any] = {}
    if all(given):
        count = inputs.count(processes, "The number of processes")
        by_hand = {
            "coordinator_address": coordinator,
            "coordinator_bind_address": coordinator,
            "num_processes": count,
            "process_id": inputs.count(process, "The process's number", 0, count - 1),
            "cluster_detection_method": "deactivate",
        }
    jax.distributed.initialize(heartbeat_timeout_seconds=_HEARTBEAT_SECONDS, **by_hand)
    report = sys.excepthook

    def report_and_leave(*exception: Any) -> None:
        report(*exception)
        leave(1)

    sys.excepthook = report_and_leave


def leave(status: int) -> None:
    """End this process at once. An orderly exit would wait for the others, and they for it."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def is_leader() -> bool:
    """Whether this is the one process that should print and write files."""
    return not jax.distributed.is_initialized() or jax.process_index() == 0


@contextlib.contextmanager
def locally() -> Iterator[None]:
    """Keep the batches in this block on this process, for work that the others do not repeat."""
    token = _LOCAL.set(True)
    try:
        yield
    finally:
        _LOCAL.reset(token)


def processes() -> int:
    """How many processes share a batch."""
    return jax.process_count() if jax.distributed.is_initialized() and not _LOCAL.get() else 1


def pack(arrays: Sequence[np.ndarray]) -> bytes:
    """Arrays as the bytes of an .npz file."""
    packed = io.BytesIO()
    np.savez(packed, *arrays, allow_pickle=False)
    return packed.getvalue()


def unpack(packed: bytes) -> list[np.ndarray]:
    """The arrays that `pack` was given."""
    with np.load(io.BytesIO(packed)) as arrays:
        return [arrays[f"arr_{number}"] for number in range(len(arrays))]


def exchange(work: Callable[..., Sequence[np.ndarray]], *arguments: Any) -> list[list[np.ndarray]]:
    """What `work` returns on each process. If it raises on one, it raises on all."""
    try:
        mine = pack([np.asarray(""), *work(*arguments)])
    except Exception as error:
        _all_gather(pack([np.asarray(f"{type(error).__name__}: {error}")]))
        raise
    everyone = [unpack(packed) for packed in _all_gather(mine)]
    for process, (failure, *_) in enumerate(everyone):
        if str(failure):
            raise ValueError(f"Process {process} stopped with {failure}")
    return [arrays[1:] for arrays in everyone]


def from_leader(work: Callable[[], Sequence[np.ndarray]]) -> list[np.ndarray]:
    """Do `work` on the leader alone, such as reading a file, and give everyone its answer."""
    if processes() == 1:
        return list(work())
    return exchange(work if is_leader() else list)[0]


def agree(count: int, shared: Any, proposal: int) -> list[int]:
    """Check that all processes are at the same batch, and return the number that each proposes."""
    small = [x if np.size(x) <= _LARGEST_COMPARED else np.shape(x) for x in jax.tree.leaves(shared)]
    everyone = exchange(lambda: [np.asarray(fingerprint((count, small))), np.asarray(proposal)])
    if len({str(mark) for mark, _ in everyone}) > 1:
        raise ValueError(
            "The processes are running different batches. Each must make the same calls, with the "
            "same data and seed; put other work inside batch.locally()."
        )
    return [int(number) for _, number in everyone]


def _all_gather(message: bytes) -> list[bytes]:
    """Every process's message. Padding to a power of two keeps the compiled exchanges few."""
    from jax.experimental.multihost_utils import process_allgather

    with jax.core.eval_context(), jax.enable_x64(True), jax.default_device(None):
        lengths = process_allgather(np.int64(len(message)))
        padded = message.ljust(1 << int(lengths.max()).bit_length(), b"\0")
        messages = process_allgather(np.frombuffer(padded, np.uint8))
    return [row[:length].tobytes() for row, length in zip(messages, lengths, strict=True)]
