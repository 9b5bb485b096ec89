"""Approximate search: k-means groups the points into lists, and a query scans the nearest lists."""

from collections.abc import Callable
from typing import Any

import numpy as np

from steermap.data.matrix import Array, group_means
from steermap.neighbors.lists import Lists
from steermap.runtime.notices import warn

TARGET_RECALL = 0.975
POOR_RECALL = 0.7
RECALL_SAMPLE = 240
KEPT_PROBES = 20
_MOST_SCANNED = 40_000  # Points a query; bounds the time on data that has no clusters.


class ClusteredIndex:
    """Scans as many lists as a sample of the points shows that it has to.

    `encode` turns points into the rows that this kind of `lists` stores and takes as queries.
    """

    def __init__(
        self,
        points: Array,
        lists: type[Lists] = Lists,
        encode: Callable[[Array], Any] = lambda points: points,
        n_lists: int | None = None,
    ) -> None:
        n_points = len(points)
        n_lists = n_lists or max(1, int(1.5 * np.sqrt(n_points)), min(n_points // 280, 4096))
        centroids = _centroids(points, n_lists, lists, encode)
        self.rows = encode(points)
        self.sample = np.random.default_rng(0).integers(n_points, size=RECALL_SAMPLE)
        self._centroids = lists(centroids)
        self._nearest_lists = self._centroids.search(self.rows, min(KEPT_PROBES, len(centroids)))[0]
        self._membership = np.ascontiguousarray(self._nearest_lists[:, 0])
        self.lists = lists(self.rows, self._membership, len(centroids))
        self._true: dict[int, Array] = {}
        self._recalls: dict[int, Array] = {}

    def search(self, queries: Any, k: int) -> tuple[Array, Array]:
        n_probes, recall = self.probes_needed(k)
        warn_of_poor_recall(recall)
        return self.scan(queries, k, n_probes)

    def scan(self, queries: Any, k: int, n_probes: int) -> tuple[Array, Array]:
        """The k nearest in each query's `n_probes` nearest lists."""
        if queries is self.rows and n_probes <= KEPT_PROBES:
            return self.lists.search(queries, k, self._nearest_lists[:, :n_probes])
        return self.lists.search(queries, k, self._centroids.search(queries, n_probes)[0])

    def true_neighbors(self, k: int) -> Array:
        """The k nearest of all the points, for each point of the sample."""
        if k not in self._true:
            self._true[k] = self.lists.search(self.rows[self.sample], k)[0]
        return self._true[k]

    def probes_needed(self, k: int) -> tuple[int, float]:
        """How many lists to scan, and the recall that they give the sample."""
        n_lists = len(self.lists.sizes)
        if k not in self._recalls:
            by_distance = self._centroids.search(self.rows[self.sample], n_lists)[0]
            true_lists = self._membership[self.true_neighbors(k)]
            ranks = np.take_along_axis(np.argsort(by_distance, axis=1), true_lists, axis=1)
            self._recalls[k] = np.cumsum(np.bincount(ranks.ravel(), minlength=n_lists)) / ranks.size
        most = max(1, max(_MOST_SCANNED, 8 * k) * n_lists // len(self.rows))
        needed = min(int(np.searchsorted(self._recalls[k], TARGET_RECALL)) + 1, most)
        return needed, self._recalls[k][needed - 1]


def warn_of_poor_recall(recall: float) -> None:
    if recall < POOR_RECALL:
        warn(
            f"the approximate search finds about {recall:.0%} of the true neighbours. "
            "Reduce the data with PCA first, or pass a graph of exact neighbours."
        )


def _centroids(
    points: Array, n_lists: int, lists: type[Lists], encode: Callable[[Array], Any]
) -> Any:
    """A few rounds of k-means on a sample. The lists need only be compact, not the best."""
    sample = points[np.random.default_rng(0).permutation(len(points))[: 24 * n_lists]]
    queries = encode(sample)
    centroids = queries[:n_lists]
    for _ in range(4):
        nearest = lists(centroids).search(queries, 1)[0][:, 0]
        taken, membership = np.unique(nearest, return_inverse=True)
        centroids = encode(group_means(sample, membership, len(taken)).astype(np.float32))
    return centroids
