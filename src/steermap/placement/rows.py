"""New rows with their nearest training rows, and the plainest way to place them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steermap.neighbors.space import Space
from steermap.validation.matrix import Array, Matrix

_SEARCHED = 32
_INTERPOLATED = 10


@dataclass
class NewRows:
    """The search is made when it is first needed, and then serves every use."""

    matrix: Matrix
    training_space: Callable[[], Space]

    @cached_property
    def nearest(self) -> tuple[Array, Array]:
        """The nearest training rows, and their distances."""
        return self.training_space().search(self.matrix, _SEARCHED)


def interpolate(positions: Array, rows: NewRows) -> Array:
    """Modified Shepard interpolation: weights (1/δ - 1/δ₁₁)² on the ten nearest rows."""
    neighbors, distances = (part[:, : _INTERPOLATED + 1] for part in rows.nearest)
    closeness = np.divide(
        distances[:, :1], distances, out=np.ones_like(distances), where=distances > 0
    )
    weights = (closeness - closeness[:, -1:] * (1 - 1e-6)) ** 2
    weights /= weights.sum(axis=1, keepdims=True)
    return np.sum(weights[:, :, None] * positions[neighbors], axis=1)
