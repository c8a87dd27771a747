"""Categorical columns become indicators."""

import dataclasses
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov._base.inputs import Names
from jaxstrijov._base.text import listed

if TYPE_CHECKING:
    import pandas as pd

# With more levels than this, a column is free text or an id, and its indicators fill the memory.
_MOST_LEVELS = 1000
# So few levels are believable however short the table is.
_FEW_LEVELS = 10
# A number with a currency sign before it or a unit after it.
_AMOUNT = re.compile(r"[^\w\s]? ?-?\d[\d.,]*(?: ?[^\d.,][^\d]*\d?)?")


@dataclasses.dataclass(frozen=True)
class Encoding:
    """How a table's features become columns of numbers. It is hashable, so it can be static.

    Attributes:
        names: The features' names, or None for a bare array.
        levels: For each feature, None if it is a number, or else its levels. The first level is the
            reference, and each other one gets an indicator column.
    """

    names: Names | None
    levels: tuple[Names | None, ...]

    @property
    def features(self) -> Names:
        """What to call the features."""
        return inputs.labels(self.names, len(self.levels))

    @property
    def columns(self) -> Names:
        """What to call the encoded columns, such as `age` and `race=black`."""
        return tuple(
            name if levels is None else f"{name}={level}"
            for name, levels in zip(self.features, self.levels, strict=True)
            for level in (("",) if levels is None else _indicated(levels))
        )

    @property
    def owners(self) -> np.ndarray:
        """For each encoded column, the position of its feature."""
        widths = [1 if levels is None else len(_indicated(levels)) for levels in self.levels]
        return np.repeat(np.arange(len(widths)), widths)

    def apply(self, X: Any) -> np.ndarray:
        """Encode a table as float64. A DataFrame's features are found by name."""
        names = inputs.column_names(X)
        if self.names is not None and names is not None and names != self.names:
            if absent := [repr(name) for name in self.names if name not in names]:
                raise ValueError(f"X lacks {listed(absent)}. It needs every feature of the fit.")
            X = X.iloc[:, [names.index(name) for name in self.names]]
        table = _frame(X) if any(self.levels) else inputs.matrix(X)
        if table.shape[1] != len(self.levels):
            raise ValueError(f"X needs {len(self.levels)} columns, but it has {table.shape[1]}.")
        if not any(self.levels):
            return table
        return np.column_stack(
            [_block(table.iloc[:, j], levels) for j, levels in enumerate(self.levels)]
        )


def encode(X: Any, categorical: Sequence[str | int] | None = None) -> tuple[np.ndarray, Encoding]:
    """A table as float64, and the encoding that turns new rows into the same columns.

    Columns of text, pandas categoricals, and those in `categorical` (by name or position) become
    indicators. Missing values, ids and numbers with a typing error raise a ValueError.

    >>> X, encoding = encode([[61, "smoker"], [47, "never"], [55, "former"]])
    >>> encoding.columns, X[0].tolist()
    (('x0', 'x1=never', 'x1=smoker'), [61.0, 0.0, 1.0])
    """
    names = inputs.column_names(X)
    given = [categorical] if isinstance(categorical, str | int) else categorical
    wanted = [] if given is None else list(given)
    if isinstance(X, np.ndarray) and X.dtype.kind not in "OUS" and not wanted:
        values = inputs.matrix(X)
        return values, Encoding(None, (None,) * values.shape[1])
    frame = _frame(X)
    features = inputs.labels(names, frame.shape[1])
    if repeated := [name for name, count in Counter(features).items() if count > 1]:
        raise ValueError(f"Several columns are called {repeated[0]!r}. Rename all but one.")
    declared = {position(features, entry, "categorical") for entry in wanted}
    levels = [_levels(frame.iloc[:, j], j in declared) for j in range(len(features))]
    encoding = Encoding(names, tuple(levels))
    return encoding.apply(frame), encoding


def position(features: Names, entry: str | int, argument: str) -> int:
    """Which feature an argument means, by its name or its position."""
    if entry in features:
        return features.index(str(entry))
    if entry not in range(len(features)):
        raise ValueError(
            f"{argument} names {entry!r}, which is no feature. "
            f"The features are {listed(list(map(repr, features)))}."
        )
    if str(entry) in features and (other := features[int(entry)]) != str(entry):
        raise ValueError(
            f"{argument} has {entry}, which is one column's name and another's position. "
            f"Give the name as text: '{entry}' or {other!r}."
        )
    return int(entry)


def _frame(X: Any) -> "pd.DataFrame":
    import pandas as pd

    if not hasattr(X, "columns"):
        cells = np.asarray(X, dtype=object)
        if cells.ndim != 2:
            # Only the shape is at fault, whatever the cells hold.
            inputs.matrix(X if cells.ndim == 1 and np.ndim(cells[:1].tolist()) > 1 else cells == 0)
        return pd.DataFrame(cells).infer_objects()
    if 0 in X.shape:
        inputs.matrix(np.empty(X.shape))
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X), columns=X.columns)


def _indicated(levels: Names) -> Names:
    # A lone level stays as a constant column, for the model to report.
    return levels[1:] or levels


def label(value: Any) -> str:
    """One spelling for 2, 2.0 and "2 "."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return " ".join(unicodedata.normalize("NFC", str(int(value) if whole else value)).split())


def factorise(column: "pd.Series", name: str) -> tuple[np.ndarray, Names]:
    """Each row's level, and the levels in order: a categorical's own, or else sorted."""
    import pandas as pd

    codes, values = pd.factorize(column, sort=True)
    spellings = [label(value) for value in values]
    levels = tuple(dict.fromkeys(spellings))
    if not isinstance(column.dtype, pd.CategoricalDtype) and all(
        isinstance(v, str) for v in values
    ):
        levels = tuple(sorted(levels))
    code = {level: j for j, level in enumerate(levels) if level}
    # pandas codes a missing value as -1, which picks the last entry.
    found = np.array([*(code.get(spelling, np.nan) for spelling in spellings), np.nan])[codes]
    checked = inputs.numeric(pd.Series(found, column.index, name=column.name), name)
    return checked.astype(int), levels


def are_numbers(levels: Names) -> np.ndarray:
    """Whether each level spells a number."""
    import pandas as pd

    return pd.to_numeric(pd.Series(levels), errors="coerce").notna().to_numpy()


def _levels(column: "pd.Series", declared: bool) -> Names | None:
    """A column's levels, or None if it holds numbers."""
    import pandas as pd

    name = repr(str(column.name))
    declared = declared or isinstance(column.dtype, pd.CategoricalDtype)
    if not declared and column.dtype.kind in "mMc":
        raise ValueError(f"Column {name} holds {column.dtype} values. Convert them to numbers.")
    if not declared and column.dtype.kind in "biuf":
        return None
    codes, levels = factorise(column, "X")
    if not declared:
        is_number = are_numbers(levels)
        if is_number.all():
            return None
        if is_number[codes].mean() >= 0.5 or is_number.mean() > 0.5:
            row = int(np.argmin(is_number[codes]))
            raise ValueError(
                f"Column {name} holds numbers, but has the text {levels[codes[row]][:60]!r} in "
                f"{column.index.name or 'row'} {column.index[row]}. Correct it, drop the column, "
                "or name it as categorical."
            )
        if len(levels) > _FEW_LEVELS and all(map(_AMOUNT.fullmatch, levels)):
            raise ValueError(
                f"Column {name} holds numbers with units, such as {levels[0][:60]!r}. Remove the "
                "units, drop the column, or name it as categorical."
            )
    if len(levels) > min(max(_FEW_LEVELS, len(column) // 2), _MOST_LEVELS):
        raise ValueError(
            f"Column {name} has {len(levels):,} different values in {len(column):,} rows, too many "
            "for a category. Drop it if it is an id or a date, or merge its rare values."
        )
    spelling: dict[str, str] = {}
    for level in () if declared else levels:
        plain = unicodedata.normalize("NFKC", level).casefold().strip(" .,;")
        if (other := spelling.setdefault(plain, level)) != level:
            raise ValueError(
                f"Column {name} has both {other!r} and {level!r}. Spell them alike or, if they "
                "really differ, name the column as categorical."
            )
    return levels


def _block(column: "pd.Series", levels: Names | None) -> np.ndarray:
    """One feature's encoded columns."""
    if levels is None:
        return inputs.numeric(column, "X")
    codes, found = factorise(column, "X")
    if unseen := [repr(level) for level in found if level not in levels]:
        raise ValueError(
            f"Column {str(column.name)!r} has {listed(unseen)}, which the fit has not seen. "
            f"Its levels are {listed(list(map(repr, levels)))}."
        )
    return (np.array(found)[:, None] == np.array(_indicated(levels)))[codes].astype(np.float64)
