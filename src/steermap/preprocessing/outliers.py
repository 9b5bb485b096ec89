"""Set aside extreme cells, such as a code for a missing value, before columns are measured.

Columns may have different units here, so each cell is compared with its own column.
"""

import numpy as np
from scipy import sparse

from steermap.preprocessing.rows import sample_rows
from steermap.validation.matrix import Array, Matrix

# A cell is extreme if it lies beyond a gap this many times the range of the values before it.
_MAX_GAP = 10
# More cells than this share are a group. In a column that is mostly one value, far fewer are.
_MAX_SHARE, _MAX_SHARE_IF_FLAT = 0.1, 0.01
_MIN_ROWS = 10


def without_extreme_cells(matrix: Matrix) -> Matrix:
    """Return the matrix itself, or a copy with each extreme cell at its column's median."""
    if matrix.shape[0] < _MIN_ROWS:
        return matrix
    if sparse.issparse(matrix):
        return _sparse_without_extremes(matrix)
    low, high = _inner_range(np.sort(sample_rows(matrix), axis=0))
    # A column that is mostly one value has no range of its own, so it borrows the widest.
    units = np.where(high > low, high - low, np.max(high - low))
    reach = np.maximum(matrix.max(axis=0) - high, low - matrix.min(axis=0))
    cleaned = matrix
    for column in np.flatnonzero((reach > _MAX_GAP * units) & (units > 0)):
        values = matrix[:, column]
        if (extreme := _are_extreme(values, units[column])).any():
            cleaned = matrix.copy() if cleaned is matrix else cleaned
            cleaned[extreme, column] = np.median(values[~extreme])
    return cleaned


def _sparse_without_extremes(matrix: Matrix) -> Matrix:
    columns = sparse.csc_array(matrix, copy=True)
    unit = float(np.median(np.abs(columns.data))) if columns.nnz else 0.0
    for column in np.flatnonzero(abs(columns).max(axis=0).toarray() > _MAX_GAP * unit):
        stored = columns.data[columns.indptr[column] : columns.indptr[column + 1]]
        values = np.pad(stored, (0, matrix.shape[0] - len(stored)))
        stored[_are_extreme(values, unit)[: len(stored)]] = 0
    return columns


def _inner_range(ordered: Array) -> Array:
    n_outer = int(_MAX_SHARE * len(ordered))
    return ordered[[n_outer, -1 - n_outer]].astype(np.float64)


def _are_extreme(values: Array, unit: float) -> Array:
    extreme = np.zeros(len(values), bool)
    for signed in values.astype(np.float64), -values.astype(np.float64):
        ordered = np.sort(signed)
        low, high = _inner_range(ordered)
        n_outer = max(int((_MAX_SHARE if high > low else _MAX_SHARE_IF_FLAT) * len(values)), 1)
        tail = ordered[-1 - n_outer :]
        ranges = np.maximum(tail[:-1] - low, 0 if high > low else unit)
        if len(gaps := np.flatnonzero(np.diff(tail) > _MAX_GAP * ranges)):
            extreme |= signed > tail[gaps[0]]
    return extreme
