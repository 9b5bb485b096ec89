"""Check a matrix that a file holds, and keep a sparse one small."""

import numpy as np
from scipy import sparse

from steermap.tables.table import require_table_memory
from steermap.validation.matrix import Matrix

# float32 holds every whole number up to this one.
_MAX_EXACT = 1 << 24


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
        try:
            array.check_format(full_check=True)
        except ValueError as error:
            raise ValueError(f"{name} is damaged ({error}). Copy or save it again.") from error
    return sparse.csr_array(array)


def compact_matrix(array: Matrix, name: str) -> Matrix:
    """Like `checked_matrix`, but sparse counts take 8 bytes each. `array` is changed in place."""
    if sparse.issparse(array) and array.format in ("csr", "csc", "coo") and array.nnz:
        if array.dtype.kind in "iu" and _within(array.data, _MAX_EXACT):
            array.data = array.data.astype(np.float32)
        limit = np.iinfo(np.int32).max
        has_wide_indices = array.format != "coo" and array.indices.itemsize > 4
        small = max(array.nnz, *array.shape) < limit
        if has_wide_indices and small and _within(array.indices, limit):
            array.indices = array.indices.astype(np.int32)
            array.indptr = array.indptr.astype(np.int32)
    matrix = checked_matrix(array, name)
    if sparse.issparse(matrix):
        matrix.sum_duplicates()  # Cell Ranger does not sort a row's indices.
    return matrix


def _within(values: np.ndarray, limit: int) -> bool:
    return -limit <= int(values.min()) and int(values.max()) <= limit
