"""How far new rows lie from the training rows, on a scale that those rows set."""

import numpy as np

from steermap.neighbors.space import Space
from steermap.validation.matrix import Array

NOVELTY_NEIGHBORS = 10
_CALIBRATION_ROWS = 2000


def typical_gaps(space: Space) -> Array:
    """The sorted gaps of a sample of rows, each left out of its own neighbours."""
    rows = np.random.default_rng(0).permutation(space.n_rows)[:_CALIBRATION_ROWS]
    if space.given_graph is not None:
        distances = space.given_graph.distances[rows]
    else:  # The nearest is the row or a copy of it, at distance 0 either way.
        distances = space.search(space.matrix[rows], NOVELTY_NEIGHBORS + 1)[1][:, 1:]
    return np.sort(_gaps(distances))


def novelty(distances: Array, typical: Array) -> Array:
    """The share of typical gaps below each row's own. Past the largest, it goes on towards 1."""
    gaps = _gaps(distances)
    beyond = 1 - np.divide(typical[-1], gaps, out=np.ones_like(gaps), where=gaps > typical[-1])
    return (np.searchsorted(typical, gaps) + beyond) / (len(typical) + 1)


def _gaps(distances: Array) -> Array:
    """The mean distance to the nearest rows."""
    nearest = distances[:, :NOVELTY_NEIGHBORS]
    known = np.isfinite(nearest)
    return np.where(known, nearest, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
