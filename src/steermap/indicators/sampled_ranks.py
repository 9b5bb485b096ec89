"""Ranks in large data: exact among a row's nearest, and estimated from a sample beyond them.

A far rank counts the rows that lie nearer, and a random sample gives that count without bias.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from steermap.indicators.ranks import CrossRanks
from steermap.neighbors.space import Space
from steermap.validation.matrix import Array

_REFERENCE_ROWS = 4096
_PAIRS_PER_BLOCK = 1 << 11


class _Side(NamedTuple):
    space: Space
    nearest: Array  # Of each scored row.
    reference: Space


class SampledRanker:
    """Does the work of `Ranker` for some sorted `rows`."""

    batch = 64

    def __init__(self, data: Space, layout: Space, width: int, rows: Array) -> None:
        self._rows, self._n_rows, self._width = rows, data.n_rows, width
        # A seed of its own, or the sample would hold the scored rows.
        rng = np.random.default_rng([1, data.n_rows])
        self._reference = np.sort(rng.choice(data.n_rows, _REFERENCE_ROWS, replace=False))
        self._sides = [
            _Side(space, _nearest_others(space, rows, width), space.subset(self._reference))
            for space in (data, layout)
        ]

    def blocks(self, rows: Array) -> Iterator[tuple[slice, CrossRanks]]:
        """Yield consecutive slices of `rows`, each with its ranks."""
        (data, layout), step = self._sides, max(1, _PAIRS_PER_BLOCK // self._width)
        for start in range(0, len(rows), step):
            at = np.searchsorted(self._rows, rows[start : start + step])
            in_data, in_map = data.nearest[at], layout.nearest[at]
            ranks = in_data, self._ranks(layout, at, in_data), in_map, self._ranks(data, at, in_map)
            yield slice(start, start + len(at)), CrossRanks(*ranks)

    def _ranks(self, side: _Side, at: Array, claimed: Array) -> Array:
        rows, nearest = self._rows[at], side.nearest[at]
        listed = np.c_[rows, nearest]
        places = np.asarray(np.searchsorted(self._reference, listed)) % _REFERENCE_ROWS
        owners, slots = np.nonzero(self._reference[places] == listed)
        beyond = side.reference.distances_from(side.space.matrix[rows])
        beyond[owners, places[owners, slots]] = np.inf
        beyond.sort(axis=1)
        pairs = zip(beyond, side.space.pair_distances(claimed, rows), strict=True)
        # A row at an equal distance comes first half of the time.
        nearer = [(a.searchsorted(b) + a.searchsorted(b, "right")) / 2 for a, b in pairs]
        n_sampled = _REFERENCE_ROWS - np.bincount(owners, minlength=len(rows))[:, None]
        ranks = self._width + 1.5 + nearer / n_sampled * (self._n_rows - self._width - 2)
        offsets = self._n_rows * np.arange(len(rows))[:, None]
        a, b = (claimed + offsets).ravel(), (nearest + offsets).ravel()
        _, known, found = np.intersect1d(a, b, assume_unique=True, return_indices=True)
        ranks.flat[known] = found % self._width + 1
        return np.asarray(ranks, np.int32)


def _nearest_others(space: Space, rows: Array, k: int) -> Array:
    """A row that its copies crowd out of its own list drops the last of them."""
    found = space.search_exactly(space.matrix[rows], k + 1)[0]
    others = np.argsort(found == rows[:, None], axis=1, kind="stable")[:, :k]
    return np.take_along_axis(found, others, axis=1).astype(np.int32)
