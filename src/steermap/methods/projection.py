"""Methods whose map is a linear function of the features."""

from dataclasses import dataclass, field
from typing import ClassVar

from steermap.methods.base import Embedding
from steermap.placement.rows import NewRows
from steermap.spectral.eigen import fix_signs
from steermap.spectral.products import project
from steermap.validation.matrix import Array, Matrix


@dataclass(kw_only=True, repr=False, eq=False)
class Projection(Embedding):
    """Base class of the linear methods.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
        The centre of the projection.
    components_ : ndarray of shape (n_components, n_features)
        The axes. The map of any rows X is ``(X - mean_) @ components_.T``, before any
        whitening.
    """

    mean_: Array = field(init=False)
    components_: Array = field(init=False)

    is_deterministic: ClassVar[bool] = True

    def _set_projection(self, matrix: Matrix, mean: Array, axes: Array) -> Array:
        """Store the projection, with its signs fixed, and return the map of `matrix`."""
        positions = project(matrix, axes.T, mean)
        signs = fix_signs(positions)
        self.mean_, self.components_ = mean, axes * signs[:, None]
        return positions * signs

    def _place(self, new: NewRows) -> Array:
        return project(new.matrix, self.components_.T, self.mean_)
