"""Standardise columns whose units differ so much that a few would dominate every distance."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from steermap.preprocessing.outliers import without_extreme_cells
from steermap.preprocessing.rows import sample_rows
from steermap.runtime.arguments import argument
from steermap.validation.matrix import Array, Matrix, to_dense

# Beyond this ratio of standard deviations, a column adds under 1% to a squared distance.
_MAX_SPREAD_RATIO = 10
# A 4 by 4 image; a small embedding; more columns than anyone measures in separate units.
_MIN_PIXELS, _MIN_EMBEDDING_WIDTH, _MIN_COUNT_COLUMNS = 16, 64, 200
COMPONENT_NAME = re.compile(
    r"(?i)(x_)?(pc|pca|svd|lsi|comp|component|dim|emb|embedding|latent|pixel|px)[ _.-]?\d+(_\d+)?"
)


def fit_scaling(
    matrix: Matrix, choice: str, names: Sequence[str], one_unit: bool
) -> tuple[list[float] | None, list[float] | None, str]:
    """Return each column's centre and scale, where they are needed, and a note.

    Sparse data is not centred, which would make it dense and change no Euclidean distance.
    """
    unscaled = None, None, f"The columns are left unscaled ({argument('scale')})."
    if choice == "none" or (choice == "auto" and (one_unit or sparse.issparse(matrix))):
        return unscaled
    matrix, note = without_extreme_cells(matrix), "Standardised the columns."
    if choice == "auto":
        sample = sample_rows(matrix)
        sample = sample[:, sample.min(axis=0) < sample.max(axis=0)]
        if (ratio := _spread_ratio(sample)) <= _MAX_SPREAD_RATIO or _share_a_unit(sample, names):
            return unscaled
        note = (
            f"Standardised the columns, as their standard deviations differ {ratio:,.0f}-fold "
            f"({argument('scale', 'none')} turns this off)."
        )
    scaler = StandardScaler(with_mean=not sparse.issparse(matrix)).fit(matrix)
    return scaler.mean_.tolist() if scaler.with_mean else None, scaler.scale_.tolist(), note


def scaled(matrix: Matrix, center: list[float] | None, scale: list[float]) -> Matrix:
    """Return (x - center) / scale, in the precision of the matrix."""
    divisors = np.array(scale, matrix.dtype)
    if sparse.issparse(matrix) and center is None:
        parts = (matrix.data / divisors[matrix.indices], matrix.indices, matrix.indptr)
        return sparse.csr_array(parts, shape=matrix.shape)
    matrix = to_dense(matrix) - np.array(center or 0, matrix.dtype)
    with np.errstate(over="ignore"):
        matrix /= divisors
    # An extreme cell has no say in its column's scale, so it may overflow.
    largest = np.finfo(matrix.dtype).max
    return np.clip(matrix, -largest, largest, out=matrix)


def _spread_ratio(sample: Array) -> float:
    """Return the largest standard deviation of a column over the 5th percentile of them."""
    spreads = np.sort(sample.std(axis=0, dtype=np.float64))
    spreads = spreads[spreads > 0]
    return float(spreads[-1] / spreads[len(spreads) // 20]) if len(spreads) else 1.0


def _share_a_unit(sample: Array, names: Sequence[str]) -> bool:
    sample = sample.astype(np.float64)
    counts = sample.shape[1] >= _MIN_COUNT_COLUMNS and sample.min() >= 0
    if counts or all(map(COMPONENT_NAME.fullmatch, names)):
        return True
    return _are_pixels(sample) or _are_embeddings(sample) or _are_components(sample)


def _are_pixels(sample: Array) -> bool:
    """Nearly all columns share a background value, and many span most of the whole range."""
    low, high = sample.min(axis=0), sample.max(axis=0)
    background = max(np.mean(low == low.min()), np.mean(high == high.max()))
    full = np.mean(high - low >= 0.8 * (high.max() - low.min()))
    return sample.shape[1] >= _MIN_PIXELS and background >= 0.9 and full >= 0.4


def _are_embeddings(sample: Array) -> bool:
    """Most columns have both signs and similar spreads. A network has a few outlier dimensions."""
    signed = np.mean((sample.min(axis=0) < 0) & (sample.max(axis=0) > 0))
    narrow, wide = np.quantile(sample.std(axis=0), [0.05, 0.95])
    similar = wide <= _MAX_SPREAD_RATIO * narrow
    return bool(sample.shape[1] >= _MIN_EMBEDDING_WIDTH and signed >= 0.8 and similar)


def _are_components(sample: Array) -> bool:
    """The variance falls from left to right, and the columns are centred and uncorrelated."""
    spreads = np.maximum(sample.std(axis=0), np.finfo(float).tiny)
    offsets = np.abs(sample.mean(axis=0)) / spreads
    ranks = np.argsort(np.argsort(-spreads))
    if np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] < 0.9:
        return False
    # Ten columns are not in order by chance, so components fitted on other rows can pass too.
    if sample.shape[1] >= 10:
        return bool(np.median(offsets) < 0.3)
    correlations = np.corrcoef(sample, rowvar=False) - np.eye(sample.shape[1])
    # A tenth of the sampling noise of independent columns, unless the rows are only a sample.
    tolerance = 0.1 / np.sqrt(len(sample)) if len(sample) < 100_000 else 0.02
    return bool(offsets.max() < tolerance and np.abs(correlations).max() < tolerance)
