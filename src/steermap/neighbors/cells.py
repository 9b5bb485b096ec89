"""The cells of an IVF index, and the scan of some or all of them for a batch of queries.

One pass over a cell serves many queries, and a query gets the same bits in any batch.
"""

from typing import Any

import numpy as np

from steermap.neighbors.selection import nearest_in_tiles
from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled, inline
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

_BLOCK = 256
_QUERIES = 96
_SCRATCH_FLOATS = 1 << 21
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
        self.order = _sorting_order(membership)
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
        indices = np.empty((len(queries), k), np.int32)
        distances = np.empty((len(queries), k), np.float32)
        every = np.arange(len(self.sizes), dtype=np.int32)
        # Queries from one cell probe much the same cells.
        order = np.arange(len(queries)) if probes is None else _sorting_order(probes[:, 0])

        def work(start: int, stop: int) -> None:
            rows = order[start:stop]
            cells = np.tile(every, (len(rows), 1)) if probes is None else probes[rows]
            indices[rows], distances[rows] = self._search_batch(queries[rows], k, cells)

        scanned = self.sizes.mean() * (len(every) if probes is None else probes.shape[1])
        batch = _QUERIES * (8 if scanned < 1024 else 1)
        run_chunks(work, len(queries), int(np.clip(_SCRATCH_FLOATS // scanned, 12, batch)))
        if probes is not None and (short := indices[:, -1] < 0).any():  # Under k points scanned.
            indices[short], distances[short] = self.search(queries[short], k)
        return indices, distances

    def _search_batch(self, queries: Any, k: int, probes: Array) -> tuple[Array, Array]:
        n_queries, width = len(queries), self.sizes[probes].sum(axis=1).max() + ln.WIDTH
        distances = np.empty((n_queries, width), np.float32)
        seen = np.empty((n_queries, width // ln.WIDTH), np.int32)
        lengths = np.zeros(n_queries, np.int64)
        queries_of = np.empty((len(self.sizes), n_queries), np.int32)
        n_queries_of = np.zeros(len(self.sizes), np.int64)
        self._scan(queries, probes, self.starts, queries_of, n_queries_of, distances, seen, lengths)
        return nearest_in_tiles(distances, lengths, seen, self.ids, k)

    def _scan(self, queries: Any, *batch: Array) -> None:
        _scan_floats(None, queries, self._tiles, *batch)


class ManhattanCells(Cells):
    """Gives sums of absolute differences."""

    def _scan(self, queries: Any, *batch: Array) -> None:
        _scan_floats(True, queries, self._tiles, *batch)


def _sorting_order(cells: Array) -> Array:
    """NumPy sorts 16-bit numbers in linear time."""
    return np.argsort(
        cells.astype(np.min_scalar_type(max(cells.max(initial=0), 256))), kind="stable"
    )


@inline
def group_queries(probes: Array, queries_of: Array, n_queries_of: Array) -> None:
    """For each cell, the queries that probe it."""
    for query in range(len(probes)):
        for probe in probes[query]:
            queries_of[probe, n_queries_of[probe]] = query
            n_queries_of[probe] += 1


@inline
def six_from(who: Array, at: int, last: int) -> tuple[int, int, int, int, int, int]:
    """Six queries share each load, and their sums still fit AVX2's registers.

    A short group repeats its last query.
    """
    return (
        who[at],
        who[min(at + 1, last)],
        who[min(at + 2, last)],
        who[min(at + 3, last)],
        who[min(at + 4, last)],
        who[min(at + 5, last)],
    )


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
    probes: Array,
    starts: Array,
    queries_of: Array,
    n_queries_of: Array,
    distances: Array,
    seen: Array,
    lengths: Array,
) -> None:
    group_queries(probes, queries_of, n_queries_of)
    for probe in range(len(n_queries_of)):
        who, last = queries_of[probe], n_queries_of[probe] - 1
        for at in range(0, last + 1, 6):
            group = six_from(who, at, last)
            a, b, c = queries[group[0]], queries[group[1]], queries[group[2]]
            d, e, f = queries[group[3]], queries[group[4]], queries[group[5]]
            for tile in range(starts[probe], starts[probe + 1]):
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
                for member in range(min(6, last + 1 - at)):
                    query = who[at + member]
                    ln.store(distances[query], lengths[query], sums[member])
                    seen[query, lengths[query] // ln.WIDTH] = tile
                    lengths[query] += ln.WIDTH
