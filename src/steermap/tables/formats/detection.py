"""Read any supported file as a Table. Most readers are imported only when they are needed."""

import os
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from steermap.tables.formats.in_memory import memory_table
from steermap.tables.formats.parquet import cells_per_row, parquet_slices
from steermap.tables.formats.signatures import TEXT_STARTS, file_format
from steermap.tables.formats.text import text_batches
from steermap.tables.options import ReadOptions
from steermap.tables.table import BATCH_CELLS, Table, is_path
from steermap.tables.transposing import transposed

__all__ = ["file_format", "is_streamed", "read_batches", "read_table"]

# Each format's module in this package, and its function from a path and options to a Table.
_READERS = {
    "10x": ("tenx", "read_tenx"),
    "arff": ("arff", "read_arff"),
    "arrow": ("arrow", "read_arrow"),
    "fcs": ("fcs", "read_fcs"),
    "hdf5": ("hdf5", "read_hdf5"),
    "json_lines": ("json_lines", "read_json_lines"),
    "libsvm": ("libsvm", "read_libsvm"),
    "matlab": ("matlab", "read_matlab"),
    "matrix_market": ("matrix_market", "read_matrix_market"),
    "npy": ("npy", "read_npy"),
    "npz": ("npy", "read_npz"),
    "parquet": ("parquet", "read_parquet"),
    "series_matrix": ("series_matrix", "read_series_matrix"),
    "spreadsheet": ("excel", "read_spreadsheet"),
    "text": ("text", "read_text"),
    "zarr": ("h5ad", "read_zarr"),
}
# These readers obey `transpose` themselves, as their files describe both rows and columns, or
# are turned a block at a time.
_SELF_ORIENTING = {"10x", "hdf5", "matlab", "matrix_market", "npz", "series_matrix", "text", "zarr"}
# A batch of sparse rows holds at most this many times the usual cells, in case it is made dense.
_MAX_SPARSE_GAIN = 8


def read_table(source: Any, options: ReadOptions, may_stay: bool = False) -> Table:
    """Read a whole file or data in memory, or raise early if it cannot fit in memory.

    With `may_stay`, a large matrix that can be read in blocks is left in its file.
    """
    if not is_path(source):
        return memory_table(source, options)
    kind = file_format(path := Path(source))
    kind = "text" if options.sep and kind in TEXT_STARTS else kind
    module, function = _READERS[kind]
    table = getattr(import_module(f"{__package__}.{module}"), function)(path, options)
    table = table if may_stay else table.loaded()
    return transposed([table]) if options.transpose and kind not in _SELF_ORIENTING else table


def is_streamed(path: Path, options: ReadOptions) -> bool:
    """Return whether `read_batches` gives frames, without ever holding the whole file."""
    return not options.transpose and file_format(path) in ("text", "parquet")


def read_batches(
    path: str | os.PathLike[str], options: ReadOptions, may_stay: bool = False
) -> Iterator[Table]:
    """Yield the file's rows in batches. Text, Parquet, npy and AnnData need bounded memory."""
    if not is_streamed(path := Path(path), options):
        batches = _sliced(read_table(path, options, may_stay=True))
        return batches if may_stay else map(Table.loaded, batches)
    if file_format(path) == "parquet":
        return (rows.read() for rows in parquet_slices(path))
    return (batch for batch in text_batches(path, options) if batch.n_rows)


def _sliced(table: Table) -> Iterator[Table]:
    width = cells_per_row(table.frame.lazy()) if table.matrix is None else table.matrix.shape[1]
    if table.matrix is not None and table.n_rows:  # A sparse one's size is that of its values.
        width = max(table.matrix.size // table.n_rows, width // _MAX_SPARSE_GAIN)
    size = max(BATCH_CELLS // max(width, 1), 256)
    for start in range(0, table.n_rows, size):
        yield replace(table.take(slice(start, start + size)), first_row=start)
