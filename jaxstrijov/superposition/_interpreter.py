"""One compiled program evaluates any population: formulas are its data, not its code.

A formula becomes instructions for a register machine, whose memory has a row for each leaf and then
the registers. Only operations cost an instruction, because leaves and constants are read in place.
"""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np

from jaxstrijov import batch
from jaxstrijov._base import callers, inputs
from jaxstrijov._base.results import Result, static
from jaxstrijov.superposition._formula import Formula
from jaxstrijov.superposition._primitives import Primitive

# Programs are padded to one of these lengths, so that a search seldom compiles twice.
_WIDTHS = (16, 64, 256)
# Enough for any 16 nodes of one or two arguments, and for most larger formulas.
_REGISTERS = 6
# A CPU takes so many formulas at a time, or as many as fill so many values. With any other number
# of formulas in a call, it would compile again.
_CHUNK_FORMULAS, _CHUNK_VALUES = 64, 1 << 18

# Operation 0 copies its operand. It ends a formula that is one leaf, and pads the others.
_COPY = Primitive("copy", jnp.asarray)


class Programs(Result):
    """Formulas as arrays. A pytree, which passes through `jit`; `Grammar.encode` makes one.

    Attributes:
        instructions: [formula, step, field]: an operation, the row that it writes, then its
            operands. An operand is a row of memory, or -1 - j for constant j.
        steps: [formula], the instructions that are not padding.
        constants: [formula, j], from left to right in each formula, then zeros.
        leaves: The names of X's columns.
        operations: What an instruction's first field indexes.
        registers: The rows of memory after the leaves.
    """

    instructions: callers.Array
    steps: callers.Array
    constants: callers.Array
    leaves: tuple[str, ...] = static()
    operations: tuple[Primitive, ...] = static()
    registers: int = static()

    def with_constants(self, constants: callers.Array) -> "Programs":
        """The same programs with other constants: the way to differentiate with respect to them."""
        return dataclasses.replace(self, constants=constants)


def encode(
    formulas: Sequence[Formula], leaves: tuple[str, ...], primitives: tuple[Primitive, ...]
) -> Programs:
    """Compile checked formulas. Primitives beyond the grammar's own are added as needed."""
    used = {n.name: n for formula in formulas for n in formula.nodes if isinstance(n, Primitive)}
    extra = sorted(used.keys() - {primitive.name for primitive in primitives})
    table = (*primitives, *(used[name] for name in extra))
    codes = {primitive.name: code for code, primitive in enumerate(table, 1)}
    rows = {name: row for row, name in enumerate(leaves)}
    fields = 2 + max(primitive.arity for primitive in table)
    largest = max(formula.size for formula in formulas)
    width = next(width for width in _WIDTHS if width >= largest)

    flat: list[int] = []
    steps, constants = [], np.zeros((len(formulas), width))
    for index, formula in enumerate(formulas):
        program, numbers = _assemble(formula, rows, codes, fields)
        flat += program
        steps.append(len(program) // fields)
        constants[index, : len(numbers)] = numbers
    instructions = np.full((len(formulas), width, fields), len(leaves), np.int32)
    instructions[..., 0] = 0
    instructions[np.arange(width) < np.array(steps)[:, None]] = np.reshape(flat, (-1, fields))
    beyond = int(instructions[..., 1].max()) - len(leaves)
    registers = _REGISTERS if beyond < _REGISTERS else 1 << beyond.bit_length()
    return Programs(
        instructions, np.array(steps, np.int32), constants, leaves, (_COPY, *table), registers
    )


def _assemble(
    formula: Formula, rows: Mapping[str, int], codes: Mapping[str, int], fields: int
) -> tuple[list[int], tuple[float, ...]]:
    """Flat instructions that leave the formula's value in the first register, and its constants."""
    constants, program, operands = formula.constants, list[int](), list[int]()
    constant, first = -len(constants), len(rows)
    free = first
    # Read backwards, a node follows its arguments, and the registers are used as a stack.
    for node in reversed(formula.nodes):
        if isinstance(node, str):
            operands.append(rows[node])
        elif isinstance(node, float):
            operands.append(constant)
            constant += 1
        else:
            reads = [0] * (fields - 2)
            for argument in range(node.arity):
                reads[argument] = operand = operands.pop()
                free -= operand >= first
            program += (codes[node.name], free, *reads)
            operands.append(free)
            free += 1
    return program or [0, first, *operands * (fields - 2)], constants


def evaluate(programs: Programs, X: Any) -> callers.Array:
    """Every formula's value on every row.

    It compiles once for a shape of X, whatever the formulas are. With JAX arguments it works under
    `jit` and `vmap`, and has derivatives of any order in X and in `programs.constants`.

    Args:
        programs: From `Grammar.encode`.
        X: [row, leaf], in the grammar's order. A DataFrame's columns are taken by name.

    Returns:
        [formula, row]. Outside a formula's domain its value is NaN or infinite.

    >>> from jaxstrijov import superposition
    >>> grammar = superposition.Grammar(["x", "y"])
    >>> superposition.evaluate(grammar.encode(["x / y", "sqrt(x) + 1"]), [[4, 2], [9, 0]])
    array([[ 2., inf],
           [ 3.,  4.]])
    """
    X = leaf_columns(programs, X)
    if callers.from_jax(X):
        return _evaluate(programs, X)
    padded, count = inputs.pad_rows(X), len(programs.steps)
    if batch.on_cpu():
        rows, chunk = 1, min(max(_CHUNK_VALUES // len(padded), 1), _CHUNK_FORMULAS)
        # Padding has no steps, where the driver's own would repeat the last formula.
        programs = jax.tree.map(lambda leaf: _padded(leaf, -count % chunk), programs)
    else:
        # Side by side, each formula has a memory of its own.
        rows, chunk = X.shape[1] + programs.registers, None
    values = batch.map(
        _evaluate,
        programs,
        padded,
        item_bytes=8 * len(padded) * rows,
        vectorised=True,
        chunk=chunk,
        label="Formulas",
    )
    return values[:count, : len(X)]


def _padded(array: np.ndarray, rows: int) -> np.ndarray:
    return np.concatenate([array, np.zeros((rows, *array.shape[1:]), array.dtype)])


def leaf_columns(programs: Programs, X: Any) -> callers.Array:
    """X as a checked array with a column for each leaf."""
    leaves = programs.leaves
    if (names := inputs.column_names(X)) is not None:
        if missing := [leaf for leaf in leaves if leaf not in names]:
            raise ValueError(f"X has no column {missing[0]!r}, which is a leaf of the grammar.")
        X = X.iloc[:, [names.index(leaf) for leaf in leaves]]
    X = inputs.matrix(X, programs)
    if callers.from_jax(X):
        chex.assert_shape(X, (None, len(leaves)))
    elif X.shape[1] != len(leaves):
        raise ValueError(f"X needs a column for each of {len(leaves)} leaves, not {X.shape[1]}.")
    return X


@jax.jit
def _evaluate(programs: Programs, X: jax.Array) -> jax.Array:
    return _differentiable(programs.with_constants(programs.constants.astype(X.dtype)), X)


@jax.custom_jvp
def _differentiable(programs: Programs, X: jax.Array) -> jax.Array:
    return run(programs, X, side_by_side=not batch.on_cpu())


@_differentiable.defjvp
def _tangent(primals: tuple[Programs, jax.Array], tangents: tuple[Programs, jax.Array]) -> Any:
    """Reverse mode needs loops of a fixed length, so derivatives run the padding too."""
    programs, X = primals

    def values(constants: jax.Array, X: jax.Array) -> jax.Array:
        return run(programs.with_constants(constants), X, with_padding=True)

    return jax.jvp(values, (programs.constants, X), (tangents[0].constants, tangents[1]))


def run(
    programs: Programs, X: jax.Array, *, side_by_side: bool = False, with_padding: bool = False
) -> jax.Array:
    """Run the machine: on a CPU one formula after another, so that a step is a real branch."""
    width = programs.instructions.shape[1]
    blank = jnp.concatenate([X.T, jnp.zeros((programs.registers, len(X)), X.dtype)])
    branches = [functools.partial(_operate, operation) for operation in programs.operations]

    def formula(memory: jax.Array, program: Programs) -> tuple[jax.Array, jax.Array]:
        def step(number: jax.Array, memory: jax.Array) -> jax.Array:
            instruction = program.instructions[number]
            value = jax.lax.switch(instruction[0], branches, memory, instruction, program.constants)
            return jax.lax.dynamic_update_index_in_dim(memory, value, instruction[1], 0)

        memory = jax.lax.fori_loop(0, width if with_padding else program.steps, step, memory)
        return memory, memory[X.shape[1]]

    if side_by_side:
        return jax.vmap(lambda program: formula(blank, program)[1])(programs)
    return jax.lax.scan(formula, blank, programs)[1]


def _operate(
    operation: Primitive, memory: jax.Array, instruction: jax.Array, constants: jax.Array
) -> jax.Array:
    # An index out of range is clamped, and the other side of the `where` is then the one taken.
    at = functools.partial(
        jax.lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False
    )

    def read(operand: jax.Array) -> jax.Array:
        return jnp.where(operand < 0, at(constants, -1 - operand), at(memory, operand))

    value = operation.function(*(read(instruction[2 + j]) for j in range(operation.arity)))
    return value.astype(memory.dtype)
