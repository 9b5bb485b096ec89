"""Feature columns as one matrix, and the gaps in it."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NoReturn

import numpy as np
import polars as pl
from scipy import sparse

from steermap.runtime.memory import require_memory
from steermap.runtime.threads import run_chunks
from steermap.tables.columns.numbers import column_numbers, column_vectors
from steermap.tables.table import counted
from steermap.validation.matrix import Array, Matrix

SMALLER = "Use fewer rows or columns, or save the data as Parquet and map it with --fit-sample."
_PIECE_CELLS = 1 << 18
_SAMPLE_CELLS = 1 << 20
# Squares of larger values, summed over a row, overflow.
_LARGEST = 1e150


def feature_names(features: Sequence[str], widths: Mapping[str, int]) -> list[str]:
    """One name a matrix column: a vector column gives several."""
    names: list[str] = []
    for name in features:
        names += [f"{name}[{item}]" for item in range(widths[name])] if name in widths else [name]
    return names


def feature_matrix(
    columns: Sequence[pl.Series], widths: Mapping[str, int], decimal: str | None, first_row: int = 0
) -> Array:
    """The columns side by side, with NaN for what is missing."""
    n_cells = len(columns[0]) * sum(widths.get(column.name, 1) for column in columns)
    require_memory(8 * n_cells, f"a matrix of {n_cells:,} numbers", SMALLER)
    parts = []
    for vectors, run in groupby(columns, lambda column: column.name in widths):
        if vectors:
            parts += [column_vectors(column, widths[column.name], first_row) for column in run]
        else:
            numbers = [column_numbers(column, decimal, first_row) for column in run]
            parts.append(_by_rows(pl.DataFrame(numbers)))
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def _by_rows(frame: pl.DataFrame) -> Array:
    """In pieces that fit the cache, into NumPy's memory, which is quicker to touch than Polars'."""
    single = all(dtype == pl.Float32 for dtype in frame.dtypes)
    matrix = np.empty(frame.shape, np.float32 if single else np.float64)

    def copy(start: int, stop: int) -> None:
        matrix[start:stop] = frame[start:stop].to_numpy(order="c")

    run_chunks(copy, frame.height, max(_PIECE_CELLS // frame.width, 1000))
    return matrix


def find_gaps(matrix: Matrix, names: Sequence[str], first_row: int = 0) -> Array | None:
    """Where values are missing, or None if none is. Infinite values are an error."""
    values = matrix.data if sparse.issparse(matrix) else matrix
    with np.errstate(all="ignore"):
        if np.isfinite(np.vdot(values, values)):  # One quick pass clears most data.
            return None
    if sparse.issparse(matrix):
        raise ValueError("the sparse matrix holds NaN or infinite values. Replace them.")
    if (huge := np.abs(matrix) > np.float64(_LARGEST)).any():
        row, column = divmod(int(huge.argmax()), huge.shape[1])
        raise ValueError(
            f"row {first_row + row + 1:,} of column {names[column]!r} holds "
            f"{matrix[row, column]:g}, from which no distance can be taken. "
            "Correct or empty the cell, or leave the column out with --exclude."
        )
    gaps = np.isnan(matrix)
    return gaps if gaps.any() else None


def refuse_gaps(gaps: Array, names: Sequence[str], first_row: int = 0) -> NoReturn:
    row, column = divmod(int(gaps.argmax()), gaps.shape[1])
    raise ValueError(
        f"{counted(int(gaps.sum()), 'missing value')}, the first in row {first_row + row + 1:,} "
        f"of column {names[column]!r}. Fill them in, or for features pass --missing median."
    )


def sample_rows(matrix: Array) -> Array:
    """All the rows of a small matrix, and of a large one a fixed draw from its whole length."""
    size = max(_SAMPLE_CELLS // matrix.shape[1], 1000)
    if len(matrix) <= size:
        return matrix
    return matrix[np.sort(np.random.default_rng(0).choice(len(matrix), size, replace=False))]


def column_medians(matrix: Array, gaps: Array | None) -> Array:
    """Exact in the columns that have gaps. The others' may come from a sample of the rows."""
    medians = np.median(sample_rows(matrix), axis=0)
    if gaps is not None:
        for column in np.flatnonzero(gaps.any(axis=0)):
            present = matrix[~gaps[:, column], column]
            medians[column] = np.median(present) if len(present) else 0
    return medians
