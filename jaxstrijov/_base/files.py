"""Writing files so that an interruption never leaves half of one."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from jaxstrijov._base.text import spreadsheet_cell

if TYPE_CHECKING:
    import pandas as pd


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        # A full disk may show only now, and a power cut must not leave an empty file.
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_csv(frame: "pd.DataFrame", path: Path) -> None:
    """Write a table, without its index, in which a spreadsheet finds no formula."""
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, frame.iloc[:, position].map(_cell))
    with atomic(path) as scratch:
        safe.rename(columns=spreadsheet_cell).to_csv(scratch, index=False)


def _cell(value: object) -> object:
    return spreadsheet_cell(", ".join(map(str, value)) if isinstance(value, list) else value)
