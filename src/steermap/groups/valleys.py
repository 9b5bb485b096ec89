"""The valley test: does the data thin out between two groups of rows?

A classifier cannot tell, as any two halves of one cloud are easy to separate. So the rows are
counted along the line between the groups, and the test looks for a dip. The result depends on the
data and the two groups alone. html/assets/valley.js is the same test.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from steermap.groups.sample import MIN_ROWS, Sample
from steermap.validation.matrix import Array

MAX_VALLEY, MAX_P_VALUE = 0.5, 0.001
MIN_LINKS = 5  # Two groups are joined if so many neighbours in the data lead from one to the other.
MIN_LEVEL_ROWS = 10  # The least peak beside which a level passage counts as evidence.
_FITTED_ROWS = 1000  # Of a group. They settle the line, and all rows are counted along it.
_MIN_SHRINKAGE, _TUBE_SHRINKAGE = 0.2, 0.5
# Of each group's rows. A narrower tube cuts off the bend of a curved group.
_TUBE_SHARE, _ROUND_TUBE_SHARE = 0.9, 0.97
# A window's width is this share of the distance between the groups, unless that is more than so
# many standard deviations of a group.
_WINDOW, _WINDOW_IN_DEVIATIONS, _MIN_WINDOW = 0.3, 1.5, 0.01
_STEPS_PER_WINDOW, _OVERHANG = 12, 0.3
_NEAR_SHARE = 0.4  # Of each group: the rows nearest to the other, which are tested again.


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


UNTESTED = Valley(0, 0, 1.0)


def valley_between(sample: Sample, a: Array, b: Array) -> Valley:
    """A valley must show between the whole groups, and again between their nearest parts.

    The line between two long, curved groups misses the place where they meet. `a` and `b` are
    sorted spots.
    """
    a, b, n_shared = np.setdiff1d(a, b, True), np.setdiff1d(b, a, True), len(np.intersect1d(a, b))
    if min(len(a), len(b)) < MIN_ROWS:
        return Valley(n_shared, n_shared, 1.0)
    a, b = (a, b) if a[0] < b[0] else (b, a)  # So that not even rounding depends on their order.
    whole = along_line(sample, a, b)
    if whole.ratio >= MAX_VALLEY or n_links(sample, a, b) < MIN_LINKS:
        return whole
    near_a, near_b = nearest_part(sample, a, b), nearest_part(sample, b, a)
    if len(near_a) + len(near_b) > 2 * _NEAR_SHARE * (len(a) + len(b)):
        return whole
    if (near := along_line(sample, near_a, near_b)) is UNTESTED:
        return whole
    shallower = max(whole, near, key=lambda valley: valley.ratio)
    return shallower._replace(p_value=max(whole.p_value, near.p_value))


def n_links(sample: Sample, a: Array, b: Array) -> int:
    a, b = sorted((a, b), key=len)
    return int((sample.graph[a] @ _indicator(sample, b)).sum())


def nearest_part(sample: Sample, group: Array, other: Array) -> Array:
    """Spread from the other group along the graph's edges."""
    edges, is_reached = sample.graph[group], _indicator(sample, other)
    n_reached = -1
    while n_reached < (n_reached := is_reached[group].sum()) < _NEAR_SHARE * len(group):
        is_reached[group[edges @ is_reached > 0]] = 1
    return group[is_reached[group] > 0]


def _indicator(sample: Sample, spots: Array) -> Array:
    is_held = np.zeros(len(sample.rows), np.float32)
    is_held[spots] = 1
    return is_held


def along_line(sample: Sample, a: Array, b: Array) -> Valley:
    """Count every row that lies in a tube round the line, whatever its group.

    Without the rows of other groups that lie between the two, any gap would be empty.
    """
    if (smaller := min(len(a), len(b))) < MIN_ROWS:
        return UNTESTED
    overlapping = Valley(smaller, smaller, 1.0)  # Windows between them would hold too few rows.
    a, b = a[:_FITTED_ROWS], b[:_FITTED_ROWS]
    line = _Line.through(sample.points[a], sample.points[b], _MIN_SHRINKAGE)
    if not line.step.any():
        return overlapping
    own = line.left_out_places(len(a))
    start, stop = map(np.median, ends := np.split(own, [len(a)]))
    spreads = [end.std() for end in ends]
    if stop - start <= min(spreads) / 2:
        return overlapping
    counted, places = _in_tube(sample, a, b), np.empty(len(sample.rows))
    places[counted] = line.places(sample.points[counted])
    places[np.r_[a, b]] = own
    window = np.clip(_WINDOW_IN_DEVIATIONS * max(spreads) / (stop - start), _MIN_WINDOW, _WINDOW)
    return _deepest((places[counted] - start) / (stop - start), window)


class _Line(NamedTuple):
    """The line from one group's mean to another's, and the inverse of their shrunken scatter."""

    start: Array
    step: Array
    residuals: Array
    shrinkage: float
    inverse: Array

    @classmethod
    def through(cls, a: Array, b: Array, min_shrinkage: float) -> "_Line":
        start, stop = a.mean(axis=0), b.mean(axis=0)
        residuals = np.vstack([a - start, b - stop])
        n_rows, n_axes = residuals.shape
        scatter, shrinkage = residuals.T @ residuals, min(max(n_axes / n_rows, min_shrinkage), 1)
        ridge = shrinkage * np.trace(scatter) / n_axes or 1
        inverse = np.linalg.inv((1 - shrinkage) * scatter + ridge * np.eye(n_axes))
        return cls(start, stop - start, residuals, shrinkage, inverse)

    def places(self, points: Array) -> Array:
        """Project on the linear discriminant, which puts the two means at 0 and 1."""
        weights = self.inverse @ self.step
        return np.asarray((points @ weights - self.start @ weights) / (self.step @ weights or 1))

    def left_out_places(self, n_first: int) -> Array:
        """Place each row of the groups by the discriminant of the others, in closed form.

        A line that the row had helped to choose would find a gap in noise.
        """
        sizes = [n_first, len(self.residuals) - n_first]
        is_second, size = np.repeat([0, 1], sizes), np.repeat(sizes, sizes)
        stretch, pull = size / (size - 1), (1 - 2 * is_second) / (size - 1)
        solved = self.residuals @ self.inverse
        along, leverage = solved @ self.step, np.einsum("ij,ij->i", solved, self.residuals)
        share = (1 - self.shrinkage) * stretch
        gain = 1 / (1 - share * leverage)  # By the formula of Sherman and Morrison.
        length = self.step @ self.inverse @ self.step
        length = length + gain * (share * along**2 + 2 * pull * along + pull**2 * leverage)
        offsets = stretch * gain * (along + pull * leverage)
        return np.asarray(is_second + offsets / np.maximum(length, np.finfo(float).eps))

    def distances(self, points: Array) -> Array:
        """The squared distance of each point from the line, in units of the groups' scatter."""
        across = points - self.start - np.outer(self.places(points), self.step)
        return np.asarray(np.einsum("ij,ij->i", across @ self.inverse, across))


def _in_tube(sample: Sample, a: Array, b: Array) -> Array:
    """In many dimensions, noise puts every row far from the line. Smoothed points lack it."""
    points = sample.smoothed
    line = _Line.through(points[a], points[b], _TUBE_SHRINKAGE)

    def within(distances: Array, share: float) -> Array:
        radius = max(np.sort(distances[end])[int(share * len(end))] for end in (a, b))
        return np.asarray(distances <= radius + 1e-9)

    # A round tube, which is quick to find, leaves few rows to measure in the groups' own shape.
    along = (points @ line.step - line.start @ line.step) / (np.linalg.norm(line.step) or 1)
    is_near = within(sample.squares - 2 * (points @ line.start) - along**2, _ROUND_TUBE_SHARE)
    distances = np.full(len(points), np.inf)
    distances[is_near] = line.distances(points[is_near])
    return np.flatnonzero(is_near & within(distances, _TUBE_SHARE))


def _deepest(places: Array, window: float) -> Valley:
    """`places` are 0 and 1 at the medians of the two groups."""
    n_steps = int(_STEPS_PER_WINDOW * (0.5 / window + _OVERHANG))
    centres = 0.5 + np.arange(-n_steps, n_steps + 1) * window / _STEPS_PER_WINDOW
    below = np.searchsorted(np.sort(places), [centres - window / 2, centres + window / 2])
    counts = below[1] - below[0]
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    deepest = np.argmin((counts + 0.5) / (peaks + 0.5))
    floor, peak = int(counts[deepest]), int(peaks[deepest])
    # Narrower windows give chance more tries.
    return Valley(floor, peak, min(1, float(bdtr(floor, floor + peak, 0.5)) * _WINDOW / window))
