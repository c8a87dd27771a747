"""What a function or a class consists of: a library's is its name, and a user's is its code."""

import contextlib
import dis
import functools
import itertools
import sys
import types
from pathlib import PurePath
from typing import Any, NamedTuple, TypeAliasType

_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
# A GPU image's Python may be older than `lazy import`.
_LAZY_IMPORT = getattr(types, "LazyImportType", None)


class Function(NamedTuple):
    """The `parts` that decide a function. Of a user's, also the values and names that it uses."""

    parts: list[Any]
    held: list[Any]
    names: tuple[str, ...]


@functools.cache
def is_library(module: str) -> bool:
    """Whether a module is ours, Python's or installed, and so is not edited between two runs."""
    package = module.partition(".")[0]
    folders = PurePath(getattr(sys.modules.get(module), "__file__", None) or "").parts
    installed = package != "__main__" and bool({"site-packages", "dist-packages"} & {*folders})
    return installed or package == "jaxstrijov" or package in sys.stdlib_module_names


def of_function(function: types.FunctionType) -> Function:
    """A function, with what it closes over and the global variables that it reads."""
    closure = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    cells = {name: cell.cell_contents for name, cell in closure if cell != types.CellType()}
    scope = function.__globals__
    # A wrapper takes the `__module__` of what it wraps, but keeps its own globals.
    if is_library(scope.get("__name__", "")):
        return Function([function.__name__, [*cells.values()]], [], ())
    variables, names = _names(function.__code__)
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    used = [*cells.items()]
    used += [(name, _imported(scope[name])) for name in variables if name in scope]
    # A list that it only appends to, such as a log of its calls, cannot change its answer.
    read = _read(function.__code__)
    held = [*defaults, *(value for name, value in used if name in read or type(value) is not list)]
    # The list grows while it is read, to follow `package.module.name`.
    opened = set()
    for value in held:
        is_users = isinstance(value, types.ModuleType) and not is_library(value.__name__)
        if is_users and value not in opened:
            opened.add(value)
            held += _attributes(value, names)
    return Function([function.__code__, held], held, names)


def of_class(kind: type) -> list[Any]:
    """A class, with its methods and its constants."""
    if is_library(kind.__module__):
        return [kind.__name__]
    members = {
        name: getattr(member, "fget", None)
        or (member.func if isinstance(member, functools.cached_property) else member)
        for name, member in vars(kind).items()
        if not name.startswith("__")
        or isinstance(member, types.FunctionType)
        or hasattr(member, "__wrapped__")
    }
    # Deferred annotations close over the whole namespace, with the class's line number and caches.
    members.pop("__annotate_func__", None)
    members.pop("__annotate__", None)
    return [kind.__name__, kind.__bases__, members]


def of_code(code: types.CodeType) -> list[Any]:
    """Bytecode, wherever in its file it stands."""
    if "__firstlineno__" not in code.co_names:
        return [code.co_code, code.co_consts, code.co_names]
    # The body of a class stores its line number, which may also shift the other constants.
    steps = [
        (step.opname, step.argval if step.opcode in dis.hasconst else step.arg)
        for step, following in itertools.pairwise(dis.get_instructions(code))
        if (following.opname, following.argval) != ("STORE_NAME", "__firstlineno__")
    ]
    return [steps, code.co_names]


def of_alias(alias: TypeAliasType) -> list[Any]:
    """What a `type` statement names, unless only a type checker can know."""
    if not is_library(alias.__module__ or ""):
        with contextlib.suppress(NameError, ImportError):
            return [alias.__name__, alias.__value__]
    return [alias.__name__]


def _imported(value: Any) -> Any:
    """The value, or what a `lazy import` stands for, which is the same before and after its use."""
    if type(value) is not _LAZY_IMPORT:
        return value
    try:
        return value.resolve()
    except Exception:
        # It may be an optional package. If the function does need it, the call will say so.
        return None


def _attributes(module: types.ModuleType, names: tuple[str, ...]) -> list[Any]:
    """What a module holds under any of these names."""
    scope = vars(module)
    if "__path__" in scope:
        # After `lazy import package.module`, the package gains the module when first asked for it.
        for name in names:
            with contextlib.suppress(Exception):
                getattr(module, name)
    return [_imported(scope[name]) for name in names if name in scope]


@functools.lru_cache(maxsize=1 << 10)
def _names(code: types.CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The global variables that code reads, and all its names, which include attributes."""
    variables = [step.argval for step in dis.get_instructions(code) if step.opname in _GLOBAL_LOADS]
    names = list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            inner_variables, inner_names = _names(constant)
            variables += inner_variables
            names += inner_names
    return tuple(dict.fromkeys(variables)), tuple(dict.fromkeys(names))


@functools.lru_cache(maxsize=1 << 10)
def _read(code: types.CodeType) -> frozenset[str]:
    """The variables that code loads for anything but their `append`."""
    read = {
        step.argval
        for step, following in itertools.pairwise(dis.get_instructions(code))
        if step.opname.endswith(("GLOBAL", "GLOBALS", "NAME", "DEREF"))
        and (following.opname, following.argval) != ("LOAD_ATTR", "append")
    }
    inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return frozenset(read).union(*map(_read, inner))
