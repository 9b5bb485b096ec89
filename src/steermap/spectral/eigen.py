"""Eigenpairs of symmetric matrices: LAPACK for small ones, and one block iteration for large."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import linalg

from steermap.runtime.notices import warn
from steermap.validation.matrix import Array, Matrix, to_dense

Operator: TypeAlias = Callable[[Array], Array]

NEGLIGIBLE = 1e-12  # Below this share of the largest eigenvalue, a value may be rounding error.

_DIRECT_ROWS = 500  # Up to here, LAPACK takes a few hundredths of a second.
_SPARE_VECTORS = 3  # They widen the gap on which the wanted vectors converge.
_MAX_STEPS = 300  # Bounds the time where eigenvalues are too close together to separate.
_TOLERANCE = 1e-9  # A vector has converged when its residual is this share of its eigenvalue.
_MAX_SILENT_ERROR = 1e-5  # A smaller error does not show in a map, and needs no warning.


class Eigenpairs(NamedTuple):
    values: Array  # Largest first.
    vectors: Array  # Orthonormal columns.
    error: float  # The largest residual, as a share of the largest eigenvalue seen.


def fix_signs(columns: Array) -> Array:
    """Return the signs that make each column's entry of largest magnitude positive."""
    peaks = columns[np.abs(columns).argmax(axis=0), np.arange(columns.shape[1])]
    return np.where(peaks < 0, -1.0, 1.0)


def leading_eigenpairs(
    matrix: Matrix,
    count: int,
    rng: np.random.Generator,
    *,
    trivial: Array,
    precondition: Operator = np.asarray,
) -> tuple[Array, Array]:
    """Return the `count` largest eigenvalues and their vectors, by the solver that suits the size.

    `trivial` and `precondition` are as in `iterative_eigenpairs`.
    """
    n_rows = matrix.shape[0]
    if count >= n_rows:
        raise ValueError(f"n_components must be below the {n_rows} rows fitted; got {count}")
    if n_rows <= max(_DIRECT_ROWS, 10 * (count + _SPARE_VECTORS)):
        dense = to_dense(matrix)
        # Move the trivial eigenvalue below all the others.
        deflated = dense - 3 * np.linalg.norm(dense, np.inf) * np.outer(trivial, trivial)
        return dense_eigenpairs(deflated, count)
    start = rng.standard_normal((n_rows, count + _SPARE_VECTORS))
    found = iterative_eigenpairs(
        matrix.dot, start, count, _MAX_STEPS, trivial=trivial, precondition=precondition
    )
    if found.error > _MAX_SILENT_ERROR:
        warn(f"the eigenvectors did not converge in {_MAX_STEPS} steps, so the map is approximate")
    return found.values, found.vectors


def dense_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """Return the `count` largest eigenvalues and their vectors, or all if there are fewer."""
    size = len(matrix)
    values, vectors = linalg.eigh(matrix, subset_by_index=[max(0, size - count), size - 1])
    if len(values) < min(size, count):  # LAPACK may return too few of many equal eigenvalues.
        values, vectors = linalg.eigh(matrix, driver="evd")
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def iterative_eigenpairs(
    multiply: Operator,
    start: Array,
    count: int,
    max_steps: int,
    *,
    trivial: Array | None = None,
    precondition: Operator = np.asarray,
    polynomial_filter: Callable[[Array, Array], Array] | None = None,
) -> Eigenpairs:
    """Improve the columns of `start` towards the leading eigenvectors, in the precision they have.

    This is Knyazev's LOBPCG. Each step calls `multiply` once, and takes the best vectors in the
    span of the current ones, their residuals and the previous ones. SciPy's version breaks down on
    matrices of low rank; the full QR decomposition here does not.

    `trivial` is a known unit eigenvector, which is left out. `precondition` approximates the
    inverse of (largest eigenvalue · I - matrix), and is needed where the top eigenvalues are close
    together. With `polynomial_filter(vectors, values)`, each step searches only the span of what
    that returns, which is faster where products cost much less than a QR decomposition.
    """
    width, empty = start.shape[1], start[:, :0]
    excluded = empty if trivial is None else trivial[:, None].astype(start.dtype)
    basis, image, directions = empty, empty, start
    for step in range(1, max_steps + 1):
        added = _orthonormal_extension(excluded, basis, directions)
        basis, image = _joined(basis, added), _joined(image, multiply(added))
        spectrum, rotation = linalg.eigh(basis.T @ image, driver="evd")
        values, rotation = spectrum[::-1][:width], rotation[:, ::-1][:, :width].copy()
        vectors, scale = basis @ rotation, np.abs(spectrum).max()
        wanted = slice(count if polynomial_filter else width)
        residuals = image @ rotation[:, wanted] - vectors[:, wanted] * values[wanted]
        errors = np.linalg.norm(residuals[:, :count], axis=0)
        allowed = np.maximum(_TOLERANCE * np.abs(values[:count]), NEGLIGIBLE * scale)
        if step == max_steps or np.all(errors <= allowed):
            break
        if polynomial_filter:
            basis, image, directions = empty, empty, polynomial_filter(vectors, values)
        else:
            # The previous vectors are the first columns of the basis, so their image is known.
            kept = linalg.qr(_joined(rotation, np.eye(*rotation.shape)), mode="economic")[0]
            basis, image, directions = basis @ kept, image @ kept, precondition(residuals)
    return Eigenpairs(values[:count], vectors[:, :count], float(errors.max() / (scale or 1)))


def _orthonormal_extension(excluded: Array, basis: Array, directions: Array) -> Array:
    """Return orthonormal columns that add `directions` to the span of the other two."""
    n_known = excluded.shape[1] + basis.shape[1]
    stacked = np.empty((len(basis), n_known + directions.shape[1]), basis.dtype, order="F")
    np.concatenate([excluded, basis, directions], axis=1, out=stacked)
    return linalg.qr(stacked, mode="economic", overwrite_a=True)[0][:, n_known:]


def _joined(left: Array, right: Array) -> Array:
    return np.hstack([left, right]) if left.size else right
