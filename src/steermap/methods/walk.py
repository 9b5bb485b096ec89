"""What Laplacian eigenmaps and diffusion maps share."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from steermap.methods.base import MetricEmbedding
from steermap.neighbors.graph import NeighborGraph
from steermap.placement.rows import NewRows
from steermap.spectral.products import row_sums, weighted_sums
from steermap.spectral.walks import walk_eigenpairs
from steermap.validation.matrix import Array, Matrix

_MIN_DIVISOR = 0.5  # Dividing by a smaller eigenvalue would throw new rows off the map.


@dataclass(kw_only=True, repr=False, eq=False)
class WalkEmbedding(MetricEmbedding):
    """Base class of the methods whose axes are eigenvectors of a random walk.

    New rows are placed by Nyström's formula: the weighted mean of their neighbours, divided by
    the eigenvalue. A new row has edges out but none in, so the formula is slightly wrong even
    for a training row. Its error at the nearest training row is therefore subtracted.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The random walk's eigenvalue for each axis: λ in W z = λ D z.
    $n_neighbors_
    """

    eigenvalues_: Array = field(init=False)
    n_neighbors_: int = field(init=False)
    _misses: Array = field(init=False)  # Each row's position, less what the formula gives.

    is_deterministic: ClassVar[bool] = True

    def _step_weights(self, indices: Array, distances: Array) -> Array:
        """Return the walk's relative probabilities of a step from a row to each neighbour."""
        raise NotImplementedError

    def _eigenmap(
        self, weights: Matrix, graph: NeighborGraph, rng: np.random.Generator, power: int = 0
    ) -> Array:
        """Return the map λ^power · ψ."""
        self.eigenvalues_, vectors = walk_eigenpairs(weights, self.n_components, rng)
        positions = vectors * np.abs(self.eigenvalues_) ** power
        self.n_neighbors_ = graph.n_neighbors
        own = np.arange(len(positions))[:, None]
        indices = np.hstack([own, graph.indices])
        distances = np.pad(graph.distances, [(0, 0), (1, 0)])
        self._misses = positions - self._nystrom(positions, indices, distances)
        return positions

    def _nystrom(self, positions: Array, indices: Array, distances: Array) -> Array:
        weights = self._step_weights(indices, distances) * np.isfinite(distances)
        means = weighted_sums(positions, indices, weights / row_sums(weights))
        return means / np.maximum(self.eigenvalues_, _MIN_DIVISOR)

    def _place(self, new: NewRows) -> Array:
        indices, distances = self._training_space().search(new.matrix, self.n_neighbors_ + 1)
        return self._nystrom(self.embedding_, indices, distances) + self._misses[indices[:, 0]]
