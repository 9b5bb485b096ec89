"""Each row's nearest neighbours in one space (data or map), and their ranks in the other.

A distance and a row number are packed into one integer key. Keys are all different and sort by
distance, then by row, so ranks come from plain comparisons and from NumPy's vectorised sort.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steermap.neighbors.dense import DenseSpace
from steermap.neighbors.space import Space
from steermap.runtime.jit import compiled, inline
from steermap.validation.matrix import Array

# Distances in the data come in batches, as a matrix product is slow on few rows. The rest is done
# in blocks that stay in the cache.
_PAIRS_PER_BATCH, _PAIRS_PER_BLOCK = 4_000_000, 1 << 17
# Up to this many neighbours, counting what lies before each is cheaper than sorting the row.
_MAX_COUNTED_NEIGHBORS = 100
# The row number replaces the last bits of a distance. Taking at least this many (one part in
# 10^12) lets distances that differ by rounding alone count as equal.
_MIN_ROW_BITS = 12
# With fewer columns, differences are as fast as a matrix product.
_MIN_COLUMNS_MULTIPLIED = 5
# A squared distance below this share of the row's norm has lost digits, and is recomputed.
_CANCELLED = 1e-6
_LAST = np.iinfo(np.int64).max


class CrossRanks(NamedTuple):
    """Four int32 arrays of shape (rows, width). Neighbours come nearest first, from rank 1."""

    data_neighbors: Array
    their_map_ranks: Array
    map_neighbors: Array
    their_data_ranks: Array


class Ranker:
    """Ranks the `width` nearest others of a row in both spaces, against all rows."""

    def __init__(self, data: Space, layout: Space, width: int) -> None:
        self._data, self._width = data, width
        self._axes = np.ascontiguousarray(layout.matrix.T) / layout.unit
        self._mask = (1 << max(data.n_rows.bit_length(), _MIN_ROW_BITS)) - 1
        self.batch = min(max(_PAIRS_PER_BATCH // data.n_rows, 16), 64)
        self._points, self._norms = np.empty((0, 0)), np.empty(0)
        if type(data) is DenseSpace and data.matrix.shape[1] >= _MIN_COLUMNS_MULTIPLIED:
            self._points = data.prepared(data.matrix, np.float64)
            self._norms = np.einsum("ij,ij->i", self._points, self._points)
        else:
            data.distances(np.arange(1))  # Prepare the space once, before the threads use it.

    def blocks(self, rows: Array) -> Iterator[tuple[slice, CrossRanks]]:
        """Yield consecutive slices of `rows`, each with its ranks."""
        counted = self._width <= _MAX_COUNTED_NEIGHBORS
        block = self.batch if counted else max(_PAIRS_PER_BLOCK // self._data.n_rows, 1)
        for first in range(0, len(rows), self.batch):
            values = self._values(rows[first : first + self.batch])
            for start in range(0, len(values), block):
                in_data = values[start : start + block]
                part = slice(first + start, first + start + len(in_data))
                yield part, self._rank(in_data, rows[part], counted)

    def _values(self, rows: Array) -> Array:
        """Inner products with every row if there are `_points`, and distances otherwise."""
        if len(self._points):
            return self._points[rows] @ self._points.T
        return np.ascontiguousarray(self._data.distances(rows), np.float64)

    def _rank(self, values: Array, rows: Array, counted: bool) -> CrossRanks:
        n_rows, mask = self._data.n_rows, self._mask
        ranks = np.empty((4, len(rows), self._width), np.int32)
        keys = np.empty((1 if counted else len(rows), 2, n_rows), np.int64)
        squares, scratch = np.empty(n_rows), np.empty(n_rows, np.int64)
        spaces = self._points, self._norms, self._axes
        _rank_rows(values, rows, *spaces, mask, counted, squares, scratch, keys, ranks)
        if not counted:
            keys.sort()
            _read_ranks(keys, mask, scratch.view(np.int32), ranks)
        return CrossRanks(*ranks)


@compiled
def _rank_rows(
    values: Array,
    rows: Array,
    points: Array,
    norms: Array,
    axes: Array,
    mask: int,
    counted: bool,
    squares: Array,
    scratch: Array,
    keys: Array,
    ranks: Array,
) -> None:
    """Make each row's keys in the data and the map. If `counted`, rank them while in the cache."""
    for i in range(len(rows)):
        own, both = rows[i], keys[0 if counted else i]
        for side in range(2):
            if side == 0:
                _data_squares(values[i], own, points, norms, squares)
            else:
                _map_squares(axes, own, squares)
            _pack(squares, own, mask, both[side])
        if counted:
            for side in range(2):
                _select_nearest(both[side], mask, scratch, ranks[2 * side, i])
                _count_ranks(both[1 - side], ranks[2 * side, i], scratch, ranks[2 * side + 1, i])


@inline
def _data_squares(values: Array, own: int, points: Array, norms: Array, squares: Array) -> None:
    """Ranks need no square root. Values that are distances already rank the same."""
    if len(norms) == 0:
        for j in range(len(squares)):
            squares[j] = values[j]
        return
    norm, n_inexact = norms[own], 0
    for j in range(len(squares)):
        squares[j] = norm + norms[j] - 2 * values[j]
        n_inexact += squares[j] < _CANCELLED * norm
    if n_inexact > (squares[own] < _CANCELLED * norm):
        for j in range(len(squares)):
            if squares[j] < _CANCELLED * norm:
                squares[j] = 0
                for feature in range(points.shape[1]):
                    difference = points[own, feature] - points[j, feature]
                    squares[j] += difference * difference


@inline
def _map_squares(axes: Array, own: int, squares: Array) -> None:
    """The map is stored axis by axis, so that this loop vectorises."""
    for j in range(len(squares)):
        squares[j] = 0
    for index in range(len(axes)):
        here = axes[index, own]
        for j in range(len(squares)):
            difference = axes[index, j] - here
            squares[j] += difference * difference


@inline
def _pack(squares: Array, own: int, mask: int, keys: Array) -> None:
    """The bits of floats that are not negative sort as the floats do."""
    half = (mask + 1) // 2
    for j in range(len(keys)):
        bits = np.float64(squares[j]).view(np.int64)
        keys[j] = (((bits & _LAST) + half) & ~mask) | j
    keys[own] = _LAST  # Left out by number, since a copy of the row is a true neighbour.


@inline
def _select_nearest(keys: Array, mask: int, best: Array, neighbors: Array) -> None:
    width, worst = len(neighbors), _LAST
    for place in range(width):
        best[place] = _LAST
    for j in range(len(keys)):
        if keys[j] < worst:
            place = width - 1
            while place > 0 and best[place - 1] > keys[j]:
                best[place] = best[place - 1]
                place -= 1
            best[place] = keys[j]
            worst = best[width - 1]
    for place in range(width):
        neighbors[place] = best[place] & mask


@inline
def _count_ranks(keys: Array, wanted: Array, nearer: Array, ranks: Array) -> None:
    farthest = 0
    for place in range(len(wanted)):
        if keys[wanted[place]] > farthest:
            farthest = keys[wanted[place]]
    # In a good map few rows come before the farthest wanted one, and only they are counted.
    count = np.uint64(0)
    for j in range(len(keys)):
        nearer[count] = keys[j]
        count += np.uint64(keys[j] < farthest)
    for place in range(len(wanted)):
        key, rank = keys[wanted[place]], 1
        for j in range(np.int64(count)):
            rank += nearer[j] < key
        ranks[place] = rank


@compiled
def _read_ranks(keys: Array, mask: int, rank_of: Array, ranks: Array) -> None:
    """From sorted keys: the first neighbours in each space, and their ranks in the other."""
    for i in range(len(keys)):
        for side in range(2):
            for place in range(keys.shape[2] - 1):
                rank_of[np.uint64(keys[i, 1 - side, place] & mask)] = place + 1
            for place in range(ranks.shape[2]):
                neighbor = np.uint64(keys[i, side, place] & mask)
                ranks[2 * side, i, place] = neighbor
                ranks[2 * side + 1, i, place] = rank_of[neighbor]
