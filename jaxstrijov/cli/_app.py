"""The commands, gathered."""

import atexit
import gc
from typing import Annotated

import typer

from jaxstrijov.cli._diagnose import diagnose
from jaxstrijov.cli._discover import discover
from jaxstrijov.cli._evaluate import evaluate
from jaxstrijov.cli._features import features
from jaxstrijov.cli._samplesize import samplesize
from jaxstrijov.cli._select import select
from jaxstrijov.cli._session import in_session
from jaxstrijov.cli._stresstest import stresstest
from jaxstrijov.cli._subsets import subsets

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (stresstest, diagnose, select, samplesize, subsets, discover, evaluate, features):
    is_brief = command in (diagnose, evaluate, features)
    app.command()(in_session(command, resumable=not is_brief))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"jaxstrijov {version('jaxstrijov')} on JAX {version('jax')}")
        raise typer.Exit


@app.callback()
def _shared_options(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Share the work among the tasks of a Slurm job.")
    ] = False,
    coordinator: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Or by hand: process 0's address,")
    ] = None,
    processes: Annotated[int | None, typer.Option(help="the number of processes,")] = None,
    process: Annotated[int | None, typer.Option(help="and this one's number, from 0.")] = None,
) -> None:
    """Choose simple, interpretable models.

    \b
    Example:
      jaxstrijov stresstest
    """  # noqa: D301
    by_hand = {"coordinator": coordinator, "processes": processes, "process": process}
    if cluster or any(value is not None for value in by_hand.values()):
        context.obj = by_hand


def main() -> None:
    """Run the `jaxstrijov` command."""
    # Importing and tracing make millions of objects that stay. At its default pace, and once more
    # at exit, the collector would spend half a second on walking them.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    app(prog_name="jaxstrijov")
