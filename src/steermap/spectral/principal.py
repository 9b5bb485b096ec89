"""Principal axes of features, and principal coordinates of any space."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator

from steermap.neighbors.space import Space, rows_per_block
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array, Matrix

_COVARIANCE_WIDTH = 1200
_SAMPLE_ROWS = 10_000
_LANDMARKS = 400
_NEGLIGIBLE = 1e-12


def fix_signs(columns: Array) -> Array:
    """The signs that make each column's entry of largest magnitude positive."""
    peaks = columns[np.abs(columns).argmax(axis=0), np.arange(columns.shape[1])]
    return np.where(peaks < 0, -1.0, 1.0)


def principal_axes(matrix: Matrix, n_axes: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The mean, and the axes of greatest variance as rows. Axes beyond the rank are zero."""
    n_rows, n_features = matrix.shape
    mean = np.asarray(
        matrix.astype(np.float64).mean(axis=0)
        if sparse.issparse(matrix)
        else matrix.mean(axis=0, dtype=np.float64)
    ).ravel()
    unit = float(max(matrix.max() - mean.min(), mean.max() - matrix.min())) or 1.0
    if not sparse.issparse(matrix) and n_features <= min(_COVARIANCE_WIDTH, 2 * n_rows):
        variances, axes = top_eigenpairs(_scatter(matrix, mean, unit), n_axes)
    else:
        variances, axes = _by_subspace_iteration(_centred(matrix, mean, unit), n_axes, rng)
    axes = axes * fix_signs(axes) * (variances > _NEGLIGIBLE * variances[0])
    return mean, np.pad(axes.T, [(0, n_axes - axes.shape[1]), (0, 0)])


def top_eigenpairs(symmetric: Array, count: int) -> tuple[Array, Array]:
    size = len(symmetric)
    values, vectors = linalg.eigh(symmetric, subset_by_index=[max(0, size - count), size - 1])
    if len(values) < min(size, count):  # LAPACK may return too few of many equal eigenvalues.
        values, vectors = linalg.eigh(symmetric, driver="evd")
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _scatter(matrix: Array, mean: Array, unit: float) -> Array:
    def work(start: int, stop: int) -> Array:
        block = (matrix[start:stop] - mean) / unit
        return block.T @ block

    return np.sum(run_chunks(work, len(matrix), max(1024, len(matrix) // 32)), axis=0)


def _centred(matrix: Matrix, mean: Array, unit: float) -> LinearOperator:
    if not sparse.issparse(matrix):
        matrix, mean = matrix - mean, np.zeros_like(mean)
    return LinearOperator(
        matrix.shape,
        matvec=None,
        matmat=lambda axes: (matrix @ axes - mean @ axes) / unit,
        rmatmat=lambda scores: (matrix.T @ scores - np.outer(mean, scores.sum(axis=0))) / unit,
        dtype=np.float64,
    )


def _by_subspace_iteration(
    centred: LinearOperator, n_axes: int, rng: np.random.Generator, most_rounds: int = 40
) -> tuple[Array, Array]:
    width = min(*centred.shape) if min(centred.shape) <= 200 else min(n_axes + 12, *centred.shape)
    basis, strengths = rng.normal(size=(centred.shape[1], width)), np.zeros(width)
    for _ in range(most_rounds):
        scores = linalg.qr(centred.matmat(basis), mode="economic")[0]
        previous = strengths
        basis, strengths, _ = linalg.svd(centred.rmatmat(scores), full_matrices=False)
        if np.allclose(strengths[:n_axes], previous[:n_axes], rtol=0, atol=1e-9 * strengths[0]):
            break
    return strengths[:n_axes] ** 2, basis[:, :n_axes]


def principal_coordinates(
    space: Space, n_axes: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Coordinates whose distances follow the space's, and the squared length that they leave out.

    Both are in the units of `space.points`, or of the metric where there are no points.
    """
    if (points := space.points) is None:
        return _from_landmarks(space, n_axes, rng)
    sample = points
    if space.n_rows > _SAMPLE_ROWS:
        sample = points[np.sort(rng.choice(space.n_rows, _SAMPLE_ROWS, replace=False))]
    if sparse.issparse(points) or points.shape[1] > 200:
        mean = np.asarray(sample.mean(axis=0), np.float64).ravel()
        _, axes = _by_subspace_iteration(_centred(sample, mean, 1.0), n_axes, rng, most_rounds=4)
        axes = np.pad(axes * fix_signs(axes), [(0, 0), (0, n_axes - axes.shape[1])]).T
    else:
        mean, axes = principal_axes(sample, n_axes, rng)

    def work(start: int, stop: int) -> tuple[Array, Array]:
        block = points[start:stop]
        if sparse.issparse(block):
            lengths = (block * block).sum(axis=1) - 2 * (block @ mean) + mean @ mean
            return block @ axes.T - mean @ axes.T, lengths
        block = block - mean
        return block @ axes.T, np.einsum("ij,ij->i", block, block)

    chunk = 4096 if sparse.issparse(points) else rows_per_block(points.shape[1])
    coordinates, lengths = map(
        np.concatenate, zip(*run_chunks(work, space.n_rows, chunk), strict=True)
    )
    return coordinates, lengths - np.einsum("ij,ij->i", coordinates, coordinates)


def _from_landmarks(space: Space, n_axes: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Classical scaling of some rows, with the others placed by their distances to those."""
    landmarks = np.sort(rng.permutation(space.n_rows)[:_LANDMARKS])
    blocks = run_chunks(lambda *span: space.distances(landmarks[slice(*span)]), len(landmarks), 32)
    squares = np.vstack(blocks) ** 2
    offsets = squares[:, landmarks].mean(axis=1)
    lengths = squares.mean(axis=0) - offsets.mean() / 2
    products = (offsets[:, None] - offsets.mean() / 2 + lengths - squares) / 2
    values, vectors = top_eigenpairs(products[:, landmarks], n_axes)
    kept = values > _NEGLIGIBLE * values[0]
    coordinates = products.T @ (vectors[:, kept] / np.sqrt(values[kept]))
    coordinates = np.pad(coordinates, [(0, 0), (0, n_axes - kept.sum())])
    return coordinates * fix_signs(coordinates), lengths - np.sum(coordinates**2, axis=1)
