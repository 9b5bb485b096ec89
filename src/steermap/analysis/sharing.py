"""One neighbour search that serves the fit, the scores, the audit and the report."""

from collections.abc import Callable
from typing import Any

from steermap.coupling.affinities import Entropic
from steermap.indicators.audit import PERPLEXITY, LabelAudit, audit_labels
from steermap.methods.neighborhoods import neighbors_used
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.search import neighbor_graph
from steermap.neighbors.space import Metric
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix

# The neighbours that the report stores for each point. More would clutter the map with lines.
REPORTED_NEIGHBORS = 15


def shared_graph(
    matrix: Matrix, labels: Labels | None, metric: Metric, at_least: int
) -> NeighborGraph:
    """Find `at_least` neighbours per row, or more if the audit or the report needs them."""
    width = REPORTED_NEIGHBORS if labels is None else Entropic(PERPLEXITY).n_neighbors
    return neighbor_graph(matrix, min(max(width, at_least), matrix.shape[0] - 1), metric=metric)


def fit_sharing_graph(
    model: Any,
    matrix: Matrix,
    y: Any,
    labels: Labels | None,
    metric: Metric,
    k: int,
    stored: NeighborGraph | None = None,
    before_fit: Callable[[], None] = lambda: None,
    **fit_arguments: Any,
) -> tuple[Array, NeighborGraph]:
    """Return the map, and the data's graph for scoring it. A `stored` graph is only for the fit.

    `y` steers a model that takes it. `labels` are those that will be audited. `before_fit` is
    called between the search and the fit.
    """
    needed = 0 if stored else neighbors_used(model)
    found = shared_graph(matrix, labels, metric, max(needed, k)) if needed else None
    before_fit()
    y = y if model.uses_labels else None
    positions = model.fit(matrix, y, graph=stored or found, **fit_arguments).embedding_.copy()
    return positions, found or shared_graph(matrix, labels, metric, k)


def default_audit(
    matrix: Matrix, labels: Labels | None, metric: Metric, graph: NeighborGraph
) -> LabelAudit | None:
    """Audit at the default perplexity, which small data lowers without a warning."""
    if labels is None or labels.known.sum() < 2:
        return None
    perplexity = min(PERPLEXITY, (matrix.shape[0] - 1) / 3)
    return audit_labels(matrix, labels, perplexity=perplexity, metric=metric, graph=graph)
