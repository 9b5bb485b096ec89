"""Isomap."""

from dataclasses import dataclass

import numpy as np

from steermap.methods.base import MetricEmbedding
from steermap.neighbors.space import Space
from steermap.placement.rows import NewRows
from steermap.spectral.edges import Edges, bridged, nearest
from steermap.spectral.geodesics import GEODESIC_LANDMARKS, geodesics, geodesics_through
from steermap.spectral.products import in_chunks
from steermap.spectral.scaling import choose_landmarks, require_distance_table, scale, triangulate
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix


@dataclass(kw_only=True, repr=False, eq=False)
class Isomap(MetricEmbedding):
    """Classical scaling of the lengths of shortest paths along the neighbour graph.

    A graph that falls apart is bridged, with a warning. A new row enters the graph at its
    nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default 5
        More give straighter paths, until some edge cuts across a fold of the data.
    n_landmarks : int, None or "auto", default "auto"
        How many random rows the paths start from. None takes all rows. "auto" takes all of up to
        3,000, and 300 of more.

    Attributes
    ----------
    landmarks_ : the indices of those rows.
    geodesics_ : the lengths of the paths, of shape (rows, landmarks).
    """

    n_neighbors: int = 5
    n_landmarks: int | str | None = "auto"

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        landmarks = choose_landmarks(self.n_landmarks, space.n_rows, rng, auto=GEODESIC_LANDMARKS)
        require_distance_table(space.n_rows, len(landmarks))
        graph = nearest(space, self.n_neighbors)
        self.landmarks_, self.n_neighbors_ = landmarks, graph.n_neighbors
        self.geodesics_ = geodesics(bridged(Edges.of(graph), space, rng), landmarks)
        positions, self._radii, self._axes = scale(
            self.geodesics_, landmarks, self.n_components, rng
        )
        return positions

    def _place(self, new: NewRows) -> Array:
        space = self._training_space()

        def place(rows: Matrix) -> Array:
            lengths = geodesics_through(self.geodesics_, *space.search(rows, self.n_neighbors_))
            return triangulate(lengths, self._radii, self._axes)

        return in_chunks(place, new.matrix)
