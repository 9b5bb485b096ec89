"""Laplacian eigenmaps."""

from dataclasses import dataclass

import numpy as np

from steermap.methods.walk import WalkEmbedding
from steermap.neighbors.space import Space
from steermap.spectral.edges import Edges, bridged, nearest
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

_BRIDGE_WEIGHT = 0.02  # Small, so that its bridges do not pull a small component apart.


@dataclass(kw_only=True, repr=False, eq=False)
class LaplacianEigenmaps(WalkEmbedding):
    """Laplacian eigenmaps, also called spectral embedding.

    Among maps of unit variance, it finds the one with the least sum of squared distances
    between neighbours. An edge has weight 1 if two rows are each other's neighbours, and 1/2
    if only one is. If the graph is not connected, its components are joined by extra edges,
    with a warning.

    Parameters
    ----------
    n_neighbors : int, default=15
        The number of neighbours of each point. Larger values give a smoother map with less
        detail.

    References
    ----------
    .. [1] Belkin and Niyogi, "Laplacian Eigenmaps for Dimensionality Reduction and Data
       Representation", Neural Computation, 2003.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import make_swiss_roll
    >>> X, _ = make_swiss_roll(400, random_state=0)
    >>> sm.LaplacianEigenmaps().fit_transform(X).shape
    (400, 2)
    """

    n_neighbors: int = 15

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        graph = nearest(space, self.n_neighbors)
        neighbors = Edges.of(graph)
        edges = bridged(neighbors, space, rng)
        is_bridge = np.arange(len(edges.heads)) >= len(neighbors.heads)
        halves = edges.matrix(np.where(is_bridge, _BRIDGE_WEIGHT, 1) / 2)
        return self._eigenmap(halves + halves.T, graph, rng)

    def _step_weights(self, indices: Array, distances: Array) -> Array:
        return np.ones(indices.shape)
