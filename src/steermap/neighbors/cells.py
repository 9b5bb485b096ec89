"""The cells of an IVF index, and the scan of some or all of them for a batch of queries.

One pass over a cell serves many queries, and a query gets the same bits in any batch.
"""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np

from steermap.neighbors.selection import nearest_candidates, nearest_in_tiles
from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled, inline
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

_BLOCK = 256
_POINTS_PER_PASS = 1 << 14  # Of a scan of all cells. They stay in the cache for every query.
_POINTS_PER_PART = 1 << 17
_QUERIES = 768
_SCRATCH_FLOATS = 1 << 20
_COPIED_VALUES = 1 << 17  # A block that is transposed stays in the second-level cache.


class Cells:
    """Float32 points, stored feature by feature in tiles of 16. Gives squared distances.

    Without a membership, each run of 256 points is a cell.
    """

    def __init__(self, points: Any, membership: Array | None = None, n_cells: int = 0) -> None:
        if membership is None:
            membership = np.arange(len(points)) // _BLOCK
        counts = np.bincount(membership, minlength=n_cells)
        self.sizes = ln.padded(counts)
        self.starts = np.r_[0, np.cumsum(self.sizes)] // ln.WIDTH
        padding = self.sizes - counts
        slots = np.arange(len(points)) + np.repeat(np.cumsum(padding) - padding, counts)
        self.order = sorting_order(membership)
        self.ids = np.full((self.starts[-1], ln.WIDTH), -1, np.int32)
        self.ids.ravel()[slots] = self.order
        self._store(points)

    def _store(self, points: Any) -> None:
        self._tiles = self._tiled(points, np.inf)

    def _tiled(self, rows: Array, padding: float) -> Array:
        tiles = np.empty((len(self.ids), rows.shape[1], ln.WIDTH), rows.dtype)

        def work(start: int, stop: int) -> None:
            block = rows[self.ids[start:stop]]
            block[self.ids[start:stop] < 0] = padding
            tiles[start:stop] = block.transpose(0, 2, 1)

        run_chunks(work, len(tiles), _COPIED_VALUES // tiles[0].size)
        return tiles

    def search(self, queries: Any, k: int, probes: Array | None = None) -> tuple[Array, Array]:
        """Indices and distances of the k nearest in the cells `probes[q]`, or in all."""
        if probes is None:
            return self._search_all(queries, k)
        # Queries from one cell probe much the same cells.
        indices, distances = self._search(queries, k, probes, sorting_order(probes[:, 0]))
        if (short := indices[:, -1] < 0).any():  # Under k points scanned.
            indices[short], distances[short] = self._search_all(queries[short], k)
        return indices, distances

    def _search_all(self, queries: Any, k: int) -> tuple[Array, Array]:
        def search(cells: Array) -> tuple[Array, Array]:
            probes = np.broadcast_to(cells, (len(queries), len(cells)))
            return self._search(queries, k, probes, np.arange(len(queries)))

        n_passes = min(-(-self.ids.size // max(_POINTS_PER_PASS, 64 * k)), len(self.sizes))
        return _joined(map(search, np.array_split(np.arange(len(self.sizes)), n_passes)), k)

    def _search(self, queries: Any, k: int, probes: Array, order: Array) -> tuple[Array, Array]:
        indices = np.empty((len(queries), k), np.int32)
        distances = np.empty((len(queries), k), np.float32)

        def work(start: int, stop: int) -> None:
            rows = order[start:stop]
            indices[rows], distances[rows] = self._search_batch(queries[rows], k, probes[rows])

        scanned = self.sizes.mean() * probes.shape[1]
        run_chunks(work, len(queries), int(np.clip(_SCRATCH_FLOATS // scanned, 12, _QUERIES)))
        return indices, distances

    def _search_batch(self, queries: Any, k: int, probes: Array) -> tuple[Array, Array]:
        n_queries, width = len(queries), self.sizes[probes].sum(axis=1).max() + ln.WIDTH
        distances = np.empty((n_queries, width), np.float32)
        seen = np.empty((n_queries, width // ln.WIDTH), np.int32)
        lengths = np.zeros(n_queries, np.int64)
        visits = np.sort(probes.astype(np.int64) << 32 | np.arange(n_queries)[:, None], axis=None)
        self._scan(queries, visits, self.starts, distances, seen, lengths)
        return nearest_in_tiles(distances, lengths, seen, self.ids, k)

    def _scan(self, queries: Any, *batch: Array) -> None:
        _scan_floats(None, queries, self._tiles, *batch)


class ManhattanCells(Cells):
    """Gives sums of absolute differences."""

    def _scan(self, queries: Any, *batch: Array) -> None:
        _scan_floats(True, queries, self._tiles, *batch)


def nearest_of_all(
    queries: Array, points: Array, k: int, cells: type[Cells] = Cells
) -> tuple[Array, Array]:
    """Compare a few queries with every point, and copy only a part of the points at a time."""

    def search(rows: Array) -> tuple[Array, Array]:
        indices, distances = cells(points[rows[0] : rows[1]]).search(queries, k)
        return indices + np.int32(rows[0]), distances

    k, n_parts = min(k, len(points)), max(1, len(points) // max(_POINTS_PER_PART, k))
    borders = np.arange(n_parts + 1) * len(points) // n_parts
    return _joined(map(search, np.c_[borders[:-1], borders[1:]]), k)


def _joined(found: Iterable[tuple[Array, Array]], k: int) -> tuple[Array, Array]:
    def nearest(*pair: tuple[Array, Array]) -> tuple[Array, Array]:
        indices, distances = map(np.hstack, zip(*pair, strict=True))
        return nearest_candidates(indices, distances, k)

    return reduce(nearest, found)


def sorting_order(cells: Array) -> Array:
    """As a stable `argsort`, which is several times as slow as a sort of plain numbers."""
    keys = cells.astype(np.int64) << 32 | np.arange(len(cells))
    keys.sort()
    return keys.astype(np.int32)


@inline
def next_group(visits: Array, at: int) -> tuple[int, int, tuple[int, int, int, int, int, int]]:
    """From sorted pairs of a cell and a query: the cell, how many queries follow, and six of them.

    Six queries share each load, and their sums still fit AVX2's registers. A short group repeats
    its last query.
    """
    cell, last = visits[at] >> 32, at
    while last < min(at + 5, len(visits) - 1) and visits[last + 1] >> 32 == cell:
        last += 1
    group = (
        visits[at] & 0xFFFFFFFF,
        visits[min(at + 1, last)] & 0xFFFFFFFF,
        visits[min(at + 2, last)] & 0xFFFFFFFF,
        visits[min(at + 3, last)] & 0xFFFFFFFF,
        visits[min(at + 4, last)] & 0xFFFFFFFF,
        visits[last] & 0xFFFFFFFF,
    )
    return cell, last + 1 - at, group


@inline
def _add(absolute: bool | None, sum_: ln.Lanes, difference: ln.Lanes) -> ln.Lanes:
    if absolute is None:  # None is a type of its own, so this is settled when compiling.
        return sum_ + difference * difference
    return sum_ + ln.absolute(difference)


@compiled
def _scan_floats(
    absolute: bool | None,
    queries: Array,
    tiles: Array,
    visits: Array,
    starts: Array,
    distances: Array,
    seen: Array,
    lengths: Array,
) -> None:
    at = 0
    while at < len(visits):
        cell, count, group = next_group(visits, at)
        at += count
        a, b, c = queries[group[0]], queries[group[1]], queries[group[2]]
        d, e, f = queries[group[3]], queries[group[4]], queries[group[5]]
        for tile in range(starts[cell], starts[cell + 1]):
            columns, zero = tiles[tile], ln.splat(0)
            sums = (zero, zero, zero, zero, zero, zero)
            # Differences, not dot products: near points far from the origin stay apart.
            for feature in range(len(a)):
                x = ln.load(columns, feature * ln.WIDTH)
                sums = (
                    _add(absolute, sums[0], x - a[feature]),
                    _add(absolute, sums[1], x - b[feature]),
                    _add(absolute, sums[2], x - c[feature]),
                    _add(absolute, sums[3], x - d[feature]),
                    _add(absolute, sums[4], x - e[feature]),
                    _add(absolute, sums[5], x - f[feature]),
                )
            for member in range(count):
                query = group[member]
                ln.store(distances[query], lengths[query], sums[member])
                seen[query, lengths[query] // ln.WIDTH] = tile
                lengths[query] += ln.WIDTH
