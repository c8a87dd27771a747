"""The functions from which formulas are built."""

import dataclasses
import operator
import types
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov._base.elementwise import elementwise


@dataclasses.dataclass(frozen=True)
class Primitive:
    """An elementwise JAX function, and the name by which formulas call it.

    None of ours is protected: outside its domain it gives NaN or infinity, so that what is printed
    is what was scored.

    >>> import jax
    >>> from jaxstrijov import superposition
    >>> softplus = superposition.Primitive("softplus", jax.nn.softplus, arity=1)
    >>> superposition.Grammar(["x"], ["+", softplus]).parse("softplus(x)+x")
    Formula('softplus(x) + x')
    """

    name: str
    function: Callable[..., jax.Array] = dataclasses.field(repr=False, hash=False)
    arity: int = 1

    def __reduce__(self) -> tuple[Callable[..., "Primitive"], tuple[object, ...]]:
        # A process pool sends results by pickle, which cannot find JAX's jitted functions by name.
        if PRIMITIVES.get(self.name) == self:
            return _built_in, (self.name,)
        return Primitive, (self.name, self.function, self.arity)


def _built_in(name: str) -> Primitive:
    return PRIMITIVES[name]


def in_numpy(primitive: Primitive, arguments: Sequence[np.ndarray]) -> np.ndarray:
    """A primitive on NumPy arrays. A built-in one needs no compilation and no dispatch."""
    if PRIMITIVES.get(primitive.name) == primitive:
        _, twin = _BUILT_IN[primitive.name]
        return twin(*arguments)
    # As in the interpreter, its arguments have one shape and its value has their dtype.
    return elementwise(primitive.function, *np.broadcast_arrays(*arguments)).astype(np.float64)


# Each name's function in JAX, and its twin in NumPy.
_BUILT_IN: dict[str, tuple[Callable[..., jax.Array], np.ufunc]] = {
    "+": (operator.add, np.add),
    "-": (operator.sub, np.subtract),
    "*": (operator.mul, np.multiply),
    "/": (operator.truediv, np.divide),
    "**": (operator.pow, np.power),
    "min": (jnp.minimum, np.minimum),
    "max": (jnp.maximum, np.maximum),
    "neg": (operator.neg, np.negative),
    "abs": (jnp.abs, np.abs),
    "square": (jnp.square, np.square),
    "sqrt": (jnp.sqrt, np.sqrt),
    "exp": (jnp.exp, np.exp),
    "log": (jnp.log, np.log),
    "log1p": (jnp.log1p, np.log1p),
    "log2": (jnp.log2, np.log2),
    "log10": (jnp.log10, np.log10),
    "sin": (jnp.sin, np.sin),
    "cos": (jnp.cos, np.cos),
    "tanh": (jnp.tanh, np.tanh),
}

PRIMITIVES = types.MappingProxyType(
    {name: Primitive(name, function, twin.nin) for name, (function, twin) in _BUILT_IN.items()}
)
"""The built-in primitives by name. Every grammar can parse them all."""

# How tightly each operator binds, as in Python. Names, numbers and calls bind tightest.
PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3, "**": 4}
ATOM = 5
