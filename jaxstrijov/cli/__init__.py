"""The command line: options in, tables and files out.

A command imports its package only when it runs, so that `--help` answers at once.
"""

from jaxstrijov.cli._app import app, main

__all__ = ["app", "main"]
