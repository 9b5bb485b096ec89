"""The valley test: does the data thin out between two groups of rows?

A classifier cannot tell, as any two halves of one cloud are easy to separate. So the rows are
counted along the line between the groups, and the test looks for a dip.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import bdtr

from steermap.indicators.inputs import nearest_rows
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.spectral.principal import leading_coordinates
from steermap.validation.matrix import Array, membership_matrix

MAX_VALLEY, MAX_P_VALUE = 0.5, 0.001
TESTED_ROWS = 20_000  # More rows would take longer, and seldom change a verdict.
MIN_LINKS = 5  # Two groups are joined if so many neighbours in the data lead from one to the other.
_AXES, _NEIGHBORS = 50, 15
_MIN_ROWS = 6  # Of a group: half of them must give a mean and a spread.
_MIN_SHRINKAGE = 0.2
_TUBE_SHARE = 0.9  # Of the two groups' rows. A narrower tube cuts off the bend of a curved group.
# Where rows are counted, and in how wide a window, if the groups' medians are at 0 and 1.
_CENTRES, _WINDOW = np.linspace(-0.1, 1.1, 49), 0.3
_NEAR_SHARE = 0.4  # Of each group: the rows nearest to the other, which are tested again.
_LEVEL_VALLEY, MIN_LEVEL_ROWS = 0.6, 10  # A passage that is level, and has enough rows to say so.
_FLAT_SHARE = 0.8  # Of the variance, in two directions.


class Valley(NamedTuple):
    floor: int  # The count in the emptiest window.
    peak: int  # The lower of the highest counts on its two sides.
    p_value: float

    @property
    def ratio(self) -> float:
        return self.floor / self.peak if self.peak else 1.0

    @property
    def is_distinct(self) -> bool:
        return self.ratio < MAX_VALLEY and self.p_value < MAX_P_VALUE


_UNTESTED = Valley(0, 0, 1.0)


class Sample(NamedTuple):
    """Rows drawn at one rate, which keeps their relative density, and their neighbour graph."""

    rows: Array
    points: Array
    graph: sparse.csr_array

    @classmethod
    def of(cls, space: Space, size: int = TESTED_ROWS) -> "Sample":
        if not space.has_all_pairs:
            raise ValueError("the valley test needs features or all distances, not only a graph")
        rows = np.sort(np.random.default_rng(0).permutation(space.n_rows)[:size])
        space = space if len(rows) == space.n_rows else space.subset(rows)
        points = leading_coordinates(space, _AXES)
        searched = space if space.given_graph else make_space(points)
        graph = nearest_rows(searched, min(_NEIGHBORS, len(rows) - 1)).to_sparse()
        graph.data[:] = 1
        return cls(rows, points, graph + graph.T)


class Valleys:
    """Tests between any two of the groups, which are numbered from 0 and cover the sample."""

    def __init__(self, sample: Sample, groups: Array, n_groups: int) -> None:
        self._points, self._groups = sample.points, groups
        n_rows = len(groups)
        membership = membership_matrix(groups, n_groups)
        self.sizes = np.diff(membership.indptr)
        self.links = sparse.csr_array(membership @ sample.graph @ membership.T)
        self._members = np.split(membership.indices, membership.indptr[1:-1])
        self._edges = [sample.graph[rows] for rows in self._members]
        means = membership @ self._points / np.maximum(self.sizes, 1)[:, None]
        self._to_own_mean = np.sum((self._points - means[groups]) ** 2, axis=1)
        self._squares = np.sum(self._points**2, axis=1)
        self._halves = np.empty(n_rows, np.intp)
        shuffled = np.lexsort((np.random.default_rng(0).random(n_rows), groups))
        self._halves[shuffled] = np.arange(n_rows) % 2

    def joined_pairs(self, partners: int) -> set[tuple[int, int]]:
        """Return each group with those that it has the most links to, the lower number first."""
        pairs = set()
        for group, (start, stop) in enumerate(np.c_[self.links.indptr[:-1], self.links.indptr[1:]]):
            others, counts = self.links.indices[start:stop], self.links.data[start:stop]
            order = np.argsort(-counts, kind="stable")
            order = order[(counts[order] >= MIN_LINKS) & (others[order] != group)][:partners]
            pairs |= {(min(group, other), max(group, other)) for other in others[order].tolist()}
        return pairs

    def between(self, a: int, b: int) -> Valley:
        """A valley must show between the whole groups, and again between their nearest parts.

        The line between two long, curved groups misses the place where they meet.
        """
        others = self._rows_around(a, b)
        whole = self._along_line(self._members[a], self._members[b], others)
        if whole.ratio >= MAX_VALLEY or self.links[a, b] < MIN_LINKS:
            return whole
        near_a, near_b = self._nearest_part(a, b), self._nearest_part(b, a)
        is_whole = len(near_a) + len(near_b) > 2 * _NEAR_SHARE * self.sizes[[a, b]].sum()
        if is_whole or (near := self._along_line(near_a, near_b, others)) is _UNTESTED:
            return whole
        shallower = max(whole, near, key=lambda valley: valley.ratio)
        return shallower._replace(p_value=max(whole.p_value, near.p_value))

    def is_seamless(self, a: int, b: int, valley: Valley) -> bool:
        """Whether there is evidence of one continuum, and not only a lack of evidence of a gap."""
        if self.links[a, b] < MIN_LINKS or valley.is_distinct:
            return False
        if valley.ratio >= _LEVEL_VALLEY and valley.peak >= MIN_LEVEL_ROWS:
            return True
        # On a curve or a sheet, neighbours are truly near. So links alone show that it goes on.
        near = self._nearest_part(a, b), self._nearest_part(b, a)
        whole = self._members[a], self._members[b]
        return any(_is_flat(self._points[np.concatenate(rows)]) for rows in (near, whole))

    def _nearest_part(self, group: int, other: int) -> Array:
        """Spread from the other group along the graph's edges."""
        rows = self._members[group]
        edges, is_reached = self._edges[group], 1.0 * (self._groups == other)
        n_reached = -1
        while n_reached < (n_reached := is_reached[rows].sum()) < _NEAR_SHARE * len(rows):
            is_reached[rows[edges @ is_reached > 0]] = 1
        return rows[is_reached[rows] > 0]

    def _rows_around(self, a: int, b: int) -> Array:
        """Return the rows of the two groups, and of all that have a link to either."""
        starts, linked = self.links.indptr, self.links.indices
        groups = {a, b}.union(*(linked[starts[g] : starts[g + 1]].tolist() for g in (a, b)))
        return np.concatenate([self._members[group] for group in sorted(groups)])

    def _along_line(self, rows_a: Array, rows_b: Array, around: Array) -> Valley:
        """Find the line on one half of the rows, and count the other half. Then swap them."""
        ends = rows_a, rows_b
        if min(np.bincount(self._halves[rows], minlength=2).min() for rows in ends) < _MIN_ROWS / 2:
            return _UNTESTED
        smaller = min(map(len, ends))
        overlapping = Valley(smaller, smaller, 1.0)  # Windows between them would hold too few rows.
        places, off_line = np.empty((2, len(self._halves)))
        counted = []
        for half in 0, 1:
            line = _discriminant(*(self._points[rows[self._halves[rows] != half]] for rows in ends))
            if line is None:
                return overlapping
            rows = around[self._halves[around] == half]
            places[rows], along, to_start = line @ self._points[rows].T - (line @ line[2])[:, None]
            off_line[rows] = self._squares[rows] - 2 * to_start - line[2] @ line[2] - along**2
            own = np.sort(
                np.concatenate([off_line[end[self._halves[end] == half]] for end in ends])
            )
            rows = rows[off_line[rows] <= own[int(_TUBE_SHARE * len(own))] + 1e-12]
            # Without the rows of other groups that lie between the two, any gap would be empty.
            counts = off_line[rows] < self._to_own_mean[rows]
            for end in ends:
                counts |= self._groups[rows] == self._groups[end[0]]
            counted.append(places[rows[counts]])
        start, stop = (np.median(places[rows]) for rows in ends)
        if stop - start <= min(places[rows].std() for rows in ends) / 2:
            return overlapping
        return _deepest((np.concatenate(counted) - start) / (stop - start))


def _is_flat(points: Array) -> bool:
    variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(points, rowvar=False)))
    return bool(variances[-2:].sum() >= _FLAT_SHARE * variances.sum())


def _discriminant(a: Array, b: Array) -> Array | None:
    """Return, as rows: the shrunken discriminant, the direction from a to b, and a's mean."""
    start, step = a.mean(axis=0), b.mean(axis=0) - a.mean(axis=0)
    if not (length := np.linalg.norm(step)):
        return None
    residuals = np.vstack([a - start, b - start - step])
    n_rows, n_axes = residuals.shape
    scatter, shrinkage = residuals.T @ residuals, np.clip(n_axes / n_rows, _MIN_SHRINKAGE, 1)
    ridge = shrinkage * np.trace(scatter) / n_axes or 1
    weights = np.linalg.solve((1 - shrinkage) * scatter + ridge * np.eye(n_axes), step)
    return np.array([weights / (weights @ step), step / length, start])


def _deepest(places: Array) -> Valley:
    below = np.searchsorted(np.sort(places), [_CENTRES - _WINDOW / 2, _CENTRES + _WINDOW / 2])
    counts = below[1] - below[0]
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    deepest = np.argmin((counts + 0.5) / (peaks + 0.5))
    floor, peak = int(counts[deepest]), int(peaks[deepest])
    return Valley(floor, peak, float(bdtr(floor, floor + peak, 0.5)))
