"""Many dense rows under the Manhattan distance, searched as Euclidean rows are."""

from functools import cached_property

import numpy as np

from steermap.neighbors.cells import Cells, ManhattanCells, nearest_of_all
from steermap.neighbors.dense import DenseSpace, is_small
from steermap.neighbors.general import GeneralSpace
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.index import IVFIndex
from steermap.neighbors.space import without_self
from steermap.validation.matrix import Array, Matrix


class ManhattanSpace(GeneralSpace):
    @cached_property
    def _scaled(self) -> DenseSpace:
        """Its centred float32 points serve this metric too."""
        return DenseSpace(self.matrix, "euclidean")

    @cached_property
    def _index(self) -> Cells | IVFIndex:
        points = self._scaled.points
        return ManhattanCells(points) if is_small(points) else IVFIndex(points, ManhattanCells)

    def _from_sums(self, sums: Array) -> Array:
        return np.multiply(sums, self._scaled.unit, dtype=np.float64)

    def _pair_distances(self, rows: Array, indices: Array) -> Array:
        points = self._scaled.points
        return self._from_sums(np.abs(points[indices] - points[rows, None]).sum(axis=2))

    def search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        points = self._scaled.prepared(queries, np.float32)
        indices, sums = self._index.search(points, min(k, self.n_rows))
        return indices, self._from_sums(sums)

    def search_exactly(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        points = self._scaled.prepared(queries, np.float32)
        indices, sums = nearest_of_all(points, self._scaled.points, k, ManhattanCells)
        return indices, self._from_sums(sums)

    def _search_graph(self, k: int) -> NeighborGraph:
        return without_self(*self._index.search(self._scaled.points, k + 1), self._from_sums)
