"""Principal components, whose scores for a row have the same bits in any batch."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from steermap.runtime.threads import even_chunk, run_chunks, using_threads
from steermap.validation.matrix import Array, Matrix, to_dense

# Enough rows to find the direction of a cell type that is one in a thousand.
_MAX_FITTED_ROWS = 50_000
# Beyond this, an iterative solver is quicker than decomposing the covariance matrix.
_MAX_COVARIANCE_WIDTH = 2048
# 8 MB as float32: small beside the data, and large beside the overhead of a block.
_BLOCK_VALUES = 1 << 21
# Each task holds a covariance matrix of its own.
_MAX_COVARIANCE_TASKS = 8


@dataclass(frozen=True)
class Components:
    """`axes` has a row for each component. Its dtype is that of the arithmetic."""

    mean: Array
    axes: Array

    def transform(self, matrix: Matrix) -> Array:
        """SciPy's sparse product adds a row's terms in order. BLAS's order depends on the batch."""
        columns = np.ascontiguousarray(self.axes.T)
        offset = sparse.csr_array(self.mean[None]) @ columns
        scores = np.empty((matrix.shape[0], len(self.axes)), self.axes.dtype)

        def project(start: int, stop: int) -> None:
            scores[start:stop] = sparse_rows(matrix, start, stop, scores.dtype) @ columns - offset

        run_chunks(project, len(scores), block_rows(matrix))
        return scores


def component_names(count: int) -> list[str]:
    return [f"PC{number}" for number in range(1, count + 1)]


def block_rows(matrix: Matrix) -> int:
    """Return how many rows hold about one block of stored values."""
    return max(1, _BLOCK_VALUES * int(matrix.shape[0]) // max(int(matrix.size), 1))


def sparse_rows(matrix: Matrix, start: int, stop: int, dtype: np.dtype | type) -> Matrix:
    """Return a copy of some rows, in CSR form with each row's columns in order."""
    rows = sparse.csr_array(matrix[start:stop].astype(dtype))
    rows.sum_duplicates()
    return rows


def fitted_rows(n_rows: int) -> Array:
    """Return the rows on which to fit components: all, or a fixed random sample of many."""
    size = min(n_rows, _MAX_FITTED_ROWS)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))


def fit_components(sample: Matrix, count: int, dtype: type) -> Components:
    """Return `count` components, or as many as the sample's shape allows."""
    n_rows, width = sample.shape
    count = max(1, min(count, n_rows - 1, width))
    mean = (np.ones(n_rows) @ sample if sparse.issparse(sample) else sample.sum(0, float)) / n_rows
    mean = mean.astype(dtype)
    with using_threads(None):
        if width <= _MAX_COVARIANCE_WIDTH or count == width:
            largest = width - count, width - 1
            axes = linalg.eigh(_scatter(sample, mean), subset_by_index=largest)[1].T[::-1]
        else:
            from sklearn.decomposition import PCA  # Slow to import, and seldom needed.

            solver = "arpack" if sparse.issparse(sample) else "randomized"
            axes = PCA(count, svd_solver=solver, random_state=0).fit(sample).components_
    signs = np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])
    return Components(mean, np.ascontiguousarray(axes * signs[:, None], dtype))


def _scatter(sample: Matrix, mean: Array) -> Array:
    """The covariance matrix times the number of rows. Only a block is dense at any time."""
    n_rows, width = sample.shape
    step = max(1, _BLOCK_VALUES // width)

    def part(start: int, stop: int) -> Array:
        total = np.zeros((width, width), mean.dtype)
        for first in range(start, stop, step):
            block = to_dense(sample[first : min(first + step, stop)], mean.dtype) - mean
            total += block.T @ block
        return total

    first, *others = run_chunks(part, n_rows, even_chunk(n_rows, step, _MAX_COVARIANCE_TASKS))
    return sum(others, first)
