"""The space in which a neighbour embedding works, where a few extreme rows harm no others."""

import numpy as np

from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.metrics import MetricWithParameters
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.runtime.notices import warn
from steermap.validation.extremes import (
    NARROWED_GAP,
    ExtremeCell,
    ExtremeValueWarning,
    cap_distances,
    narrow_gaps,
)

# Under the other metrics, a row's distance from the rest is bounded.
_UNBOUNDED = (
    *("euclidean", "sqeuclidean", "seuclidean", "mahalanobis"),
    *("manhattan", "chebyshev", "minkowski"),
)


def without_extremes(space: Space) -> Space:
    """Return the space itself, or warn and return one with its extreme values brought nearer."""
    nearer, cell = narrowed(space)
    if cell is None:
        return space
    warn(ExtremeValueWarning.about(cell))
    if (graph := space.given_graph) is not None:
        nearer.given_graph = _capped(graph, nearer.distances(np.array([cell.row])).max())
    return nearer


def narrowed(space: Space, gap: float = NARROWED_GAP) -> tuple[Space, ExtremeCell | None]:
    """Return the space with its extreme values brought nearer, and the most extreme cell."""
    name = space.metric.name if isinstance(space.metric, MetricWithParameters) else space.metric
    matrix, cell = space.matrix, None
    if name in _UNBOUNDED:
        matrix, cell = narrow_gaps(matrix, gap)
    elif space.metric == "precomputed" and space.has_all_pairs:
        matrix, cell = cap_distances(matrix)
    return space if cell is None else make_space(matrix, space.metric), cell


def _capped(graph: NeighborGraph, limit: float) -> NeighborGraph:
    distances = graph.distances
    is_gap = np.isinf(distances)
    return NeighborGraph._in_order(
        graph.indices, np.where(is_gap, np.inf, np.fmin(distances, limit))
    )
