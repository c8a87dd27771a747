"""What surrounds every command: hardware, the compilation cache, progress, and errors."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxstrijov._base.text import printable

BAD_INPUT = 2

Device = Annotated[
    str | None, typer.Option(metavar="cpu|gpu", help="Where to compute.  [default: a GPU, if any]")
]
Checkpoint = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Save progress here; the same command then resumes from it."),
]


def in_session(command: Callable[..., None], *, resumable: bool) -> Callable[..., None]:
    """The command with `--device`, and `--checkpoint` if it is `resumable`.

    Bad input ends it with exit status 2 and no traceback.
    """

    @functools.wraps(command)
    def run(
        *,
        context: typer.Context,
        device: str | None,
        checkpoint: Path | None = None,
        **options: Any,
    ) -> None:
        _prepare_jax(device)
        from jaxstrijov import batch

        with _one_message(in_cluster=context.obj is not None), contextlib.ExitStack() as stack:
            if context.obj is not None:
                batch.connect(**context.obj)
            if device is not None:
                stack.enter_context(batch.device(device))
            if options.get("out") is not None and batch.is_leader():
                # Fail before the work, not after it.
                options["out"].mkdir(parents=True, exist_ok=True)
            with batch.progress(), batch.checkpoint(checkpoint):
                command(**options)

    added = {"context": typer.Context, "device": Device} | (
        {"checkpoint": Checkpoint} if resumable else {}
    )
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        *inspect.signature(command).parameters.values(),
        *(
            inspect.Parameter(name, keyword, default=None, annotation=kind)
            for name, kind in added.items()
        ),
    ]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = command.__annotations__ | added
    return run


@contextlib.contextmanager
def _one_message(*, in_cluster: bool) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (ValueError, OSError, MemoryError) as error:
        message = str(error)
        if isinstance(error, MemoryError):
            message = "Memory ran out. Make the problem smaller, or use a larger machine."
        if isinstance(error, OSError) and error.filename is not None:
            message = f"{error.filename}: {error.strerror}."
        typer.echo(f"Error: {printable(message)}", err=True)
        if in_cluster:
            from jaxstrijov import batch

            batch.leave(BAD_INPUT)
        raise typer.Exit(BAD_INPUT) from None


def _prepare_jax(device: str | None) -> None:
    """Turn on JAX's persistent cache in the user's cache folder, unless they chose a place."""
    # XLA's own log would come between the lines of a report.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import jax

    if device == "cpu":
        # Otherwise JAX would still start on a GPU, and reserve its memory.
        jax.config.update("jax_platforms", "cpu")
    if jax.config.values["jax_compilation_cache_dir"] is None:
        home = os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()
        folder = Path(home, "jaxstrijov")
        # A read-only home only costs the time to compile again.
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
