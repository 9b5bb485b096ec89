"""Concatenate the batches of a file."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from steermap.tables.columns.numbers import as_text
from steermap.tables.table import Table, require_table_memory
from steermap.validation.matrix import Array

# The number of rows is only estimated. Pages that are never written to use no memory.
_SPARE_CAPACITY = 1.2


class GrowingMatrix:
    """A preallocated matrix to append rows to, so that a large file is never held twice."""

    def __init__(self, first: Array, expected_rows: int) -> None:
        self._buffer, self._n_rows = first, len(first)
        self._expected_rows = expected_rows

    def append(self, rows: Array) -> None:
        start, stop = self._n_rows, self._n_rows + len(rows)
        if stop > len(self._buffer):
            shape = (int(_SPARE_CAPACITY * max(stop, self._expected_rows)), rows.shape[1])
            require_table_memory(8 * shape[0] * shape[1], f"a matrix of {shape[0]:,} rows")
            filled, self._buffer = self.matrix, np.empty(shape)
            self._buffer[:start] = filled
        self._buffer[start:stop], self._n_rows = rows, stop

    @property
    def matrix(self) -> Array:
        return self._buffer[: self._n_rows]


def stacked_table(batches: Iterable[Table]) -> Table:
    tables = list(batches)
    frame = stacked_frame([table.frame for table in tables], tables[0].decimal)
    notes = list(dict.fromkeys(note for table in tables for note in table.notes))
    return replace(tables[0], frame=frame, notes=notes, rows_remaining=0)


def stacked_frame(frames: Sequence[pl.DataFrame], decimal: str | None) -> pl.DataFrame:
    """A column that one batch could not convert to numbers becomes text in all of them."""
    kinds = zip(frames[0].columns, *(frame.dtypes for frame in frames), strict=True)
    mixed = [name for name, *dtypes in kinds if len(set(dtypes)) > 1]

    def as_string(column: pl.Series) -> pl.Series:
        if column.dtype == pl.String:
            return column
        return as_text(column).str.replace(".", decimal or ".", literal=True)

    if mixed:
        frames = [frame.with_columns(as_string(frame[name]) for name in mixed) for frame in frames]
    return pl.concat(frames, rechunk=False)
