"""Principal axes of features, and principal coordinates of any space."""

import numpy as np
from scipy import linalg, sparse

from steermap.neighbors.space import Space, rows_per_block
from steermap.runtime.threads import run_chunks, using_threads
from steermap.spectral.eigen import NEGLIGIBLE, dense_eigenpairs, fix_signs, iterative_eigenpairs
from steermap.spectral.scaling import classical_scaling, distances_to
from steermap.validation.matrix import Array, Matrix, to_dense

# A covariance matrix costs the square of the columns for each row. Beyond this many, iterating is
# faster. An approximate answer takes few steps, so its limit is lower.
_MAX_COVARIANCE_COLUMNS, _MAX_APPROXIMATE_COVARIANCE_COLUMNS = 1200, 200
_DIRECT_SIZE = 200  # With no more rows or columns than this, one product gives the exact answer.
_SPARE_VECTORS = 12  # Real data's variances fall slowly, so many are needed to open a gap.
# Axes that still move after the most steps have almost equal variances, so any of them will do.
_MAX_STEPS, _APPROXIMATE_STEPS = 40, 4
# Approximate coordinates take their axes from this many rows, or this many landmarks, so that
# finding the axes costs the same on data of any size.
_SAMPLE_ROWS, _LANDMARKS = 10_000, 400
_SPARSE_ROWS_PER_CHUNK = 4096
# A reduction wants dozens of axes, so a covariance matrix pays for longer. It needs their span more
# than each axis, so few steps are enough.
_MAX_REDUCTION_COLUMNS, _REDUCTION_STEPS = 2048, 12
_FIRST_AXES = 32  # Where all axes are too many to compute, a share of variance starts with these.


def principal_axes(matrix: Matrix, n_axes: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the mean, and the axes of greatest variance as rows. Those beyond the rank are 0."""
    return _principal_spectrum(matrix, n_axes, rng)[:2]


def reduction_axes(sample: Matrix, n_axes: int, dtype: type) -> tuple[Array, Array]:
    """Like `principal_axes`, for preprocessing: in `dtype`, and no more than the shape allows."""
    n_axes = max(1, min(n_axes, sample.shape[0] - 1, sample.shape[1]))
    direct, rng = sample.shape[1] <= _MAX_REDUCTION_COLUMNS, np.random.default_rng(0)
    with using_threads(None):
        mean, axes, _ = _principal_spectrum(sample, n_axes, rng, direct, dtype, _REDUCTION_STEPS)
    return mean.astype(dtype), np.ascontiguousarray(axes, dtype)


def axes_for_share(matrix: Matrix, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the mean, and the fewest axes that hold more than a share of the variance."""
    most = min(matrix.shape)
    n_axes = most if most <= _MAX_COVARIANCE_COLUMNS else _FIRST_AXES
    while True:
        mean, axes, deviations = _principal_spectrum(matrix, n_axes, rng)
        shares = np.cumsum((deviations / (total_deviation(matrix, mean) or 1)) ** 2)
        if shares[-1] > share or n_axes == most or not axes[-1].any():
            n_needed = np.searchsorted(shares, share, side="right") + 1
            return mean, axes[: max(1, min(n_needed, axes.any(axis=1).sum()))]
        # No later axis holds more than the last one, which bounds how many are still needed.
        at_least = n_axes + (share - shares[-1]) / (shares[-1] - shares[-2])
        n_axes = int(min(most, max(2 * n_axes, at_least)))


def total_deviation(matrix: Matrix, mean: Array) -> float:
    """Return the root of the summed variances of the columns, which cannot overflow as they can."""
    n_rows, unit = matrix.shape[0], _unit(matrix, mean)

    def work(start: int, stop: int) -> float:
        return float(np.square((matrix[start:stop] - mean) / unit).sum())

    if sparse.issparse(matrix):
        n_zeros = n_rows - np.bincount(matrix.indices, minlength=len(mean))
        squares = np.square((matrix.data - mean[matrix.indices]) / unit).sum()
        squares += n_zeros @ np.square(mean / unit)
    else:
        squares = sum(run_chunks(work, n_rows, rows_per_block(len(mean))))
    return unit * float(np.sqrt(squares / (n_rows - 1)))


def _unit(matrix: Matrix, mean: Array) -> float:
    return float(max(matrix.max() - mean.min(), mean.max() - matrix.min())) or 1.0


def _principal_spectrum(
    matrix: Matrix,
    n_axes: int,
    rng: np.random.Generator,
    direct: bool = False,
    dtype: type = np.float64,
    max_steps: int = _MAX_STEPS,
) -> tuple[Array, Array, Array]:
    """Return the mean, the axes, and the standard deviation along those that were found.

    `direct` asks for the covariance matrix, in `dtype`, whatever the data's shape and form.
    """
    n_rows, n_features = matrix.shape
    mean = np.asarray(
        matrix.astype(np.float64).mean(axis=0)
        if sparse.issparse(matrix)
        else matrix.mean(axis=0, dtype=np.float64)
    ).ravel()
    unit = _unit(matrix, mean)
    is_narrow = n_features <= min(_MAX_COVARIANCE_COLUMNS, 2 * n_rows)
    if direct or (is_narrow and not sparse.issparse(matrix)):
        variances, axes = dense_eigenpairs(_scatter(matrix, mean.astype(dtype), unit), n_axes)
    else:
        variances, axes = _axes_from_products(matrix, mean, unit, n_axes, rng, max_steps)
    axes = axes * fix_signs(axes) * (variances > NEGLIGIBLE * variances[0])
    deviations = unit * np.sqrt(np.maximum(variances, 0) / max(1, n_rows - 1))
    return mean, np.pad(axes.T, [(0, n_axes - axes.shape[1]), (0, 0)]), deviations


def _scatter(matrix: Matrix, mean: Array, unit: float) -> Array:
    def work(start: int, stop: int) -> Array:
        block = (to_dense(matrix[start:stop]) - mean) / unit
        return block.T @ block

    # Each task holds a covariance matrix of its own, so wide data gets fewer.
    n_rows, n_tasks = matrix.shape[0], 32 if len(mean) <= _MAX_COVARIANCE_COLUMNS else 8
    return np.asarray(sum(run_chunks(work, n_rows, max(1024, n_rows // n_tasks))))


def _axes_from_products(
    matrix: Matrix, mean: Array, unit: float, n_axes: int, rng: np.random.Generator, max_steps: int
) -> tuple[Array, Array]:
    """Return the sums of squares and the axes, as columns. A sparse matrix is never centred."""
    if not sparse.issparse(matrix):
        matrix, mean = matrix - mean, np.zeros_like(mean)

    def to_scores(axes: Array) -> Array:
        return (matrix @ axes - mean @ axes) / unit

    def to_axes(scores: Array) -> Array:
        return (matrix.T @ scores - np.outer(mean, scores.sum(axis=0))) / unit

    # XᵀX and XXᵀ have the same eigenvalues, so solve the smaller.
    is_wide = matrix.shape[0] < matrix.shape[1]
    size, width = min(matrix.shape), n_axes + _SPARE_VECTORS

    def multiply(block: Array) -> Array:
        return to_scores(to_axes(block)) if is_wide else to_axes(to_scores(block))

    if size <= max(_DIRECT_SIZE, 3 * width):  # The iteration searches three blocks at once.
        values, vectors = dense_eigenpairs(multiply(np.eye(size)), n_axes)
    else:
        start = rng.normal(size=(size, width))
        values, vectors, _ = iterative_eigenpairs(multiply, start, n_axes, max_steps)
    if not is_wide:
        return values, vectors
    axes, singular_values, _ = linalg.svd(to_axes(vectors), full_matrices=False)
    return singular_values**2, axes


def principal_coordinates(
    space: Space, n_axes: int, rng: np.random.Generator, dtype: type = np.float64
) -> tuple[Array, Array]:
    """Return approximate principal coordinates, and each row's squared length outside them.

    Both are in the units of `space.points`, or of the metric where there are no points.
    """
    if (points := space.points) is None:
        return _from_landmarks(space, n_axes, rng)
    sample = points
    if space.n_rows > _SAMPLE_ROWS:
        sample = points[np.sort(rng.choice(space.n_rows, _SAMPLE_ROWS, replace=False))]
    if sparse.issparse(points) or points.shape[1] > _MAX_APPROXIMATE_COVARIANCE_COLUMNS:
        mean = np.asarray(sample.mean(axis=0), np.float64).ravel()
        _, axes = _axes_from_products(sample, mean, 1.0, n_axes, rng, _APPROXIMATE_STEPS)
        axes = np.pad(axes * fix_signs(axes), [(0, 0), (0, n_axes - axes.shape[1])]).T
    else:
        mean, axes = principal_axes(sample, n_axes, rng)

    coordinates: Array = np.empty((space.n_rows, n_axes), dtype)
    rests = np.empty(space.n_rows)

    def work(start: int, stop: int) -> None:
        block = points[start:stop]
        if sparse.issparse(block):
            lengths = (block * block).sum(axis=1) - 2 * (block @ mean) + mean @ mean
            found = block @ axes.T - mean @ axes.T
        else:
            block = block - mean
            found, lengths = block @ axes.T, np.einsum("ij,ij->i", block, block)
        coordinates[start:stop] = found
        rests[start:stop] = lengths - np.einsum("ij,ij->i", found, found)

    is_sparse = sparse.issparse(points)
    chunk = _SPARSE_ROWS_PER_CHUNK if is_sparse else rows_per_block(4 * points.shape[1])
    run_chunks(work, space.n_rows, chunk)
    return coordinates, rests


def leading_coordinates(space: Space, most_axes: int) -> Array:
    """Return centred float32 coordinates on at most so many axes, of mean squared length 1."""
    n_axes = min(most_axes, space.n_rows - 1, space.matrix.shape[1])
    found = principal_coordinates(space, n_axes, np.random.default_rng(0), np.float32)[0]
    found /= max(found.max(), -found.min()) or 1
    found /= np.sqrt(np.einsum("ij,ij->i", found, found).mean(dtype=np.float64)) or 1
    return np.asarray(found, np.float32)


def _from_landmarks(space: Space, n_axes: int, rng: np.random.Generator) -> tuple[Array, Array]:
    landmarks = np.sort(rng.permutation(space.n_rows)[:_LANDMARKS])
    distances, n_found = distances_to(space, landmarks), min(n_axes, len(landmarks) - 1)
    coordinates, radii, _ = classical_scaling(distances, landmarks, n_found, rng)
    coordinates = np.pad(coordinates, [(0, 0), (0, n_axes - n_found)])
    # Each row's squared distance to the landmarks' centroid.
    lengths = np.einsum("ij,ij->i", distances, distances) / len(landmarks) - np.mean(radii**2) / 2
    return coordinates, lengths - np.sum(coordinates**2, axis=1)
