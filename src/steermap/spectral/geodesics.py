"""Shortest paths along a neighbour graph."""

import numpy as np
from scipy.sparse import csgraph

from steermap.runtime.threads import run_chunks
from steermap.spectral.edges import Edges
from steermap.validation.matrix import Array

GEODESIC_LANDMARKS = 300
_SOURCES_A_CHUNK = 16
_MOST_SHORTCUT = 50  # In distances to the nearest row.


def geodesics(edges: Edges, landmarks: Array) -> Array:
    """The (rows, landmarks) lengths of shortest paths, along edges taken either way."""
    undirected = edges.both_ways()
    graph = undirected.matrix(undirected.lengths)
    lengths = np.empty((edges.n_rows, len(landmarks)))

    def search(start: int, stop: int) -> None:
        lengths[:, start:stop] = csgraph.dijkstra(graph, indices=landmarks[start:stop]).T

    run_chunks(search, len(landmarks), _SOURCES_A_CHUNK)
    return lengths


def geodesics_through(known: Array, indices: Array, distances: Array) -> Array:
    """The same for new rows, which enter the graph at their neighbours `indices`."""
    lengths = np.full((len(indices), known.shape[1]), np.inf)
    for neighbor, first_step in zip(indices.T, distances.T, strict=True):
        np.minimum(lengths, known[neighbor] + first_step[:, None], out=lengths)
    # A near copy of a row may find an edge that an approximate search denied that row.
    return np.maximum(lengths, known[indices[:, 0]] - _MOST_SHORTCUT * distances[:, :1])
