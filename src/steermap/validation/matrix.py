"""Any array, sparse matrix or frame, as the one kind of matrix that later stages take."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

Array: TypeAlias = NDArray[Any]
# A finite float32 or float64 NumPy array, or a CSR array with sorted columns. It may be the
# caller's own memory, so it is never written to.
Matrix: TypeAlias = Any


def as_matrix(X: Any, name: str = "X", metric: Any = None) -> Matrix:
    """Check X. A `metric` that is a function gets booleans and integers as they are."""
    X = without_mask(as_rows(X))
    if callable(metric) and (own := check_array(X, "csr", input_name=name)).dtype.kind in "biu":
        return sparse.csr_array(own, copy=True) if sparse.issparse(own) else np.asarray(own)
    small = getattr(X, "dtype", None) in (np.float16, np.uint8, np.int8, np.bool_)
    matrix = check_array(
        X,
        accept_sparse="csr",
        dtype=np.float32 if small else [np.float64, np.float32],
        input_name=name,
    )
    if not sparse.issparse(matrix):
        return np.asarray(matrix)
    matrix = sparse.csr_array(matrix, copy=True)
    matrix.sum_duplicates()
    return matrix


def as_rows(X: Any) -> Any:
    """Return one column of vectors as a matrix, and anything else as it is."""
    shape = getattr(X, "shape", ())
    if sparse.issparse(X) or not shape or not shape[0] or shape[1:] not in ((), (1,)):
        return X
    cells = np.asarray(X)
    if cells.size > shape[0]:  # Polars has stacked them already.
        return cells
    if cells.dtype != object or not any(map(np.ndim, cells.flat)):
        return X
    shapes = [np.shape(cell) for cell in cells.flat]
    if odd := next((row for row, own in enumerate(shapes) if own != shapes[0]), None):
        raise ValueError(
            f"a column of vectors must hold equally long ones, but row 0 has the shape {shapes[0]} "
            f"and row {odd} has {shapes[odd]}"
        )
    return np.stack(list(cells.flat))


def without_mask(values: Any) -> Any:
    """Return a masked array with its hidden cells as missing values, and anything else as it is."""
    if not np.ma.is_masked(values):
        return values
    if values.dtype.kind == "f":
        return values.filled(np.nan)
    return np.where(values.mask, np.nan, values.data.astype(object))


def as_map(Z: Any, n_rows: int) -> Array:
    """A map from any tool, checked against the rows that it claims to show."""
    positions = check_array(without_mask(Z), dtype=np.float64, order="C", input_name="Z")
    if len(positions) != n_rows:
        raise ValueError(f"the map has {len(positions)} rows, but the data has {n_rows}")
    return positions


def to_dense(matrix: Matrix, dtype: Any = None) -> Array:
    """Without a `dtype`, a dense matrix comes back as it is. With one, it is in C order."""
    values = matrix.toarray() if sparse.issparse(matrix) else matrix
    return values if dtype is None else np.ascontiguousarray(values, dtype)


def stacked_rows(parts: list[Matrix]) -> Matrix:
    """Join matrices from top to bottom. The result is sparse if the first is."""
    if sparse.issparse(parts[0]):
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.concatenate([to_dense(part) for part in parts])


def membership_matrix(groups: Array, n_groups: int) -> sparse.csr_array:
    """A row for each group, with a 1 in the column of each of its members."""
    n_rows = len(groups)
    columns = np.ones(n_rows), np.asarray(groups, np.int32), np.arange(n_rows + 1, dtype=np.int32)
    return sparse.csc_array(columns, (n_groups, n_rows)).tocsr()


def group_means(points: Array, membership: Array, n_groups: int) -> Array:
    shares = 1 / np.bincount(membership, minlength=n_groups)[membership]
    starts = np.arange(len(points) + 1)
    return sparse.csc_array((shares, membership, starts), (n_groups, len(points))) @ points
