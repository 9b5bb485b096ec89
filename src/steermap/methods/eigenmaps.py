"""Laplacian eigenmaps."""

from dataclasses import dataclass

import numpy as np

from steermap.methods.walk import WalkEmbedding
from steermap.neighbors.space import Space
from steermap.spectral.edges import Edges, bridged, nearest
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

_BRIDGE_WEIGHT = 0.02  # Light, so that its bridges do not pull a small piece apart.


@dataclass(kw_only=True, repr=False, eq=False)
class LaplacianEigenmaps(WalkEmbedding):
    """The map of least Gaussian attraction tr(ZᵀLZ), among those of unit variance.

    An edge weighs 1 where two rows are each other's neighbours, and 1/2 where only one is. A graph
    that falls apart is bridged, with a warning.

    Parameters
    ----------
    n_neighbors : int, default 15
        More give a smoother map, with less detail.

    Attributes
    ----------
    eigenvalues_ : the λ of each axis in W z = λ D z.
    """

    n_neighbors: int = 15

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        graph = nearest(space, self.n_neighbors)
        real = Edges.of(graph)
        edges = bridged(real, space, rng)
        is_bridge = np.arange(len(edges.heads)) >= len(real.heads)
        halves = edges.matrix(np.where(is_bridge, _BRIDGE_WEIGHT, 1) / 2)
        return self._modes(halves + halves.T, graph, rng)

    def _step_weights(self, indices: Array, distances: Array) -> Array:
        return np.ones(indices.shape)
