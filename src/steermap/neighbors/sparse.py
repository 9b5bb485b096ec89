"""Sparse rows under the Euclidean, cosine or Jaccard distance, never made dense."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from steermap.neighbors.dense import MAX_SPAN, DenseSpace
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.index import RECALL_SAMPLE, warn_of_poor_recall
from steermap.neighbors.space import Metric, Space, without_self
from steermap.runtime.jit import compiled
from steermap.validation.extremes import typical_distance
from steermap.validation.matrix import Array, Matrix

EXACT_OPERATIONS = 1e11
_SKETCH_WIDTH = 96
_CANDIDATE_RECALL = 0.9


class SparseSpace(Space):
    def __init__(self, matrix: Matrix, metric: Metric) -> None:
        super().__init__(matrix, metric)
        self.is_angular = metric == "cosine"
        if metric == "euclidean" and matrix.nnz:
            largest = min(np.abs(matrix.data).max(), MAX_SPAN * typical_distance(matrix) or np.inf)
            self.unit = float(np.ldexp(1.0, int(np.frexp(largest)[1])))
        self._rows = self._prepared(matrix)
        self._norms = _row_sums(self._rows, self._rows.data**2)
        self.points = None if metric == "jaccard" else self._rows

    def _prepared(self, matrix: Matrix) -> Any:
        rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        rows.eliminate_zeros()
        rows.data = np.ones(rows.nnz) if self.metric == "jaccard" else rows.data / self.unit
        if self.metric != "euclidean":
            # Empty rows share one more axis: 0 from each other, 1 from the rest.
            empty = np.diff(rows.indptr)[:, None] == 0
            rows = sparse.hstack([rows, sparse.csr_array(empty)], format="csr")
        if self.is_angular:
            for power in 1, 2:  # The sum first, so that squares can't overflow.
                lengths = _row_sums(rows, np.abs(rows.data) ** power) ** (1 / power)
                rows.data /= np.repeat(lengths, np.diff(rows.indptr))
        return rows

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array]:
        return _parts(self._rows)

    @cached_property
    def _columns(self) -> tuple[Array, Array, Array]:
        return _parts(self._rows.tocsc())

    def _from_products(self, products: Array, norm_sums: Array) -> Array:
        if self.metric == "jaccard":
            return 1 - products / (norm_sums - products)
        squares = np.maximum(norm_sums - 2 * products, 0)
        return squares / 2 if self.is_angular else np.sqrt(squares) * self.unit

    def distances_from(self, queries: Matrix) -> Array:
        rows = self._prepared(queries)
        products = np.zeros((rows.shape[0], self.n_rows))
        _products(_parts(rows), self._columns, products)
        return self._from_products(products, _row_sums(rows, rows.data**2)[:, None] + self._norms)

    def _pair_distances(self, rows: Array, indices: Array) -> Array:
        products, spread = np.empty(indices.shape), np.zeros(self._rows.shape[1])
        lists = np.ascontiguousarray(indices, np.int32)
        _pair_products(self._arrays, rows.astype(np.int32), lists, spread, products)
        return self._from_products(products, self._norms[rows, None] + self._norms[indices])

    def _search_graph(self, k: int) -> NeighborGraph:
        operations = np.sum(np.diff(self._columns[0]) ** 2.0) + 8 * self.n_rows**2
        if operations <= EXACT_OPERATIONS:
            return super()._search_graph(k)
        candidates = self._candidates(k + 1)
        distances = self.pair_distances(candidates)
        best = np.lexsort((candidates, distances))[:, : k + 1]
        indices, distances = (np.take_along_axis(a, best, 1) for a in (candidates, distances))
        return without_self(indices, distances)

    def _candidates(self, k: int) -> Array:
        """Neighbours in a low-rank sketch: as many as hold most of a sample's true ones."""
        left, strengths, _ = randomized_svd(self._rows, _SKETCH_WIDTH, n_iter=2, random_state=0)
        sketch = DenseSpace(
            left * strengths, "euclidean" if self.metric == "euclidean" else "cosine"
        )
        sample = np.random.default_rng(0).integers(self.n_rows, size=RECALL_SAMPLE)
        true, _ = self.search(self.matrix[sample], k)
        for width in 2 * k, 4 * k, max(4 * k, 400):
            found, _ = sketch.search(sketch.matrix[sample], width)
            recall = np.mean([np.isin(*pair).mean() for pair in zip(true, found, strict=True)])
            if recall >= _CANDIDATE_RECALL:
                break
        warn_of_poor_recall(recall)
        return sketch.search(sketch.matrix, width)[0]


def _row_sums(rows: Any, values: Array) -> Array:
    """Summed in the order of `_products`, so that equal rows are exactly 0 apart."""
    owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    return np.bincount(owners, values, minlength=rows.shape[0]).astype(np.float64)


def _parts(matrix: Any) -> tuple[Array, Array, Array]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data


@compiled
def _products(rows: Any, columns: Any, products: Array) -> None:
    starts, features, values = rows
    column_starts, owners, column_values = columns
    for i in range(len(products)):
        row = products[i]
        for at in range(starts[i], starts[i + 1]):
            span, value = column_starts[features[at] :], values[at]
            for entry in range(np.uint64(span[0]), np.uint64(span[1])):
                row[owners[entry]] += value * column_values[entry]


@compiled
def _pair_products(
    arrays: Any, rows: Array, indices: Array, spread: Array, products: Array
) -> None:
    starts, features, values = arrays
    for place, i in enumerate(rows):
        for at in range(starts[i], starts[i + 1]):
            spread[features[at]] = values[at]
        for slot in range(indices.shape[1]):
            j, product = indices[place, slot], 0.0
            for at in range(starts[j], starts[j + 1]):
                product += spread[features[at]] * values[at]
            products[place, slot] = product
        for at in range(starts[i], starts[i + 1]):
            spread[features[at]] = 0
