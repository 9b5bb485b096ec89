"""Approximate Euclidean search of wide rows: candidates by rounded rows, ranked exactly."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from steermap.neighbors.index import KEPT_PROBES, IVFIndex, warn_of_poor_recall
from steermap.neighbors.links import follow_links, links_both_ways
from steermap.neighbors.pairs import pair_squares
from steermap.neighbors.quantized import QuantizedCells, QuantizedRows, quantize
from steermap.neighbors.selection import nearest_candidates
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

SHORT_SCAN = 1500  # Points a query. Past this, following links gains more recall for the time.
_SEED_RECALL = 0.85  # From here, one round of links reaches `_LINK_RECALL`.
_MAX_CELL_SIZE = 160  # Points in the mean cell. Small cells waste less of a short scan.
_LINKED_NEIGHBORS = 16  # As many links again lead back. More find no more for the time.
_DEPTHS = (8, 12, 16, 24, 32, 48, 64, 96, 128)  # How many of a row's nearest have links followed.
_LINK_RECALL = 0.96
_LINK_COST = 50  # Following one row's links takes as long as scanning this many points.
_SETUP_COST = 200  # Making the links and measuring the seeds again, in the same unit.
_CHECKED_NEIGHBORS = 30  # A map needs its nearest neighbours right far more than its last.
# With a squared rounding error above this share of the k-th squared distance, true neighbours
# begin to drop out of the spare candidates.
_MAX_ROUNDING = 0.01
_CHUNK = 256


class WideIndex:
    """Cells of rounded rows. Where cells prune little, neighbours of neighbours finish the job."""

    def __init__(self, points: Array) -> None:
        self._points = points
        centre = np.median(points[:: max(1, len(points) // 200)], axis=0)
        self._encode = partial(quantize, centre=centre)
        n_cells = max(int(3 * np.sqrt(len(points))), len(points) // _MAX_CELL_SIZE)
        self._index = IVFIndex(points, QuantizedCells, self._encode, n_cells)

    @cached_property
    def _unrounded(self) -> IVFIndex:
        return IVFIndex(self._points)

    def search(self, queries: Array, k: int) -> tuple[Array, Array]:
        """Indices and squared distances. Only the points themselves, as one array, use links."""
        index, own = self._index, queries is self._points
        rounded = index.rows if own else self._encode(queries)
        n_candidates = min(k + 4 + k // 16, len(self._points))  # Rounding swaps a few ranks.
        candidates = self._by_links(k, n_candidates) if own else None
        if candidates is None:
            n_probes, recall = index.probes_needed(k)
            warn_of_poor_recall(recall)
            candidates = index.scan(rounded, n_candidates, n_probes)[0].__getitem__
        order = index.cells.order if own else np.arange(len(queries))
        indices, squares = self._ranked(queries, order, candidates, k)
        if (blurred := _too_coarse(rounded, squares[:, -1])).any():
            indices[blurred], squares[blurred] = self._unrounded.search(queries[blurred], k)
        return indices, squares

    def _by_links(self, k: int, n_candidates: int) -> Callable[[Array], Array] | None:
        """A function from rows to their candidates, unless a sample does better with cells."""
        index = self._index
        n_probes, scan_recall = index.probes_needed(k)
        # With one cell each, no link would lead out of a cell.
        short = max(
            2,
            min(
                index.probes_needed(k, _SEED_RECALL)[0],
                index.cells_holding(SHORT_SCAN),
                KEPT_PROBES,
            ),
        )
        depths = sorted({max(depth, k // 2) for depth in _DEPTHS})
        if n_probes <= short + index.cells_holding(_LINK_COST * depths[0] + _SETUP_COST):
            return None
        seeds = index.scan(index.rows, max(n_candidates, _LINKED_NEIGHBORS), short)[0]
        links = links_both_ways(seeds[:, :_LINKED_NEIGHBORS])

        def follow(depth: int, rows: Array) -> Array:
            found = follow_links(index.rows, links, rows, seeds[rows], depth)
            return found[:, :n_candidates]

        true = index.true_neighbors(k)[:, :_CHECKED_NEIGHBORS]
        for depth in depths:
            if n_probes < index.cells_holding(_LINK_COST * depth):
                break
            found = follow(depth, index.sample)
            recall = (true[:, :, None] == found[:, None, :]).any(axis=2).mean()
            if recall >= min(_LINK_RECALL, scan_recall):
                warn_of_poor_recall(recall)
                return partial(follow, depth)
        return None

    def _ranked(
        self, queries: Array, order: Array, candidates: Callable[[Array], Array], k: int
    ) -> tuple[Array, Array]:
        indices = np.empty((len(queries), k), np.int32)
        squares = np.empty((len(queries), k), np.float32)

        def work(start: int, stop: int) -> None:
            rows = order[start:stop]  # Rows of one cell share candidates, which stay in the cache.
            found = candidates(rows)
            exact = pair_squares(queries[rows], self._points, found)
            indices[rows], squares[rows] = nearest_candidates(found, exact, k)

        run_chunks(work, len(queries), _CHUNK)
        return indices, squares


def _too_coarse(rounded: QuantizedRows, kth_squares: Array) -> Array:
    """Rows whose neighbours bytes cannot tell apart, as in a tight and distant cluster."""
    return (kth_squares > 0) & (rounded.squared_errors > _MAX_ROUNDING * kth_squares)
