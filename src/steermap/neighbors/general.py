"""Any other metric, by brute force: scikit-learn's, SciPy's or the caller's own function."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances

from steermap.neighbors.formulas import FORMULAS
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.metrics import BOOLEAN_METRICS, MetricWithParameters
from steermap.neighbors.space import Metric, Space, rows_per_block
from steermap.runtime.notices import warn
from steermap.validation.matrix import Array, Matrix, to_dense

# Up to these sizes, comparing all pairs takes only seconds.
_QUIET_ROWS, _QUIET_ROWS_BY_FUNCTION = 20_000, 2000


class GeneralSpace(Space):
    def __init__(self, matrix: Matrix, metric: Metric) -> None:
        super().__init__(matrix, metric)
        # Left to itself, SciPy would estimate these anew from every block of rows.
        self._estimates: dict[str, Any] = {}
        if metric in ("seuclidean", "mahalanobis") and sparse.issparse(matrix):
            raise ValueError(f"the {metric} metric needs dense data; use euclidean or cosine")
        if metric == "seuclidean":
            variances = matrix.var(axis=0, ddof=1, dtype=np.float64)
            self._estimates["V"] = np.where(variances > 0, variances, 1)
        elif metric == "mahalanobis":
            self._estimates["VI"] = np.linalg.pinv(np.atleast_2d(np.cov(matrix.T)))

    def distances_from(self, queries: Matrix) -> Array:
        step = rows_per_block(self.matrix.shape[1])
        blocks = (self.matrix[start : start + step] for start in range(0, self.n_rows, step))
        distances = np.hstack([self._between(queries, block) for block in blocks])
        if np.isinf(distances).any() or (distances < -1e-9).any():
            raise ValueError(f"the metric {self.metric!r} gave a negative or infinite distance")
        return np.fmax(distances, 0, dtype=np.float64)  # Two empty rows give 0/0: they are equal.

    def _search_graph(self, k: int) -> NeighborGraph:
        if self.n_rows > (_QUIET_ROWS_BY_FUNCTION if callable(self.metric) else _QUIET_ROWS):
            name = "a metric function" if callable(self.metric) else f"the {self.metric} metric"
            warn(
                f"{name} compares all pairs of the {self.n_rows:,} rows, so the time grows with "
                "the square of their number. The euclidean and cosine metrics are faster, and so "
                "is fitting on a sample and placing the other rows with transform."
            )
        return super()._search_graph(k)

    def _between(self, *matrices: Matrix) -> Array:
        if self.metric != "manhattan" or not all(map(sparse.issparse, matrices)):
            matrices = tuple(map(to_dense, matrices))
        if callable(self.metric):
            return np.array(
                [[_distance(self.metric(a, b)) for b in matrices[1]] for a in matrices[0]], float
            )
        metric, parameters = self.metric, self._estimates
        if isinstance(metric, MetricWithParameters):
            parameters, metric = metric.parameters, metric.name
        if metric in FORMULAS:
            return FORMULAS[metric](*(to_dense(m, np.float64) for m in matrices), **parameters)
        dtype = bool if metric in BOOLEAN_METRICS else np.float64
        metric = "hamming" if metric == "matching" else metric
        return pairwise_distances(*(m.astype(dtype) for m in matrices), metric, **parameters)

    def subset(self, rows: Array) -> Space:
        space = type(self)(self.matrix[rows], self.metric)
        space._estimates = self._estimates
        return space


def _distance(result: Any) -> Any:
    """umap-learn's metrics may return the distance and its gradient."""
    return result[0] if isinstance(result, tuple) else result
