"""Find the clusters of large data that are too rare to show in its sample."""

import numpy as np

from steermap.groups.communities import louvain_levels
from steermap.groups.gaps import WANTED_ROWS, GapTest
from steermap.neighbors.symmetric import undirected
from steermap.neighbors.following import listed_neighbors
from steermap.neighbors.graph import NeighborGraph
from steermap.validation.matrix import Array

_MIN_ROWS = 12  # Fewer cannot pass the valley test, even across an empty gap.
# Other rows seldom count a rare cluster's among their neighbours, and it keeps mostly to itself.
_MAX_INWARD_SHARE, _MAX_OUTWARD_SHARE = 0.06, 0.5
_ROWS_PER_RESOLUTION = 1000  # So that a community is not drawn into a much larger one.
_MAX_FAILURES = 10  # On a curve, many stretches look as closed as a cluster does.


def rare_groups(test: GapTest, graph: NeighborGraph, clusters: Array) -> list[Array]:
    """Return the rows of each nearly closed community that a valley parts from its cluster."""
    found: list[Array] = []
    is_taken, n_failures = np.zeros(len(clusters), bool), 0
    for rows in _closed_communities(test, graph):
        host = np.flatnonzero((clusters == np.bincount(clusters[rows]).argmax()) & ~is_taken)
        rest = np.setdiff1d(host, rows, assume_unique=True)
        if is_taken[rows].any() or len(rest) < len(rows):  # It is a cluster already.
            continue
        if test.between(rows, rest).is_distinct:
            found.append(rows)
            is_taken[rows] = True
        elif (n_failures := n_failures + 1) == _MAX_FAILURES:
            break
    return found


def _closed_communities(test: GapTest, graph: NeighborGraph) -> list[Array]:
    """Return the candidates, the most closed first."""
    n_rows, k = graph.indices.shape
    neighbors = listed_neighbors(graph)
    # Larger groups are sure to have enough rows in the sample.
    most = 2 * WANTED_ROWS * len(test.distinct) / len(test.sample.rows)
    candidates = []
    for labels in louvain_levels(undirected(neighbors), n_rows / _ROWS_PER_RESOLUTION):
        reached = labels[neighbors]
        leaves, sizes = reached != labels[:, None], np.bincount(labels)
        inward = np.bincount(reached[leaves], minlength=len(sizes)) / (k * sizes)
        outward = np.bincount(labels, leaves.sum(axis=1)) / (k * sizes)
        n_distinct = np.bincount(labels[test.distinct], minlength=len(sizes))
        is_closed = (inward <= _MAX_INWARD_SHARE) & (outward <= _MAX_OUTWARD_SHARE)
        chosen = np.flatnonzero(is_closed & (n_distinct >= _MIN_ROWS) & (n_distinct <= most))
        order, ends = np.argsort(labels, kind="stable"), np.cumsum(sizes)
        candidates += [(inward[c], order[ends[c] - sizes[c] : ends[c]]) for c in chosen]
    return [rows for _, rows in sorted(candidates, key=lambda each: (each[0], -len(each[1])))]
