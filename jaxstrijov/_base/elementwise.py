"""An elementwise JAX function on NumPy arrays of any shape, with few compilations."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from jaxstrijov._base import callers, inputs


def common_shape(arrays: Mapping[str, Any]) -> tuple[int, ...]:
    """The shape to which the named arrays broadcast, or a ValueError that gives each one's."""
    shapes = {name: np.shape(array) for name, array in arrays.items()}
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        given = ", ".join(f"{name} has {shape}" for name, shape in shapes.items() if shape)
        raise ValueError(f"The shapes must broadcast together, but {given}.") from None


def elementwise(function: Callable[..., jax.Array], *arrays: np.ndarray) -> np.ndarray:
    """`function(*arrays)` in float64, for arrays that broadcast together.

    JAX compiles for each shape, so all but scalars become one of a few padded lengths.
    """
    shape = np.broadcast_shapes(*map(np.shape, arrays))
    flat = (inputs.pad_rows(np.broadcast_to(a, shape).ravel()) if a.ndim else a for a in arrays)
    return np.ravel(callers.call(function, *flat))[: math.prod(shape)].reshape(shape)[()]
