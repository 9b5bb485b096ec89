"""The rows on which gaps are tested, in a form that holds no false evidence.

Copies count once, rounding steps are filled in, extreme values are brought nearer, and nothing
depends on the order of the rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from steermap.coupling.affinities import Fuzzy
from steermap.neighbors.extremes import narrowed
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.rounding import without_rounding
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.neighbors.symmetric import undirected
from steermap.spectral.principal import leading_coordinates
from steermap.spectral.scaling import classical_scaling
from steermap.validation.matrix import Array

MIN_ROWS = 6  # Of a group, to give a mean and a spread.
_AXES, _NEIGHBORS = 50, 15
_SMOOTHING_STEPS = 2
_LANDMARKS = 200


@dataclass(frozen=True)
class Sample:
    """A "spot" is a place in the sample. All copies of a row share one."""

    rows: Array  # A row of the data for each spot.
    spots: Array  # The spot of each row of the data, or -1.
    points: Array  # Principal coordinates.
    neighbors: Array  # The nearest spots to each.

    @classmethod
    def of(cls, space: Space, rows: Array) -> "Sample":
        """`rows` are some of `space.distinct_rows()`, in that order."""
        spots = np.full(space.n_rows, -1, np.int32)
        spots[rows] = np.arange(len(rows))
        spots = spots.take(space.equal_rows())
        if len(rows) < 2:
            return cls(rows, spots, np.zeros((1, 1)), np.zeros((1, 1), np.int32))
        if space.has_all_pairs:
            tested = without_rounding(_without_extremes(space.subset(rows)))
        else:
            tested = make_space(_path_coordinates(space, rows))
        points = leading_coordinates(tested, _AXES)
        neighbors = make_space(points).neighbors(_NEIGHBORS).indices
        return cls(rows, spots, points.astype(np.float64), neighbors)

    @cached_property
    def distances(self) -> Array:
        """From each spot to its neighbours."""
        return make_space(self.points).pair_distances(self.neighbors)

    @cached_property
    def graph(self) -> sparse.csr_array:
        return undirected(self.neighbors)

    @cached_property
    def weights(self) -> sparse.csr_array:
        """The graph with UMAP's weights, which favour the nearest neighbours."""
        space, graph = (
            make_space(self.points),
            NeighborGraph._in_order(self.neighbors, self.distances),
        )
        space.given_graph = graph
        return sparse.csr_array(Fuzzy(graph.n_neighbors + 1).edges(space))

    @cached_property
    def smoothed(self) -> Array:
        """The points without the noise that their neighbours do not share."""
        points, degrees = self.points, self.graph.sum(axis=1)[:, None] + 1
        for _ in range(_SMOOTHING_STEPS):
            points = (self.graph @ points + points) / degrees
        return points

    @cached_property
    def squares(self) -> Array:
        return np.einsum("ij,ij->i", self.smoothed, self.smoothed)

    def spots_of(self, rows: Array) -> Array:
        """The sorted spots of those rows that are in the sample."""
        is_held = np.zeros(len(self.rows) + 1, bool)
        is_held[self.spots.take(rows)] = True
        return np.flatnonzero(is_held[:-1])


def _without_extremes(space: Space) -> Space:
    """Extreme rows that are too few to be a group keep no gap at all."""
    nearer, cell = narrowed(space)
    return narrowed(space, gap=0)[0] if cell and cell.n_rows < MIN_ROWS else nearer


def _path_coordinates(space: Space, rows: Array) -> Array:
    """Where only a graph is known, its shortest paths stand for the distances."""
    graph = space.neighbors(space.n_rows).to_sparse()
    graph.data = np.maximum(graph.data, np.finfo(float).tiny)  # A stored 0 is an edge too.
    parts = csgraph.connected_components(graph, directed=False)[1][rows]
    firsts = np.sort(np.unique(parts, return_index=True)[1])[:_LANDMARKS]
    landmarks = np.union1d(np.arange(min(len(rows), _LANDMARKS)), firsts)
    paths = np.array([csgraph.dijkstra(graph, False, rows[at])[rows] for at in landmarks]).T
    paths[np.isinf(paths)] = 2 * paths[np.isfinite(paths)].max()
    n_axes = min(_AXES, len(landmarks) - 1)
    return classical_scaling(paths, landmarks, n_axes, np.random.default_rng(0))[0]
