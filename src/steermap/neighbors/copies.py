"""Find equal rows by a 64-bit hash, which is the same for dense and sparse storage."""

import numpy as np
from scipy import sparse

from steermap.runtime.hashing import mix
from steermap.runtime.jit import compiled
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array, Matrix


class RowFinder:
    def __init__(self, matrix: Matrix) -> None:
        # The first of each set of equal rows, in the order of their hashes.
        self._hashes, self.distinct, which = np.unique(
            hash_rows(matrix), return_index=True, return_inverse=True
        )
        self.firsts: Array = self.distinct[which]

    def find(self, queries: Matrix) -> Array:
        hashes = hash_rows(queries)
        at = np.minimum(np.searchsorted(self._hashes, hashes), len(self._hashes) - 1)
        return np.where(self._hashes[at] == hashes, self.distinct[at], -1)


def hash_rows(matrix: Matrix) -> Array:
    n_rows, n_columns = matrix.shape
    hashes = np.empty(n_rows, np.uint64)

    def work(start: int, stop: int) -> None:
        block = matrix[start:stop]
        if sparse.issparse(block):
            values, columns, starts = block.data, block.indices, block.indptr
        else:
            values, columns = block.ravel(), np.empty(0)
            starts = np.arange(stop - start + 1) * n_columns
        bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # No negative zero.
        _hash(bits, columns.astype(np.int64), starts.astype(np.int64), hashes[start:stop])

    run_chunks(work, n_rows, max(64, (1 << 18) // n_columns))
    return hashes


@compiled
def _hash(bits: Array, columns: Array, starts: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        sum_ = np.uint64(0)
        for at in range(starts[row], starts[row + 1]):
            column = columns[at] if len(columns) else at - starts[row]
            sum_ += mix(mix(bits[at], 0), column) * np.uint64(bits[at] != 0)
        hashes[row] = sum_
