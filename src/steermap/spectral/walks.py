"""Eigenvectors of a random walk on a graph, for Laplacian eigenmaps and diffusion maps."""

import numpy as np
from scipy import sparse

from steermap.spectral.eigen import fix_signs, leading_eigenpairs
from steermap.spectral.multigrid import laplacian_inverse
from steermap.validation.matrix import Array, Matrix


def walk_eigenpairs(weights: Matrix, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the largest λ and their ψ in W ψ = λ D ψ, except the constant. W must be connected.

    Each ψ has mean 0 and variance 1 when rows are weighted by their degrees.
    """
    root = np.sqrt(weights.sum(axis=1))[:, None]
    inverse_root = sparse.diags_array(1 / root[:, 0])
    invert = laplacian_inverse(weights, rng)
    trivial = root / np.linalg.norm(root)
    values, vectors = leading_eigenpairs(
        sparse.csr_array(inverse_root @ weights @ inverse_root),
        count,
        rng,
        trivial=trivial[:, 0],
        precondition=lambda residuals: root * invert(root * residuals),
    )
    modes = vectors / trivial
    return values, modes * fix_signs(modes)
