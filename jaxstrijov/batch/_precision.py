"""Users' JAX functions in float64, whatever precision they have run in before or will run in."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxstrijov._base import callers
from jaxstrijov.batch import _fingerprint


def float64(*functions: Any) -> contextlib.AbstractContextManager[None]:
    """A block in which these functions can be traced or called in float64, as a batch calls them.

    JAX keeps a NumPy array that a jitted function closes over in the precision of its first trace.
    Where that is the wrong one, on the way in or out, this clears JAX's caches.
    """
    return holding(_fingerprint.read(functions)[2], callers.float64())


@contextlib.contextmanager
def holding(
    arrays: list[np.ndarray], precision: contextlib.AbstractContextManager[None]
) -> Iterator[None]:
    """Within the block and after it, JAX gives these arrays the precision that is in force."""
    try:
        with precision:
            _forget_other_forms(arrays)
            yield
    finally:
        _forget_other_forms(arrays)


def _forget_other_forms(arrays: list[np.ndarray]) -> None:
    """If a live program has one of these arrays in another precision, JAX must let go of it."""
    forms = jax.make_jaxpr(lambda: arrays)().out_avals if arrays else []
    if [form.dtype for form in forms] != [jax.dtypes.canonicalize_dtype(x.dtype) for x in arrays]:
        jax.clear_caches()
