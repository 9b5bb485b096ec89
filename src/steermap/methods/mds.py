"""Classical multidimensional scaling."""

from dataclasses import dataclass

import numpy as np

from steermap.methods.base import MetricEmbedding
from steermap.neighbors.space import Space
from steermap.placement.rows import NewRows
from steermap.spectral.products import in_chunks, row_by_row
from steermap.spectral.scaling import (
    choose_landmarks,
    distances_to,
    require_distance_table,
    scale,
    triangulate,
)
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix


@dataclass(kw_only=True, repr=False, eq=False)
class MDS(MetricEmbedding):
    """Classical scaling: kernel PCA of -δ²/2. Under the Euclidean metric it is PCA.

    Parameters
    ----------
    n_landmarks : int, None or "auto", default "auto"
        How many random rows are scaled; the others, and new rows, are placed by their distances
        to those. None takes all rows. "auto" takes all of up to 3,000, and 1,000 of more.

    Attributes
    ----------
    landmarks_ : the indices of those rows.
    """

    n_landmarks: int | str | None = "auto"

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        self.landmarks_ = choose_landmarks(self.n_landmarks, space.n_rows, rng, auto=1000)
        require_distance_table(space.n_rows, len(self.landmarks_))
        distances = distances_to(space, self.landmarks_)
        positions, self._radii, self._axes = scale(
            distances, self.landmarks_, self.n_components, rng
        )
        return positions

    def _place(self, new: NewRows) -> Array:
        def place(rows: Matrix) -> Array:
            return triangulate(self._to_landmarks(rows), self._radii, self._axes)

        return in_chunks(place, new.matrix)

    def _to_landmarks(self, rows: Matrix) -> Array:
        if self.metric == "precomputed":
            return self._training_space().distances_from(rows)[:, self.landmarks_]
        if "landmarks" not in self._cache:
            self._cache["landmarks"] = self._training_space().subset(self.landmarks_)
        return row_by_row(self._cache["landmarks"].distances_from, rows)
