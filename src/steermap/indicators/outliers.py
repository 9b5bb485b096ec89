"""Rows that need a look whatever their label: outliers, empty rows and conflicting duplicates."""

import numpy as np
from scipy import sparse

from steermap.indicators.label_errors import squashed
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Space
from steermap.neighbors.votes import VOTERS
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

_OUTLYING_SPREADS = 3.0  # Robust standard deviations, at which the outlier score is 0.5.
_MIN_SPREAD = 0.02  # Of a log distance. On a regular grid the spread would be 0.
_COPY_DISTANCE = 0.15  # As a share of the usual distance to the nearest other row.
_MIN_EMPTY_COLUMNS = 20  # With fewer, a row of zeros is an ordinary point.


def empty_rows(space: Space) -> Array:
    """Return which rows hold only zeros, such as an empty text or a cell without counts."""
    matrix = space.matrix
    if space.metric == "precomputed" or matrix.shape[1] < _MIN_EMPTY_COLUMNS:
        return np.zeros(space.n_rows, bool)
    return (matrix != 0).sum(axis=1) == 0 if sparse.issparse(matrix) else ~matrix.any(axis=1)


def outlier_scores(graph: NeighborGraph) -> Array:
    """Compare a row's distance to its neighbours with the usual one, and with theirs to theirs."""
    nearest = graph.nearest(VOTERS)
    reach = np.ma.masked_invalid(nearest.distances).mean(axis=1).filled(0)
    usual = np.median(reach[reach > 0]) if reach.any() else 1.0
    logs = np.log(reach / usual + 0.1)
    excess = logs - logs[nearest.indices].mean(axis=1) / 2
    lower, middle, upper = np.quantile(excess, [0.25, 0.5, 0.75])
    spread = max((upper - lower) / 1.349, _MIN_SPREAD)
    return squashed((excess - middle) / spread - _OUTLYING_SPREADS)


def conflicting_copies(graph: NeighborGraph, labels: Labels, is_angular: bool) -> Array:
    """Return for each row a near-copy of it that has another label, or -1."""
    nearest = graph.nearest(VOTERS)
    lengths = np.sqrt(nearest.distances) if is_angular else nearest.distances
    firsts = np.where(lengths > 0, lengths, np.inf).min(axis=1)
    usual = np.median(firsts[firsts < np.inf]) if (firsts < np.inf).any() else 0
    conflicts = (labels.codes[nearest.indices] != labels.codes[:, None]) & labels.known[:, None]
    conflicts &= labels.known[nearest.indices] & (lengths <= _COPY_DISTANCE * usual)
    found = nearest.indices[np.arange(len(lengths)), conflicts.argmax(axis=1)]
    return np.where(conflicts.any(axis=1), found, -1)
