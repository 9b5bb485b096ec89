"""Find the clusters of large data that are too rare to show in its sample."""

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from steermap.groups.communities import louvain_levels
from steermap.groups.gaps import WANTED_ROWS, GapTest
from steermap.neighbors.cells import sorting_order
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.symmetric import undirected
from steermap.validation.matrix import Array

_MIN_ROWS = 12  # Fewer cannot pass the valley test, even across an empty gap.
# Other rows seldom count a rare cluster's among their neighbours, and it keeps mostly to itself.
_MAX_INWARD_SHARE, _MAX_OUTWARD_SHARE = 0.06, 0.5
_ROWS_PER_RESOLUTION = 1000  # So that a community is not drawn into a much larger one.
_MAX_FAILURES = 10  # On a curve, many stretches look as closed as a cluster does.


def rare_groups(test: GapTest, graph: NeighborGraph, spots: Array) -> list[Array]:
    """Return the rows of each nearly closed community that a valley parts from its cluster.

    `spots` holds a spot of the sample that is near each row.
    """
    found: list[Array] = []
    clusters, is_taken, n_failures = test.spot_clusters[spots], np.zeros(len(spots), bool), 0
    for rows in _closed_communities(test, graph, spots):
        in_rest = (clusters == np.bincount(clusters[rows]).argmax()) & ~is_taken
        in_rest[rows] = False
        if is_taken[rows].any() or np.count_nonzero(in_rest) < len(rows):  # A cluster already.
            continue
        if test.between(rows, np.flatnonzero(in_rest)).is_distinct:
            found.append(rows)
            is_taken[rows] = True
        elif (n_failures := n_failures + 1) == _MAX_FAILURES:
            break
    return found


def _closed_communities(test: GapTest, graph: NeighborGraph, spots: Array) -> list[Array]:
    """Return the candidates, the most closed first."""
    n_rows, k = graph.indices.shape
    # With neighbours near each other in memory, the sweeps are several times as fast.
    order = sorting_order(np.argsort(reverse_cuthill_mckee(test.sample.graph, True))[spots])
    places = np.empty_like(order)
    places[order] = np.arange(n_rows)
    is_distinct = (test.space.equal_rows() == np.arange(n_rows))[order]
    # Larger groups are sure to have enough rows in the sample.
    most = 2 * WANTED_ROWS * len(test.distinct) / len(test.sample.rows)
    links, candidates = undirected(places.take(graph.indices[order])), []
    for labels, coarse in louvain_levels(links, n_rows / _ROWS_PER_RESOLUTION):
        listed = k * np.bincount(labels)
        outward = 1 - coarse.diagonal() / 2 / listed
        inward = (coarse.sum(axis=1, dtype=np.float64) - coarse.diagonal()) / listed - outward
        n_distinct = np.bincount(labels, is_distinct)
        is_closed = (inward <= _MAX_INWARD_SHARE) & (outward <= _MAX_OUTWARD_SHARE)
        is_chosen = is_closed & (n_distinct >= _MIN_ROWS) & (n_distinct <= most)
        members = np.flatnonzero(is_chosen[labels])
        members = members[np.argsort(labels[members], kind="stable")]
        groups = np.split(order[members], np.cumsum(listed[is_chosen] // k))[:-1]
        candidates += list(zip(inward[is_chosen].round(9), map(np.sort, groups), strict=True))
    return [rows for _, rows in sorted(candidates, key=lambda each: (each[0], -len(each[1])))]
