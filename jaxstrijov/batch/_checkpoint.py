"""Checkpoints: a folder that lets the same calls go on from where they stopped.

Each call gets a numbered folder, with `checkpoint.json` (the format, and a fingerprint of the
call) and its arrays in .npz files. A study's own batches get numbered folders inside the study's.
Only the leader touches the disk, so the processes need not share one.
"""

import contextlib
import contextvars
import functools
import inspect
import itertools
import json
import os
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

from jaxstrijov._base import callers, files
from jaxstrijov.batch import _cluster
from jaxstrijov.batch._fingerprint import fingerprint

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

FORMAT = 1
_MARK = "checkpoint.json"
# An interruption loses this share of a batch's time so far, within these bounds in seconds.
_LOSS, _LEAST_INTERVAL, _GREATEST_INTERVAL = 0.05, 1.0, 60.0


class _Scope(NamedTuple):
    """Where the next call saves. Inside a study, whose arguments decide all, none is compared."""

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
    return _within(_Scope(Path(folder), itertools.count(), in_study=False))


def resumable(study: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Give life to the `checkpoint` argument of a function that runs several batches.

    Its other arguments must decide its result. They are compared before any work begins.
    """
    signature = inspect.signature(study)

    @functools.wraps(study)
    def run(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        given = signature.bind(*arguments, **options).arguments
        with checkpoint(given.pop("checkpoint", None)):
            if _SCOPE.get() is None or callers.is_traced(given):
                return study(*arguments, **options)
            # Defaults are left out, so that a later option does not orphan today's checkpoints.
            marks = {name: fingerprint(value) for name, value in sorted(given.items())}
            defaults = {name: fingerprint(signature.parameters[name].default) for name in given}
            settings = {name: mark for name, mark in marks.items() if mark != defaults[name]}
            with entry(study.__name__, settings) as store:
                assert store is not None
                with _within(_Scope(store.folder, itertools.count(), in_study=True)):
                    return study(*arguments, **options)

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
            _write(self.folder / name, _cluster.pack(arrays))
            return []

        _cluster.from_leader(save)
        self._saved = time.monotonic()

    def is_due(self) -> bool:
        """Whether it is time to save again, by the leader's clock."""
        due = time.monotonic() - self._saved >= interval(self._saved - self._began)
        return bool(_cluster.from_leader(lambda: [np.asarray(due)])[0])


@contextlib.contextmanager
def entry(*identity: Any) -> Iterator[Store | None]:
    """The store of the next call, if there is a checkpoint. Batches inside it save nothing."""
    scope = _SCOPE.get()
    if scope is None:
        yield None
        return
    folder = scope.folder / f"{next(scope.numbers):04d}"
    _cluster.from_leader(lambda: _claim(folder, None if scope.in_study else fingerprint(identity)))
    with _within(None):
        yield Store(folder)


def _claim(folder: Path, mark: str | None) -> list[np.ndarray]:
    """Start a folder, or check that it is this call's."""
    path = folder / _MARK
    if not path.exists():
        if any(folder.glob("[!.]*")):
            raise ValueError(f"{folder} holds files that are no checkpoint. Choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        _write(path, json.dumps({"format": FORMAT, "fingerprint": mark}).encode())
        return []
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
    try:
        with files.atomic(path) as scratch:
            scratch.write_bytes(content)
    except OSError as error:
        cause = (
            f"{error.strerror}. What was saved before is safe, and the same call goes on from it"
        )
        raise OSError(error.errno, cause, str(path)) from None


@contextlib.contextmanager
def _unless_damaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        remedy = path.parent if path.name == _MARK else "that file"
        raise ValueError(
            f"{path} is damaged. Delete {remedy}, and its work is done again."
        ) from None
