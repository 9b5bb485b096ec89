"""Rows rounded to one byte per column, and cells of such rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steermap.neighbors.cells import Cells, next_group
from steermap.runtime import lanes as ln
from steermap.runtime.byte_products import STEP, tile_dots
from steermap.runtime.jit import compiled
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

MAX_COLUMNS = 1 << 17  # A sum of this many products of bytes still fits an int32.
_BLOCK_VALUES = 1 << 17  # A block of floats stays in the second-level cache.


@dataclass
class QuantizedRows:
    """Row i is about `codes[i] * sizes[i, 0]`, whose squared length is `sizes[i, 1]`."""

    codes: Array
    sizes: Array

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "QuantizedRows":
        return QuantizedRows(self.codes[rows], self.sizes[rows])

    @property
    def squared_errors(self) -> Array:
        """The expected squared distance from a row to its rounded form."""
        return self.sizes[:, 0] ** 2 * (self.codes.shape[1] / 12)


def quantize(points: Array, centre: Array) -> QuantizedRows:
    """Each row has a step size of its own, so an outlier does not blur the other rows."""
    n_rows, n_columns = points.shape
    codes = ln.aligned((n_rows, -(-n_columns // STEP) * STEP // 4)).view(np.int8)
    sizes = np.empty((n_rows, 2), np.float32)

    def work(start: int, stop: int) -> None:
        rows = points[start:stop] - centre
        steps = np.maximum(np.maximum(rows.max(axis=1), -rows.min(axis=1)) / 127, 1e-30)
        rows *= 1 / steps[:, None]
        codes[start:stop, :n_columns] = np.rint(rows, out=rows)
        whole = codes[start:stop].astype(np.int32)
        sizes[start:stop, 0] = steps
        sizes[start:stop, 1] = np.einsum("ij,ij->i", whole, whole) * steps.astype(float) ** 2

    run_chunks(work, n_rows, _BLOCK_VALUES // n_columns)
    return QuantizedRows(codes, sizes)


class QuantizedCells(Cells):
    """Gives the squared distances of rounded rows."""

    def _store(self, points: QuantizedRows) -> None:
        self._tiles = self._tiled(points.codes.view(np.int16), 0)
        self._row_sizes = self._tiled(points.sizes, 0)
        self._row_sizes[:, 1][self.ids < 0] = np.inf

    def _scan(self, queries: QuantizedRows, *batch: Array) -> None:
        codes = queries.codes.astype(np.int16)
        _scan_bytes(codes, queries.sizes, self._tiles, self._row_sizes, *batch)


@compiled
def _scan_bytes(
    queries: Array,
    query_sizes: Array,
    tiles: Array,
    sizes: Array,
    visits: Array,
    starts: Array,
    squares: Array,
    seen: Array,
    lengths: Array,
) -> None:
    at = 0
    while at < len(visits):
        cell, count, group = next_group(visits, at)
        at += count
        for tile in range(starts[cell], starts[cell + 1]):
            dots = tile_dots(queries, group, tiles[tile])
            steps, norms = ln.load(sizes[tile], 0), ln.load(sizes[tile], ln.WIDTH)
            for member in range(count):
                query = group[member]
                products = dots[member] * steps * (2 * query_sizes[query, 0])
                square = ln.absolute(norms + query_sizes[query, 1] - products)
                ln.store(squares[query], lengths[query], square)
                seen[query, lengths[query] // ln.WIDTH] = tile
                lengths[query] += ln.WIDTH
