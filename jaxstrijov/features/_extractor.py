"""From objects to a design matrix, with everything learnt beforehand."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import scipy.sparse

from jaxstrijov import batch
from jaxstrijov._base import callers
from jaxstrijov._base.text import listed
from jaxstrijov.features import _blocks, _defaults, _objects, _targets
from jaxstrijov.features._blocks import Block
from jaxstrijov.features._defaults import Primitives
from jaxstrijov.features._frame import Learnt, Parameters, Primitive, Target
from jaxstrijov.features._objects import Field, Fields

# Objects are padded and transformed a slab at a time, of about this many numbers. The allocator
# reuses buffers of this size, where larger ones cost fresh pages. A GPU needs far more to be busy.
_SLAB_CELLS, _DEVICE_SLAB_CELLS = 2**22, 2**27
# What a block of text is taken to hold for each object.
_SPARSE_CELLS = 256
_KINDS = {
    "series": ("series",),
    "text": ("text",),
    "numbers": ("number",),
    "table": ("number", "category"),
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Extractor:
    """Primitives and what they have learnt. `features.extractor` and `features.fit` make one."""

    blocks: tuple[Block, ...]

    @functools.cached_property
    def schema(self) -> tuple[Field, ...]:
        """The fields that it reads."""
        return tuple(dict.fromkeys(field for block in self.blocks for field in block.fields))

    @functools.cached_property
    def columns(self) -> tuple[str, ...]:
        """The features' names. With several fields, a series or text gives its name to its own."""
        return tuple(
            f"{block.fields[0].name}: {name}"
            if len(self.schema) > 1 and block.primitive.takes in ("series", "text")
            else name
            for block in self.blocks
            for name in block.learnt.columns
        )

    @property
    def spans(self) -> list[slice]:
        """Where each block stands among the columns."""
        ends = np.cumsum([len(block.learnt.columns) for block in self.blocks]).tolist()
        return list(map(slice, [0, *ends], ends))

    @property
    def parameters(self) -> list[Parameters]:
        """What gradients can tune: a dictionary of arrays for each block."""
        return [dict(block.learnt.parameters) for block in self.blocks]

    def with_parameters(self, parameters: Sequence[Parameters]) -> "Extractor":
        """The same extractor with other values for `parameters`."""
        blocks = []
        for block, own in zip(self.blocks, self._checked(parameters), strict=True):
            own = {key: np.array(value, np.float64) for key, value in own.items()}
            learnt = dataclasses.replace(block.learnt, parameters=own)
            blocks.append(dataclasses.replace(block, learnt=learnt))
        return Extractor(tuple(blocks))

    def transform(
        self,
        objects: Any,
        parameters: Sequence[Parameters] | None = None,
        *,
        training: bool = False,
    ) -> Any:
        """The design matrix [object, column]. A row depends on its own object alone.

        Args:
            objects: As in `features.fit`.
            parameters: Values to use in place of `self.parameters`.
            training: These are the training objects, in their order, and you will fit a model of
                your own to them. Weight of evidence then gives its cross-fitted rows.

        Returns:
            A NumPy array, of float32 if `kernels` or `dilated_shapelets` take part, or a SciPy
            sparse array if there is text. If the series or the parameters are JAX arrays, it is a
            JAX array, and differentiable in them.
        """
        fields = _objects.read(objects, self.schema)
        parameters = self.parameters if parameters is None else self._checked(parameters)
        if callers.from_jax(list(fields.values()), parameters):
            parts = _blocks.matrices(self.blocks, fields, parameters)
            parts = self._cross_fitted(parts, slice(None), fields) if training else parts
            if any(map(scipy.sparse.issparse, parts)):
                raise ValueError("Text features are sparse, so they need NumPy arguments.")
            return jnp.concatenate(parts, axis=1)
        sparse, dense = [], None
        for rows, parts in self.slabs(fields, parameters, training):
            if any(map(scipy.sparse.issparse, parts)):
                sparse.append(scipy.sparse.hstack([*map(scipy.sparse.csr_array, parts)], "csr"))
                continue
            if dense is None:
                single = any(part.dtype == np.float32 for part in parts)
                shape = _objects.count(fields), self.spans[-1].stop
                dtype = np.dtype(np.float32 if single else np.float64)
                needed = shape[0] * shape[1] * dtype.itemsize
                batch.require_memory(needed, f"The design of {shape[0]:,} objects", on_host=True)
                dense = np.empty(shape, dtype)
            for span, part in zip(self.spans, parts, strict=True):
                dense[rows, span] = part
        return scipy.sparse.vstack(sparse, "csr") if sparse else dense

    def design_frame(self, objects: Any, *, training: bool = False) -> pd.DataFrame:
        """`transform` with the objects' and columns' names. A sparse one lists its entries."""
        design = self.transform(objects, training=training)
        index = _objects.index_of(objects, design.shape[0])
        if not scipy.sparse.issparse(design):
            return pd.DataFrame(np.asarray(design), index, list(self.columns), copy=False)
        entries = design.tocoo()
        names = np.array(self.columns, object)[entries.col]
        return pd.DataFrame({"feature": names, "value": entries.data}, index[entries.row])

    def to_frame(self) -> pd.DataFrame:
        """A row for each block: its primitive, the fields that it reads, and its columns."""
        rows = [
            (b.primitive.name, listed([field.name for field in b.fields]), len(b.learnt.columns))
            for b in self.blocks
        ]
        return pd.DataFrame(rows, columns=["primitive", "fields", "columns"])

    def slabs(
        self, fields: Fields, parameters: Sequence[Parameters], training: bool = False
    ) -> Iterator[tuple[slice, list[Any]]]:
        """Each block's matrix for one run of objects after another, which bounds the memory."""
        cells = sum(field.channels * field.longest for field in self.schema) + sum(
            min(len(block.learnt.columns), _SPARSE_CELLS)
            if block.primitive.takes == "text"
            else len(block.learnt.columns)
            for block in self.blocks
        )
        total = _objects.count(fields)
        # On a GPU, equal slabs share their compiled programs.
        most = _SLAB_CELLS if batch.on_cpu() else _DEVICE_SLAB_CELLS
        size = -(-total // -(-total * cells // most))
        for start in range(0, total, size):
            rows = slice(start, start + size)
            parts = _blocks.matrices(self.blocks, _objects.take(fields, rows), parameters, start)
            yield rows, self._cross_fitted(parts, rows, fields) if training else parts

    def _cross_fitted(self, parts: list[Any], rows: slice, fields: Fields) -> list[Any]:
        stand_ins = [block.learnt.training for block in self.blocks]
        if any(own is not None and len(own) != _objects.count(fields) for own in stand_ins):
            raise ValueError(
                "training=True needs all the training objects, and a model that was not loaded "
                "from a file, which holds no cross-fitted rows."
            )
        return [p if own is None else own[rows] for p, own in zip(parts, stand_ins, strict=True)]

    def _checked(self, parameters: Sequence[Parameters]) -> Sequence[Parameters]:
        wanted = jax.tree.map(np.shape, self.parameters)
        if jax.tree.map(np.shape, list(parameters)) != wanted:
            raise ValueError(f"parameters must be arrays with the shapes {wanted}.")
        return parameters

    def _repr_html_(self) -> str:
        return self.to_frame()._repr_html_()

    def __repr__(self) -> str:
        names = listed(list(dict.fromkeys(block.primitive.name for block in self.blocks)))
        return f"Extractor({self.spans[-1].stop:,} columns from {names})"


def extractor(
    objects: Any,
    y: Any = None,
    primitives: Primitives = None,
    seed: int | jax.Array = 0,
    *,
    task: str | None = None,
) -> Extractor:
    """Learn the primitives' vocabularies and fit no model. The arguments are those of `fit`.

    Only weight of evidence and the search for formulas need y.

    >>> from jaxstrijov import features
    >>> found = features.extractor([[1, 2, 6], [0, 2, 4, 6]], primitives=[features.trend()])
    >>> found.columns[0], found.transform([[0, 3, 6, 9, 12]])[0, 0].round(6).item()
    ('slope', 3.0)
    """
    fields, schema = read_training(objects, y)
    target = None if y is None else _targets.read_target(y, _objects.count(fields), task)
    return learn(fields, schema, target, primitives, seed)


def read_training(objects: Any, y: Any) -> tuple[Fields, tuple[Field, ...]]:
    """The fields and their kinds, as NumPy data."""
    fields, schema = _objects.first_read(objects)
    _objects.check_aligned(objects, y)
    if callers.is_traced(list(fields.values())):
        raise ValueError("A vocabulary cannot be learnt under jit, vmap or grad. Learn it first.")
    if callers.from_jax(list(fields.values())):
        return _objects.first_read(_objects.Known(_on_host(fields), schema))
    return fields, schema


def _on_host(fields: Fields) -> Fields:
    """The same fields without JAX arrays."""
    return {name: np.asarray(x) if isinstance(x, jax.Array) else x for name, x in fields.items()}


def learn(
    fields: Fields,
    schema: tuple[Field, ...],
    target: Target | None,
    primitives: Primitives,
    seed: int | jax.Array,
) -> Extractor:
    """Let each primitive learn from the fields that it takes."""
    if primitives is None:
        primitives = _defaults.choose(schema, _objects.count(fields), target is not None)
    blocks = []
    for number, primitive in enumerate(_defaults.resolved(primitives)):
        for turn, own in enumerate(_assigned(primitive, schema)):
            objects = _blocks.view(primitive, [field.name for field in own], fields)
            learnt = primitive.learn(_targets.generator_of(seed, number, turn), objects, target)
            if primitive.takes == "series":
                _blocks.check_lengths(primitive.name, learnt.least_length, objects)
            if len(learnt.columns):
                blocks.append(Block(primitive, own, _tidied(learnt)))
    if not blocks:
        raise ValueError("The primitives found no feature: the objects are empty or too few.")
    return Extractor(tuple(blocks))


def _assigned(primitive: Primitive, schema: tuple[Field, ...]) -> list[tuple[Field, ...]]:
    """The groups of fields from which a primitive makes a block each."""
    kinds = _KINDS[primitive.takes]
    chosen = [field for field in schema if field.kind in kinds]
    if primitive.fields:
        # Whether words are categories or text is a guess, which naming the field overrules.
        worded = ("category", "text") if primitive.takes in ("text", "table") else ()
        usable = {field.name: field for field in schema if field.kind in (*kinds, *worded)}
        chosen = [usable[name] for name in primitive.fields if name in usable]
    if len(chosen) < max(len(primitive.fields), 1):
        among = f" in {listed(list(map(repr, primitive.fields)))}" if primitive.fields else ""
        hint = _objects.SERIES_IN_ROWS if "series" in kinds else "A table must be a DataFrame."
        raise ValueError(
            f"The primitive {primitive.name} takes {primitive.takes}{among}, but the objects have "
            f"{listed([f'{field.name!r} ({field.kind})' for field in schema])}. Choose another "
            f"primitive or field. {hint}"
        )
    return [(f,) for f in chosen] if primitive.takes in ("series", "text") else [tuple(chosen)]


def _tidied(learnt: Learnt) -> Learnt:
    """Plain NumPy and Python values, which can be saved."""
    vocabulary = {
        key: np.asarray(value) if isinstance(value, jax.Array | np.generic) else value
        for key, value in learnt.vocabulary.items()
    }
    parameters = {key: np.array(value, np.float64) for key, value in learnt.parameters.items()}
    columns = tuple(map(str, learnt.columns))
    return dataclasses.replace(
        learnt, columns=columns, vocabulary=vocabulary, parameters=parameters
    )
