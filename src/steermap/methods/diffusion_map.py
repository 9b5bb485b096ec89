"""Diffusion maps."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import sparse

from steermap.methods.walk import WalkEmbedding
from steermap.neighbors.space import Space
from steermap.spectral.edges import Edges, bridged, nearest
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_positive, check_range, check_whole

_MAX_EXPONENT = 20.0  # Much smaller weights would be lost in rounding.


@dataclass(kw_only=True, repr=False, eq=False)
class DiffusionMap(WalkEmbedding):
    """Diffusion map.

    Points are close on the map if random walks that start from them reach the same places.
    The walk follows the neighbour graph, where an edge of length δ has weight exp(-δ²/epsilon).
    If the graph is not connected, its components are joined by extra edges, with a warning.

    Parameters
    ----------
    n_neighbors : int, default=30
        The number of neighbours of each point. One less than the number of rows uses all pairs.
    epsilon : float or "auto", default="auto"
        The squared bandwidth. "auto" is half the square of the longest edge, so that no outlier
        is cut off.
    alpha : float, default=0.5
        How much of the sampling density to divide out, from 0 to 1. At 1, the map depends only
        on the data's shape.
    t : int, default=1
        The number of steps of the walk. Longer walks shrink the later axes.

    Attributes
    ----------
    bandwidth_ : float
        The square root of the `epsilon` that was used.

    References
    ----------
    .. [1] Coifman and Lafon, "Diffusion Maps", Applied and Computational Harmonic Analysis,
       2006.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import make_swiss_roll
    >>> X, _ = make_swiss_roll(400, random_state=0)
    >>> sm.DiffusionMap().fit_transform(X).shape
    (400, 2)
    """

    n_neighbors: int = 30
    epsilon: float | Literal["auto"] = "auto"
    alpha: float = 0.5
    t: int = 1

    bandwidth_: float = field(init=False)
    _discounts: Array = field(init=False)  # Each row's density to the power of -alpha.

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
        weights = edges.matrix(self._edge_weights(np.minimum(edges.lengths, longest)))
        weights += sparse.eye_array(space.n_rows)
        self._discounts = weights.sum(axis=1) ** -alpha
        discount = sparse.diags_array(self._discounts)
        return self._eigenmap(discount @ weights @ discount, graph, rng, power=t)

    def _edge_weights(self, distances: Array) -> Array:
        reduced = np.minimum(distances / self.bandwidth_, _MAX_EXPONENT**0.5)
        return np.exp(-np.square(reduced))

    def _step_weights(self, indices: Array, distances: Array) -> Array:
        return self._edge_weights(distances) * self._discounts[indices]
