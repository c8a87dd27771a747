"""Sparse products as one fused gather and sum, four times faster on a CPU than JAX's BCSR."""

from typing import Any

import jax
import numpy as np

from jaxstrijov._base import inputs
from jaxstrijov._base.results import Result, static

# Longer runs waste more on the padding of short rows, and shorter ones more on adding up the runs.
_RUN = 16
# Fewer runs take no less time, so all small matrices share one program.
_FEWEST_RUNS = 2048


class Runs(Result):
    """A sparse matrix whose rows are cut into runs of equal length, filled up with zeros.

    Attributes:
        values: [run, entry]. The runs are padded to a bucket, so more entries rarely compile again.
        columns: Each value's column, [run, entry].
        owners: Each run's row, in ascending order.
        rows: How many the matrix has.
    """

    values: jax.Array
    columns: jax.Array
    owners: jax.Array
    rows: int = static()

    @classmethod
    def of(cls, matrix: Any) -> "Runs":
        """From a SciPy matrix. Call it in `callers.float64()`."""
        matrix = matrix.tocsr()
        rows, sizes = matrix.shape[0], np.diff(matrix.indptr)
        runs = -(-sizes // _RUN)
        # The padding goes to the last row, which keeps the owners in order.
        runs[-1] += inputs.bucket(max(int(runs.sum()), _FEWEST_RUNS)) - runs.sum()
        owners = np.repeat(np.arange(rows, dtype=np.int32), runs)
        place = np.arange(len(owners)) - (np.cumsum(runs) - runs)[owners]
        filled = np.arange(_RUN)[None] < (sizes[owners] - _RUN * place)[:, None]

        def cut(entries: np.ndarray, dtype: type) -> jax.Array:
            table = inputs.aligned_empty(filled.shape, np.dtype(dtype))
            table.fill(0)
            table[filled] = entries
            return jax.device_put(table)

        values, columns = cut(matrix.data, np.float64), cut(matrix.indices, np.int32)
        return cls(values, columns, jax.device_put(owners), rows)

    def __matmul__(self, dense: jax.Array) -> jax.Array:
        """The product with [column, fit]."""

        def term(entry: int) -> jax.Array:
            taken = dense.at[self.columns[:, entry]]
            return self.values[:, entry, None] * taken.get(
                mode="promise_in_bounds", wrap_negative_indices=False
            )

        # Written out, since JAX 0.12 would store every term before a `sum`, ten times slower.
        sums = sum(map(term, range(_RUN)))
        return jax.ops.segment_sum(
            sums, self.owners, self.rows, indices_are_sorted=True, mode="promise_in_bounds"
        )
