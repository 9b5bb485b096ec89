"""A space is a matrix under a metric: it gives distances and neighbours, and hides how."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from steermap.neighbors.copies import RowFinder
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.metrics import Metric as Metric
from steermap.neighbors.selection import nearest_in_rows
from steermap.runtime.memory import require_memory
from steermap.runtime.progress import stage
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array, Matrix

_BLOCK_VALUES = 1 << 19
LARGE_ROWS = 100_000  # Beyond this, working copies of the rows matter.


def rows_per_block(n_columns: int) -> int:
    """How many rows of distances to handle at a time."""
    return max(8, _BLOCK_VALUES // n_columns)


class Space(ABC):
    # Rows whose Euclidean distance, times `unit`, is the metric, if there are such. Where
    # `is_angular` is set they have length 1, and the metric is half their squared distance.
    points: Matrix | None = None
    unit = 1.0
    is_angular = False
    has_all_pairs = True
    # Whether the graph may miss more of the far neighbours, as it only has to adjust a map.
    is_rough = False

    def __init__(self, matrix: Matrix, metric: Metric) -> None:
        self.matrix, self.metric = matrix, metric
        self.n_rows: int = matrix.shape[0]
        self.given_graph: NeighborGraph | None = None
        self._found_graph: NeighborGraph | None = None

    @abstractmethod
    def distances_from(self, queries: Matrix) -> Array:
        """Float64 distances from each new row to every row."""

    def distances(self, rows: Any) -> Array:
        """Float64 distances from some of the rows, given as indices or a slice, to every row."""
        rows = np.arange(*rows.indices(self.n_rows)) if isinstance(rows, slice) else rows
        block = self.distances_from(self.matrix[rows])
        block[np.arange(len(block)), rows] = 0
        return block

    def pair_distances(self, indices: Array, rows: Array | None = None) -> Array:
        """Distances from each row i, or from each of `rows`, to the rows `indices[i]`."""
        own = np.arange(self.n_rows) if rows is None else rows
        distances = np.empty(indices.shape)

        def work(start: int, stop: int) -> None:
            distances[start:stop] = self._pair_distances(own[start:stop], indices[start:stop])

        run_chunks(work, len(own), rows_per_block(16 * indices.shape[1]))
        return distances

    def _pair_distances(self, rows: Array, indices: Array) -> Array:
        def work(start: int, stop: int) -> Array:
            return np.take_along_axis(self.distances(rows[start:stop]), indices[start:stop], 1)

        return np.vstack(run_chunks(work, len(rows), rows_per_block(self.n_rows)))

    def search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        """Each new row's k nearest rows and their distances: the same bits in any batch."""

        def work(start: int, stop: int) -> tuple[Array, Array]:
            return nearest_in_rows(self.distances_from(queries[start:stop]), min(k, self.n_rows))

        found = run_chunks(work, queries.shape[0], rows_per_block(self.n_rows))
        indices, distances = map(np.vstack, zip(*found, strict=True))
        return indices, distances

    def search_exactly(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        """Like `search`, but it compares every row. That suits only a few queries."""
        return self.search(queries, k)

    def search_nearby(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        """Like `search`, but it may miss rows that are not much nearer than the rest."""
        return self.search(queries, k)

    def neighbors(self, k: int) -> NeighborGraph:
        """Each row's k nearest others. A graph that the caller gave may have fewer."""
        if self.given_graph is not None:
            return self.given_graph.nearest(k)
        k = min(k, self.n_rows - 1)
        if self._found_graph is None or self._found_graph.n_neighbors < k:
            require_memory(
                24 * self.n_rows * k,
                f"{k:,} neighbours of {self.n_rows:,} rows",
                "Lower perplexity or n_neighbors, or fit on a sample and transform the rest.",
            )
            with stage("Finding neighbours"):
                self._found_graph = self._search_graph(k)
            self.free_memory()
        return self._found_graph.nearest(k)

    def free_memory(self) -> None:
        """Drop a large space's working copies of its rows. They are made again when needed."""
        if self.n_rows > LARGE_ROWS:
            for name in "_index", "_precise":
                vars(self).pop(name, None)

    def _search_graph(self, k: int) -> NeighborGraph:
        return without_self(*self.search(self.matrix, k + 1))

    def subset(self, rows: Array) -> "Space":
        return type(self)(self.matrix[rows], self.metric)

    def without_graph(self) -> "Space":
        """A space that searches for itself, unless the given graph is all that it has."""
        if self.given_graph is None or not self.has_all_pairs:
            return self
        return self.subset(np.arange(self.n_rows))

    def equal_rows(self, queries: Matrix | None = None) -> Array:
        """The first row equal to each new row, or -1; without new rows, to each of its own."""
        return self._finder.firsts if queries is None else self._finder.find(queries)

    def distinct_rows(self) -> Array:
        """One of each set of equal rows, in a random order that depends on their values alone."""
        return self._finder.distinct

    @cached_property
    def _finder(self) -> RowFinder:
        return RowFinder(self.matrix)


def without_self(
    indices: Array,
    distances: Array,
    convert: Callable[[Array], Array] = np.asarray,
    in_place: bool = False,
) -> NeighborGraph:
    """Drop each row from its own list, by index. One that its copies crowded out drops its last.

    `convert` turns a block of what the search compared into distances under the metric. They are
    float64, unless they are written `in_place`.
    """
    shape = (len(indices), indices.shape[1] - 1)
    others = indices[:, 1:] if in_place else np.empty(shape, np.int32)
    converted = distances[:, 1:] if in_place else np.empty(shape)

    def work(start: int, stop: int) -> None:
        found, values = indices[start:stop], distances[start:stop]
        odd = np.flatnonzero(found[:, 0] != np.arange(start, stop))
        is_self = found[odd] == start + odd[:, None]
        is_self[~is_self.any(axis=1), -1] = True
        for lists in found, values:
            lists[odd, 1:] = lists[odd][~is_self].reshape(len(odd), shape[1])
        others[start:stop], converted[start:stop] = found[:, 1:], convert(values[:, 1:])

    run_chunks(work, len(indices), rows_per_block(4 * indices.shape[1]))
    return NeighborGraph._in_order(others, converted)
