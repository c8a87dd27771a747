"""The commands, gathered."""

import typer

from jaxstrijov.cli._diagnose import diagnose
from jaxstrijov.cli._select import select
from jaxstrijov.cli._stresstest import stresstest

app = typer.Typer(
    help="Choose simple, interpretable models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (stresstest, diagnose, select):
    app.command()(command)


def main() -> None:
    """Run the `jaxstrijov` command."""
    app(prog_name="jaxstrijov")
