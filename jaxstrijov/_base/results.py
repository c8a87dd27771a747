"""Results are frozen pytrees with named fields and a readable `repr`."""

import contextlib
import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

import jax
import numpy as np

from jaxstrijov._base.callers import is_key, is_traced
from jaxstrijov._base.status import Status

if TYPE_CHECKING:
    from jaxstrijov._base.reports import Report


def static(**options: Any) -> Any:
    """A field that is no array, such as column names. It must be hashable."""
    return dataclasses.field(metadata={"static": True}, **options)


@dataclass_transform(frozen_default=True, field_specifiers=(static,))
class Result:
    """Subclass this and list the fields, as in a dataclass.

    If `vmap` can return the result, say how many axes a field has without it, as in
    `class Fit(Result, axes={"status": 0})`.
    """

    _axes: ClassVar[Mapping[str, int]]

    def __init_subclass__(cls, axes: Mapping[str, int] | None = None) -> None:
        cls._axes = axes or {}
        dataclasses.dataclass(frozen=True, repr=False, eq=False)(cls)
        jax.tree_util.register_dataclass(cls)

    def __repr__(self) -> str:
        shown = (f"{name}={text}" for name, text in self._fields().items())
        return f"{type(self).__name__}({', '.join(shown)})"

    def _repr_html_(self) -> str:
        """In a notebook: its own table, or its fields if it has none, as a batch may not."""
        import pandas as pd

        if not is_traced(self):
            with contextlib.suppress(ValueError):
                if (table := self._notebook_table()) is not None:
                    return table._repr_html_()
        return pd.Series(self._fields(), name=type(self).__name__).to_frame().to_html()

    def _notebook_table(self) -> Any:
        return self.to_frame() if hasattr(self, "to_frame") else None

    def _is_batch(self) -> bool:
        return any(np.ndim(getattr(self, name)) > count for name, count in self._axes.items())

    def _single(self) -> Self:
        """This result in NumPy, for a table or a plot, which cannot show a batch."""
        if self._is_batch():
            raise ValueError("This is a batch. Take one with jax.tree.map(lambda a: a[0], batch).")
        return jax.tree.map(lambda leaf: np.asarray(leaf)[()], self)

    def _fields(self) -> dict[str, str]:
        public = (item for item in vars(self).items() if not item[0].startswith("_"))
        return {name: _describe(name, value) for name, value in public}


class Study(Result):
    """A result that prints as its report, in a terminal and in a notebook."""

    def report(self) -> "Report":
        """The tables and the findings in words."""
        raise NotImplementedError

    def __str__(self) -> str:
        return repr(self) if is_traced(self) or self._is_batch() else str(self.report())

    def _notebook_table(self) -> "Report":
        return self.report()


def _describe(name: str, value: Any) -> str:
    """Short arrays and tuples in full, long ones by their shape."""
    if isinstance(value, tuple) and len(value) > 12:
        return f"({value[0]!r}, ..., {value[-1]!r})"
    if not isinstance(value, np.ndarray | np.generic | jax.Array):
        return repr(value)
    if is_traced(value) or is_key(value) or value.size > 12:
        return f"{value.dtype}{list(value.shape)}"
    if name == "status" and value.ndim == 0:
        return Status(int(value)).name
    return np.array2string(np.asarray(value), precision=4, separator=", ").replace("\n", "")
