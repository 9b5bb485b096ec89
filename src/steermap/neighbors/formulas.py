"""Distances between two blocks of dense rows, for metrics that umap-learn has and SciPy lacks."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from steermap.validation.matrix import Array


def _poincare(a: Array, b: Array) -> Array:
    """The hyperbolic distance between points of the unit ball."""
    margins = [1 - np.square(rows).sum(axis=1) for rows in (a, b)]
    if (least := min(margin.min() for margin in margins)) <= 0:
        raise ValueError(
            "the poincare metric needs rows of a length below 1; found one of length "
            f"{np.sqrt(1 - least):.3g}. Scale the data, or use the euclidean metric."
        )
    return 2 * np.arcsinh(cdist(a, b) / np.sqrt(np.outer(*margins)))


def _symmetric_kl(a: Array, b: Array, z: float = 1e-11) -> Array:
    """The mean of both Kullback-Leibler divergences between shares. `z` is added to each value."""
    if (least := min(a.min(), b.min())) < 0:
        raise ValueError(
            f"the symmetric_kl metric needs counts or shares, but the data holds {least:g}. "
            'For signed values, use "cosine" or "softmax_hellinger".'
        )
    p, q = ((rows + z) / (rows + z).sum(axis=1, keepdims=True) for rows in (a, b))
    log_q = np.log(q)
    return np.array([((row - q) * (np.log(row) - log_q)).sum(axis=1) for row in p]) / 2


def _kulsinski(a: Array, b: Array) -> Array:
    a, b = (a != 0).astype(np.float64), (b != 0).astype(np.float64)
    both = a @ b.T
    differing = a.sum(axis=1)[:, None] + b.sum(axis=1) - 2 * both
    return np.where(differing > 0, 1 - both / (differing + a.shape[1]), 0)


FORMULAS: dict[str, Callable[..., Array]] = {
    "poincare": _poincare,
    "symmetric_kl": _symmetric_kl,
    "kulsinski": _kulsinski,
}
