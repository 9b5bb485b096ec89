"""Isomap."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from steermap.methods.base import MetricEmbedding
from steermap.neighbors.space import Space
from steermap.placement.rows import NewRows
from steermap.spectral.edges import Edges, bridged, nearest
from steermap.spectral.geodesics import GEODESIC_LANDMARKS, geodesics, geodesics_through
from steermap.spectral.products import in_chunks
from steermap.spectral.scaling import (
    choose_landmarks,
    classical_scaling,
    require_distance_table,
    triangulate,
)
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix


@dataclass(kw_only=True, repr=False, eq=False)
class Isomap(MetricEmbedding):
    """Isometric mapping (Isomap).

    Unrolls a curved sheet, by classical scaling of the shortest paths along the neighbour
    graph. If the graph is not connected, its components are joined by extra edges, with a
    warning. A new row enters the graph at its nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of neighbours of each point. Larger values give straighter paths, until
        some edge cuts across a fold of the data.
    $n_landmarks

    Attributes
    ----------
    geodesics_ : ndarray of shape (n_samples, n_landmarks)
        The lengths of the shortest paths from each row to each landmark.
    $landmarks_
    $n_neighbors_

    References
    ----------
    .. [1] Tenenbaum, de Silva and Langford, "A Global Geometric Framework for Nonlinear
       Dimensionality Reduction", Science, 2000.
    .. [2] de Silva and Tenenbaum, "Global Versus Local Methods in Nonlinear Dimensionality
       Reduction", NeurIPS, 2002.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import make_swiss_roll
    >>> X, _ = make_swiss_roll(400, random_state=0)
    >>> sm.Isomap(n_neighbors=8).fit_transform(X).shape
    (400, 2)
    """

    n_neighbors: int = 5
    n_landmarks: int | Literal["auto"] | None = "auto"

    landmarks_: Array = field(init=False)
    geodesics_: Array = field(init=False)
    n_neighbors_: int = field(init=False)
    _radii: Array = field(init=False)  # These two are the arguments of `triangulate`.
    _axes: Array = field(init=False)

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        landmarks = choose_landmarks(self.n_landmarks, space.n_rows, rng, auto=GEODESIC_LANDMARKS)
        require_distance_table(space.n_rows, len(landmarks))
        graph = nearest(space, self.n_neighbors)
        self.landmarks_, self.n_neighbors_ = landmarks, graph.n_neighbors
        self.geodesics_ = geodesics(bridged(Edges.of(graph), space, rng), landmarks)
        positions, self._radii, self._axes = classical_scaling(
            self.geodesics_, landmarks, self.n_components, rng
        )
        return positions

    def _place(self, new: NewRows) -> Array:
        space = self._training_space()

        def place(rows: Matrix) -> Array:
            lengths = geodesics_through(self.geodesics_, *space.search(rows, self.n_neighbors_))
            return triangulate(lengths, self._radii, self._axes)

        return in_chunks(place, new.matrix)
