"""Local radii: how far each row's nearest neighbours are, which is an inverse of density."""

import numpy as np

from steermap.neighbors.space import Space
from steermap.validation.matrix import Array


def log_radii(space: Space, n_neighbors: int) -> Array:
    """The logarithm of each row's mean squared distance to its nearest neighbours."""
    distances = np.ma.masked_invalid(space.neighbors(n_neighbors).distances)
    unit = distances.max() or 1  # Squares of very large or very small numbers would overflow.
    squares = np.ma.filled(np.square(distances / unit).mean(axis=1), 1)
    # A row with many copies has the radius 0. It counts as being as dense as the densest other.
    smallest = squares.min(where=squares > 0, initial=1)
    return np.log(np.maximum(squares, smallest)) + 2 * np.log(unit)
