"""Several processes that run the same script, and exchange what each has computed."""

import atexit
import contextlib
import contextvars
import functools
import io
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxstrijov._base import callers, inputs
from jaxstrijov.batch._fingerprint import fingerprint

# How long the others wait for a process that has fallen silent.
_HEARTBEAT_SECONDS = 30
# The processes compare this many numbers of each array, since all would cost more than many a
# batch. Machines of different kinds round differently, so they may differ by this share.
_SAMPLE, _TOLERANCE = 256, 1e-4
# srun and mpirun set these.
_LAUNCHERS = ("SLURM_STEP_NODELIST", "OMPI_COMM_WORLD_SIZE")
# In place of a message's length: the process has reached the end of its script.
_ENDED = -1

_NUMERIC = (np.ndarray, np.generic, jax.Array, int, float)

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
    options: dict[str, Any] = {}
    if all(given):
        host, _, port = str(coordinator).rpartition(":")
        if not (host and port.isdecimal() and 0 < int(port) < 1 << 16):
            raise ValueError(
                f"The coordinator must be HOST:PORT, such as node0:29500, not {coordinator!r}."
            )
        count = inputs.count(processes, "The number of processes")
        options = {
            "coordinator_address": coordinator,
            "coordinator_bind_address": coordinator,
            "num_processes": count,
            "process_id": inputs.count(process, "The process's number", 0, count - 1),
            "cluster_detection_method": "deactivate",
        }
    elif not any(name in os.environ for name in _LAUNCHERS):
        raise ValueError(
            "This process is no task of a cluster job. Start it with srun or mpirun, or give the "
            "coordinator, the number of processes and this process's number."
        )
    elif re.fullmatch("[^,]+", os.environ.get("CUDA_VISIBLE_DEVICES", "")):
        # JAX gives task i of a node its GPU i, but with --gpus-per-task each sees only a GPU 0.
        options = {"local_device_ids": [0]}
    # That service swallows SIGTERM, so neither kill nor scancel would end the process.
    jax.config.update("jax_enable_preemption_service", False)
    jax.distributed.initialize(heartbeat_timeout_seconds=_HEARTBEAT_SECONDS, **options)
    report = sys.excepthook

    def report_and_leave(*exception: Any) -> None:
        report(*exception)
        leave(1)

    sys.excepthook = report_and_leave
    # The first exchange gives up on a process that is half a minute late, and now none is.
    with _output_to_errors():
        _gather(np.zeros(1, np.int64))
    atexit.register(_say_goodbye)


@contextlib.contextmanager
def _output_to_errors() -> Iterator[None]:
    """Gloo announces its connections on standard output, where it would spoil a command's JSON."""
    output, errors = 1, 2
    sys.stdout.flush()
    saved = os.dup(output)
    os.dup2(errors, output)
    try:
        yield
    finally:
        os.dup2(saved, output)
        os.close(saved)


def _say_goodbye() -> None:
    """Wait for the others to end too. One that is still in a batch learns that it waits in vain."""
    with contextlib.suppress(ConnectionError):
        if (_gather(np.array([_ENDED], np.int64)) == _ENDED).all():
            return
    leave(1)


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


def agree(settings: Any, arrays: Any, proposal: int) -> list[int]:
    """Check that all processes are at the same batch, and return the number that each proposes."""
    leaves = [jax.random.key_data(x) if callers.is_key(x) else x for x in jax.tree.leaves(arrays)]
    data = [np.asarray(leaf) for leaf in leaves if isinstance(leaf, _NUMERIC)]
    samples = [x.flat[:: max(x.size // _SAMPLE, 1) | 1] for x in data if x.dtype.kind in "biufc"]
    mark = np.asarray(fingerprint((settings, [x.shape for x in data])))
    first, *others = everyone = exchange(lambda: [np.asarray(proposal), mark, *samples])
    if not all(all(map(_alike, first[1:], other[1:])) for other in others):
        raise ValueError(
            "The processes are running different batches. Each must make the same calls, with the "
            "same data and seed; put other work inside batch.locally()."
        )
    return [int(number) for number, *_ in everyone]


def _alike(one: np.ndarray, other: np.ndarray) -> bool:
    if one.dtype.kind != "f":
        return np.array_equal(one, other)
    scale = np.abs(one[np.isfinite(one)]).max(initial=0)
    # What is zero in theory, such as the mean of a centred column, is all rounding.
    slack = _TOLERANCE * scale + 100 * np.finfo(one.dtype).eps
    return np.allclose(one, other, rtol=0, atol=slack, equal_nan=True)


def _all_gather(message: bytes) -> list[bytes]:
    """Every process's message. Padding to a power of two keeps the compiled exchanges few."""
    lengths = _gather(np.array([len(message)], np.int64))[:, 0]
    if _ENDED in lengths:
        atexit.unregister(_say_goodbye)
        raise ConnectionError(f"Process {lengths.argmin()} ended while this one was in a batch.")
    padded = message.ljust(1 << int(lengths.max()).bit_length(), b"\0")
    messages = _gather(np.frombuffer(padded, np.uint8))
    return [row[:length].tobytes() for row, length in zip(messages, lengths, strict=True)]


def _gather(row: np.ndarray) -> np.ndarray:
    """Every process's row. It goes from CPU to CPU, so the machines' GPUs need not match."""
    split, replicate = _collective()
    try:
        with callers.float64(), jax.default_device(None):
            rows = replicate(jax.make_array_from_process_local_data(split, row[None]))
            return np.asarray(rows.addressable_data(0))
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        raise ConnectionError("Another process has died, or cannot be reached.") from error


@functools.cache
def _collective() -> tuple[NamedSharding, Callable[[jax.Array], jax.Array]]:
    owners = {device.process_index: device for device in jax.devices("cpu")}
    mesh = Mesh([owners[number] for number in sorted(owners)], ("processes",))
    whole = NamedSharding(mesh, PartitionSpec())
    return NamedSharding(mesh, PartitionSpec("processes")), jax.jit(
        lambda x: x, out_shardings=whole
    )
