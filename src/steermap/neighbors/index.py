"""An inverted-file (IVF) index: k-means makes cells of points, and a query scans the nearest."""

from collections.abc import Callable
from typing import Any

import numpy as np

from steermap.neighbors.cells import Cells
from steermap.runtime.notices import warn
from steermap.validation.matrix import Array, group_means

TARGET_RECALL, ROUGH_RECALL = 0.975, 0.9
POOR_RECALL = 0.7
RECALL_SAMPLE = 240
KEPT_PROBES, _PROBES_PER_AXIS = 24, 3  # On a map, few cells touch each other.
_CELL_SIZE = 128  # Smaller cells waste less of a scan, but take longer to choose from.
_MAX_SCANNED = 40_000  # Points a query; bounds the time on data that has no clusters.
FLAT_CENTROIDS = 1024  # More are grouped into cells themselves, or finding them would dominate.
_CENTROIDS_PER_PROBE = 20  # How many of those to compare for each one that is wanted.
_MIN_CENTROIDS = 300  # A point that is put in a distant cell is found by no one.


class IVFIndex:
    """Scans as many cells as a sample of the points shows that it has to.

    `encode` turns points into the rows that this kind of `cells` stores and takes as queries.
    """

    def __init__(
        self,
        points: Array,
        cells: type[Cells] = Cells,
        encode: Callable[[Array], Any] = lambda points: points,
        n_cells: int | None = None,
    ) -> None:
        n_points = len(points)
        n_cells = n_cells or max(1, int(1.5 * np.sqrt(n_points)), n_points // _CELL_SIZE)
        centroids = _centroids(points, n_cells, cells, encode)
        self.rows = encode(points)
        self.sample = np.random.default_rng(0).integers(n_points, size=RECALL_SAMPLE)
        self._centroids = _Centroids(centroids, cells, encode)
        n_kept = min(KEPT_PROBES, _PROBES_PER_AXIS * points.shape[1], len(centroids))
        self._nearest_cells = self._centroids.search(self.rows, n_kept)
        self._membership = np.ascontiguousarray(self._nearest_cells[:, 0])
        self.cells = cells(self.rows, self._membership, len(centroids))
        self._true: dict[int, Array] = {}
        self._recalls: dict[int, Array] = {}

    def search(self, queries: Any, k: int, wanted: float = TARGET_RECALL) -> tuple[Array, Array]:
        n_probes, recall = self.probes_needed(k, wanted)
        warn_of_poor_recall(recall)
        return self.scan(queries, k, n_probes)

    def scan(self, queries: Any, k: int, n_probes: int) -> tuple[Array, Array]:
        """The k nearest in each query's `n_probes` nearest cells."""
        if queries is self.rows and n_probes <= self._nearest_cells.shape[1]:
            return self.cells.search(queries, k, self._nearest_cells[:, :n_probes])
        return self.cells.search(queries, k, self._centroids.search(queries, n_probes))

    def true_neighbors(self, k: int) -> Array:
        """The k nearest of all the points, for each point of the sample."""
        if k not in self._true:
            self._true[k] = self.cells.search(self.rows[self.sample], k)[0]
        return self._true[k]

    def probes_needed(self, k: int, recall: float = TARGET_RECALL) -> tuple[int, float]:
        """How many cells to scan for this recall, and the recall that they give the sample."""
        n_cells = len(self.cells.sizes)
        if k not in self._recalls:
            by_distance = self._centroids.search(self.rows[self.sample], n_cells)
            true_cells = self._membership[self.true_neighbors(k)]
            ranks = np.take_along_axis(np.argsort(by_distance, axis=1), true_cells, axis=1)
            self._recalls[k] = np.cumsum(np.bincount(ranks.ravel(), minlength=n_cells)) / ranks.size
        needed = int(np.searchsorted(self._recalls[k], recall)) + 1
        needed = min(needed, self.cells_holding(max(_MAX_SCANNED, 8 * k)))
        return needed, self._recalls[k][needed - 1]

    def cells_holding(self, n_points: int) -> int:
        """How many cells of the mean size hold that many points."""
        n_cells = len(self.cells.sizes)
        return min(max(1, n_points * n_cells // len(self.rows)), n_cells)


class _Centroids:
    """Finds the nearest centroids: among all if they are few, or else through an index of them."""

    def __init__(self, points: Array, cells: type[Cells], encode: Callable[[Array], Any]) -> None:
        self._index: Cells | IVFIndex
        if len(points) <= FLAT_CENTROIDS:
            self._index = cells(encode(points))
        else:
            self._index = IVFIndex(points, cells, encode)

    @property
    def order(self) -> Array:
        """An order in which near centroids tend to follow each other."""
        return (self._index if isinstance(self._index, Cells) else self._index.cells).order

    def search(self, queries: Any, k: int) -> Array:
        if isinstance(self._index, Cells):
            return self._index.search(queries, k)[0]
        compared = max(_MIN_CENTROIDS, _CENTROIDS_PER_PROBE * k)
        return self._index.scan(queries, k, self._index.cells_holding(compared))[0]


def warn_of_poor_recall(recall: float) -> None:
    if recall < POOR_RECALL:
        warn(
            f"the approximate search finds about {recall:.0%} of the true neighbours. "
            "Reduce the data with PCA first, or pass a graph of exact neighbours."
        )


def _centroids(
    points: Array, n_cells: int, cells: type[Cells], encode: Callable[[Array], Any]
) -> Array:
    """A few rounds of k-means on a sample. The cells need only be compact, not the best."""
    size = max(24 * min(n_cells, FLAT_CENTROIDS), 10 * n_cells)
    sample = points[np.random.default_rng(0).permutation(len(points))[:size]]
    queries, centroids = encode(sample), sample[:n_cells]
    for _ in range(4):
        nearest = _Centroids(centroids, cells, encode).search(queries, 1)[:, 0]
        taken, membership = np.unique(nearest, return_inverse=True)
        centroids = group_means(sample, membership, len(taken)).astype(np.float32)
    # Cells are searched in their order, so cells that share candidates should be adjacent.
    return centroids[_Centroids(centroids, cells, encode).order]
