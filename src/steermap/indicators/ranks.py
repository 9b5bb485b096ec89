"""The rank pass: who is near a row in one space, and how far down the list they are in the other.

A distance and a row number are packed into one integer key. Keys are all different and sort by
distance, then by row, so ranks come from plain comparisons and from NumPy's vectorised sort.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steermap.data.matrix import Array
from steermap.neighbors.space import Space
from steermap.runtime.jit import inline, kernel

# Distances in the data come in batches, as a matrix product is slow on few rows. The rest is done
# in blocks that stay in the cache.
_PAIRS_A_BATCH, _PAIRS_A_BLOCK = 1 << 21, 1 << 17
# Up to this many neighbours, counting what lies before each is cheaper than sorting the row.
_WIDEST_COUNTED = 100
# The row number replaces the last bits of a distance. Taking at least this many (one part in
# 10^12) lets distances that differ by rounding alone count as equal.
_FEWEST_ROW_BITS = 12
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
        self._mask = (1 << max(data.n_rows.bit_length(), _FEWEST_ROW_BITS)) - 1
        self.batch = min(max(_PAIRS_A_BATCH // data.n_rows, 16), 64)
        data.distances(np.arange(1))  # A space prepares itself on first use: not once a thread.

    def blocks(self, rows: Array) -> Iterator[tuple[slice, CrossRanks]]:
        """Yield part after part of `rows`, with its ranks."""
        block = max(_PAIRS_A_BLOCK // self._data.n_rows, 1)
        for first in range(0, len(rows), self.batch):
            distances = self._data.distances(rows[first : first + self.batch])
            for start in range(0, len(distances), block):
                in_data = distances[start : start + block]
                part = slice(first + start, first + start + len(in_data))
                in_map = np.empty(in_data.shape)
                _squared_distances(self._axes, rows[part], in_map)
                keys = (self._keys(values, rows[part]) for values in (in_data, in_map))
                yield part, self._rank(*keys)

    def _keys(self, distances: Array, rows: Array) -> Array:
        keys = np.ascontiguousarray(distances, np.float64).view(np.int64)
        _pack(keys, rows, self._mask)
        return keys

    def _rank(self, data_keys: Array, map_keys: Array) -> CrossRanks:
        ranks = CrossRanks(*np.empty((4, len(data_keys), self._width), dtype=np.int32))
        scratch = np.empty(self._data.n_rows, dtype=np.int64)
        if self._width <= _WIDEST_COUNTED:
            _select_nearest(data_keys, self._mask, scratch, ranks.data_neighbors)
            _select_nearest(map_keys, self._mask, scratch, ranks.map_neighbors)
            _count_ranks(map_keys, ranks.data_neighbors, scratch, ranks.their_map_ranks)
            _count_ranks(data_keys, ranks.map_neighbors, scratch, ranks.their_data_ranks)
        else:
            data_keys.sort()
            map_keys.sort()
            _read_ranks(data_keys, map_keys, self._mask, scratch.view(np.int32), *ranks[:2])
            _read_ranks(map_keys, data_keys, self._mask, scratch.view(np.int32), *ranks[2:])
        return ranks


@kernel
def _squared_distances(axes: Array, rows: Array, squares: Array) -> None:
    """Ranks need no square root, and a map's few axes, each stored whole, vectorise well."""
    for i in range(len(rows)):
        row = squares[i]
        for j in range(len(row)):
            row[j] = 0
        for index in range(len(axes)):
            axis, here = axes[index], axes[index, rows[i]]
            for j in range(len(row)):
                row[j] += (axis[j] - here) ** 2


@kernel
def _pack(bits: Array, rows: Array, mask: int) -> None:
    """The bits of floats that are not negative sort as the floats do."""
    half = (mask + 1) // 2
    for i in range(len(rows)):
        row = bits[i]
        for j in range(len(row)):
            row[j] = (((row[j] & _LAST) + half) & ~mask) | j
        row[rows[i]] = _LAST  # Left out by number, since a copy of the row is a true neighbour.


@kernel
def _select_nearest(keys: Array, mask: int, best: Array, neighbors: Array) -> None:
    width = neighbors.shape[1]
    for i in range(keys.shape[0]):
        row = keys[i]
        for place in range(width):
            best[place] = _LAST
        worst = _LAST
        for j in range(len(row)):
            if row[j] < worst:
                _insert(best, width, row[j])
                worst = best[width - 1]
        for place in range(width):
            neighbors[i, place] = best[place] & mask


@inline
def _insert(best: Array, width: int, key: int) -> None:
    place = width - 1
    while place > 0 and best[place - 1] > key:
        best[place] = best[place - 1]
        place -= 1
    best[place] = key


@kernel
def _count_ranks(keys: Array, wanted: Array, nearer: Array, ranks: Array) -> None:
    for i in range(keys.shape[0]):
        row = keys[i]
        farthest = 0
        for place in range(wanted.shape[1]):
            farthest = max(farthest, row[wanted[i, place]])
        # In a fair map few rows come before the farthest wanted one, and only they are counted.
        count = np.uint64(0)
        for j in range(len(row)):
            nearer[count] = row[j]
            count += np.uint64(row[j] < farthest)
        for place in range(wanted.shape[1]):
            key, rank = row[wanted[i, place]], 1
            for j in range(np.int64(count)):
                rank += nearer[j] < key
            ranks[i, place] = rank


@kernel
def _read_ranks(
    here: Array, there: Array, mask: int, rank_of: Array, neighbors: Array, ranks: Array
) -> None:
    """From sorted keys: the first neighbours `here`, and their ranks `there`."""
    for i in range(here.shape[0]):
        for place in range(there.shape[1] - 1):
            rank_of[np.uint64(there[i, place] & mask)] = place + 1
        for place in range(neighbors.shape[1]):
            neighbor = np.uint64(here[i, place] & mask)
            neighbors[i, place] = neighbor
            ranks[i, place] = rank_of[neighbor]
