"""A two-class outcome becomes 0 and 1."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov._base.encoding import are_numbers, factorise, label
from jaxstrijov._base.text import listed

if TYPE_CHECKING:
    import pandas as pd

# Words for "no event" that the alphabet, or a categorical's order, may put after their opposite.
_NO_EVENT = (
    "-",
    "control",
    "false",
    "healthy",
    "living",
    "n",
    "negative",
    "no",
    "normal",
    "survived",
    "survivor",
    "unaffected",
    "well",
)
_NEGATIONS = ("no ", "no_", "no-", "non", "not ", "not_", "not-")

AS_NUMBERS = {"false": "0", "true": "1"}
"""A text file's TRUE and FALSE are read as 1 and 0, while Parquet and pandas keep them."""


class Outcome(NamedTuple):
    """An outcome as 0 and 1, and which of its values is the event, as in `chd = yes`."""

    values: np.ndarray
    event: str


def two_classes(y: Any, event: Any = None) -> Outcome:
    """Read an outcome that has exactly two values, in any letter case.

    The event is `event` if given. Otherwise it is the later value in order (1 of 0/1, 2 of 1/2,
    yes, true), unless that one is a word such as "control".

    >>> two_classes(["Yes", "no", "yes"])
    Outcome(values=array([1., 0., 1.]), event='y = Yes')
    """
    if isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.kind in "iuf" and event is None:
        ones = np.count_nonzero(y == 1)
        if 0 < ones < len(y) and ones + np.count_nonzero(y == 0) == len(y):
            return Outcome(inputs.numeric(y, "y"), "y = 1")
    column = _series(y)
    name = "y" if column.name is None else str(column.name)
    codes, levels = factorise(column, "y")
    classes: dict[str, str] = {}
    for level in levels:
        classes.setdefault(level.casefold(), level)
    words = list(classes)
    if are_numbers(levels).all():
        words.sort(key=float)
    elif not hasattr(column, "cat"):
        words.sort()
    shown = listed([repr(classes[word][:40]) for word in words], most=5)
    owner = "y" if column.name is None else f"Column {name!r}"
    if len(words) < 2:
        raise ValueError(
            f"{owner} has only one class, {shown or 'or none'}. A logistic model needs rows with "
            "the event and rows without it: add some, or choose another column."
        )
    if len(words) > 2:
        raise ValueError(
            f"{owner} has {len(words):,} classes, {shown}, but a logistic model needs two. "
            "Merge them into two, or choose another column."
        )
    if event is None:
        chosen = words[0 if words[1] in _NO_EVENT or words[1].startswith(_NEGATIONS) else 1]
    else:
        chosen = label(event).casefold()
        chosen = chosen if chosen in words else AS_NUMBERS.get(chosen, chosen)
        if chosen not in words:
            raise ValueError(f"{owner} has no value {event!r}. Choose the event from {shown}.")
    is_event = np.array([level.casefold() == chosen for level in levels], np.float64)
    return Outcome(is_event[codes], f"{name} = {classes[chosen]}")


def _series(y: Any) -> "pd.Series":
    import pandas as pd

    shape = np.shape(y)
    if len(shape) != 1 and shape[1:] != (1,):
        raise ValueError(f"y needs one value for each row, but its shape is {shape}.")
    if isinstance(y, pd.DataFrame):
        return y.iloc[:, 0]
    return pd.Series(y if len(shape) == 1 else np.ravel(y)).infer_objects()
