"""What surrounds every command: the compilation cache, progress, and errors as one message."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import typer

from jaxstrijov._base.text import printable

BAD_INPUT = 2


@contextlib.contextmanager
def running(out: Path | None) -> Iterator[None]:
    """Run a command's body. Bad input ends it with exit status 2 and no traceback."""
    try:
        if out is not None:
            # Fail before the work, not after it.
            out.mkdir(parents=True, exist_ok=True)
        _keep_compilations()
        from jaxstrijov import batch

        with batch.progress():
            yield
    except BrokenPipeError:
        raise
    except (ValueError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename is not None:
            message = f"{error.filename}: {error.strerror}."
        typer.echo(f"Error: {printable(message)}", err=True)
        raise typer.Exit(BAD_INPUT) from None


def _keep_compilations() -> None:
    """Turn on JAX's persistent cache in the user's cache folder, unless they chose a place."""
    # JAX 0.9 logs a false alarm about the processor for each program that it loads from the cache.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import jax

    if jax.config.values["jax_compilation_cache_dir"] is None:
        home = os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()
        folder = Path(home, "jaxstrijov")
        # A read-only home only costs the time to compile again.
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
