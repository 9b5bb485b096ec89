"""Products that give each row the same result in any batch, which BLAS does not promise."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from steermap.runtime.jit import compiled
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array, Matrix

_ROWS_PER_CHUNK = 256


def project(rows: Matrix, weights: Array, mean: Array | None = None) -> Array:
    """(rows - mean) @ weights, in float64. Sparse rows stay sparse."""
    weights = np.array(weights, dtype=np.float64, order="C")
    origin = np.zeros(len(weights)) if mean is None else mean
    if sparse.issparse(rows):  # SciPy's sparse product goes through one row at a time.
        return rows @ weights - project(origin[None], weights)
    product = np.zeros((len(rows), weights.shape[1]))

    def multiply(start: int, stop: int) -> None:
        centred = np.subtract(rows[start:stop], origin, dtype=np.float64, order="C")
        _multiply(centred, weights, product[start:stop])

    run_chunks(multiply, len(rows), _ROWS_PER_CHUNK)
    return product


def weighted_sums(positions: Array, indices: Array, weights: Array) -> Array:
    """Row i is the sum over j of weights[i, j] · positions[indices[i, j]]."""
    blended = np.zeros((len(indices), positions.shape[1]))
    for neighbor, weight in zip(indices.T, weights.T, strict=True):
        blended += weight[:, None] * positions[neighbor]
    return blended


def row_sums(values: Array) -> Array:
    """Return the sum of each row, as a column. The memory layout does not change the result."""
    return project(values, np.ones((values.shape[1], 1)))


def row_by_row(measure: Callable[[Matrix], Array], rows: Matrix) -> Array:
    """Call `measure` on each row alone, for functions that multiply with BLAS."""
    return np.vstack([measure(rows[i : i + 1]) for i in range(rows.shape[0])])


def in_chunks(place: Callable[[Matrix], Array], rows: Matrix) -> Array:
    """Call `place` on chunks of rows, on all threads and in bounded memory."""
    return np.vstack(
        run_chunks(lambda *span: place(rows[slice(*span)]), rows.shape[0], _ROWS_PER_CHUNK)
    )


@compiled
def _multiply(rows: Array, weights: Array, product: Array) -> None:
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            value = rows[i, j]
            for k in range(weights.shape[1]):
                product[i, k] += value * weights[j, k]
