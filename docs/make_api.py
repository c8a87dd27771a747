"""Write api.md from the docstrings: `python docs/make_api.py`. A test keeps it current."""

import importlib
import inspect
import re
from pathlib import Path
from typing import Any

PACKAGES = (
    "collinearity selection stresstest logistic samplesize superposition ranking features batch "
    "sklearn"
)
PLAIN = r"[-\w'., ()]{0,24}"
PREAMBLE = """# API reference

Every public name, with the first line of its docstring. `help(name)` has the arguments, shapes,
formulas and an example.

NumPy arrays, DataFrames and lists are computed in float64, and bad input raises a `ValueError`. JAX
arrays keep their dtype and work under `jit`, `vmap` and, where stated, `grad`; read the result's
`status`, which `jaxstrijov.Status(int(status)).message` explains. A study prints as its report,
also in a notebook, and has `to_frame()` and `plot()`.
"""


def constant(value: Any) -> str:
    """A number itself, and anything else by its class."""
    return f"{value:,}" if isinstance(value, int) else f"A `{type(value).__name__}`."


def signature(function: Any) -> str:
    """A function's arguments without their types. A default that is no plain value is `...`."""
    arguments = []
    for argument in inspect.signature(function).parameters.values():
        default = argument.default
        if default is not argument.empty and not re.fullmatch(PLAIN, repr(default)):
            default = ...
        arguments.append(argument.replace(annotation=argument.empty, default=default))
    return str(inspect.Signature(arguments)).replace("Ellipsis", "...").replace("'", '"')


def entry(name: str, value: Any) -> str:
    """One row: a function with its arguments, a class with its members, or a constant."""
    if not callable(value):
        names = isinstance(value, tuple) or hasattr(value, "keys")
        return f"| `{name}` | {', '.join(value) if names else constant(value)} |"
    summary = (inspect.getdoc(value) or "").split("\n")[0].replace("|", r"\|")
    if not inspect.isclass(value):
        return f"| `{name}{signature(value)}` | {summary} |"
    members = dict.fromkeys([*inspect.get_annotations(value), *vars(value)])
    public = [f"`{member}`" for member in members if not member.startswith(("_", "set_"))]
    return f"| `{name}` | {summary}{' Has ' + ', '.join(public) + '.' if public else ''} |"


def page() -> str:
    """The whole reference."""
    lines = [PREAMBLE]
    for name in PACKAGES.split():
        package = importlib.import_module(f"jaxstrijov.{name}")
        lines += [f"## {name}\n", "| name | what it is |", "|---|---|"]
        lines += [
            entry(public, getattr(package, public))
            for public in sorted(package.__all__, key=str.swapcase)
        ]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
