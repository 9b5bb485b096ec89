"""Rows that need a look whatever their label: outliers and empty rows."""

import numpy as np
from scipy import sparse

from steermap.indicators.label_errors import squashed
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.votes import VOTERS
from steermap.validation.matrix import Array, Matrix

_OUTLYING_SPREADS = 3.0  # Robust standard deviations, at which the outlier score is 0.5.
_MIN_SPREAD = 0.02  # Of a log distance. On a regular grid the spread would be 0.
_MIN_EMPTY_COLUMNS = 20  # With fewer, a row of zeros is an ordinary point.


def empty_rows(matrix: Matrix) -> Array:
    """Return which rows hold only zeros, such as an empty text or a cell without counts."""
    if matrix.shape[1] < _MIN_EMPTY_COLUMNS:
        return np.zeros(matrix.shape[0], bool)
    return (matrix != 0).sum(axis=1) == 0 if sparse.issparse(matrix) else ~matrix.any(axis=1)


def outlier_scores(graph: NeighborGraph) -> Array:
    """Compare a row's distance to its neighbours with the usual one, and with theirs to theirs."""
    nearest = graph.nearest(VOTERS)
    is_found = np.isfinite(nearest.distances)
    reach = nearest.distances.sum(axis=1, where=is_found, dtype=np.float64)
    reach /= np.maximum(np.count_nonzero(is_found, axis=1), 1)
    usual = np.median(reach[reach > 0]) if reach.any() else 1.0
    logs = np.log(reach / usual + 0.1)
    excess = logs - sum(map(logs.take, nearest.indices.T)) / nearest.n_neighbors / 2
    lower, middle, upper = np.quantile(excess, [0.25, 0.5, 0.75])
    spread = max((upper - lower) / 1.349, _MIN_SPREAD)
    return squashed((excess - middle) / spread - _OUTLYING_SPREADS)
