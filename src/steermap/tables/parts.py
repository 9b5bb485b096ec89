"""Split an input into parts, each of which can be read on its own, on any machine."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import polars as pl

from steermap.tables.formats.detection import file_format, is_streamed, read_batches
from steermap.tables.formats.matrices import checked_matrix
from steermap.tables.formats.parquet import ParquetSlice, parquet_slices
from steermap.tables.inputs import naming
from steermap.tables.options import ReadOptions
from steermap.tables.sample_names import SampleFile, are_paths, input_paths, sample_files
from steermap.tables.samples import from_file, read_samples, with_samples
from steermap.tables.table import Table

# Placing takes time per row, so a narrow table must be split too, to be shared among workers.
_MAX_ROWS = 50_000


@dataclass(frozen=True)
class _Rows:
    """Rows of a file, and all that a worker needs to say which samples they are from."""

    rows: Table | ParquetSlice
    file: SampleFile
    # The number of rows in the files before this one.
    offset: int
    samples: pl.DataFrame | None
    options: ReadOptions

    def read(self) -> Table:
        table = self.rows.loaded() if isinstance(self.rows, Table) else self.rows.read()
        table = replace(from_file(table, self.file, self.offset), embedder=self.options.embedder)
        return with_samples(table, [self.file], self.samples, self.options)


class Part(NamedTuple):
    """`source` is a Table, some rows of a file, or a block of a Dask array, computed or not."""

    source: Any
    first_row: int

    def read(self) -> Table:
        if isinstance(self.source, Table):
            return self.source
        if isinstance(self.source, _Rows):
            return self.source.read()
        block = self.source.compute() if hasattr(self.source, "compute") else self.source
        matrix = checked_matrix(block, "the array")
        return Table(pl.DataFrame(), matrix, named=False, first_row=self.first_row)


def cut(data: Any, options: ReadOptions) -> Iterator[Part]:
    """Yield the non-empty parts of one or several files, or of a Dask array, in order."""
    if not are_paths(data):
        return _array_parts(sized_array(data))
    files, _ = sample_files(input_paths(data), options.shared_name)
    return _file_parts(files, options)


def _file_parts(files: list[SampleFile], options: ReadOptions) -> Iterator[Part]:
    # A missing file shows before any is placed.
    formats, samples, n_rows = [file_format(file.path) for file in files], read_samples(options), 0
    for file, kind in zip(files, formats, strict=True):
        offset = n_rows
        with naming(file):
            in_slices = kind == "parquet" and is_streamed(file.path, options)
            pieces: Iterable[Table | ParquetSlice] = (
                parquet_slices(file.path.absolute(), _MAX_ROWS)
                if in_slices
                else read_batches(file.path, options, may_stay=True)
            )
            for rows in pieces:
                yield Part(_Rows(rows, file, offset, samples, options), n_rows)
                n_rows += rows.n_rows if isinstance(rows, Table) else rows.size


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
