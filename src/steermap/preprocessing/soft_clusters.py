"""Small overlapping clusters, and the moments that a set of rows has in each of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from steermap.validation.matrix import Array

_ROWS_PER_CLUSTER, _MAX_CLUSTERS, _K_MEANS_STEPS = 30, 100, 5
_SHARPNESS = 3.0  # A weight falls by e³ over the mean squared distance to the nearest centre.
# Rows are compared by direction, as their length is often only depth or brightness. Those with a
# squared length below about this have no clear direction, and stay near the origin.
_SHORT = 0.1
TINY = 1e-12


@dataclass(frozen=True)
class SoftClusters:
    """Clusters of centred float32 rows of about unit length. Every row has a weight in each."""

    slopes: Array
    intercepts: Array

    @classmethod
    def of(cls, X: Array, rng: np.random.Generator) -> Self:
        """Place the clusters by k-means."""
        X = _directions(X)
        n_clusters = np.clip(len(X) // _ROWS_PER_CLUSTER, 1, _MAX_CLUSTERS)
        centres = X[rng.choice(len(X), n_clusters, replace=False)]
        for _ in range(_K_MEANS_STEPS):
            nearest = squared_distances(X, centres).argmin(axis=1)
            members = (nearest == np.arange(n_clusters)[:, None]).astype(np.float32)
            sizes = members.sum(axis=1, keepdims=True)
            np.divide(members @ X, sizes, out=centres, where=sizes > 0)
        spread = squared_distances(X, centres).min(axis=1).mean()
        sharpness = np.float32(_SHARPNESS / max(spread, 1e-4))  # Less is rounding error.
        return cls(2 * sharpness * centres.T, -sharpness * squares(centres))

    def weights(self, X: Array) -> Array:
        """Each row's weights, which sum to 1."""
        logits = exact_product(_directions(X), self.slopes) + self.intercepts
        logits -= logits.max(axis=1, keepdims=True)
        # The floor leaves no cluster empty, and avoids subnormal numbers, which are slow.
        weights = np.exp(np.maximum(logits, -20, out=logits), out=logits)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights


@dataclass(frozen=True)
class Moments:
    """Weighted sums over a set of rows, one for each cluster."""

    mass: Array
    sums: Array
    squared_lengths: Array
    squared_weights: Array

    @classmethod
    def of(cls, X: Array, weights: Array) -> Self:
        X, weights = X.astype(np.float64), weights.astype(np.float64)
        return cls(weights.sum(axis=0), weights.T @ X, squares(X) @ weights, squares(weights.T))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*(own + vars(other)[name] for name, own in vars(self).items()))

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(*(own - vars(other)[name] for name, own in vars(self).items()))

    @property
    def means(self) -> Array:
        return self.sums / self.mass[:, None]

    @property
    def scatter(self) -> Array:
        """The weighted sum of squared distances to each cluster's mean."""
        return np.maximum(self.squared_lengths - self.mass * squares(self.means), TINY)

    @property
    def noise(self) -> Array:
        """The variance of each cluster's mean, as a share of the variance of a row."""
        return np.maximum(self.squared_weights / self.mass**2, TINY)


def exact_product(rows: Array, matrix: Array) -> Array:
    """`rows @ matrix` for rows no longer than 1, with the same bits whatever the other rows are.

    Both are rounded to 24-bit whole numbers. BLAS then adds without error, so in any order.
    """
    bits = 24 - int(np.frexp(np.linalg.norm(matrix, axis=0).max())[1])
    left = np.rint(rows * 2**24).astype(np.float64)
    right = np.rint(matrix.astype(np.float64) * 2.0**bits) * 2.0 ** (-24 - bits)
    return (left @ right).astype(np.float32)


def squared_distances(A: Array, B: Array) -> Array:
    distances = A @ (-2 * B.T)
    distances += squares(B)
    distances += squares(A)[:, None]
    return distances


def squares(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)


def _directions(X: Array) -> Array:
    return X / np.sqrt(squares(X) + _SHORT)[:, None]
