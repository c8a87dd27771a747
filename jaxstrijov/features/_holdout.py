"""Held-out quality from one set of objects."""

import dataclasses
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxstrijov.features import _extractor, _objects, _targets
from jaxstrijov.features._defaults import Primitives
from jaxstrijov.features._evaluation import Evaluation
from jaxstrijov.features._fit import fit
from jaxstrijov.features._model import Model

_PARTS = 4
# A stream of random numbers that `fit` does not use.
_SPLIT = 2**31 + 2


def hold_out(
    objects: Any,
    y: Any,
    primitives: Primitives = None,
    seed: int | jax.Array = 0,
    *,
    task: str | None = None,
    refit: bool = False,
    **options: Any,
) -> Evaluation:
    """Fit three quarters of the objects, and evaluate that model on the rest.

    The split is random within each class. Everything is learnt from the training part alone. The
    arguments are those of `fit`. With `refit`, the result's `model` is then fitted to all objects.
    """
    fields, schema = _extractor.read_training(objects, y)
    count = _objects.count(fields)
    target = _targets.read_target(y, count, task)
    strata = target.strata
    held = _targets.deal(_targets.generator_of(seed, _SPLIT), strata, _PARTS) == _PARTS - 1
    # The only object of its class is needed in training.
    held &= np.bincount(strata)[strata] > 1
    if not held.any():
        remedy = "Add more."
        if target.classes is not None:
            remedy = (
                f"Add more of each of the {len(target.classes):,} classes or, if the target holds "
                "amounts, set task to regression."
            )
        raise ValueError(f"{count:,} objects are too few to hold any out. {remedy}")
    if target.classes is None:
        y, task = pd.DataFrame(target.values, columns=target.names or None), "regression"
    else:
        # A categorical keeps the order of the classes.
        labels = pd.Categorical.from_codes(strata, list(target.classes))
        y, task = pd.Series(labels, name=next(iter(target.names), None)), "classification"

    def part(rows: Any) -> _objects.Known:
        return _objects.Known(_objects.take(fields, rows), schema)

    def fitted(rows: Any) -> Model:
        return fit(part(rows), y[rows], primitives, seed, task=task, **options)

    found = fitted(~held).evaluate(part(held), y[held])
    return dataclasses.replace(found, model=fitted(slice(None))) if refit else found
