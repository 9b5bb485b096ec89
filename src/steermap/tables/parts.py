"""An input cut into parts, each of which can be read on its own, on any machine."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from steermap.tables.formats.detection import file_format, read_batches
from steermap.tables.formats.npy import checked_matrix
from steermap.tables.formats.parquet import (
    cells_per_row,
    count_rows,
    explained,
    parquet_files,
    scan_file,
)
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table

_MOST_CELLS, _MOST_ROWS = 4 << 20, 50_000


@dataclass(frozen=True)
class ParquetSlice:
    """Rows that a worker reads for itself, so that they never pass through the scheduler."""

    file: Path
    root: Path
    start: int
    size: int

    def read(self) -> pl.DataFrame:
        if not self.file.is_file():
            raise FileNotFoundError(
                f"there is no file {self.file}. Every worker must see the input at that path."
            )
        with explained(self.file):
            return scan_file(self.file, self.root).slice(self.start, self.size).collect()


class Part(NamedTuple):
    """`source` is a Table, a ParquetSlice, or a block of a Dask array, computed or not."""

    source: Any
    first_row: int

    def read(self) -> Table:
        if isinstance(self.source, Table):
            return self.source
        if isinstance(self.source, ParquetSlice):
            return Table(self.source.read(), first_row=self.first_row)
        block = self.source.compute() if hasattr(self.source, "compute") else self.source
        matrix = checked_matrix(block, "the array")
        return Table(pl.DataFrame(), matrix, named=False, first_row=self.first_row)


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def cut(data: Any, options: ReadOptions) -> Iterator[Part]:
    """The parts of a file, a folder of Parquet files or a Dask array, in order. None is empty."""
    if not is_path(data):
        return _array_parts(sized_array(data))
    if file_format(Path(data)) == "parquet":
        return _parquet_parts(Path(data).absolute())
    return (Part(table, table.first_row) for table in read_batches(data, options))


def sized_array(data: Any) -> Any:
    """A Dask array whose blocks have known lengths, which they lose in a filter."""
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


def _parquet_parts(root: Path) -> Iterator[Part]:
    first_row = 0
    for file in parquet_files(root):
        with explained(file):
            scan = scan_file(file, root)
            n_rows, width = count_rows(scan), cells_per_row(scan)
        size = min(max(_MOST_CELLS // width, 1), _MOST_ROWS)
        for start in range(0, n_rows, size):
            yield Part(ParquetSlice(file, root, start, size), first_row + start)
        first_row += n_rows
