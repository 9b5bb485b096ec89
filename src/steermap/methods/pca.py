"""Principal component analysis."""

from dataclasses import dataclass, field

import numpy as np

from steermap.methods.docstrings import with_shared_docs
from steermap.methods.projection import Projection
from steermap.neighbors.space import Space
from steermap.spectral.principal import principal_axes
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_positive


@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class PCA(Projection):
    """Principal component analysis (PCA).

    Projects the data on its directions of greatest variance. Sparse data stays sparse. Axes
    beyond the data's rank are zero.

    Parameters
    ----------
    gamma : float, default=1.0
        1 is ordinary PCA. Otherwise an axis with the sum of squares e is rescaled to
        gamma * (1 + e) - 1, so a value below 1 shrinks the map and removes its weakest axes.

    Attributes
    ----------
    explained_variance_ : ndarray of shape (n_components,)
        The data's variance along each axis.

    Notes
    -----
    For centred X, the map Z minimises tr(Zᵀ(I + XXᵀ)⁻¹Z) - gamma ln det(I + ZZᵀ) [1]_.

    References
    ----------
    .. [1] Van Assel, Espinasse, Chiquet and Picard, "A Probabilistic Graph Coupling View of
       Dimension Reduction", NeurIPS, 2022.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.PCA().fit_transform(load_iris().data).shape
    (150, 2)
    """

    gamma: float = 1.0

    explained_variance_: Array = field(init=False)

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        gamma = check_positive("gamma", self.gamma)
        mean, axes = principal_axes(space.matrix, self.n_components, rng)
        scores = self._set_projection(space.matrix, mean, axes)
        squares = np.square(scores).sum(axis=0)
        stretch = np.sqrt(np.maximum(gamma + (gamma - 1) / np.where(squares > 0, squares, 1), 0))
        self.explained_variance_ = squares / (space.n_rows - 1)
        self.components_ *= stretch[:, None]
        return scores * stretch
