"""Split an input into parts, each of which can be read on its own, on any machine."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from steermap.tables.formats.detection import file_format, is_streamed, read_batches
from steermap.tables.formats.matrices import checked_matrix
from steermap.tables.formats.parquet import ParquetSlice, parquet_slices
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, is_path

# Placing takes time per row, so a narrow table must be split too, to be shared among workers.
_MAX_ROWS = 50_000


class Part(NamedTuple):
    """`source` is a Table, a ParquetSlice, or a block of a Dask array, computed or not."""

    source: Any
    first_row: int

    def read(self) -> Table:
        if isinstance(self.source, Table):
            return self.source
        if isinstance(self.source, ParquetSlice):
            return self.source.read()
        block = self.source.compute() if hasattr(self.source, "compute") else self.source
        matrix = checked_matrix(block, "the array")
        return Table(pl.DataFrame(), matrix, named=False, first_row=self.first_row)


def cut(data: Any, options: ReadOptions) -> Iterator[Part]:
    """Yield the non-empty parts of a file, a folder of Parquet files or a Dask array, in order."""
    if not is_path(data):
        return _array_parts(sized_array(data))
    if file_format(Path(data)) == "parquet" and is_streamed(Path(data), options):
        slices = parquet_slices(Path(data).absolute(), _MAX_ROWS)
        return (Part(rows, rows.first_row) for rows in slices)
    return (Part(table, table.first_row) for table in read_batches(data, options))


def sized_array(data: Any) -> Any:
    """Return a Dask array whose chunk sizes are known, as they are not after filtering."""
    if not hasattr(data, "compute_chunk_sizes") or data.ndim != 2:
        raise ValueError(
            f"expected a path or a 2-D Dask array; got a {type(data).__name__}"
            + (f" of shape {data.shape}" if hasattr(data, "shape") else "")
            + ". Data that is in memory can go straight to the model's fit and transform."
        )
    known = all(isinstance(length, int) for length in data.shape)
    return data if known else data.copy().compute_chunk_sizes()


def _array_parts(array: Any) -> Iterator[Part]:
    array, first_row = array.rechunk({1: -1}), 0
    for block, n_rows in zip(array.to_delayed().ravel(), array.chunks[0], strict=True):
        if n_rows:
            yield Part(block, first_row)
        first_row += n_rows
