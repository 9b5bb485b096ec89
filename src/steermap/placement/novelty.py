"""Novelty: a row's mean distance to its nearest training rows, as a quantile of theirs."""

import numpy as np

from steermap.neighbors.space import Space
from steermap.preprocessing.held_out import SHRINKAGE_LEVELS
from steermap.validation.matrix import Array, Matrix

NOVELTY_NEIGHBORS = 10  # Enough that one stray training row does not hide a new group.
_CALIBRATION_ROWS = 2000  # They give a quantile to within about 0.01.


def typical_distances(space: Space) -> Array:
    """Return the sorted mean distances from a sample of rows to their nearest other rows."""
    rows = np.random.default_rng(0).permutation(space.n_rows)[:_CALIBRATION_ROWS]
    if space.given_graph is not None:
        distances = space.given_graph.distances[rows]
    else:  # The nearest is the row or a copy of it, at distance 0 either way.
        distances = space.search(space.matrix[rows], NOVELTY_NEIGHBORS + 1)[1][:, 1:]
    return np.sort(_mean_distances(distances))


def distances_to_kept(kept: Space, dropped: Matrix) -> Array:
    """`typical_distances` for a small model, whose own rows lie closer together than new ones."""
    rows = np.random.default_rng(0).permutation(dropped.shape[0])[:_CALIBRATION_ROWS]
    return np.sort(_mean_distances(kept.search(dropped[rows], NOVELTY_NEIGHBORS)[1]))


def shrunken(typical: Array, shrinkage: Array) -> Array:
    """Return `typical` as it is for new rows, after a recipe with this `shrinkage_`."""
    ratios = np.interp(np.linspace(0, 1, len(typical)), SHRINKAGE_LEVELS, shrinkage)
    return np.sort(typical * ratios)


def novelty(distances: Array, typical: Array) -> Array:
    """Return the share of `typical` below each row's own. Past the largest, it tends to 1."""
    means = _mean_distances(distances)
    beyond = 1 - np.divide(typical[-1], means, out=np.ones_like(means), where=means > typical[-1])
    return (np.searchsorted(typical, means) + beyond) / (len(typical) + 1)


def _mean_distances(distances: Array) -> Array:
    nearest = distances[:, :NOVELTY_NEIGHBORS]
    known = np.isfinite(nearest)
    return np.where(known, nearest, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
