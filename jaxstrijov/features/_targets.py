"""The target as a matrix, and folds that keep the shares of its classes."""

import unicodedata
from typing import Any

import jax
import numpy as np
import pandas as pd

from jaxstrijov import batch
from jaxstrijov._base import callers, inputs
from jaxstrijov._base.encoding import label
from jaxstrijov._base.outcomes import AS_NUMBERS, two_classes
from jaxstrijov._base.text import listed
from jaxstrijov.features import _kinds
from jaxstrijov.features._frame import Target

TASKS = ("classification", "regression")
# Whole numbers with no more different values than this are taken for classes.
_FEW_CLASSES = 10
# Each class has a column of indicators and a row of coefficients.
_MOST_CLASSES = 1000


def read_target(y: Any, objects: int, task: str | None) -> Target:
    """The training target. Without a `task`, its values decide between classes and numbers."""
    if task is not None:
        inputs.choice(task, "task", TASKS)
    y = _shaped(y, objects)
    given = y.columns if y.ndim == 2 else [y.name]
    names = tuple(given) if all(isinstance(name, str) for name in given) else ()
    if y.ndim == 2 and task == "classification":
        raise ValueError(f"Classes need one label for each object, but y's shape is {y.shape}.")
    if y.ndim == 2 or task == "regression" or (task is None and _are_amounts(y)):
        return Target(inputs.numeric(y, "y").reshape(objects, -1), None, names)
    keys = _keys(y)
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    labels = [
        value.strip() if isinstance(value, str) else value for value in y.iloc[first].tolist()
    ]
    # A label for each object is more likely an id than a class, unless the caller says otherwise.
    if not 2 <= len(labels) <= min(_MOST_CLASSES, max(objects - (task is None), 2)):
        remedy = "If it holds amounts, set task to regression; otherwise merge rare classes"
        remedy += "." if len(labels) > _MOST_CLASSES else ", or set task to classification."
        raise ValueError(
            f"The target has {len(labels):,} different {'value' if len(labels) == 1 else 'values'} "
            f"in {objects:,} objects, such as {labels[0]!r}. "
            + (remedy if len(labels) > 1 else "A model needs at least two classes.")
        )
    if len(labels) == 2:
        order = np.argsort(two_classes(y.iloc[first]).values)
    elif isinstance(y.dtype, pd.CategoricalDtype):
        order = np.argsort(y.cat.codes.to_numpy()[first])
    else:
        numeric = all(isinstance(value, int | float) for value in labels)
        order = np.argsort(labels) if numeric else np.arange(len(labels))
    target = _indicators(np.argsort(order)[codes], tuple(labels[j] for j in order))
    return target._replace(names=names)


def read_like(y: Any, objects: int, classes: tuple[Any, ...] | None) -> Target:
    """The target of new objects, with the classes of the fit."""
    y = _shaped(y, objects)
    if classes is None or y.ndim == 2:
        return Target(inputs.numeric(y, "y").reshape(objects, -1), None)
    keys = _keys(y)
    codes = pd.Index(_keys(pd.Series(classes, dtype=object))).get_indexer(keys)
    if (codes < 0).any():
        raise ValueError(
            f"The target has the class {label(y.iloc[int(codes.argmin())])!r}, which the fit has "
            f"not seen. Its classes are {listed([repr(label(name)) for name in classes])}."
        )
    return _indicators(codes, classes)


def deal(generator: np.random.Generator, strata: np.ndarray, folds: int) -> np.ndarray:
    """Each object's fold. Every stratum is spread evenly, and nothing is compiled."""
    fold = np.empty(len(strata), int)
    fold[np.lexsort((generator.random(len(strata)), strata))] = np.arange(len(strata)) % folds
    return fold


def generator_of(seed: int | jax.Array, *path: int) -> np.random.Generator:
    """A NumPy generator for one part of a job, independent of those of the other parts."""
    return np.random.default_rng([*jax.random.key_data(callers.as_key(seed)).tolist(), *path])


def _shaped(y: Any, objects: int) -> pd.Series | pd.DataFrame:
    y = np.asarray(y) if isinstance(y, jax.Array) else y
    try:
        shape = np.shape(y)
    except ValueError:
        raise ValueError("The rows of y differ in length. Give each object one label.") from None
    if shape[:1] != (objects,) or len(shape) > 2 or 0 in shape:
        raise ValueError(
            f"y needs a value for each of the {objects:,} objects, but its shape is {shape}."
        )
    if len(shape) == 1:
        return pd.Series(y).infer_objects()
    return pd.DataFrame(y).infer_objects().squeeze(axis="columns")


def _are_amounts(y: pd.Series) -> bool:
    """Fractions are, and so are many whole numbers unless they count the classes from 0 or 1."""
    if isinstance(y.dtype, pd.CategoricalDtype) or y.dtype.kind == "b":
        return False
    distinct = pd.Series(y.dropna().unique())
    if y.dtype.kind not in "iuf":
        # Whole numbers that are written as text are names, as other libraries' loaders give them.
        whole = (pd.to_numeric(distinct, errors="coerce") % 1 == 0).all()
        names = whole and pd.api.types.infer_dtype(y) == "string"
        # Numbers with a typing error or a unit must get their message, and not become classes.
        if names or len(distinct) <= _FEW_CLASSES or not _kinds.means_numbers(y):
            return False
    values = np.unique(inputs.numeric(y, "y"))
    if len(values) <= 2 or (values % 1).any():
        return len(values) > 2
    if len(values) <= _FEW_CLASSES:
        return len(values) == len(y)
    codes = values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    return not (codes and 2 * len(values) <= len(y))


def _keys(y: pd.Series) -> np.ndarray:
    """The labels as text, so that 2 and 2.0, Yes and yes, or wide and narrow are one class."""
    codes, values = pd.factorize(y)
    plain = (unicodedata.normalize("NFKC", label(value)).casefold() for value in values)
    keys = np.array([*(AS_NUMBERS.get(key, key) for key in plain), ""], object)[codes]
    inputs.numeric(pd.Series(np.where(keys == "", np.nan, 0), y.index, name=y.name), "y")
    return keys


def _indicators(codes: np.ndarray, classes: tuple[Any, ...]) -> Target:
    batch.require_memory(8 * len(codes) * len(classes), "The classes' indicators", on_host=True)
    marked = np.arange(len(classes) == 2, len(classes))
    return Target((codes[:, None] == marked[None]).astype(np.float64), classes)
