"""Checkpoints: a folder that lets the same calls go on from where they stopped.

Each call gets a numbered folder, with `checkpoint.json` (the format, and a fingerprint of the
call) and its arrays in .npz files. A study's own batches get numbered folders inside the study's.
Only the leader touches the disk, so the processes need not share one.
"""

import contextlib
import contextvars
import errno
import functools
import inspect
import itertools
import json
import os
import shutil
import time
import uuid
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxstrijov._base import files
from jaxstrijov.batch import _cluster
from jaxstrijov.batch._fingerprint import Reading, fingerprint

FORMAT = 1
_MARK = "checkpoint.json"
# An interruption loses this share of a batch's time so far, within these bounds in seconds.
_LOSS, _LEAST_INTERVAL, _GREATEST_INTERVAL = 0.05, 1.0, 60.0


class _Scope(NamedTuple):
    """Where the next call saves.

    Inside one of our studies, whose arguments decide all, only a call's size is compared: its data
    were computed, and round differently on other hardware.
    """

    folder: Path
    numbers: Iterator[int]
    in_study: bool


_SCOPE: contextvars.ContextVar[_Scope | None] = contextvars.ContextVar("checkpoint", default=None)


@contextlib.contextmanager
def _within(scope: _Scope | None) -> Iterator[None]:
    token = _SCOPE.set(scope)
    try:
        yield
    finally:
        _SCOPE.reset(token)


def checkpoint(folder: str | os.PathLike[str] | None) -> contextlib.AbstractContextManager[None]:
    """Save the batches and studies in this block as they go, and resume them from `folder`.

    After Ctrl-C, a kill or a full disk, the same calls go on from where they stopped, on any
    hardware, and give the uninterrupted result. A folder from other settings, data or code is
    refused and left as it is. With None, nothing changes.
    """
    if folder is None:
        return contextlib.nullcontext()
    if not isinstance(folder, str | os.PathLike) or folder == "":
        raise ValueError(f"checkpoint must be the name of a folder, not {folder!r}.")
    return _within(_Scope(Path(folder).expanduser().absolute(), itertools.count(), in_study=False))


def suspended() -> contextlib.AbstractContextManager[None]:
    """Save nothing in this block."""
    return _within(None)


def resumable[**Parameters, Result](
    study: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    """Give life to the `checkpoint` argument of a function that runs several batches.

    Its other arguments are compared before any work begins, and each batch when it is reached.
    """
    signature, ours = inspect.signature(study), study.__module__.startswith("jaxstrijov.")

    @functools.wraps(study)
    def run(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        call = signature.bind(*arguments, **options)
        given = call.arguments
        with checkpoint(given.get("checkpoint")):
            if _SCOPE.get() is None:
                return study(*arguments, **options)
            if ours:
                given |= {name: list(x) for name, x in given.items() if isinstance(x, Iterator)}
            readings = {name: Reading(given[name]) for name in given.keys() - {"checkpoint"}}
            if any(reading.traced for reading in readings.values()):
                return study(*call.args, **call.kwargs)
            # Defaults are left out, so that a later option does not orphan today's checkpoints.
            settings = {
                name: given[name]
                for name in sorted(readings)
                if readings[name].digest != fingerprint(signature.parameters[name].default)
            }
            with entry(study.__name__, settings) as store:
                inner = None if store is None else _Scope(store.folder, itertools.count(), ours)
                with _within(inner):
                    return study(*call.args, **call.kwargs)

    return run


def interval(elapsed: float) -> float:
    """The seconds between two saves, for a batch that has run for `elapsed`."""
    return min(max(_LOSS * elapsed, _LEAST_INTERVAL), _GREATEST_INTERVAL)


class Store:
    """The folder of one call."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._began = self._saved = time.monotonic()

    def names(self) -> list[str]:
        """The files in it."""
        [names] = _cluster.from_leader(lambda: [np.array([p.name for p in self.folder.iterdir()])])
        return names.tolist()

    def read(self, name: str) -> list[np.ndarray]:
        """The arrays of a file."""

        def arrays() -> list[np.ndarray]:
            with _unless_damaged(self.folder / name):
                return _cluster.unpack((self.folder / name).read_bytes())

        return _cluster.from_leader(arrays)

    def write(self, name: str, arrays: Sequence[np.ndarray]) -> None:
        """Write a file whole, or leave the earlier one."""

        def save() -> list[np.ndarray]:
            with _explained(self.folder / name):
                _write(self.folder / name, _cluster.pack(arrays))
            return []

        _cluster.from_leader(save)
        self._saved = time.monotonic()

    def is_due(self) -> bool:
        """Whether it is time to save again, by the leader's clock."""
        due = time.monotonic() - self._saved >= interval(self._saved - self._began)
        return bool(_cluster.from_leader(lambda: [np.asarray(due)])[0])


@contextlib.contextmanager
def entry(outline: Any, identity: Any) -> Iterator[Store | None]:
    """The store of the next call, if there is a checkpoint. Batches inside it save nothing.

    Args:
        outline: What is always compared, such as the number of items.
        identity: All else that decides the call.
    """
    scope = _SCOPE.get()
    # What another process does on its own must stay out of the leader's folder.
    if scope is None or (_cluster.processes() == 1 and not _cluster.is_leader()):
        yield None
        return
    folder = scope.folder / f"{next(scope.numbers):04d}"
    is_new = _cluster.is_leader() and not folder.exists()
    _cluster.from_leader(
        lambda: _claim(folder, _mark(outline, None if scope.in_study else identity))
    )
    try:
        with suspended():
            yield Store(folder)
    except BaseException:
        # A call that failed before it saved anything, as on a typo, must not bar the corrected one.
        if is_new and not any(folder.rglob("*.npz")):
            shutil.rmtree(folder, ignore_errors=True)
        raise


def numerics() -> tuple[bool, bool]:
    """The settings of JAX that change what a function computes or draws."""
    return jax.enable_x64.value, jax.threefry_partitionable.value


def _mark(*identity: Any) -> str:
    reading = Reading(identity)
    if reading.draws:
        raise ValueError(
            "A function that draws from a generator outside it cannot be resumed: it would repeat "
            "its draws. Seed one from its key: np.random.default_rng(np.array(jax.random.key_data"
            "(key)))."
        )
    return reading.digest


def _start(folder: Path, mark: str) -> None:
    """A folder appears with its mark in one step, so of two jobs that race only one gets it."""
    draft = folder.with_name(f".{uuid.uuid4().hex}")
    try:
        with _explained(folder):
            draft.mkdir(parents=True)
            _write(draft / _MARK, json.dumps({"format": FORMAT, "fingerprint": mark}).encode())
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():
                    raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _claim(folder: Path, mark: str) -> list[np.ndarray]:
    """Start a folder, or check that it is this call's."""
    path = folder / _MARK
    if not path.exists():
        _start(folder, mark)
    if not path.exists():
        raise ValueError(f"{folder} holds files that are no checkpoint. Choose another folder.")
    with _unless_damaged(path):
        saved = json.loads(path.read_bytes())
        newer = saved["format"] > FORMAT
        other = newer or saved["fingerprint"] != mark
    if newer:
        raise ValueError(
            f"The checkpoint in {folder.parent} has a newer format. Upgrade jaxstrijov."
        )
    if other:
        raise ValueError(
            f"The checkpoint in {folder.parent} is from other settings, data or code. "
            "Repeat that call to go on with it, or choose another folder."
        )
    return []


def _write(path: Path, content: bytes) -> None:
    with files.atomic(path) as scratch:
        scratch.write_bytes(content)


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = (
            "What was saved before is safe: make room, and the same call goes on from it"
            if full
            else "A checkpoint needs a folder that you can write to"
        )
        raise OSError(error.errno, f"{error.strerror}. {remedy}", str(path)) from None


@contextlib.contextmanager
def _unless_damaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        remedy = path.parent if path.name == _MARK else "that file"
        raise ValueError(
            f"{path} is damaged. Delete {remedy}, and its work is done again."
        ) from None
