"""The rows on which gaps are tested, in a form that holds no false evidence.

Copies count once, rounding steps are filled in, extreme values are brought nearer, and nothing
depends on the order of the rows.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from steermap.neighbors.extremes import narrowed
from steermap.neighbors.rounding import without_rounding
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.spectral.principal import leading_coordinates
from steermap.validation.matrix import Array

MIN_ROWS = 6  # Of a group, to give a mean and a spread.
_AXES, _NEIGHBORS = 50, 15
_SMOOTHING_STEPS = 2


class Sample(NamedTuple):
    """A "spot" is a place in the sample. All copies of a row share one."""

    rows: Array  # A row of the data for each spot.
    spots: Array  # The spot of each row of the data, or -1.
    points: Array  # Principal coordinates.
    neighbors: Array  # The nearest spots to each.
    graph: sparse.csr_array  # 1 if one spot lists the other, and 2 if both do.
    smoothed: Array  # The points without the noise that their neighbours do not share.
    squares: Array  # The squared lengths of those.

    @classmethod
    def of(cls, space: Space, rows: Array) -> "Sample":
        """`rows` are some of `space.distinct_rows()`, in that order."""
        spots = np.full(space.n_rows, -1, np.int32)
        spots[rows] = np.arange(len(rows))
        if len(rows) < 2:
            points, neighbors = np.zeros((1, 1)), np.zeros((1, 0), np.int32)
        else:
            tested = without_rounding(_without_extremes(space.subset(rows)))
            points = leading_coordinates(tested, _AXES)
            neighbors = make_space(points.astype(np.float32)).neighbors(_NEIGHBORS).indices
        graph = undirected(neighbors)
        smoothed, degrees = points, graph.sum(axis=1)[:, None] + 1
        for _ in range(_SMOOTHING_STEPS):
            smoothed = (graph @ smoothed + smoothed) / degrees
        squares = np.einsum("ij,ij->i", smoothed, smoothed)
        return cls(rows, spots[space.equal_rows()], points, neighbors, graph, smoothed, squares)

    def spots_of(self, rows: Array) -> Array:
        """The sorted spots of those rows that are in the sample."""
        is_held = np.zeros(len(self.rows) + 1, bool)
        is_held[self.spots[rows]] = True
        return np.flatnonzero(is_held[:-1])


def _without_extremes(space: Space) -> Space:
    """Extreme rows that are too few to be a group keep no gap at all."""
    nearer, cell = narrowed(space)
    return narrowed(space, gap=0)[0] if cell and cell.n_rows < MIN_ROWS else nearer


def undirected(neighbors: Array) -> sparse.csr_array:
    n_rows, k = neighbors.shape
    parts = np.ones(n_rows * k, np.float32), neighbors.ravel(), np.arange(n_rows + 1) * k
    listed = sparse.csr_array(parts, (n_rows, n_rows))
    return listed + listed.T
