"""NumPy's npy and npz files, dense or sparse. Nothing is unpickled."""

import math
import tokenize
import zipfile
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
from numpy.lib import format as npy
from scipy import sparse

from steermap.tables.formats.errors import damage_errors
from steermap.tables.formats.matrices import checked_matrix
from steermap.tables.formats.named_arrays import as_column, described_table, matrix_name
from steermap.tables.formats.signatures import ARCHIVE_ERRORS
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, require_table_memory
from steermap.validation.matrix import Matrix

_ERRORS = (*ARCHIVE_ERRORS, KeyError, tokenize.TokenError)
_SPARSE_PARTS = ("data", "indices", "indptr", "row", "col", "coords", "offsets", "shape", "format")


def read_npy(path: Path, options: ReadOptions) -> Table:
    """The array is memory-mapped, so that reading it in batches needs only bounded memory."""
    with damage_errors(path, "a NumPy file", *_ERRORS), path.open("rb") as stream:
        shape, dtype = _header(stream, path.name)
        if stream.tell() + math.prod(shape) * dtype.itemsize > path.stat().st_size:
            raise ValueError(
                f"{path.name} is too short for the {math.prod(shape) * dtype.itemsize / 1e9:,.1f} "
                f"GB array of shape {shape} that it declares. Copy or save it again."
            )
        array = np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    return array_table(array, path.name)


def array_table(array: Matrix, name: str) -> Table:
    if array.dtype.names and array.ndim == 1:
        return Table(pl.DataFrame([as_column(field, array[field]) for field in array.dtype.names]))
    if array.ndim == 1:
        return Table(as_column("column_0", array).to_frame(), named=False)
    return Table(pl.DataFrame(), checked_matrix(array, name), named=False)


def read_npz(path: Path, options: ReadOptions) -> Table:
    with damage_errors(path, "a NumPy file", *_ERRORS), zipfile.ZipFile(path) as archive:
        shapes = _shapes(archive, path)
        stored_sparse = {"format", "shape", "data"} <= set(shapes) and not options.use_rep
        with np.load(path, allow_pickle=False) as arrays:
            name = "X" if stored_sparse else matrix_name(shapes, options.use_rep)
            stored = sparse.load_npz(path) if stored_sparse else arrays[name]
            matrix = checked_matrix(stored, f"{name} in {path.name}")
            parts = (name, *_SPARSE_PARTS) if stored_sparse else (name,)
            others = {other: shape for other, shape in shapes.items() if other not in parts}
            note = f"Array {name!r}{', sparse' * stored_sparse}."
            return described_table(
                stored if stored.ndim > 2 else matrix, note, others, arrays, options.transpose
            )


def _shapes(archive: zipfile.ZipFile, path: Path) -> dict[str, tuple[int, ...]]:
    shapes, n_bytes = {}, 0
    for member in archive.namelist():
        with archive.open(member) as stream:
            shape, dtype = _header(stream, f"{member.removesuffix('.npy')} in {path.name}")
        shapes[member.removesuffix(".npy")] = shape
        n_bytes += math.prod(shape) * dtype.itemsize
    require_table_memory(n_bytes, f"unpacking {path.name}")
    return shapes


def _header(stream: IO[bytes], name: str) -> tuple[tuple[int, ...], np.dtype]:
    try:
        first = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    except ValueError as error:
        raise ValueError(f"{name} is not a NumPy array ({error}). Save it again.") from error
    if dtype.hasobject:
        raise ValueError(
            f"{name} holds pickled Python objects, which could run code and are never loaded. "
            "Save numbers with astype(float), and labels with astype(str)."
        )
    return shape, dtype
