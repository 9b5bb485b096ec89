"""Join feature columns into one matrix, and find its missing values."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
import polars as pl
from scipy import sparse

from steermap.preprocessing.rows import sample_rows
from steermap.runtime.arguments import argument
from steermap.runtime.threads import run_chunks
from steermap.runtime.wording import counted, row_name
from steermap.tables.columns.numbers import CellError, column_numbers, column_vectors
from steermap.tables.table import require_table_memory
from steermap.validation.matrix import Array, Matrix

# 2 MB as float64, so that transposing a piece stays within the cache.
_PIECE_CELLS = 1 << 18
# Squares of larger values, summed over a row, overflow.
_MAX_VALUE = 1e150


def feature_names(features: Sequence[str], widths: Mapping[str, int]) -> list[str]:
    """Return one name per matrix column. A vector column gives several."""
    names: list[str] = []
    for name in features:
        names += [f"{name}[{item}]" for item in range(widths[name])] if name in widths else [name]
    return names


def feature_matrix(
    columns: Sequence[pl.Series], widths: Mapping[str, int], decimal: str | None, first_row: int = 0
) -> Array:
    """Return the columns side by side, with NaN for missing values."""
    n_cells = len(columns[0]) * sum(widths.get(column.name, 1) for column in columns)
    require_table_memory(8 * n_cells, f"a matrix of {n_cells:,} numbers")
    parts = []
    for vectors, run in groupby(columns, lambda column: column.name in widths):
        if vectors:
            parts += [column_vectors(column, widths[column.name], first_row) for column in run]
        else:
            numbers = [column_numbers(column, decimal, first_row) for column in run]
            parts.append(_by_rows(pl.DataFrame(numbers)))
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def _by_rows(frame: pl.DataFrame) -> Array:
    """Copy to row-major order. NumPy's memory has cheaper page faults than Polars' own."""
    single = all(dtype == pl.Float32 for dtype in frame.dtypes)
    matrix = np.empty(frame.shape, np.float32 if single else np.float64)

    def copy(start: int, stop: int) -> None:
        matrix[start:stop] = frame[start:stop].to_numpy(order="c")

    run_chunks(copy, frame.height, max(_PIECE_CELLS // frame.width, 1000))
    return matrix


def find_missing(matrix: Matrix, names: Sequence[str], first_row: int = 0) -> Array | None:
    """Return a mask of the missing values, or None if there are none. Infinity is an error."""
    values = matrix.data if sparse.issparse(matrix) else matrix
    with np.errstate(all="ignore"):
        if float(np.vdot(values, values)) < _MAX_VALUE**2:  # One quick pass clears most data.
            return None
    if sparse.issparse(matrix):
        if np.all(np.abs(values) <= np.float64(_MAX_VALUE)):
            return None
        raise ValueError(
            f"the sparse matrix holds NaN, infinity or a value beyond {_MAX_VALUE:g}. Replace them."
        )
    if (huge := np.abs(matrix) > np.float64(_MAX_VALUE)).any():
        row, column = divmod(int(huge.argmax()), huge.shape[1])
        raise CellError(
            f"{row_name(first_row + row)} of column {names[column]!r} holds "
            f"{matrix[row, column]:g}, which is too large for distances. Correct or empty the cell."
        )
    missing = np.isnan(matrix)
    return missing if missing.any() else None


def missing_values_error(
    missing: Array, names: Sequence[str], first_row: int, can_impute: bool
) -> ValueError:
    advice = f", or pass {argument('missing', 'median')}" if can_impute else ""
    row, column = divmod(int(missing.argmax()), missing.shape[1])
    return ValueError(
        f"{counted(int(missing.sum()), 'missing value')}, the first in "
        f"{row_name(first_row + row)} "
        f"of column {names[column]!r}. Fill them in{advice}."
    )


def column_medians(matrix: Array, missing: Array | None) -> Array:
    """Exact for columns with missing values. For the others, a sample of the rows is used."""
    medians = np.median(sample_rows(matrix), axis=0)
    if missing is not None:
        for column in np.flatnonzero(missing.any(axis=0)):
            present = matrix[~missing[:, column], column]
            medians[column] = np.median(present) if len(present) else 0
    return medians
