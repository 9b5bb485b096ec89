"""Methods that draw the slowest modes of a random walk on the neighbour graph."""

from dataclasses import dataclass

import numpy as np

from steermap.methods.base import MetricEmbedding
from steermap.neighbors.graph import NeighborGraph
from steermap.placement.rows import NewRows
from steermap.spectral.products import blend, row_sums
from steermap.spectral.walks import slowest_modes
from steermap.validation.matrix import Array, Matrix

_LEAST_DIVISOR = 0.5  # Dividing by a smaller eigenvalue would throw new rows off the map.


@dataclass(kw_only=True, repr=False, eq=False)
class WalkEmbedding(MetricEmbedding):
    """New rows are placed by Nyström's formula: their neighbours' weighted mean, over λ.

    A new row has edges out but none in, so the formula misses even a training row. What it
    misses at the nearest training row is added back.
    """

    def _step_weights(self, indices: Array, distances: Array) -> Array:
        """In proportion to the walk's odds of stepping from a new row to each neighbour."""
        raise NotImplementedError

    def _modes(
        self, weights: Matrix, graph: NeighborGraph, rng: np.random.Generator, power: int = 0
    ) -> Array:
        """The map λ^power · ψ."""
        self.eigenvalues_, modes = slowest_modes(weights, self.n_components, rng)
        positions = modes * np.abs(self.eigenvalues_) ** power
        self.n_neighbors_ = graph.n_neighbors
        own = np.arange(len(positions))[:, None]
        indices = np.hstack([own, graph.indices])
        distances = np.pad(graph.distances, [(0, 0), (1, 0)])
        self._misses = positions - self._nystrom(positions, indices, distances)
        return positions

    def _nystrom(self, positions: Array, indices: Array, distances: Array) -> Array:
        weights = self._step_weights(indices, distances) * np.isfinite(distances)
        means = blend(positions, indices, weights / row_sums(weights))
        return means / np.maximum(self.eigenvalues_, _LEAST_DIVISOR)

    def _place(self, new: NewRows) -> Array:
        indices, distances = self._training_space().search(new.matrix, self.n_neighbors_ + 1)
        return self._nystrom(self.embedding_, indices, distances) + self._misses[indices[:, 0]]
