"""Many dense rows under the Hamming or Jaccard distance: all pairs, 64 columns at a time.

A value is replaced by its number among its column's values. Plane p of a row holds bit p of those
numbers, so two rows differ in a column if any of their planes do. Binary data has one plane.
"""

from functools import cached_property

import numpy as np

from steermap.neighbors.general import GeneralSpace
from steermap.neighbors.selection import nearest_in_tiles
from steermap.neighbors.space import rows_per_block
from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array, Matrix, to_dense

_BLOCK = 256  # Rows that stay in the cache while a batch of queries is compared with them.
_QUERIES = 16
_COLUMNS = 16  # A cache line of float32 values.


class BitSpace(GeneralSpace):
    @cached_property
    def _values(self) -> list[Array]:
        """Each column's distinct values, in order."""

        def work(start: int, stop: int) -> list[Array]:
            return [np.unique(column) for column in self.matrix[:, start:stop].T.copy()]

        return [each for part in run_chunks(work, self.matrix.shape[1], _COLUMNS) for each in part]

    def _planes(self, rows: Array) -> Array:
        """Words of shape (rows, planes + 1, words). The last plane marks values never seen."""
        if self.metric == "jaccard":
            planes = [rows != 0, np.zeros(rows.shape, bool)]
        else:
            numbers, unseen = np.empty(rows.shape[::-1], np.int32), np.empty(rows.shape[::-1], bool)
            for at, (values, column) in enumerate(zip(self._values, rows.T.copy(), strict=True)):
                numbers[at] = np.searchsorted(values[:-1], column)
                unseen[at] = values[numbers[at]] != column
            n_planes = max(1, (max(map(len, self._values)) - 1).bit_length())
            planes = [
                *((numbers.T >> plane & 1).astype(bool) for plane in range(n_planes)),
                unseen.T,
            ]
        packed = np.zeros((len(rows), len(planes), -(-rows.shape[1] // 64) * 8), np.uint8)
        packed[:, :, : -(-rows.shape[1] // 8)] = np.packbits(np.stack(planes, axis=1), axis=2)
        return packed.view(np.int64)

    def _packed(self, matrix: Matrix) -> Array:
        step = 4 * rows_per_block(matrix.shape[1])
        return np.vstack(
            run_chunks(
                lambda *rows: self._planes(to_dense(matrix[slice(*rows)])), matrix.shape[0], step
            )
        )

    @cached_property
    def _words(self) -> Array:
        return self._packed(self.matrix)

    @cached_property
    def _blocks(self) -> tuple[Array, Array]:
        """The words of each block with its rows last, and how many bits each row has set."""
        words = np.pad(self._words[:, :-1], [(0, -self.n_rows % _BLOCK), (0, 0), (0, 0)])
        blocks = words.reshape(-1, _BLOCK, *words.shape[1:]).transpose(0, 2, 3, 1)
        return np.ascontiguousarray(blocks), _set_bits(words)

    def _counts(self, words: Array) -> Array:
        """In how many columns each query differs from each row, padded to whole blocks."""
        blocks = self._blocks[0]
        counts = np.zeros((len(words), len(blocks) * _BLOCK), np.float32)
        _count_differences(words, blocks, np.empty(_BLOCK, np.int64), counts)
        return counts

    def _shares(self, counts: Array, words: Array, set_bits: Array) -> Array:
        """Distances, in the place of the counts."""
        if self.metric != "jaccard":
            return np.divide(counts, self.matrix.shape[1], out=counts)
        unions = counts + set_bits  # Twice the size of the union.
        unions += np.maximum(_set_bits(words), 1e-20)[:, None]  # Two empty rows are equal.
        counts *= 2
        return np.divide(counts, unions, out=counts)

    def distances_from(self, queries: Matrix) -> Array:
        return self._distances(self._packed(queries))

    def distances(self, rows: slice | Array) -> Array:
        return self._distances(self._words[rows])

    def _distances(self, words: Array) -> Array:
        counts = self._counts(words)[:, : self.n_rows].astype(np.float64)
        return self._shares(counts, words, self._blocks[1][: self.n_rows])

    def search(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        set_bits = self._blocks[1]
        packed = self._words if queries is self.matrix else self._packed(queries)
        ids = np.arange(len(set_bits), dtype=np.int32).reshape(-1, ln.WIDTH)
        tiles = np.tile(np.arange(len(ids), dtype=np.int32), (_QUERIES, 1))

        def work(start: int, stop: int) -> tuple[Array, Array]:
            words = packed[start:stop]
            counts = self._counts(words)
            ranked = self._shares(counts.copy(), words, set_bits) if jaccard else counts
            ranked[:, self.n_rows :] = np.inf
            nearest = nearest_in_tiles(ranked, np.full(len(words), ids.size), tiles, ids, k)[0]
            exact = np.take_along_axis(counts, nearest, axis=1).astype(np.float64)
            return nearest, self._shares(exact, words, set_bits[nearest])

        k, jaccard = min(k, self.n_rows), self.metric == "jaccard"
        indices, distances = map(
            np.vstack, zip(*run_chunks(work, len(packed), _QUERIES), strict=True)
        )
        return indices, distances


def _set_bits(words: Array) -> Array:
    return np.bitwise_count(words[:, 0].view(np.uint64)).sum(axis=1).astype(np.float32)


@compiled
def _count_differences(queries: Array, blocks: Array, differ: Array, counts: Array) -> None:
    n_planes = blocks.shape[1]
    for block in range(len(blocks)):
        for query in range(len(queries)):
            sums = counts[query, block * _BLOCK :]
            for word in range(blocks.shape[2]):
                theirs, mine = blocks[block, 0, word], queries[query, 0, word]
                unseen = queries[query, n_planes, word]
                for row in range(_BLOCK):
                    differ[row] = unseen | (mine ^ theirs[row])
                for plane in range(1, n_planes):
                    theirs, mine = blocks[block, plane, word], queries[query, plane, word]
                    for row in range(_BLOCK):
                        differ[row] |= mine ^ theirs[row]
                for row in range(_BLOCK):
                    sums[row] += np.float32(np.int32(ln.bit_count(differ[row])))
