"""New rows with their nearest training rows, and interpolation between data and map."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from steermap.neighbors.space import Space
from steermap.validation.matrix import Array, Matrix, to_dense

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
    distances : ndarray of shape (n_new, 10)
        The distance in the data to each of those.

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
    distances: Array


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
    weights = _shepard_weights(distances, power=2)
    return np.sum(weights[:, :, None] * positions[neighbors], axis=1)


def rows_at(positions: Array, fitted_map: Space, training_rows: Matrix) -> Array:
    """The other way: a mean of the training rows that lie near each position on the map.

    Neighbours on a map differ more than those in the data, so more of them share the weight.
    """
    neighbors, distances = fitted_map.search(positions, _SEARCHED_NEIGHBORS)
    weights = _shepard_weights(distances, power=1).astype(training_rows.dtype)
    starts = np.arange(len(neighbors) + 1) * neighbors.shape[1]
    shape = len(neighbors), fitted_map.n_rows
    means = sparse.csr_array((weights.ravel(), neighbors.ravel(), starts), shape)
    return to_dense(means @ training_rows)


def _shepard_weights(distances: Array, power: int) -> Array:
    """(1/δ - 1/δ of the last neighbour) to this power, summing to 1. Distance 0 takes them all."""
    closeness = np.divide(
        distances[:, :1], distances, out=np.ones_like(distances), where=distances > 0
    )
    weights = (closeness - closeness[:, -1:] * (1 - 1e-6)) ** power
    return weights / weights.sum(axis=1, keepdims=True)
