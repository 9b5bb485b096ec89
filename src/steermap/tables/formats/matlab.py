"""MATLAB files, up to version 7."""

import math
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import matlab

from steermap.tables.formats.errors import damage_errors
from steermap.tables.formats.matrices import compact_matrix
from steermap.tables.formats.named_arrays import LABEL_NAMES, described_table, matrix_name
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, require_table_memory

# "gnd", for ground truth, is the custom of many published data sets.
_LABEL_NAMES = (*LABEL_NAMES, "Y", "Labels", "Label", "gnd")
_ERRORS = matlab.MatReadError, OSError, ValueError, TypeError, IndexError, zlib.error


def read_matlab(path: Path, options: ReadOptions) -> Table:
    with path.open("rb") as file:
        if file.read(10) == b"MATLAB 7.3":
            raise ValueError(
                f"{path.name} is a MATLAB 7.3 file, which is not supported. Save it again with "
                "save(..., '-v7')."
            )
        with damage_errors(path, "a MATLAB file", *_ERRORS):
            listing = matlab.whosmat(file)
            n_cells = sum(math.prod(shape) for _, shape, kind in listing if kind != "sparse")
            require_table_memory(8 * n_cells, f"unpacking {path.name}")
            stored = matlab.loadmat(file, spmatrix=False)
    plain = {name: _plain(value) for name, value in stored.items() if not name.startswith("__")}
    arrays = {name: value for name, value in plain.items() if value is not None}
    if not arrays:
        raise ValueError(
            f"{path.name} holds no plain matrix: it is cut short, or has only structs, cells or "
            "tables. Save the numbers as a variable of their own, such as X."
        )
    shapes = {name: value.shape for name, value in arrays.items()}
    name = matrix_name(shapes, options.use_rep)
    matrix = compact_matrix(arrays[name], f"{name} in {path.name}")
    del shapes[name]
    note = f"MATLAB variable {name!r}."
    transpose = options.transpose
    if arrays[name].ndim > 2:
        matrix = arrays[name]
        transpose ^= _is_stacked_last(matrix.shape, stored.get("__header__", b""))
    return described_table(matrix, note, shapes, arrays, transpose, _LABEL_NAMES)


def _is_stacked_last(shape: tuple[int, ...], header: bytes) -> bool:
    """MATLAB stacks images along the last axis, but Python along the first."""
    if shape[0] == shape[1] or shape[1] == shape[2]:  # Square images show where they lie.
        return shape[0] == shape[1]
    by_scipy = re.search(rb"Platform: (posix|nt),", header)
    return not by_scipy or shape[-1] > shape[0]


def _plain(value: Any) -> Any:
    """Return a matrix, or a 1-D array for a vector or a list of names. Otherwise return None."""
    is_vector = value.ndim == 1 or (value.ndim == 2 and 1 in value.shape)
    if sparse.issparse(value):
        return value.toarray().ravel() if is_vector else value
    if value.dtype.kind == "O" and is_vector:  # A cell array.
        cells = [np.asarray(cell) for cell in value.ravel()]
        if any(cell.size > 1 or cell.dtype.kind not in "Ubiuf" for cell in cells):
            return None
        return np.array([str(cell.item()) if cell.size else "" for cell in cells])
    if value.dtype.kind == "U":  # The rows of a character matrix are padded.
        return np.char.rstrip(value.ravel())
    if value.dtype.kind in "OV" or not value.size:
        return None
    return value.ravel() if is_vector else value
