"""Held-out quality from one set of objects."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxstrijov.features import _extractor, _objects, _targets
from jaxstrijov.features._evaluation import Evaluation
from jaxstrijov.features._fit import fit
from jaxstrijov.features._frame import Primitive

_PARTS = 4
# A stream of random numbers that `fit` does not use.
_SPLIT = 2**31 + 2


def hold_out(
    objects: Any,
    y: Any,
    primitives: Sequence[Primitive] | None = None,
    seed: int | jax.Array = 0,
    *,
    task: str | None = None,
    **options: Any,
) -> Evaluation:
    """Fit three quarters of the objects, and evaluate that model on the rest.

    The split is random within each class. Everything is learnt from the training part alone. The
    arguments are those of `fit`.
    """
    fields, schema = _extractor.read_training(objects, y)
    count = _objects.count(fields)
    target = _targets.read_target(y, count, task)
    strata = target.strata
    held = _targets.deal(_targets.generator_of(seed, _SPLIT), strata, _PARTS) == _PARTS - 1
    # The only object of its class is needed in training.
    held &= np.bincount(strata)[strata] > 1
    if not held.any():
        raise ValueError(f"{count} objects are too few to hold any out. Add more of each class.")
    y, task = target.values, "regression"
    if target.classes is not None:
        # A categorical keeps the order of the classes.
        y, task = pd.Categorical.from_codes(strata, list(target.classes)), "classification"
    training, test = (_objects.Known(_objects.take(fields, rows), schema) for rows in (~held, held))
    return fit(training, y[~held], primitives, seed, task=task, **options).evaluate(test, y[held])
