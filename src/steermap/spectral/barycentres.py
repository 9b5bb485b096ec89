"""LLE's weights, which reconstruct a row as a weighted mean of its neighbours."""

import numpy as np

from steermap.spectral.products import row_sums
from steermap.validation.matrix import Array, Matrix, to_dense

_VALUES_PER_BLOCK = 1 << 20


def barycentric_weights(rows: Matrix, landmarks: Matrix, indices: Array, reg: float) -> Array:
    """Return the weights, summing to 1, with which `landmarks[indices[i]]` best rebuild row i."""
    step = max(1, _VALUES_PER_BLOCK // (indices.shape[1] * rows.shape[1]))
    spans = [slice(start, start + step) for start in range(0, len(indices), step)]
    return np.vstack([_solve(rows[span], landmarks, indices[span], reg) for span in spans])


def _solve(rows: Matrix, landmarks: Matrix, indices: Array, reg: float) -> Array:
    neighbors = to_dense(landmarks[indices.ravel()], np.float64).reshape(*indices.shape, -1)
    offsets = neighbors - to_dense(rows, np.float64)[:, None]
    peaks = np.abs(offsets).max(axis=(1, 2), keepdims=True)
    offsets /= np.where(peaks > 0, peaks, 1)
    gram = offsets @ offsets.transpose(0, 2, 1)  # One product per row, whatever the batch.
    trace = np.maximum(row_sums(gram.diagonal(axis1=1, axis2=2)), 1)
    gram += reg * trace[:, :, None] * np.eye(indices.shape[1])
    weights = np.linalg.solve(gram, np.ones((*indices.shape, 1)))[:, :, 0]
    return weights / row_sums(weights)
