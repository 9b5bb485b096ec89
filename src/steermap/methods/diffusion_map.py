"""Diffusion maps."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from steermap.methods.walk import WalkEmbedding
from steermap.neighbors.space import Space
from steermap.spectral.edges import Edges, bridged, nearest
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_positive, check_range, check_whole

_LARGEST_EXPONENT = 20.0  # An edge much lighter than this allows would be lost in rounding.


@dataclass(kw_only=True, repr=False, eq=False)
class DiffusionMap(WalkEmbedding):
    """A map whose distances are those between the places that random walks reach in t steps.

    The walk follows exp(-δ²/ε) on the neighbour graph. A graph that falls apart is bridged, with
    a warning.

    Parameters
    ----------
    n_neighbors : int, default 30
        The kernel is 0 beyond these. One less than the number of rows gives the dense kernel.
    epsilon : float or "auto", default "auto"
        "auto" is half of the longest edge's square, so that no outlier is cut off.
    alpha : float from 0 to 1, default 0.5
        How much of the sampling density to divide out: 1 leaves the data's shape alone.
    t : int, default 1
        The walk's length. Longer walks shrink the later axes.

    Attributes
    ----------
    eigenvalues_ : the walk's eigenvalue λ for each axis.
    bandwidth_ : the square root of the ε that was used.
    """

    n_neighbors: int = 30
    epsilon: float | str = "auto"
    alpha: float = 0.5
    t: int = 1

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        alpha, t = check_range("alpha", self.alpha, 0, 1), check_whole("t", self.t, least=0)
        graph = nearest(space, self.n_neighbors)
        edges = Edges.of(graph)
        longest = float(edges.lengths.max(initial=0))
        if self.epsilon == "auto":
            self.bandwidth_ = longest / 2**0.5 or 1.0
        else:
            self.bandwidth_ = check_positive("epsilon", self.epsilon) ** 0.5
        edges = bridged(edges, space, rng).both_ways()
        # A bridge counts as no longer than a real edge, or it would carry nothing.
        kernel = edges.matrix(self._kernel(np.minimum(edges.lengths, longest)))
        kernel += sparse.eye_array(space.n_rows)
        self._discounts = kernel.sum(axis=1) ** -alpha
        discount = sparse.diags_array(self._discounts)
        return self._modes(discount @ kernel @ discount, graph, rng, power=t)

    def _kernel(self, distances: Array) -> Array:
        reduced = np.minimum(distances / self.bandwidth_, _LARGEST_EXPONENT**0.5)
        return np.exp(-np.square(reduced))

    def _step_weights(self, indices: Array, distances: Array) -> Array:
        return self._kernel(distances) * self._discounts[indices]
