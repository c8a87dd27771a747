"""The commands, gathered."""

import typer

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _group() -> None:
    """Choose simple, interpretable models."""


def main() -> None:
    """Run the `jaxstrijov` command."""
    app(prog_name="jaxstrijov")
