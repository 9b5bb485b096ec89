"""Let every row follow a near row of a sample, found along the neighbour graph."""

import numpy as np

from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Space
from steermap.validation.matrix import Array


def listed_neighbors(graph: NeighborGraph) -> Array:
    """The graph's indices, with the row itself in the place of a missing neighbour."""
    own = np.arange(len(graph.indices), dtype=np.int32)[:, None]
    return np.where(np.isfinite(graph.distances), graph.indices, own)


def followed(space: Space, graph: NeighborGraph, sample: Array) -> Array:
    """Return for each row the place in `sample` that its neighbours lead to first."""
    places, neighbors = np.full(space.n_rows, -1, np.int32), listed_neighbors(graph)
    places[sample] = np.arange(len(sample))
    waiting = np.flatnonzero(places < 0)
    while len(waiting):
        found = places[neighbors[waiting]]
        places[waiting] = found[np.arange(len(found)), (found >= 0).argmax(axis=1)]
        if (is_left := places[waiting] < 0).all():  # No path leads from these to the sample.
            places[waiting] = _nearest(space, sample, waiting)
            break
        waiting = waiting[is_left]
    return places


def _nearest(space: Space, sample: Array, rows: Array) -> Array:
    if not space.has_all_pairs:
        return np.zeros(len(rows), np.int32)
    queries = space.matrix[rows][:, sample] if space.metric == "precomputed" else space.matrix[rows]
    return space.subset(sample).search(queries, 1)[0][:, 0]
