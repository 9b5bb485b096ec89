"""Metrics that are a simpler one between transformed rows, and so share its fast search."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.special import softmax

from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.metrics import Metric, MetricWithParameters, minkowski
from steermap.neighbors.space import Space, rows_per_block
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array, Matrix, to_dense

# It must give a row the same bits in any batch.
Transform: TypeAlias = Callable[[Matrix], Matrix]

_ROUNDING = 1e-6  # Of the largest eigenvalue. An inverse taken in float32 is no more exact.


class TransformedSpace(Space):
    """`matrix` holds the rows as they were given, and `inner` the transformed ones."""

    def __init__(self, matrix: Matrix, metric: Metric, transform: Transform, inner: Space) -> None:
        super().__init__(matrix, metric)
        self._transform, self._inner, self.unit = transform, inner, inner.unit

    @property
    def points(self) -> Matrix | None:  # type: ignore[override]
        return self._inner.points

    def distances_from(self, queries: Matrix) -> Array:
        return self._inner.distances_from(self._transformed(queries))

    def distances(self, rows: Any) -> Array:
        return self._inner.distances(rows)

    def _pair_distances(self, rows: Array, indices: Array) -> Array:
        return self._inner._pair_distances(rows, indices)

    def search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        return self._inner.search(self._transformed(queries), k)

    def search_exactly(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        return self._inner.search_exactly(self._transformed(queries), k)

    def _transformed(self, queries: Matrix) -> Matrix:
        is_sparse = sparse.issparse(self.matrix)
        return self._transform(sparse.csr_array(queries) if is_sparse else to_dense(queries))

    def _search_graph(self, k: int) -> NeighborGraph:
        self._inner.is_rough = self.is_rough
        return self._inner._search_graph(k)

    def free_memory(self) -> None:
        self._inner.free_memory()

    def subset(self, rows: Array) -> Space:
        inner = self._inner.subset(rows)
        return TransformedSpace(self.matrix[rows], self.metric, self._transform, inner)


def simpler_form(metric: Metric, n_columns: int) -> tuple[Transform, Metric] | None:
    """Return a transform of rows, and the metric between its results, if there are such."""
    if metric == "hellinger":
        return _root_shares, "euclidean"
    if metric == "softmax_hellinger":
        return _root_softmax, "euclidean"
    parameters = metric.parameters if isinstance(metric, MetricWithParameters) else {}
    for name, shape in ("w", (n_columns,)), ("V", (n_columns,)), ("VI", (n_columns, n_columns)):
        if name in parameters and parameters[name].shape != shape:
            raise ValueError(
                f"the metric's parameter {name} must have the shape {shape}, as the data has "
                f"{n_columns} columns; got {parameters[name].shape}"
            )
    if "w" in parameters:
        weights, power = parameters["w"], parameters["p"]
        return partial(_scaled, (weights > 0) * weights ** (1 / power)), minkowski(power)
    if "V" in parameters:
        return partial(_scaled, parameters["V"] ** -0.5), "euclidean"
    if "VI" in parameters:
        return partial(_multiplied, _square_root(parameters["VI"])), "euclidean"
    return None


def _scaled(factors: Array, rows: Matrix) -> Matrix:
    if not sparse.issparse(rows):
        return rows * factors
    values = rows.data * factors[rows.indices]
    return sparse.csr_array((values, rows.indices, rows.indptr), rows.shape)


def _square_root(inverse_covariance: Array) -> Array:
    values, vectors = np.linalg.eigh((inverse_covariance + inverse_covariance.T) / 2)
    if values[0] < -_ROUNDING * abs(values[-1]):
        raise ValueError(
            "the mahalanobis metric needs the inverse of a covariance matrix, but this one has "
            f"the negative eigenvalue {values[0]:.3g}. Try numpy.linalg.pinv(numpy.cov(X.T))."
        )
    return np.ascontiguousarray(vectors * np.sqrt(values.clip(0)))


def _multiplied(factor: Array, rows: Matrix) -> Array:
    def work(start: int, stop: int) -> Array:
        # Unlike BLAS, SciPy's sparse product goes through one row at a time.
        return sparse.csr_array(rows[start:stop], dtype=np.float64) @ factor

    return np.vstack(run_chunks(work, rows.shape[0], rows_per_block(len(factor))))


def _root_shares(rows: Matrix) -> Matrix:
    """√(share / 2). Empty rows share one more axis: 0 from each other, 1 from the rest."""
    if (least := rows.min()) < 0:
        raise ValueError(
            f"the hellinger metric needs counts or shares, but the data holds {least:g}. "
            'For signed values, use "cosine" or "softmax_hellinger".'
        )
    is_sparse = sparse.issparse(rows)
    rows = rows.astype(np.float64) if is_sparse else np.array(rows, np.float64, order="C")
    totals = rows.sum(axis=1)[:, None]
    is_empty, divisors = totals == 0, np.where(totals > 0, totals, 1)
    if not is_sparse:
        return np.sqrt(np.hstack([rows / divisors, is_empty]) / 2)
    rows.data /= np.repeat(divisors, np.diff(rows.indptr))
    return (sparse.hstack([rows, sparse.csr_array(is_empty)], format="csr") / 2).sqrt()


def _root_softmax(rows: Matrix) -> Array:
    return np.sqrt(softmax(to_dense(rows, np.float64), axis=1) / 2)
