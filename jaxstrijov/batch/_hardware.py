"""The devices, cores and memory that this process may use."""

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import psutil

from jaxstrijov._base import inputs

# A container or a Slurm job has less memory than its machine. Linux lists a process's control
# groups in the first place, and keeps their limits under the second.
_GROUPS, _GROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


@contextlib.contextmanager
def device(kind: str) -> Iterator[None]:
    """Compute on every local device of one kind, "cpu" or "gpu". An absent kind is an error.

    >>> import numpy as np
    >>> from jaxstrijov import batch
    >>> with batch.device("cpu"):
    ...     batch.map(abs, np.array([-1.0, 2.0]))
    array([1., 2.])
    """
    inputs.choice(kind, "device", ("cpu", "gpu"))
    try:
        jax.local_devices(backend=kind)
    except RuntimeError:
        raise ValueError(
            f"JAX finds no {kind.upper()} here. For an NVIDIA card, install the extra with "
            'pip install ".[cuda]", and check nvidia-smi and JAX_PLATFORMS.'
        ) from None
    with jax.default_device(kind):
        yield


def devices() -> list[Any]:
    """The local devices of the default kind, or the one that `jax.default_device` names."""
    chosen = jax.default_device.value
    return jax.local_devices(backend=chosen) if isinstance(chosen, str | None) else [chosen]


def on_cpu() -> bool:
    """Whether batches run on a CPU, for a function that chooses between two inner kernels."""
    return _platform() == "cpu"


def _platform() -> str:
    return devices()[0].platform


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def host_memory() -> int:
    """The bytes of main memory that this process may use."""
    limits = [psutil.virtual_memory().total]
    for path in _group_limits():
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(path.read_text()))
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def _group_limits() -> Iterator[Path]:
    """The files that may limit this process's group or one above it, in cgroup 2 and cgroup 1."""
    for line in _GROUPS.read_text().splitlines() if _GROUPS.exists() else ():
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for folder in (group, *group.parents):
            yield _GROUP_ROOT / folder / "memory.max"
            yield _GROUP_ROOT / "memory" / folder / "memory.limit_in_bytes"


def device_memory() -> int:
    """The bytes that one device has to work in."""
    return (devices()[0].memory_stats() or {}).get("bytes_limit") or host_memory()


def require_memory(needed: int, what: str, *, on_host: bool = False) -> None:
    """Refuse work that needs more bytes than a device, or the host, has. `what` names the work."""
    available = host_memory() if on_host else device_memory()
    if needed > available:
        owner = "this machine" if on_host or on_cpu() else "the device"
        raise ValueError(
            f"{what} would need about {needed / 1e9:,.1f} GB of memory, and {owner} has "
            f"{available / 1e9:,.1f} GB. Make the problem smaller, or use a larger machine."
        )
