"""Let every row follow a near row of a sample, found along the neighbour graph."""

import numpy as np

from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Space
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

_ROWS_PER_CHUNK = 16_384


def followed(space: Space, graph: NeighborGraph, sample: Array) -> Array:
    """Return for each row the place in `sample` that its neighbours lead to first."""
    places, neighbors = np.full(space.n_rows, -1, np.int32), graph.indices
    places[sample] = np.arange(len(sample))
    waiting = np.flatnonzero(places < 0)

    def first_placed(start: int, stop: int) -> Array:
        found = places.take(neighbors[waiting[start:stop]])
        return found[np.arange(len(found)), (found >= 0).argmax(axis=1)]

    while len(waiting):
        places[waiting] = np.concatenate(run_chunks(first_placed, len(waiting), _ROWS_PER_CHUNK))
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
