"""What the indicators judge: the data, a map of it, and any labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steermap.data.labels import Labels, as_labels
from steermap.data.matrix import Array, as_map, as_matrix
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space

_FEWEST_ROWS = 3


@dataclass(frozen=True)
class Subject:
    data: Space
    layout: Space
    labels: Labels | None

    @property
    def n_rows(self) -> int:
        return self.data.n_rows

    def subset(self, rows: Array) -> "Subject":
        labels = None if self.labels is None else self.labels.take(rows)
        return Subject(self.data.subset(rows), self.layout.subset(rows), labels)


def data_space(X: Any, metric: Any, graph: NeighborGraph | None) -> Space:
    space = make_space(as_matrix(X), metric, graph)
    if space.n_rows < _FEWEST_ROWS:
        raise ValueError(f"the indicators need at least {_FEWEST_ROWS} rows; got {space.n_rows}")
    return space


def nearest_rows(space: Space, k: int) -> NeighborGraph:
    """All k neighbours: a given graph with fewer serves only where no search is possible."""
    graph = space.neighbors(k)
    complete = graph.n_neighbors == k and np.isfinite(graph.distances[:, -1]).all()
    return graph if complete else space.without_graph().neighbors(k)


def as_subject(data: Space, Z: Any, y: Any) -> Subject:
    layout = make_space(as_map(Z, data.n_rows).copy())
    return Subject(data, layout, optional_labels(y, data.n_rows))


def optional_labels(y: Any, n_rows: int) -> Labels | None:
    """Labels that name no row at all count as none."""
    labels = None if y is None else as_labels(y, n_rows)
    return labels if labels is not None and labels.known.any() else None


def required_labels(y: Any, n_rows: int, job: str) -> Labels:
    if y is None:
        raise ValueError(f"{job} needs labels; got y=None")
    labels = as_labels(y, n_rows)
    if (found := int(labels.known.sum())) < 2:
        raise ValueError(f"{job} needs at least 2 labelled rows; got {found}")
    return labels
