"""Squared Euclidean distances between chosen pairs of float32 rows."""

import numpy as np

from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled
from steermap.validation.matrix import Array


def pair_squares(queries: Array, points: Array, indices: Array) -> Array:
    """Float64 squared distances from each query i to the points `indices[i]`."""
    squares = np.empty(indices.shape)
    _pair_squares(queries, points, np.ascontiguousarray(indices, np.int32), squares)
    return squares


@compiled
def _pair_squares(queries: Array, points: Array, indices: Array, squares: Array) -> None:
    n_features, last = points.shape[1], indices.shape[1] - 1
    whole = n_features - n_features % ln.WIDTH
    for i in range(len(queries)):
        for slot in range(last + 1):
            here, there = queries[i], points[indices[i, slot]]
            coming = indices[i, min(slot + 2, last)] * n_features
            sums = ln.splat(0)
            for at in range(0, whole, ln.WIDTH):
                ln.prefetch(points, coming + at)
                difference = ln.load(here, at) - ln.load(there, at)
                sums += difference * difference
            square = float(ln.total(sums))
            for feature in range(whole, n_features):
                square += (here[feature] - there[feature]) ** 2
            squares[i, slot] = square
