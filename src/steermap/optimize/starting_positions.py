"""Where the free rows of an earlier map start: beside a neighbour, or as a group in free room.

A group that started among the old rows would wrap itself round them, and never get out.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import bdtrc

from steermap.optimize.earlier import EarlierMap
from steermap.optimize.problem import Problem
from steermap.spectral.principal import principal_coordinates
from steermap.validation.matrix import Array

_NEIGHBORS = 14
# A row belongs to a group if this share of its neighbours is free, and chance cannot explain it.
_CORE_SHARE, _CHANCE = 0.7, 0.001
_MIN_GROUP_ROWS = 30  # A smaller group finds a gap by itself.
# A row strays if less than this share of its edges' weight ends within so many radii of the map.
_MIN_NEAR_SHARE, _NEAR = 0.15, 0.3
_SAMPLED_ROWS, _SAMPLED_LINKS, _CANDIDATES = 5000, 100, 400
_DENSITY_NEIGHBORS = 5
_MAX_OVERLAP = 0.1  # Old rows that a site may hold, as a share of the group's own.


def without_strays(problem: Problem, earlier: EarlierMap) -> EarlierMap:
    """Free the rows whose neighbours now lie elsewhere, since steps could not take them there."""
    edges, points = problem.edges, (earlier.positions - earlier.centre).astype(np.float32)
    rows = np.repeat(np.arange(len(points)), np.diff(edges.indptr))
    squares = sum(np.square(axis.take(rows) - axis.take(edges.indices)) for axis in points.T)
    reach = (_NEAR * earlier.radius) ** 2
    near, far = (
        edges.data * (squares <= reach),
        np.bincount(rows, edges.data * (squares > reach), len(points)),
    )
    is_stray = np.zeros(len(points), bool)
    for _ in range(2):  # The second time, rows that changed together no longer hold each other.
        held_by = np.bincount(rows, near * ~is_stray[edges.indices], len(points))
        is_stray = held_by < _MIN_NEAR_SHARE * (held_by + far)
    if is_stray.sum() > earlier.is_held.sum() / 2:  # Then the map as a whole is what has to change.
        return earlier
    return replace(earlier, positions=np.where(is_stray[:, None], np.nan, earlier.positions))


def starting_positions(problem: Problem, earlier: EarlierMap) -> Array:
    """Return the earlier map, centred, with a place for each free row."""
    space, start = problem.space, earlier.positions - earlier.centre
    graph = space.neighbors(problem.coupling.affinity.n_neighbors).indices
    for rows in _groups(graph[:, :_NEIGHBORS], ~earlier.is_held):
        start[rows] = _group_layout(problem, start, rows, graph[rows])
    is_placed = ~np.isnan(start[:, 0])
    free = np.flatnonzero(~is_placed)
    sources = graph[free, is_placed[graph[free]].argmax(axis=1)]
    if len(lost := np.flatnonzero(~is_placed[sources])):
        placed = np.flatnonzero(is_placed)
        if space.metric == "precomputed":
            sources[lost] = problem.rng.choice(placed, len(lost))
        else:
            sources[lost] = placed[
                space.subset(placed).search(space.matrix[free[lost]], 1)[0][:, 0]
            ]
    start[free] = start[sources]
    return start


def _groups(graph: Array, is_free: Array) -> Iterator[Array]:
    """Yield the sets of free rows whose neighbours are each other, largest first."""
    free, k = np.flatnonzero(is_free), graph.shape[1]
    counts = is_free[graph[free]].sum(axis=1)
    cores = free[(counts >= _CORE_SHARE * k) & (bdtrc(counts - 1, k, is_free.mean()) < _CHANCE)]
    starts = np.arange(len(cores) + 1) * k
    links = sparse.csr_array(
        (np.ones(starts[-1]), graph[cores].ravel(), starts), (len(cores), len(graph))
    )[:, cores]
    groups = connected_components(links * links.T, directed=False)[1]
    sizes = np.bincount(groups)
    for group in np.argsort(-sizes, kind="stable")[: np.sum(sizes >= _MIN_GROUP_ROWS)]:
        yield cores[groups == group]


def _group_layout(problem: Problem, start: Array, rows: Array, neighbors: Array) -> Array:
    """Lay a group out in the free room that is nearest to the rows that it is linked with."""
    rng, n_axes = problem.rng, start.shape[1]
    placed = np.flatnonzero(~np.isnan(start[:, 0]))
    sample = start[rng.permutation(placed)[:_SAMPLED_ROWS]]
    tree, weight = KDTree(sample), len(placed) / len(sample)
    # The radius of a ball that holds the group at the map's usual density.
    k = min(_DENSITY_NEIGHBORS, len(sample) - 1)
    spacing = np.median(tree.query(sample[:500], [k + 1])[0])
    radius = spacing * (len(rows) / weight / max(k, 1)) ** (1 / n_axes)

    linked = neighbors[~np.isnan(start[neighbors, 0])]
    anchors = start[rng.choice(linked if len(linked) else placed, _SAMPLED_LINKS)]
    reach = radius + sample.std(axis=0).max() * rng.random((_CANDIDATES, 1)) ** 2
    sites = rng.choice(anchors, _CANDIDATES) + reach * rng.normal(size=(_CANDIDATES, n_axes))
    overlap = weight * tree.query_ball_point(sites, radius, return_length=True) / len(rows)
    stretch = np.log(cdist(sites, anchors) + radius + 1e-30).mean(axis=1)
    site = sites[np.lexsort((stretch, np.maximum(overlap, _MAX_OVERLAP)))[0]]

    if problem.space.has_all_pairs:
        layout = principal_coordinates(problem.space.subset(rows), n_axes, rng)[0]
    else:
        layout = rng.normal(size=(len(rows), n_axes))
    layout = layout / (np.abs(layout).max() or 1)
    return site + layout * (radius / 2 / (layout.std(axis=0).max() or 1))
