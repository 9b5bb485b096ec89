"""What the indicators judge: the data, a map of it, and any classes or numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.runtime.notices import warn
from steermap.validation.labels import Labels, as_labels
from steermap.validation.matrix import Array, as_map, as_matrix
from steermap.validation.targets import Measurements, as_target, as_targets

_FEWEST_ROWS = 3


@dataclass(frozen=True)
class Subject:
    data: Space
    layout: Space
    labels: Labels | None
    values: Measurements | None = None

    @property
    def n_rows(self) -> int:
        return self.data.n_rows

    def subset(self, rows: Array) -> "Subject":
        labels = None if self.labels is None else self.labels.take(rows)
        values = None if self.values is None else self.values.take(rows)
        return Subject(self.data.subset(rows), self.layout.subset(rows), labels, values)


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


def as_subject(data: Space, Z: Any, y: Any, values: Measurements | None = None) -> Subject:
    """`y` is taken for classes, unless it has been read as Measurements."""
    layout = make_space(as_map(Z, data.n_rows).copy())
    if isinstance(y, Measurements):
        return Subject(data, layout, None, y)
    return Subject(data, layout, optional_labels(y, data.n_rows), values)


def labels_and_values(
    y: Any, n_rows: int, target: str | Sequence[str]
) -> tuple[Labels | None, Measurements | None]:
    """The classes and the continuous target in `y`, which may hold one column of each."""
    targets = as_targets(y, n_rows, target)
    labels = [column for column in targets if isinstance(column, Labels)]
    values = [column for column in targets if isinstance(column, Measurements)]
    if len(labels) > 1 or len(values) > 1:
        raise ValueError(
            "y must hold one label a row, one number a row, or a column of each; got "
            f"{len(labels)} of classes and {len(values)} of numbers. Score one column at a time."
        )
    return next(iter(labels), None), next(iter(values), None)


def optional_labels(y: Any, n_rows: int) -> Labels | None:
    """Labels that name no row at all count as none."""
    labels = None if y is None else as_labels(y, n_rows)
    return labels if labels is not None and labels.known.any() else None


def required_labels(y: Any, n_rows: int, job: str) -> Labels:
    if y is None:
        raise ValueError(f"{job} needs labels; got y=None")
    if isinstance(y, Measurements):
        raise ValueError(f"{job} needs classes; got a continuous target")
    labels = as_labels(y, n_rows)
    if (found := int(labels.known.sum())) < 2:
        raise ValueError(f"{job} needs at least 2 labelled rows; got {found}")
    return labels


def classes_to_test(y: Any, n_rows: int, job: str) -> Labels:
    """The model will see only class numbers, so it cannot warn of a measurement itself."""
    labels = required_labels(y, n_rows, job)
    if isinstance(as_target(y, n_rows), Measurements):
        warn(f"y looks continuous, but {job} takes its {len(labels.classes):,} values as classes")
    return labels
