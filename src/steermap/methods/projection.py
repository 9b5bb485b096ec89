"""Methods whose map is a linear function of the features."""

from dataclasses import dataclass

from steermap.methods.base import Embedding
from steermap.placement.rows import NewRows
from steermap.spectral.principal import fix_signs
from steermap.spectral.products import project
from steermap.validation.matrix import Array, Matrix


@dataclass(kw_only=True, repr=False, eq=False)
class Projection(Embedding):
    """The map of any rows X, old or new, is (X - mean_) @ components_.T."""

    def _adopt(self, matrix: Matrix, mean: Array, axes: Array) -> Array:
        """Keep the projection, with its signs fixed, and return the map of `matrix`."""
        positions = project(matrix, axes.T, mean)
        signs = fix_signs(positions)
        self.mean_, self.components_ = mean, axes * signs[:, None]
        return positions * signs

    def _place(self, new: NewRows) -> Array:
        return project(new.matrix, self.components_.T, self.mean_)
