"""NumPy's npy and npz files, dense or sparse. Nothing is unpickled."""

import math
import tokenize
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
from numpy.lib import format as npy
from scipy import sparse

from steermap.tables.arguments import argument
from steermap.tables.formats.signatures import ARCHIVE_ERRORS
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, listed, require_table_memory
from steermap.validation.matrix import Array, Matrix
from steermap.validation.parameters import nearest_match

_SPARSE_PARTS = ("data", "indices", "indptr", "row", "col", "coords", "offsets", "shape", "format")
_LABEL_NAMES = ("y", "labels", "label", "target", "arr_1")


def read_npy(path: Path, options: ReadOptions) -> Table:
    """The array is memory-mapped, so that reading it in batches needs only bounded memory."""
    with _archive_errors(path), path.open("rb") as stream:
        shape, dtype = _header(stream, path.name)
        if stream.tell() + math.prod(shape) * dtype.itemsize > path.stat().st_size:
            raise ValueError(
                f"{path.name} is too short for the {math.prod(shape) * dtype.itemsize / 1e9:,.1f} "
                f"GB array of shape {shape} that it declares. Copy or save it again."
            )
        array = np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
    if array.dtype.names and array.ndim == 1:
        return Table(pl.DataFrame([_column(name, array[name]) for name in array.dtype.names]))
    if array.ndim == 1:
        return Table(_column("column_0", array).to_frame(), named=False)
    return Table(pl.DataFrame(), checked_matrix(array, path.name), named=False)


def read_npz(path: Path, options: ReadOptions) -> Table:
    with _archive_errors(path), zipfile.ZipFile(path) as archive:
        shapes = _shapes(archive, path)
        stored_sparse = {"format", "shape", "data"} <= set(shapes) and not options.use_rep
        with np.load(path, allow_pickle=False) as arrays:
            name = "X" if stored_sparse else _matrix_name(shapes, options.use_rep)
            stored = sparse.load_npz(path) if stored_sparse else arrays[name]
            matrix = checked_matrix(stored, f"{name} in {path.name}")
            described = [
                other
                for other, shape in shapes.items()
                if other != name
                and not (stored_sparse and other in _SPARSE_PARTS)
                and (shape in [matrix.shape[:1], (matrix.shape[0], 1)] or other == "y")
            ]
            columns = [_column(other, arrays[other].reshape(-1)) for other in described]
    for column in columns:
        if len(column) != matrix.shape[0]:
            raise ValueError(
                f"{column.name} in {path.name} has shape {shapes[column.name]}, but {name} has "
                f"{matrix.shape[0]:,} rows. Save one label per row."
            )
    label = next((other for other in _LABEL_NAMES if other in described), None)
    notes = [f"Array {name!r}{', sparse' * stored_sparse}."]
    return Table(pl.DataFrame(columns), matrix, named=False, default_label=label, notes=notes)


def checked_matrix(array: Matrix, name: str) -> Matrix:
    """Return a 2-D matrix of real numbers. Further axes, as of images, are flattened."""
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} holds {array.dtype} values. Save the features as real numbers.")
    if array.ndim < 2 or 0 in array.shape:
        raise ValueError(f"{name} has shape {array.shape}. Save a matrix of rows by features.")
    if not sparse.issparse(array):
        return array.reshape(len(array), -1)
    require_table_memory(32 * sum(array.shape), f"{name}, of shape {array.shape},")
    if hasattr(array, "check_format"):  # Compiled code does not check the bounds of an index.
        array.check_format(full_check=True)
    return sparse.csr_array(array)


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


def _matrix_name(shapes: dict[str, tuple[int, ...]], asked: str | None) -> str:
    matrices = [name for name, shape in shapes.items() if len(shape) > 1 and shape[1:] != (1,)]
    candidates = [name for name in [asked or "X", asked or "x"] if name in shapes]
    if candidates or (not asked and len(matrices) == 1):
        return (candidates or matrices)[0]
    raise ValueError(
        f"the archive has no array {asked or 'X'!r}.{nearest_match(asked or 'X', shapes)} "
        f"Name the features with {argument('use_rep')}. Its arrays are: {listed(list(shapes))}."
    )


def _column(name: str, values: Array) -> pl.Series:
    if values.dtype.kind in "SUMmcV":
        texts = np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values
        return pl.Series(name, texts.astype(str).tolist())
    return pl.Series(name, values.astype(float if values.dtype.kind == "f" else values.dtype.name))


@contextmanager
def _archive_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (*ARCHIVE_ERRORS, KeyError, tokenize.TokenError) as error:
        raise ValueError(f"{path.name} is damaged ({error}). Copy or save it again.") from error
