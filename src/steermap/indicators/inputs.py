"""The checked inputs of the indicators: the data, its map, and any classes or numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Metric, Space
from steermap.runtime.notices import warn
from steermap.validation.labels import Labels, as_labels
from steermap.validation.matrix import Array, as_map, as_matrix
from steermap.validation.targets import Measurements, as_target, as_targets

# With two rows, every map preserves every neighbour.
_MIN_ROWS = 3


@dataclass(frozen=True)
class ScoringInputs:
    data: Space
    layout: Space
    labels: Labels | None
    values: Measurements | None = None

    @property
    def n_rows(self) -> int:
        return self.data.n_rows

    def subset(self, rows: Array) -> "ScoringInputs":
        labels = None if self.labels is None else self.labels.take(rows)
        values = None if self.values is None else self.values.take(rows)
        return ScoringInputs(self.data.subset(rows), self.layout.subset(rows), labels, values)


def data_space(X: Any, metric: Metric, graph: NeighborGraph | None) -> Space:
    space = make_space(as_matrix(X, metric=metric), metric, graph)
    if space.n_rows < _MIN_ROWS:
        raise ValueError(f"the indicators need at least {_MIN_ROWS} rows; got {space.n_rows}")
    return space


def nearest_rows(space: Space, k: int) -> NeighborGraph:
    """Return k neighbours per row. A given graph with fewer is used only if no search can run."""
    graph = space.neighbors(k)
    complete = graph.n_neighbors == k and np.isfinite(graph.distances[:, -1]).all()
    return graph if complete else space.without_graph().neighbors(k)


def scoring_inputs(
    data: Space, Z: Any, y: Any, values: Measurements | None = None
) -> ScoringInputs:
    """`y` is treated as classes, unless it is already a Measurements."""
    layout = make_space(as_map(Z, data.n_rows).copy())
    if isinstance(y, Measurements):
        return ScoringInputs(data, layout, None, y)
    return ScoringInputs(data, layout, optional_labels(y, data.n_rows), values)


def labels_and_values(
    y: Any, n_rows: int, target: str | Sequence[str]
) -> tuple[Labels | None, Measurements | None]:
    """The classes and the continuous target in `y`, which may hold one column of each."""
    targets = as_targets(y, n_rows, target)
    labels = [column for column in targets if isinstance(column, Labels)]
    values = [column for column in targets if isinstance(column, Measurements)]
    if len(labels) > 1 or len(values) > 1:
        raise ValueError(
            "y must hold one label per row, one number per row, or a column of each; got "
            f"{len(labels)} of classes and {len(values)} of numbers. Score one column at a time."
        )
    return next(iter(labels), None), next(iter(values), None)


def optional_labels(y: Any, n_rows: int) -> Labels | None:
    """Return None if no row has a label."""
    labels = None if y is None else as_labels(y, n_rows)
    return labels if labels is not None and labels.known.any() else None


def required_labels(y: Any, n_rows: int, caller: str) -> Labels:
    if y is None:
        raise ValueError(f"{caller} needs labels; got y=None")
    if isinstance(y, Measurements):
        raise ValueError(f"{caller} needs classes; got a continuous target")
    labels = as_labels(y, n_rows)
    if (found := int(labels.known.sum())) < 2:
        raise ValueError(f"{caller} needs at least 2 labelled rows; got {found}")
    return labels


def classes_to_test(y: Any, n_rows: int, caller: str) -> Labels:
    """Warn here if y looks continuous, because the model will see only class codes."""
    labels = required_labels(y, n_rows, caller)
    if isinstance(as_target(y, n_rows), Measurements):
        taken = f"{caller} takes its {len(labels.classes):,} values as classes"
        warn(f"y looks continuous, but {taken}")
    return labels
