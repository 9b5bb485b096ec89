"""SteerMap's coarse layout, from which its map starts and towards which it is pulled.

The better the layout keeps the data's distances and neighbours, the harder it pulls. So flat data,
which is its own best map, is not torn.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from steermap.coupling.affinities import Entropic
from steermap.neighbors.following import followed
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Space
from steermap.optimize.problem import Problem
from steermap.optimize.progress import Monitor
from steermap.optimize.refinement import with_kl
from steermap.optimize.schedules import REFERENCE_ROWS, Settings, fast
from steermap.runtime.threads import run_chunks
from steermap.spectral.edges import Edges
from steermap.spectral.geodesics import geodesics
from steermap.spectral.scaling import distances_to
from steermap.spectral.stress import metric_scaling
from steermap.validation.matrix import Array

_LANDMARKS, _FLAT_LANDMARKS = 128, 32  # A sheet is pinned down by few.
_NEIGHBORS, _SCORED_ROWS = 10, 300
_PATH_NEIGHBORS = 7, 10, 15  # More make paths straighter, until one jumps between two layers.
# Beyond this weight, on the reference rows, the pull costs neighbours. Fewer rows bear more.
_WEIGHT = 8e-4
# t-SNE keeps about 0.7 of a sheet's neighbours, so the pull rises steeply only above that.
_FLAT_WEIGHT, _FLAT_POWER, _FLAT_SHARE = 8.0, 20, 0.75
# Four times the neighbours reach twice as far on a sheet, and 1.6 times in three dimensions.
_FLAT_GROWTH = 1.7

# Many rows close the gaps between clusters, so they take their layout from the map of a sample.
_MAX_SCALED_ROWS, _SAMPLE_ROWS, _SAMPLE_STEPS = 30_000, 8000, 150
# Exaggeration opens the gaps. The sample's own pull must rise with it, by the second factor.
_SAMPLE_EXAGGERATION, _SAMPLE_PULL = 4.0, 6.6
_SAMPLE_PERPLEXITY = 8.0  # A wider reach, on so few rows, would bridge the gaps.
_RARE_ROWS = 15  # Of a group that no other row has as a neighbour, so many join the sample.
_SMOOTHING_ROUNDS, _JITTER = 3, 0.003


class Layout(NamedTuple):
    positions: Array
    weight: float
    fidelity: float  # The correlation of its distances with the data's.
    kept: float  # The share of the nearest neighbours that it keeps.
    has_clusters: bool = False


def coarse_layout(problem: Problem) -> Layout:
    space, n_neighbors = problem.space, problem.coupling.affinity.n_neighbors
    space.neighbors(n_neighbors)  # One search serves the layout and the map.
    if space.n_rows <= _MAX_SCALED_ROWS:
        return _by_scaling(space, problem.n_axes, _LANDMARKS)
    graph = space.neighbors(_NEIGHBORS)
    rows = _sample(graph)
    sample = space.subset(rows)
    affinity = Entropic(_SAMPLE_PERPLEXITY)
    sample.neighbors(affinity.n_neighbors)
    layout = _by_scaling(sample, problem.n_axes, _LANDMARKS)
    if layout.kept > _FLAT_SHARE:
        return _by_scaling(space, problem.n_axes, _FLAT_LANDMARKS)
    settings = Settings(_SAMPLE_EXAGGERATION, _SAMPLE_PULL * layout.weight)
    layout = layout._replace(weight=_WEIGHT * layout.fidelity**2)
    if problem.earlier:  # Only the weight is wanted.
        return layout
    plain = replace(with_kl(problem.coupling), affinity=affinity, label_prior=None)
    small = replace(
        problem,
        coupling=plain,
        space=sample,
        init="auto",
        layout=layout.positions,
        max_iter=_SAMPLE_STEPS,
        monitor=Monitor(),
        density=None,
    )
    positions = fast(small, settings).positions[followed(space, graph, rows)]
    return layout._replace(positions=_smoothed(positions, graph), has_clusters=True)


def _by_scaling(space: Space, n_axes: int, n_landmarks: int) -> Layout:
    """Metric MDS of the distances or, if that unrolls a sheet or a curve, of paths on the graph."""
    graph, order = space.neighbors(_NEIGHBORS), np.random.default_rng(0).permutation(space.n_rows)
    landmarks, scored = order[:n_landmarks], order[-_SCORED_ROWS:]
    direct = _scored(distances_to(space, landmarks), landmarks, graph, scored, n_axes)
    near, far = np.median(graph.distances[scored][:, [graph.n_neighbors // 4, -1]], axis=0)
    if direct.kept > _FLAT_SHARE or not _FLAT_GROWTH * near < far < np.inf:
        return direct
    layouts, landmarks = [direct], landmarks[:_FLAT_LANDMARKS]
    for n_neighbors in _PATH_NEIGHBORS:
        paths = geodesics(Edges.of(space.neighbors(n_neighbors)), landmarks)
        if np.isfinite(paths).all():
            layouts.append(_scored(paths, landmarks, graph, scored, n_axes))
    return max(layouts, key=lambda layout: layout.kept)


def _scored(
    distances: Array, landmarks: Array, graph: NeighborGraph, rows: Array, n_axes: int
) -> Layout:
    distances = distances / (distances.max() or 1)
    positions = metric_scaling(distances, landmarks, n_axes)
    tree = KDTree(positions, leafsize=64, balanced_tree=False, compact_nodes=False)
    found = tree.query(positions[rows], graph.n_neighbors + 1)[1]
    kept = float((found[:, :, None] == graph.indices[rows, None]).any(axis=1).mean())
    compared = distances[rows].ravel(), cdist(positions[rows], positions[landmarks]).ravel()
    fidelity = max(0.0, np.corrcoef(*compared)[0, 1]) if all(map(np.ptp, compared)) else 0.0
    weight = fidelity**2 * _WEIGHT * (REFERENCE_ROWS / len(positions)) ** (1 / 6)
    return Layout(positions, float(weight + _FLAT_WEIGHT * kept**_FLAT_POWER), fidelity, kept)


def _sample(graph: NeighborGraph) -> Array:
    """Random rows, and some of each group that is too rare to be among them."""
    order = np.random.default_rng(0).permutation(len(graph.indices))
    parts = csgraph.connected_components(graph.to_sparse(), connection="strong")[1]
    sizes = np.bincount(parts)[parts[order]]
    is_rare = (sizes >= _NEIGHBORS) & (sizes * _SAMPLE_ROWS < _RARE_ROWS * len(order))
    rare = order[is_rare][np.argsort(parts[order[is_rare]], kind="stable")]
    places = np.arange(len(rare)) - np.searchsorted(parts[rare], parts[rare])
    return np.union1d(order[:_SAMPLE_ROWS], rare[places < _RARE_ROWS][: _SAMPLE_ROWS // 4])


def _smoothed(positions: Array, graph: NeighborGraph) -> Array:
    """Move rows to their neighbours' median, which takes a misplaced one to its own cluster."""
    neighbors, middle = graph.indices, graph.n_neighbors // 2

    def medians(start: int, stop: int) -> Array:
        ordered = np.sort(axis.take(neighbors[start:stop]), axis=1)
        return np.asarray(ordered[:, middle] + ordered[:, -1 - middle]) / 2

    axes = list(np.array(positions.T, np.float32))
    for at, axis in enumerate(axes):
        for _ in range(_SMOOTHING_ROUNDS):
            axes[at] = axis = np.concatenate(run_chunks(medians, len(axis), 16_384))
    positions = np.column_stack(axes)
    jitter = np.random.default_rng(0).normal(0, _JITTER * positions.std(), positions.shape)
    return np.asarray(positions + jitter)
