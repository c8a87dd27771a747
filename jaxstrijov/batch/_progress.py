"""Progress bars, which a caller turns on around any study."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from jaxstrijov.batch._cluster import is_leader

if TYPE_CHECKING:
    from rich.progress import Progress

_DISPLAY: "contextvars.ContextVar[Progress | None]" = contextvars.ContextVar("bar", default=None)


@contextlib.contextmanager
def progress() -> Iterator[None]:
    """Show a bar for every batch inside this block, if standard error is a terminal.

    >>> import jax
    >>> from jaxstrijov import batch
    >>> with batch.progress():
    ...     draws = batch.replicates(jax.random.normal, 100)
    """
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = not ((console.is_terminal or console.is_jupyter) and is_leader())
    with Progress(console=console, transient=True, disable=hidden, redirect_stdout=False) as bars:
        token = _DISPLAY.set(bars)
        try:
            yield
        finally:
            _DISPLAY.reset(token)


@contextlib.contextmanager
def task(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Give a function that any thread calls with the number of items that it has finished."""
    bars = _DISPLAY.get()
    if bars is None:
        yield lambda finished: None
        return
    from rich.markup import escape

    from jaxstrijov._base.text import printable

    bar = bars.add_task(escape(printable(label)), total=total)
    try:
        yield lambda finished: bars.advance(bar, finished)
    finally:
        bars.remove_task(bar)
