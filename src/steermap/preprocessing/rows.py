"""Samples and blocks of rows, which bound the cost of a step on a large matrix."""

import numpy as np
from scipy import sparse

from steermap.validation.matrix import Array, Matrix
from steermap.validation.parameters import Seed, as_generator, check_whole

# Enough rows to find the direction of a cell type that is one in a thousand.
MAX_FITTED_ROWS = 50_000
# 8 MB as float32: small beside the data, and large beside the overhead of a block.
_BLOCK_VALUES = 1 << 21
# Enough for stable medians and standard deviations, at a cost of some milliseconds.
_SAMPLE_CELLS = 1 << 20


def block_rows(matrix: Matrix) -> int:
    """Return how many rows hold about one block of stored values."""
    return max(1, _BLOCK_VALUES * int(matrix.shape[0]) // max(int(matrix.size), 1))


def sparse_rows(matrix: Matrix, start: int, stop: int, dtype: np.dtype | type) -> Matrix:
    """Return a copy of some rows, in CSR form with each row's columns in order."""
    rows = sparse.csr_array(matrix[start:stop].astype(dtype))
    rows.sum_duplicates()
    return rows


def choose_rows(n_rows: int, size: int, seed: Seed = 0) -> Array:
    """Return the sorted numbers of `size` random rows, or of all rows if there are no more."""
    size = min(n_rows, check_whole("the sample's size", size))
    return np.sort(as_generator(seed).choice(n_rows, size, replace=False))


def sample_rows(matrix: Matrix, size: int | None = None) -> Matrix:
    """Return all the rows of a small matrix, or a fixed random sample of a large one."""
    size = size or max(_SAMPLE_CELLS // matrix.shape[1], 1000)
    return matrix if matrix.shape[0] <= size else matrix[choose_rows(matrix.shape[0], size)]
