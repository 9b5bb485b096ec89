"""Euclidean search over inverted lists: all of them when data is small, the nearest when large.

One pass over a list serves many queries, and a query gets the same bits in any batch.
"""

import numpy as np

from steermap.data.matrix import Array, group_means
from steermap.neighbors.selection import nearest_in_tiles
from steermap.runtime import lanes as ln
from steermap.runtime.jit import inline, kernel
from steermap.runtime.notices import warn
from steermap.runtime.threads import run_chunks

TARGET_RECALL = 0.975
POOR_RECALL = 0.7
RECALL_SAMPLE = 240
_MOST_SCANNED = 40_000  # Points a query; bounds the time on data that has no clusters.
_KEPT_PROBES = 20
_BLOCK = 256
_QUERIES = 96
_SCRATCH_FLOATS = 1 << 21


class Lists:
    """Points grouped into lists, and stored feature by feature in tiles of 16."""

    def __init__(self, points: Array, membership: Array, n_lists: int) -> None:
        counts = np.bincount(membership, minlength=n_lists)
        self.sizes = ln.padded(counts)
        self.starts = np.r_[0, np.cumsum(self.sizes)] // ln.WIDTH
        self.ids = np.zeros((self.starts[-1], ln.WIDTH), np.int32)
        self.tiles = np.full((len(self.ids), points.shape[1], ln.WIDTH), np.inf, np.float32)
        _fill(points, membership, self.starts[:-1] * ln.WIDTH, self.ids, self.tiles)

    @classmethod
    def in_blocks(cls, points: Array) -> "Lists":
        blocks = np.arange(len(points), dtype=np.int32) // _BLOCK
        return cls(points, blocks, blocks[-1] + 1)

    def search(self, queries: Array, k: int, probes: Array | None = None) -> tuple[Array, Array]:
        """Indices and squared distances of the k nearest in the lists `probes[q]`, or in all."""
        indices = np.empty((len(queries), k), np.int32)
        squares = np.empty((len(queries), k), np.float32)
        every = np.arange(len(self.sizes), dtype=np.int32)
        # Queries from one list probe much the same lists.
        order = np.arange(len(queries)) if probes is None else np.argsort(probes[:, 0])

        def work(start: int, stop: int) -> None:
            rows = order[start:stop]
            lists = np.tile(every, (len(rows), 1)) if probes is None else probes[rows]
            indices[rows], squares[rows] = self._search_batch(queries[rows], k, lists)

        scanned = self.sizes.mean() * (len(every) if probes is None else probes.shape[1])
        batch = _QUERIES * (8 if scanned < 1024 else 1)
        run_chunks(work, len(queries), int(np.clip(_SCRATCH_FLOATS // scanned, 12, batch)))
        return indices, squares

    def _search_batch(self, queries: Array, k: int, probes: Array) -> tuple[Array, Array]:
        n_queries, width = len(queries), self.sizes[probes].sum(axis=1).max() + ln.WIDTH
        squares = np.empty((n_queries, width), np.float32)
        seen = np.empty((n_queries, width // ln.WIDTH), np.int32)
        lengths = np.zeros(n_queries, np.int64)
        visitors = np.empty((len(self.sizes), n_queries), np.int32)
        n_visitors = np.zeros(len(self.sizes), np.int64)
        _scan(
            queries, probes, self.tiles, self.starts, visitors, n_visitors, squares, seen, lengths
        )
        return nearest_in_tiles(squares, lengths, seen, self.ids, k)


class ClusteredIndex:
    """Approximate search, as wide as a sample of the points shows that it has to be."""

    def __init__(self, points: Array) -> None:
        centroids = _centroids(points)
        self._points = points
        self._centroids = Lists.in_blocks(centroids)
        self._nearest_lists = self._centroids.search(points, min(_KEPT_PROBES, len(centroids)))[0]
        self._membership = np.ascontiguousarray(self._nearest_lists[:, 0])
        self._lists = Lists(points, self._membership, len(centroids))
        self._n_probes: dict[int, int] = {}

    def search(self, queries: Array, k: int) -> tuple[Array, Array]:
        if k not in self._n_probes:
            self._n_probes[k] = self._probes_needed(k)
        if queries is self._points and self._n_probes[k] <= _KEPT_PROBES:
            probes = self._nearest_lists[:, : self._n_probes[k]]
        else:
            probes, _ = self._centroids.search(queries, self._n_probes[k])
        indices, squares = self._lists.search(queries, k, probes)
        if (short := indices[:, -1] < 0).any():  # Their lists held fewer than k points.
            indices[short], squares[short] = self._lists.search(queries[short], k)
        return indices, squares

    def _probes_needed(self, k: int) -> int:
        n_points, n_lists = len(self._points), len(self._lists.sizes)
        sample = self._points[np.random.default_rng(0).integers(n_points, size=RECALL_SAMPLE)]
        true_lists = self._membership[self._lists.search(sample, k)[0]]
        list_ranks = np.argsort(self._centroids.search(sample, n_lists)[0], axis=1)
        ranks = np.take_along_axis(list_ranks, true_lists, axis=1)
        recalls = np.cumsum(np.bincount(ranks.ravel(), minlength=n_lists)) / ranks.size
        most = max(1, max(_MOST_SCANNED, 8 * k) * n_lists // n_points)
        needed = min(int(np.searchsorted(recalls, TARGET_RECALL)) + 1, most)
        warn_of_poor_recall(recalls[needed - 1])
        return needed


def warn_of_poor_recall(recall: float) -> None:
    if recall < POOR_RECALL:
        warn(
            f"the approximate search finds about {recall:.0%} of the true neighbours. "
            "Reduce the data with PCA first, or pass a graph of exact neighbours."
        )


def _centroids(points: Array) -> Array:
    """A few rounds of k-means on a sample. The lists need only be compact, not the best."""
    n_lists = max(1, int(1.5 * np.sqrt(len(points))), min(len(points) // 280, 4096))
    sample = points[np.random.default_rng(0).permutation(len(points))[: 24 * n_lists]]
    centroids = sample[:n_lists]
    for _ in range(4):
        nearest = Lists.in_blocks(centroids).search(sample, 1)[0][:, 0]
        taken, membership = np.unique(nearest, return_inverse=True)
        centroids = group_means(sample, membership, len(taken)).astype(np.float32)
    return centroids


@kernel
def _fill(points: Array, membership: Array, free: Array, ids: Array, tiles: Array) -> None:
    for point in range(len(points)):
        tile, lane = divmod(free[membership[point]], ln.WIDTH)
        free[membership[point]] += 1
        ids[tile, lane] = point
        for feature in range(points.shape[1]):
            tiles[tile, feature, lane] = points[point, feature]


@inline
def _add_square(sum_: ln.Lanes, difference: ln.Lanes) -> ln.Lanes:
    return sum_ + difference * difference


@kernel
def _scan(
    queries: Array,
    probes: Array,
    tiles: Array,
    starts: Array,
    visitors: Array,
    n_visitors: Array,
    squares: Array,
    seen: Array,
    lengths: Array,
) -> None:
    for query in range(len(queries)):
        for probe in probes[query]:
            visitors[probe, n_visitors[probe]] = query
            n_visitors[probe] += 1
    for probe in range(len(n_visitors)):
        who, last = visitors[probe], n_visitors[probe] - 1
        # Six queries share each load, and their sums still fit AVX2's registers. A short group
        # repeats its last query.
        for at in range(0, last + 1, 6):
            group = (
                who[at],
                who[min(at + 1, last)],
                who[min(at + 2, last)],
                who[min(at + 3, last)],
                who[min(at + 4, last)],
                who[min(at + 5, last)],
            )
            a, b, c = queries[group[0]], queries[group[1]], queries[group[2]]
            d, e, f = queries[group[3]], queries[group[4]], queries[group[5]]
            for tile in range(starts[probe], starts[probe + 1]):
                columns, zero = tiles[tile], ln.splat(0)
                sums = (zero, zero, zero, zero, zero, zero)
                # Differences, not dot products: near points far from the origin stay apart.
                for feature in range(len(a)):
                    x = ln.load(columns, feature * ln.WIDTH)
                    sums = (
                        _add_square(sums[0], x - a[feature]),
                        _add_square(sums[1], x - b[feature]),
                        _add_square(sums[2], x - c[feature]),
                        _add_square(sums[3], x - d[feature]),
                        _add_square(sums[4], x - e[feature]),
                        _add_square(sums[5], x - f[feature]),
                    )
                for member in range(min(6, last + 1 - at)):
                    query = who[at + member]
                    ln.store(squares[query], lengths[query], sums[member])
                    seen[query, lengths[query] // ln.WIDTH] = tile
                    lengths[query] += ln.WIDTH
