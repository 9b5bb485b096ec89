"""The eigensolver of the spectral methods: seeded, bounded in time, and safe at repeated values."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from steermap.runtime.notices import warn
from steermap.validation.matrix import Array, Matrix, to_dense

_DIRECT_ROWS = 500
_SPARE_VECTORS = 3  # They widen the gap on which the wanted vectors converge.
_MAX_STEPS = 300
_TOLERANCE = 1e-9
_GOOD_ENOUGH = 1e-5


def leading_eigenpairs(
    kernel: Matrix,
    count: int,
    rng: np.random.Generator,
    *,
    trivial: Array,
    precondition: Callable[[Array], Array] | None = None,
) -> tuple[Array, Array]:
    """The `count` largest eigenvalues of a symmetric matrix, falling, with their vectors.

    `trivial` is a known unit eigenvector, which is left out. `precondition` approximates the
    inverse of (largest eigenvalue · I - kernel), and is needed where the top eigenvalues crowd.
    """
    n_rows = kernel.shape[0]
    if count >= n_rows:
        raise ValueError(f"n_components must be below the {n_rows} rows fitted; got {count}")
    if n_rows <= max(_DIRECT_ROWS, 10 * (count + _SPARE_VECTORS)):
        return _solve_directly(kernel, count, trivial)
    start = rng.standard_normal((n_rows, count + _SPARE_VECTORS))
    return _iterate(kernel, count, trivial, start, precondition or np.asarray)


def _solve_directly(kernel: Matrix, count: int, trivial: Array) -> tuple[Array, Array]:
    dense = to_dense(kernel)
    sunk = dense - 3 * np.linalg.norm(dense, np.inf) * np.outer(trivial, trivial)
    # LAPACK's drivers for a part of the spectrum can return too few of many equal values.
    values, vectors = linalg.eigh(sunk, driver="evd", overwrite_a=True)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def _iterate(
    kernel: Matrix, count: int, trivial: Array, start: Array, precondition: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """Knyazev's LOBPCG. SciPy's breaks down on kernels of low rank; a full QR does not."""
    blocks, vectors, width = [start], start, start.shape[1]
    for _ in range(_MAX_STEPS):
        stacked = np.column_stack([trivial, *blocks])
        basis = linalg.qr(stacked, mode="economic", overwrite_a=True)[0][:, 1:]
        image = kernel @ basis
        spectrum, turn = linalg.eigh(basis.T @ image, driver="evd")
        values, turn = spectrum[::-1][:width], turn[:, ::-1][:, :width]
        previous, vectors = vectors, basis @ turn
        residuals = image @ turn - vectors * values
        error = np.linalg.norm(residuals[:, :count], axis=0).max()
        if error <= _TOLERANCE * np.abs(spectrum).max():
            break
        blocks = [vectors, precondition(residuals), previous]
    if error > _GOOD_ENOUGH * np.abs(spectrum).max():
        warn(f"the eigenvectors did not settle in {_MAX_STEPS} steps, so the map is approximate")
    return values[:count], vectors[:, :count]
