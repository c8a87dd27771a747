"""The functions from which formulas are built."""

import dataclasses
import operator
import types
from collections.abc import Callable

import jax
import jax.numpy as jnp

from jaxstrijov.superposition._logarithm import log1p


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


PRIMITIVES = types.MappingProxyType(
    {
        primitive.name: primitive
        for primitive in (
            Primitive("+", operator.add, 2),
            Primitive("-", operator.sub, 2),
            Primitive("*", operator.mul, 2),
            Primitive("/", operator.truediv, 2),
            Primitive("**", operator.pow, 2),
            Primitive("min", jnp.minimum, 2),
            Primitive("max", jnp.maximum, 2),
            Primitive("neg", operator.neg),
            Primitive("abs", jnp.abs),
            Primitive("square", jnp.square),
            Primitive("sqrt", jnp.sqrt),
            Primitive("exp", jnp.exp),
            Primitive("log", jnp.log),
            Primitive("log1p", log1p),
            Primitive("log2", jnp.log2),
            Primitive("log10", jnp.log10),
            Primitive("sin", jnp.sin),
            Primitive("cos", jnp.cos),
            Primitive("tanh", jnp.tanh),
        )
    }
)
"""The built-in primitives by name. Every grammar can parse them all."""

# How tightly each operator binds, as in Python. Names, numbers and calls bind tightest.
PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3, "**": 4}
ATOM = 5
