"""Dense rows under the Euclidean, cosine or correlation distance."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from steermap.data.matrix import Array, Matrix, to_dense
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.index import ClusteredIndex, Lists
from steermap.neighbors.space import Metric, Space, rows_per_block, without_self
from steermap.runtime import lanes as ln
from steermap.runtime.jit import kernel
from steermap.runtime.threads import run_chunks

EXACT_ROWS = 12_000
_FAR = 1e15  # Squares of coordinates up to this stay finite in float32.


class DenseSpace(Space):
    def __init__(self, matrix: Matrix, metric: Metric) -> None:
        super().__init__(matrix, metric)
        self.chords = metric != "euclidean"
        if not self.chords:
            # A centre among the values and a power of two keep equal distances equal.
            sample = np.sort(matrix[:: max(1, self.n_rows // 200)], axis=0)
            self._centre = sample[len(sample) // 2].astype(np.float64)
            span = np.max(matrix.max(axis=0) / 2 - matrix.min(axis=0) / 2)
            self.unit = float(np.ldexp(1.0, int(np.frexp(span)[1]) - 4))

    @cached_property
    def points(self) -> Array:  # type: ignore[override]
        return self._prepared(self.matrix, np.float32)

    def _prepared(self, matrix: Matrix, dtype: type) -> Array:
        prepared: Array = np.empty((matrix.shape[0], matrix.shape[1] + self.chords), dtype)

        def work(start: int, stop: int) -> None:
            rows = np.array(to_dense(matrix[start:stop]), float, order="C")
            if self.chords:
                prepared[start:stop] = _directions(rows, centred=self.metric == "correlation")
            else:
                rows -= self._centre
                rows /= self.unit
                prepared[start:stop] = np.clip(rows, -_FAR, _FAR, out=rows)

        run_chunks(work, len(prepared), rows_per_block(4 * prepared.shape[1]))
        return prepared

    def _from_squares(self, squares: Array) -> Array:
        """Distances under the metric, in the place of float64 squared distances of points."""
        if self.chords:
            return np.multiply(squares, 0.5, out=squares)
        return np.multiply(np.sqrt(squares, out=squares), self.unit, out=squares)

    @cached_property
    def _precise(self) -> tuple[Array, Array]:
        points = self._prepared(self.matrix, np.float64)
        return points, np.einsum("ij,ij->i", points, points)

    def distances_from(self, queries: Matrix) -> Array:
        points, norms = self._precise
        queries = self._prepared(queries, np.float64)
        if points.shape[1] <= 4:
            return self._from_squares(cdist(queries, points, "sqeuclidean"))
        squares = queries @ points.T
        _squares_from_products(squares, queries, points, norms)
        return self._from_squares(squares)

    def pair_distances(self, indices: Array) -> Array:
        points, squares = self.points, np.empty(indices.shape)
        indices = np.ascontiguousarray(indices, np.int32)
        run_chunks(lambda *rows: _pair_squares(points, indices, squares, *rows), self.n_rows, 2048)
        return self._from_squares(squares)

    @cached_property
    def _index(self) -> Lists | ClusteredIndex:
        exact = self.n_rows <= EXACT_ROWS and self.n_rows**2 * self.points.shape[1] <= 2e10
        return Lists.in_blocks(self.points) if exact else ClusteredIndex(self.points)

    def search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        return self._search_points(self._prepared(queries, np.float32), min(k, self.n_rows))

    def _search_graph(self, k: int) -> NeighborGraph:
        return without_self(*self._search_points(self.points, k + 1))

    def _search_points(self, points: Array, k: int) -> tuple[Array, Array]:
        indices, squares = self._index.search(points, k)
        return indices, self._from_squares(squares.astype(np.float64))


def _directions(rows: Array, centred: bool) -> Array:
    """Rows of length 1. Empty rows share one more axis: 0 from each other, 1 from the rest."""
    if centred:
        rows = (rows - rows.mean(axis=1, keepdims=True)) * (np.ptp(rows, axis=1)[:, None] > 0)
    peaks = np.abs(rows).max(axis=1, keepdims=True)
    rows = np.hstack([rows / np.where(peaks > 0, peaks, 1), peaks == 0])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@kernel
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


@kernel
def _pair_squares(points: Array, indices: Array, squares: Array, start: int, stop: int) -> None:
    n_features = points.shape[1]
    whole = n_features - n_features % ln.WIDTH
    for i in range(start, stop):
        for slot in range(indices.shape[1]):
            here, there = points[i], points[indices[i, slot]]
            sums = ln.splat(0)
            for at in range(0, whole, ln.WIDTH):
                difference = ln.load(here, at) - ln.load(there, at)
                sums += difference * difference
            square = float(ln.total(sums))
            for feature in range(whole, n_features):
                square += (here[feature] - there[feature]) ** 2
            squares[i, slot] = square
