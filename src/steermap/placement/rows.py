"""New rows with their nearest training rows, and placement by interpolation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steermap.neighbors.space import Space
from steermap.validation.matrix import Array, Matrix

_SEARCHED_NEIGHBORS = 32  # The most that any placement uses: two SIMD registers in `FrozenMap`.
_INTERPOLATED_NEIGHBORS = 10  # More would average over separate clusters more often.


@dataclass(frozen=True)
class Placement:
    """New rows on a fitted map, as returned by an estimator's `place`.

    Attributes
    ----------
    positions : ndarray of shape (n_new, n_components)
        Where the rows lie on the map, as from `transform`.
    novelty : ndarray of shape (n_new,)
        How far each row lies from the training data, from 0 to 1, as from `novelty`.
    neighbors : ndarray of shape (n_new, 10)
        The indices of each row's nearest training rows, nearest first. It has fewer columns
        if there are fewer than ten training rows.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> placed = sm.PCA().fit(X).place(X[:3] + 0.001)
    >>> placed.neighbors[:, 0].tolist()
    [0, 1, 2]
    """

    positions: Array
    novelty: Array
    neighbors: Array


@dataclass
class NewRows:
    """Rows to place. Their neighbours are searched for once, when first needed."""

    matrix: Matrix
    training_space: Callable[[], Space]

    @cached_property
    def nearest(self) -> tuple[Array, Array]:
        """The nearest training rows, and their distances."""
        return self.training_space().search(self.matrix, _SEARCHED_NEIGHBORS)


def interpolate(positions: Array, rows: NewRows) -> Array:
    """Modified Shepard interpolation: weights (1/δ - 1/δ₁₁)² on the ten nearest rows."""
    neighbors, distances = (part[:, : _INTERPOLATED_NEIGHBORS + 1] for part in rows.nearest)
    closeness = np.divide(
        distances[:, :1], distances, out=np.ones_like(distances), where=distances > 0
    )
    weights = (closeness - closeness[:, -1:] * (1 - 1e-6)) ** 2
    weights /= weights.sum(axis=1, keepdims=True)
    return np.sum(weights[:, :, None] * positions[neighbors], axis=1)
