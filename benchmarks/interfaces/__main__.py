"""Print docs/timings.md: every public function and command at three sizes, beside its peer.

    python -m benchmarks.interfaces [PACKAGE | PACKAGE.FUNCTION | PACKAGE.COMMAND ...]

Each package has a module here with a list `TABLES` of `cases.Table`. A public function that no
case names is an error, unless the module's dict `UNTIMED` gives the reason.
"""

import importlib
import inspect
import sys
import warnings

PACKAGES = [
    "collinearity",
    "selection",
    "stresstest",
    "logistic",
    "samplesize",
    "superposition",
    "ranking",
    "features",
    "batch",
    "sklearn",
]
PREAMBLE = """# Timings of every call

`python -m benchmarks.interfaces` prints this page, on the machine of [performance](performance.md),
which also says where we lose and why.

A cell holds our cold time, our warm time, and in brackets the peer's time over our warm time. A
loss is in bold. For a function, cold is the first call, with its compilation. For a command, cold
is a process with an empty compilation cache, and warm is the next process; its peer is a script.
The peer is what a user would reach for, and often does less than we do. "Recompiles" counts the
programs that are compiled when the middle input grows by three rows.
"""


def untimed(package, module):
    """The public functions that neither a case nor the module's `UNTIMED` accounts for."""
    public = importlib.import_module(f"jaxstrijov.{package}")
    named = {name for table in module.TABLES for case in table.cases for name in case.names}
    named |= set(getattr(module, "UNTIMED", ()))
    callables = [name for name in public.__all__ if callable(getattr(public, name))]
    return [n for n in callables if not inspect.isclass(getattr(public, n)) and n not in named]


def is_wanted(package, case, wanted):
    return not wanted or package in wanted or any(f"{package}.{n}" in wanted for n in case.names)


def print_package(package, wanted):
    module = importlib.import_module(f"benchmarks.interfaces.{package}")
    if missing := untimed(package, module):
        sys.exit(f"No case times {package}'s {', '.join(missing)}.")
    print(f"## {package}\n")
    for table in module.TABLES:
        if cases := [case for case in table.cases if is_wanted(package, case, wanted)]:
            print(table.header())
            for case in cases:
                print(table.row(case), flush=True)
            print()
    reasons = getattr(module, "UNTIMED", {})
    for reason in dict.fromkeys(reasons.values()):
        names = ", ".join(f"`{name}`" for name in reasons if reasons[name] == reason)
        print(f"Not timed: {names} ({reason}).\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if not (wanted := sys.argv[1:]):
        print(PREAMBLE)
    for package in dict.fromkeys(name.split(".")[0] for name in wanted) or PACKAGES:
        print_package(package, wanted)
