"""Near copies: rows that lie much nearer to each other than their surroundings explain.

Where rows are scattered at random in m dimensions, j·log(δⱼ₊₁/δⱼ) for a row's neighbours
j = 1, 2, ... are independent and exponential, with mean 1/m. A copy shows as a gap that is too
wide beside those after it. That is an F-test, in which both the density and m cancel.
"""

from functools import cached_property

import numpy as np

from steermap.neighbors.space import Space
from steermap.validation.matrix import Array, Matrix

_NEIGHBORS = 32
_COPY_SHARE = 4  # A quarter of the neighbours can be copies. The others are their surroundings.
_FALSE_ALARMS = 0.2  # The rows expected to pass by chance, in a table as long as the one searched.
# A copy is at most this share as far as the next row. The steps of rounded values are smaller gaps.
_MAX_RATIO = 0.5
_MAX_SEARCHED, _MIN_LISTED = 20_000, 20
_SAMPLED_ROWS = 256
_ROWS_PER_BATCH = 65_536
_SCREENED_NEIGHBORS = _NEIGHBORS // _COPY_SHARE + 2  # The row, its copies, and one more.

Lists = tuple[Array, Array]  # Each query's neighbours, and their distances.


class NearCopies:
    """Finds the near copies of any rows among those of a space that are not blank.

    Equal rows count once, and are searched in an order that depends on their values alone.
    """

    def __init__(self, space: Space, is_blank: Array) -> None:
        self._space, self._is_blank = space, is_blank
        firsts = space.equal_rows()
        self._is_skipped = is_blank | (firsts != np.arange(space.n_rows))

    def find(self, queries: Matrix, nearest: Lists | None = None) -> tuple[Array, Array, Array]:
        """Return pairs of a row of the space and an unequal query, and their distances.

        `nearest` holds each query's neighbours and their distances, if they are at hand. Most
        queries are ruled out by these. A query's result does not depend on the other queries.
        """
        found = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
        if len(self._rows) > _COPY_SHARE:
            for start in range(0, queries.shape[0], _ROWS_PER_BATCH):
                batch = slice(start, start + _ROWS_PER_BATCH)
                lists = nearest and (nearest[0][batch], nearest[1][batch])
                chosen = start + np.flatnonzero(self._may_have_copies(queries[batch], lists))
                if len(chosen):
                    lists = nearest and (nearest[0][chosen], nearest[1][chosen])
                    rows, at, distances = self._test(queries[chosen], lists)
                    found.append((rows, chosen[at], distances))
        rows, copies, distances = map(np.concatenate, zip(*found, strict=True))
        return rows, copies, distances

    def reach(self, queries: Matrix, k: int) -> Array:
        """Each query's distance to the k-th nearest row that does not equal it."""
        if len(self._rows) <= k or not queries.shape[0]:
            return np.full(queries.shape[0], np.inf)
        return self._other_rows(queries, k)[1][:, -1]

    def _may_have_copies(self, queries: Matrix, nearest: Lists | None) -> Array:
        if nearest is None:
            indices, distances = self._distinct.search_nearby(queries, _SCREENED_NEIGHBORS)
            is_own = self._rows[indices[:, 0]] == self._space.equal_rows(queries)
            first = np.where(is_own, distances[:, 1], distances[:, 0])
            return first <= _MAX_RATIO * distances[:, -1]
        indices, distances = nearest
        is_crowded = self._is_skipped[indices[:, :_SCREENED_NEIGHBORS]].any(axis=1)
        last = distances[:, :_SCREENED_NEIGHBORS][:, -1]
        return is_crowded | (distances[:, 0] <= _MAX_RATIO * last)

    def _test(self, queries: Matrix, nearest: Lists | None) -> tuple[Array, Array, Array]:
        rows, distances = self._surroundings(queries, nearest)
        n_copies = _count_copies(distances, _FALSE_ALARMS / len(self._rows))
        is_copy = np.arange(rows.shape[1]) < n_copies[:, None]
        if is_copy.any():  # A few rows far from all others are a small cluster, not copies.
            is_copy &= distances <= _MAX_RATIO * self._usual_distance
        return rows[is_copy], np.nonzero(is_copy)[0], distances[is_copy]

    def _surroundings(self, queries: Matrix, nearest: Lists | None) -> Lists:
        """The rows to test. In large data, lists that hold enough of them save a second index."""
        if nearest is None or nearest[0].shape[1] < _MIN_LISTED or len(self._rows) <= _MAX_SEARCHED:
            return self._other_rows(queries)
        is_other = ~self._is_skipped[nearest[0]] & (nearest[1] > 0)
        front = np.argsort(~is_other, axis=1, kind="stable")[:, :_NEIGHBORS]
        rows, distances = (
            np.take_along_axis(each, front, 1)
            for each in (nearest[0], np.where(is_other, nearest[1], np.float64(np.inf)))
        )
        if (is_short := np.isinf(distances[:, _MIN_LISTED - 1])).any():
            rows[is_short], distances[is_short] = self._other_rows(queries[is_short], rows.shape[1])
        return rows, distances

    def _other_rows(self, queries: Matrix, k: int = _NEIGHBORS) -> Lists:
        """Each query's nearest rows, without the one that equals it."""
        indices, distances = self._distinct.search(queries, k + 1)
        rows = self._rows[indices]
        is_own = rows == self._space.equal_rows(queries)[:, None]
        others = np.argsort(is_own, axis=1, kind="stable")[:, :-1]
        return np.take_along_axis(rows, others, 1), np.take_along_axis(distances, others, 1)

    @cached_property
    def _usual_distance(self) -> float:
        """The median distance to the first neighbour that cannot be a copy."""
        rows, graph = self._rows[:_SAMPLED_ROWS], self._space.given_graph
        lists = None if graph is None else (graph.indices[rows], graph.distances[rows])
        distances = self._surroundings(self._space.matrix[rows], lists)[1]
        return float(np.median(distances[:, distances.shape[1] // _COPY_SHARE]))

    @cached_property
    def _rows(self) -> Array:
        if self._space.metric == "precomputed":  # A query has a column for every row.
            return np.arange(self._space.n_rows)
        rows = self._space.distinct_rows()
        return rows[~self._is_blank[rows]]

    @cached_property
    def _distinct(self) -> Space:
        is_whole = self._space.metric == "precomputed"
        return self._space if is_whole else self._space.subset(self._rows)


def _count_copies(distances: Array, level: float) -> Array:
    """How many of each row's neighbours lie before a gap whose p-value is below `level`."""
    logs = np.log(np.maximum(distances, np.finfo(float).tiny))
    with np.errstate(invalid="ignore", divide="ignore"):  # Ties, and lists that end early.
        gaps = np.nan_to_num(np.diff(logs), posinf=0)
        spacings = gaps * np.arange(1, gaps.shape[1] + 1)
        ranks = np.arange(1, distances.shape[1] // _COPY_SHARE + 1)
        later = np.cumsum(spacings[:, ::-1], axis=1)[:, ::-1][:, ranks]
        n_later = np.isfinite(distances).sum(axis=1, keepdims=True) - 1 - ranks
        gaps = gaps[:, : len(ranks)]
        is_wide = n_later * np.log1p(gaps / later) > -np.log(level)
    return np.max(ranks * (is_wide & (gaps >= -np.log(_MAX_RATIO))), axis=1, initial=0)
