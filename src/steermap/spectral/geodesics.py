"""Shortest paths along a neighbour graph."""

import numpy as np
from scipy.sparse import csgraph

from steermap.runtime.threads import run_chunks
from steermap.spectral.edges import Edges
from steermap.validation.matrix import Array

GEODESIC_LANDMARKS = 300  # Each costs a search of the whole graph.
_SOURCES_PER_CHUNK = 16
# A new row's paths may be shorter than its nearest row's by this many times their distance apart.
_MAX_SHORTCUT = 50


def geodesics(edges: Edges, landmarks: Array) -> Array:
    """Return the lengths of undirected shortest paths, of shape (rows, landmarks)."""
    undirected = edges.both_ways()
    graph = undirected.matrix(undirected.lengths)
    lengths = np.empty((edges.n_rows, len(landmarks)))

    def search(start: int, stop: int) -> None:
        lengths[:, start:stop] = csgraph.dijkstra(graph, indices=landmarks[start:stop]).T

    run_chunks(search, len(landmarks), _SOURCES_PER_CHUNK)
    return lengths


def geodesics_through(known: Array, indices: Array, distances: Array) -> Array:
    """Return the path lengths of new rows, which enter the graph at their neighbours `indices`."""
    lengths = np.full((len(indices), known.shape[1]), np.inf)
    for neighbor, first_step in zip(indices.T, distances.T, strict=True):
        np.minimum(lengths, known[neighbor] + first_step[:, None], out=lengths)
    # A near copy of a row may find an edge that the approximate search missed for that row.
    return np.maximum(lengths, known[indices[:, 0]] - _MAX_SHORTCUT * distances[:, :1])
