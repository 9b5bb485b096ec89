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

MAX_VALLEY, MAX_DIP = 0.5, 0.75  # A significant valley below these is a gap, or still a dip.
MAX_P_VALUE = 0.001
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
_PATCH_FACTOR, _MIN_PATCH = 1.5, 50  # A patch is so many times as large as the smaller group.
_CLOSER_SHARE, _CLOSER_P_VALUE = 0.4, 1e-4  # A second look, at this share of the smaller group.
_MIN_PART = 20  # Rows of a curved group.
# A seam is sparse below this share, less a margin for chance over the root of its rows.
_SPARSE_SHARE, _SPARSE_NOISE = 0.75, 1.8
# Four times the neighbours reach twice as far on a sheet, and 1.6 times in three dimensions.
_FLAT_GROWTH = 1.7
_LONG, _BENT = 0.3, 0.12  # As shares of the distance between the groups.


class Valley(NamedTuple):
    floor: int  # The count in the emptiest window.
    peak: int  # The lower of the highest counts on its two sides.
    p_value: float

    @property
    def ratio(self) -> float:
        return self.floor / self.peak if self.peak else 1.0

    @property
    def dips(self) -> bool:
        return bool(self.ratio < MAX_DIP and self.p_value < MAX_P_VALUE)

    @property
    def is_distinct(self) -> bool:
        return self.dips and self.ratio < MAX_VALLEY

    @property
    def verdict(self) -> str:
        if self.dips:
            return "distinct" if self.is_distinct else "shallow dip"
        is_level = self.ratio >= MAX_VALLEY and self.peak >= MIN_LEVEL_ROWS
        return "no gap" if is_level else "too few rows"


UNTESTED = Valley(0, 0, 1.0)


def valley_between(sample: Sample, a: Array, b: Array) -> Valley:
    """Test two groups, given as sorted spots, where they meet."""
    a, b, n_shared = np.setdiff1d(a, b, True), np.setdiff1d(b, a, True), len(np.intersect1d(a, b))
    if min(len(a), len(b)) < MIN_ROWS:
        return Valley(n_shared, n_shared, 1.0)
    a, b = sorted((a, b), key=lambda spots: (len(spots), spots[0]))
    crossings = _crossings(sample, a, b)
    if not len(seam := np.flatnonzero(crossings)):
        return along_line(sample, a, b)
    busiest = np.argmax(crossings[seam] + crossings[sample.neighbors[seam]].sum(axis=1))
    centre = sample.smoothed[seam[busiest]]
    # No one line shows a valley all round a large, varied group. So patches of the groups stand in.
    ends = _patches(sample, a, b, centre, size := max(len(a), _MIN_PATCH))
    valley = along_line(sample, *ends)
    if not valley.is_distinct and (smaller := int(_CLOSER_SHARE * len(a))) >= _MIN_PATCH:
        closer = _patches(sample, a, b, centre, smaller)
        again = along_line(sample, *closer)
        if again.is_distinct and again.p_value < _CLOSER_P_VALUE:
            valley, ends, size = again, closer, smaller
    if not valley.dips or _is_sparse(sample, seam, ends):
        return valley
    # A straight line finds a valley in any curved stretch. A true one shows in shorter parts too.
    near, reach = np.median(sample.distances[seam][:, [sample.distances.shape[1] // 4, -1]], axis=0)
    reach *= reach < _FLAT_GROWTH * near  # On a sheet, even short parts can be curved.
    while valley.dips and size >= 2 * _MIN_PART and _is_bent(sample, seam, ends, reach):
        size //= 2
        ends = _nearest(sample, a, centre, size), _nearest(sample, b, centre, size)
        valley, seam = along_line(sample, *ends), np.intersect1d(seam, np.r_[ends])
        # The seam may be the thinnest of many such places.
        valley = valley._replace(p_value=min(1, valley.p_value * len(sample.rows) / size))
    return valley


def n_links(sample: Sample, a: Array, b: Array) -> int:
    return int(_crossings(sample, a, b).sum()) // 2


def _crossings(sample: Sample, a: Array, b: Array) -> Array:
    """For each spot, the number of its edges that run between the two groups."""
    sides, both = np.zeros(len(sample.rows), np.int8), np.r_[a, b]
    sides[a], sides[b] = 1, -1
    heads, slots = np.nonzero(sides[sample.neighbors[both]] == -sides[both, None])
    ends = np.r_[both[heads], sample.neighbors[both[heads], slots]]
    return np.bincount(ends, minlength=len(sides))


def _patches(sample: Sample, a: Array, b: Array, centre: Array, size: int) -> tuple[Array, Array]:
    """A compact part of each group, which starts at the seam and settles on its own centre."""

    def patch(spots: Array, count: int) -> Array:
        part = _nearest(sample, spots, centre, count)
        for _ in range(2 * (count < len(spots))):
            part = _nearest(sample, spots, sample.smoothed[part].mean(axis=0), count)
        return part

    return patch(a, size), patch(b, int(_PATCH_FACTOR * size))


def _nearest(sample: Sample, spots: Array, centre: Array, count: int) -> Array:
    if count >= len(spots):
        return spots
    distances = (sample.squares - 2 * (sample.smoothed @ centre))[spots]
    return np.sort(spots[np.argpartition(distances, count)[:count]])


def _is_sparse(sample: Sample, seam: Array, ends: tuple[Array, Array]) -> bool:
    """Whether the seam has few neighbours within the distance that holds them all in the groups."""
    usual = max(np.median(sample.distances[end, -1]) for end in ends)
    share = np.mean(sample.distances[seam] <= usual)
    return bool(share < _SPARSE_SHARE - _SPARSE_NOISE / np.sqrt(len(seam)))


def _is_bent(sample: Sample, seam: Array, ends: tuple[Array, Array], reach: float) -> bool:
    """Whether the groups are long beside a neighbour's `reach`, and meet off the line."""
    start, stop = (sample.smoothed[end].mean(axis=0) for end in ends)
    length = np.linalg.norm(stop - start)
    if not len(seam) or reach >= _LONG * length:
        return False
    offsets = sample.smoothed[seam] - start
    squares = np.sum(offsets**2, axis=1) - (offsets @ (stop - start) / length) ** 2
    return bool(np.sort(squares)[len(seam) // 4] >= (_BENT * length) ** 2)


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
