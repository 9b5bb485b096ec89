"""Dense rows under the Euclidean, cosine or correlation distance."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from steermap.neighbors.cells import Cells, nearest_of_all
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.index import ROUGH_RECALL, IVFIndex
from steermap.neighbors.pairs import pair_squares
from steermap.neighbors.quantized import MAX_COLUMNS
from steermap.neighbors.space import LARGE_ROWS, Metric, Space, rows_per_block, without_self
from steermap.neighbors.wide import WideIndex
from steermap.runtime.jit import compiled
from steermap.runtime.threads import run_chunks
from steermap.validation.extremes import half_spans, typical_distance
from steermap.validation.matrix import Array, Matrix, to_dense

EXACT_ROWS = 12_000
_EXACT_OPERATIONS = 2e10  # Rows² × columns: about a second.
WIDE_COLUMNS = 128  # From here on, rounded rows save more than ranking the candidates costs.
_NEARBY_CELLS = 3  # A row that is very near a query is in its cell, or just over a border.
_FAR = 1e15  # Squares of coordinates up to this stay finite in float32.
_PLAIN_SPAN = 2.0**16
MAX_SPAN = 2.0**20  # In typical distances. A wider unit would make their squares underflow.


class DenseSpace(Space):
    def __init__(self, matrix: Matrix, metric: Metric) -> None:
        super().__init__(matrix, metric)
        self.is_angular = metric != "euclidean"
        if not self.is_angular:
            # A centre among the values and a power of two keep equal distances equal.
            sample = np.sort(matrix[:: max(1, self.n_rows // 200)], axis=0)
            self._centre = sample[len(sample) // 2].astype(np.float64)
            widest = float(half_spans(matrix).max())
            span = min(widest, MAX_SPAN * typical_distance(matrix) or np.inf)
            self.unit = float(np.ldexp(1.0, int(np.frexp(span)[1]) - 4))
            if span == widest and self._needs_no_copy(span):
                self._centre, self.unit, self.points = 0 * self._centre, 1.0, matrix

    def _needs_no_copy(self, span: float) -> bool:
        """Whether large data can serve as its own points, as it has their type and their scale."""
        matrix, is_large = self.matrix, self.n_rows > LARGE_ROWS
        is_plain = matrix.dtype == np.float32 and matrix.flags.carray
        is_scaled = 1 / _PLAIN_SPAN < span < _PLAIN_SPAN and np.abs(self._centre).max() <= span
        return bool(is_large and is_plain and is_scaled and matrix.shape[1] < WIDE_COLUMNS)

    @cached_property
    def points(self) -> Array:  # type: ignore[override]
        return self.prepared(self.matrix, np.float32)

    def free_memory(self) -> None:
        super().free_memory()
        if self.n_rows > LARGE_ROWS and vars(self).get("points") is not self.matrix:
            vars(self).pop("points", None)

    def prepared(self, matrix: Matrix, dtype: type) -> Array:
        """Any rows, in the coordinates of `points`."""
        prepared: Array = np.empty((matrix.shape[0], matrix.shape[1] + self.is_angular), dtype)

        def work(start: int, stop: int) -> None:
            rows = np.array(to_dense(matrix[start:stop]), float, order="C")
            if self.is_angular:
                prepared[start:stop] = _directions(rows, centred=self.metric == "correlation")
            else:
                rows -= self._centre
                rows /= self.unit
                prepared[start:stop] = np.clip(rows, -_FAR, _FAR, out=rows)

        run_chunks(work, len(prepared), rows_per_block(4 * prepared.shape[1]))
        return prepared

    def _from_squares(self, squares: Array) -> Array:
        """Distances under the metric, from squared distances of points. Overwrites float64."""
        squares = squares.astype(np.float64, copy=False)
        if self.is_angular:
            return np.multiply(squares, 0.5, out=squares)
        return np.multiply(np.sqrt(squares, out=squares), self.unit, out=squares)

    @cached_property
    def _precise(self) -> tuple[Array, Array]:
        points = self.prepared(self.matrix, np.float64)
        return points, np.einsum("ij,ij->i", points, points)

    def distances_from(self, queries: Matrix) -> Array:
        points, norms = self._precise
        queries = self.prepared(queries, np.float64)
        if points.shape[1] <= 4:
            return self._from_squares(cdist(queries, points, "sqeuclidean"))
        squares = queries @ points.T
        _squares_from_products(squares, queries, points, norms)
        return self._from_squares(squares)

    def _pair_distances(self, rows: Array, indices: Array) -> Array:
        return self._from_squares(pair_squares(self.points[rows], self.points, indices))

    @cached_property
    def _index(self) -> Cells | IVFIndex | WideIndex:
        if is_small(self.points):
            return Cells(self.points)
        wide = WIDE_COLUMNS <= self.points.shape[1] <= MAX_COLUMNS
        return WideIndex(self.points) if wide else IVFIndex(self.points)

    def search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        points = self.prepared(queries, np.float32)
        indices, squares = self._index.search(points, min(k, self.n_rows))
        return indices, self._from_squares(squares)

    def search_exactly(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        points = self.prepared(queries, np.float32)
        indices, squares = nearest_of_all(points, self.points, k)
        return indices, self._from_squares(squares)

    def search_nearby(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        if not isinstance(self._index, IVFIndex):
            return self.search(queries, k)
        indices, squares = self._index.scan(self.prepared(queries, np.float32), k, _NEARBY_CELLS)
        return indices, self._from_squares(squares)

    def _search_graph(self, k: int) -> NeighborGraph:
        if self.is_rough and isinstance(self._index, IVFIndex):
            found = self._index.search(self.points, k + 1, ROUGH_RECALL)
        else:
            found = self._index.search(self.points, k + 1)
        self.free_memory()
        # The search's distances have no more digits. Their squares must not overflow, though.
        is_compact = not is_small(self.matrix) and 1 / MAX_SPAN < self.unit < MAX_SPAN
        return without_self(*found, self._from_squares, in_place=is_compact)


def is_small(points: Array) -> bool:
    """Whether to compare all pairs."""
    return len(points) <= EXACT_ROWS and len(points) * points.size <= _EXACT_OPERATIONS


def _directions(rows: Array, centred: bool) -> Array:
    """Rows of length 1. Empty rows share one more axis: 0 from each other, 1 from the rest."""
    if centred:
        rows = (rows - rows.mean(axis=1, keepdims=True)) * (np.ptp(rows, axis=1)[:, None] > 0)
    peaks = np.abs(rows).max(axis=1, keepdims=True)
    rows = np.hstack([rows / np.where(peaks > 0, peaks, 1), peaks == 0])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@compiled
def _squares_from_products(products: Array, queries: Array, points: Array, norms: Array) -> None:
    for i in range(len(queries)):
        row, norm = products[i], 0.0
        for value in queries[i]:
            norm += value * value
        for j in range(len(row)):
            row[j] = norm + norms[j] - 2 * row[j]
        for j in range(len(row)):
            if row[j] < 1e-6 * norm:  # Cancellation took too many digits: sum the differences.
                row[j] = 0
                for feature in range(points.shape[1]):
                    row[j] += (queries[i, feature] - points[j, feature]) ** 2
