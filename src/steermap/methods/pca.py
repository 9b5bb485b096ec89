"""Principal component analysis."""

from dataclasses import dataclass

import numpy as np

from steermap.methods.projection import Projection
from steermap.neighbors.space import Space
from steermap.spectral.principal import principal_axes
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_positive


@dataclass(kw_only=True, repr=False, eq=False)
class PCA(Projection):
    """PCA, as the coupling of the data's precision matrix with the map's.

    The map minimises tr(Zᵀ(I + XXᵀ)⁻¹Z) - γ ln det(I + ZZᵀ) for the centred X. Sparse data
    stays sparse. Axes beyond the data's rank are zero.

    Parameters
    ----------
    gamma : float, default 1
        1 is ordinary PCA. An axis with the sum of squares e gets γ(1 + e) - 1 instead, so a
        value below 1 shrinks the map and switches its weakest axes off.

    Attributes
    ----------
    mean_, components_ : the map of any rows X is (X - mean_) @ components_.T.
    explained_variance_ : the data's variance along each axis.
    """

    gamma: float = 1.0

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        gamma = check_positive("gamma", self.gamma)
        scores = self._adopt(space.matrix, *principal_axes(space.matrix, self.n_components, rng))
        energies = np.square(scores).sum(axis=0)
        stretch = np.sqrt(np.maximum(gamma + (gamma - 1) / np.where(energies > 0, energies, 1), 0))
        self.explained_variance_ = energies / (space.n_rows - 1)
        self.components_ *= stretch[:, None]
        return scores * stretch
