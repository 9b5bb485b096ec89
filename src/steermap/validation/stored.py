"""A matrix that stays in its file, as it may be larger than memory."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from steermap.runtime.memory import require_memory
from steermap.validation.matrix import Array, Matrix, stacked_rows

# Opens the file, and yields a function from a span of its rows to those rows.
Opener: TypeAlias = Callable[[], AbstractContextManager[Callable[[int, int], Matrix]]]

_VALUES_PER_READ = 1 << 22
_SKIPPED_VALUES = 1 << 16  # Reading fewer unwanted values is faster than a read of its own.


@dataclass(frozen=True, eq=False)
class StoredMatrix:
    """Indexing its rows reads them. Choosing its columns, or rows by `span`, reads nothing.

    It holds no open file, so a worker that sees the same path can read it.
    """

    open: Opener
    rows: Array
    columns: Array
    n_stored_columns: int
    values_per_row: float
    dtype: np.dtype

    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def size(self) -> int:
        """About as many values as reading all rows takes."""
        return int(len(self.rows) * self.values_per_row)

    def span(self, rows: Array | slice) -> "StoredMatrix":
        return replace(self, rows=self.rows[rows])

    def blocks(self, n_values: int) -> Iterator[slice]:
        step = max(1, int(n_values / self.values_per_row))
        return (slice(start, start + step) for start in range(0, len(self.rows), step))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            narrower = replace(self, columns=self.columns[key[1]])
            return (
                narrower
                if isinstance(key[0], slice) and key[0] == slice(None)
                else narrower[key[0]]
            )
        wanted = np.arange(*key.indices(len(self.rows))) if isinstance(key, slice) else key
        share = len(self.columns) / self.n_stored_columns
        advice = "Use fewer rows or columns."
        require_memory(24 * len(wanted) * self.values_per_row * share, "reading these rows", advice)
        rows, places = np.unique(self.rows[wanted], return_inverse=True)
        with self.open() as read:
            parts = [self._read(read, run) for run in self._runs(rows)]
        matrix = stacked_rows(parts) if len(parts) > 1 else parts[0]
        return matrix if np.array_equal(rows, self.rows[wanted]) else matrix[places]

    def _runs(self, rows: Array) -> list[Array]:
        """Cut sorted rows into the runs that are each read at once."""
        offsets = rows * self.values_per_row
        is_cut = (np.diff(offsets) > _SKIPPED_VALUES) | (np.diff(offsets // _VALUES_PER_READ) > 0)
        return [rows[a:b] for a, b in pairwise([0, *np.flatnonzero(is_cut) + 1, len(rows)])]

    def _read(self, read: Callable[[int, int], Matrix], rows: Array) -> Matrix:
        start, stop = (int(rows[0]), int(rows[-1]) + 1) if len(rows) else (0, 1)
        block = read(start, stop)
        block = block if stop - start == len(rows) else block[rows - start]
        is_whole = np.array_equal(self.columns, np.arange(self.n_stored_columns))
        return block if is_whole else block[:, self.columns]
