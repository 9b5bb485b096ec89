"""Classical multidimensional scaling."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from steermap.methods.base import MetricEmbedding
from steermap.methods.compatibility import refusing
from steermap.neighbors.space import Space
from steermap.placement.rows import NewRows
from steermap.spectral.products import in_chunks, row_by_row
from steermap.spectral.scaling import (
    choose_landmarks,
    classical_scaling,
    distances_to,
    require_distance_table,
    triangulate,
)
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix

_LANDMARKS = 1000  # More than Isomap uses, since a distance costs far less than a shortest path.
_NOT_SMACOF = (
    "It is classical scaling, not SMACOF. Leave the parameter out, or to minimise a stress, use "
    "steermap.DDHDS or sklearn.manifold.MDS."
)
_ADVICE = {
    **dict.fromkeys(
        ["n_init", "init", "max_iter", "eps", "normalized_stress", "metric_mds"], _NOT_SMACOF
    ),
    "dissimilarity": "Use metric.",
    "metric_params": 'Pass a function of two rows as the metric, or use metric="precomputed".',
}


@refusing(_ADVICE)
@dataclass(kw_only=True, repr=False, eq=False)
class MDS(MetricEmbedding):
    """Classical multidimensional scaling (MDS), not the SMACOF of scikit-learn's ``MDS``.

    It solves an eigenproblem, as scikit-learn's ``ClassicalMDS`` does, and does not minimise
    stress. So its maps differ from SMACOF's, and it has no `n_init`, `max_iter` or `stress_`.
    `DDHDS` is the method here that minimises a stress.

    Also called principal coordinate analysis, it keeps large distances under any metric. With
    the Euclidean metric it equals PCA.

    Parameters
    ----------
    n_landmarks : int, "auto" or None, default="auto"
        The number of random rows that are scaled. Other rows, and new ones, are placed by their
        distances to these. None uses all rows. "auto" uses all rows up to 3,000, and 1,000 on
        larger data.

    Attributes
    ----------
    $landmarks_

    References
    ----------
    .. [1] Borg and Groenen, "Modern Multidimensional Scaling: Theory and Applications",
       Springer, 1997.
    .. [2] de Silva and Tenenbaum, "Global Versus Local Methods in Nonlinear Dimensionality
       Reduction", NeurIPS, 2002.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.MDS(metric="manhattan").fit_transform(load_iris().data).shape
    (150, 2)
    """

    n_landmarks: int | Literal["auto"] | None = "auto"

    landmarks_: Array = field(init=False)
    _radii: Array = field(init=False)  # These two are the arguments of `triangulate`.
    _axes: Array = field(init=False)

    def _check_parameters(self) -> None:
        if isinstance(self.metric, bool):  # scikit-learn's older switch for non-metric scaling.
            raise ValueError(f"MDS does not take metric={self.metric}. {_NOT_SMACOF}")
        super()._check_parameters()

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        self.landmarks_ = choose_landmarks(self.n_landmarks, space.n_rows, rng, auto=_LANDMARKS)
        require_distance_table(space.n_rows, len(self.landmarks_))
        distances = distances_to(space, self.landmarks_)
        positions, self._radii, self._axes = classical_scaling(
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
