"""Finding room for names among the dots of a map. All lengths are in typographic points."""

import math

import numpy as np
from scipy.ndimage import maximum_filter

from steermap.validation.matrix import Array

# The side of a cell of the grid on which room is sought, and the most cells along one side.
_CELL, _MAX_CELLS = 2.0, 320
# Kept clear around each dot, so that no name nestles in a gap within a group.
_CLEARANCE = 0.6
# Costs are in points of leader line: what a name would walk to avoid each fault.
_CROSSING_COST, _STRIKE_COST = 45.0, 400.0
# A leader that runs over dots counts this much longer, and so looks for the nearest shore.
_OVER_DOTS_COST = 0.6
# For hiding any dots, and for hiding dots with the whole box; times the root of the box's area.
_TOUCH_COST, _COVER_COST = 1.0, 20.0
# The best places by distance and cover, whose leaders are then checked.
_N_CANDIDATES = 600
# Places are first sought this near to the anchor, which is quicker and nearly always enough.
_NEARBY = 70.0
# Shorter than the height of a name, so that no leader steps over one unseen.
_LEADER_STEP = 3.0
# Each later round moves every name to its best place, given all the others.
_N_ROUNDS = 2


def place_boxes(
    anchors: Array, sizes: Array, dots: Array, dot_radius: float, room: tuple[float, float]
) -> tuple[Array, Array]:
    """Return the centre of a box for each anchor, and whether the box covers any dots.

    Boxes lie inside `room` and never overlap. Earlier ones choose first, and one that finds no
    place has a centre of NaN.
    """
    sheet = _Sheet(anchors, sizes, dots, dot_radius, room)
    for _ in range(_N_ROUNDS):
        for index in range(len(anchors)):
            sheet.move(index)
    return sheet.centers * sheet.cell, sheet.covers_dots


def nearest_on_box(center: Array, size: Array, anchor: Array) -> Array:
    """Where a leader to `anchor` leaves the box."""
    return np.clip(anchor, center - size / 2, center + size / 2)


class _Sheet:
    """Grids of the dots, boxes and leaders so far. Lengths in here are in cells."""

    def __init__(
        self, anchors: Array, sizes: Array, dots: Array, radius: float, room: tuple[float, float]
    ) -> None:
        self.cell = max(_CELL, max(room) / _MAX_CELLS)
        self.shape = np.maximum(np.array(room) // self.cell, 1).astype(np.intp)
        self.anchors = anchors / self.cell
        self.sizes = np.ceil(sizes / self.cell).astype(np.intp)
        self.centers = np.full(anchors.shape, np.nan)
        self.covers_dots = np.zeros(len(anchors), dtype=bool)
        self.boxes, self.leaders, ink = np.zeros((3, *self.shape), dtype=np.int32)
        in_view = ((dots >= 0) & (dots < room)).all(axis=1)
        ink[self._cells(dots[in_view] / self.cell)] = 1
        self.ink = maximum_filter(ink, 1 + 2 * round((radius + _CLEARANCE) / self.cell))
        # A box on an anchor would leave no way for the leader that must end there.
        np.add.at(self.leaders, self._cells(self.anchors), 1)

    def move(self, index: int) -> None:
        """Put a box in its cheapest place."""
        self._stamp(index, -1)
        self.centers[index] = np.nan
        reach = _NEARBY / self.cell
        if self._choose(index, reach) > reach:
            self._choose(index, self.shape.max())
        self._stamp(index, 1)

    def _choose(self, index: int, reach: float) -> float:
        anchor, size = self.anchors[index], self.sizes[index]
        low = np.maximum(anchor - size - reach, 0).astype(np.intp)
        high = np.minimum(anchor + size + reach, self.shape).astype(np.intp)
        if np.any(high - low < size):
            return math.inf
        window = np.s_[low[0] : high[0], low[1] : high[1]]
        taken, struck, ink = (
            _box_sums(grid[window], size) for grid in (self.boxes, self.leaders, self.ink)
        )
        x, y = (low[axis] + size[axis] / 2 + np.arange(taken.shape[axis]) for axis in (0, 1))
        off_x, off_y = np.abs(x - anchor[0])[:, None], np.abs(y - anchor[1])
        cost = np.hypot(np.maximum(off_x - size[0] / 2, 0), np.maximum(off_y - size[1] / 2, 0))
        # Of two places equally near, the one that is centred on its anchor reads better.
        cost += 0.1 * (off_x + off_y) + (struck > 0) * (_STRIKE_COST / self.cell)
        area = size.prod()
        cost += math.sqrt(area) * (_TOUCH_COST * (ink > 0) + _COVER_COST * ink / area)
        free = np.flatnonzero(taken == 0)
        if len(free) == 0:
            return math.inf
        if len(free) > _N_CANDIDATES:
            free = free[np.argpartition(cost.flat[free], _N_CANDIDATES)[:_N_CANDIDATES]]
        across, up = np.unravel_index(free, cost.shape)
        centers = np.column_stack([x[across], y[up]])
        costs = cost.flat[free] + self._leader_costs(nearest_on_box(centers, size, anchor), anchor)
        best = costs.argmin()
        self.centers[index], self.covers_dots[index] = centers[best], ink.flat[free[best]] > 0
        return float(costs[best])

    def _leader_costs(self, starts: Array, anchor: Array) -> Array:
        lengths = np.hypot(*(starts - anchor).T)
        cells = self._along(starts, anchor, lengths.max() * self.cell / _LEADER_STEP)
        placed = ~np.isnan(self.centers[:, 0])
        ends = self.anchors[placed]
        others = nearest_on_box(self.centers[placed], self.sizes[placed], ends)
        faults = _STRIKE_COST * self.boxes[cells].any(axis=-1)
        faults += _CROSSING_COST * _crossings(starts, anchor, others, ends)
        return faults / self.cell + _OVER_DOTS_COST * lengths * self.ink[cells].mean(axis=-1)

    def _stamp(self, index: int, change: int) -> None:
        center, size, anchor = self.centers[index], self.sizes[index], self.anchors[index]
        if not np.isnan(center[0]):
            (left, bottom), (width, height) = np.rint(center - size / 2).astype(np.intp), size
            self.boxes[left : left + width, bottom : bottom + height] += change
            start = nearest_on_box(center, size, anchor)
            self.leaders[self._along(start, anchor, math.dist(start, anchor))] += change

    def _along(self, starts: Array, end: Array, n_steps: float) -> tuple[Array, Array]:
        steps = np.linspace(0, 1, int(n_steps) + 3)[1:, None]
        return self._cells(starts[..., None, :] + steps * (end - starts)[..., None, :])

    def _cells(self, places: Array) -> tuple[Array, Array]:
        cells = np.clip(places.astype(np.intp), 0, self.shape - 1)
        return cells[..., 0], cells[..., 1]


def _box_sums(grid: Array, size: Array) -> Array:
    """The sum of the grid under a box, for each place of the box's lower left corner."""
    sums = np.zeros((grid.shape[0] + 1, grid.shape[1] + 1), dtype=np.int32)
    sums[1:, 1:] = grid.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)
    width, height = size
    strips = sums[width:] - sums[:-width]
    return strips[:, height:] - strips[:, :-height]


def _crossings(starts: Array, end: Array, other_starts: Array, other_ends: Array) -> Array:
    """How many of the other segments each segment from `starts` to `end` crosses."""
    low, high = np.minimum(starts.min(axis=0), end), np.maximum(starts.max(axis=0), end)
    near = np.maximum(other_starts, other_ends) >= low
    near &= np.minimum(other_starts, other_ends) <= high
    # As complex numbers from `end`, so that the side of a line is the sign of an imaginary part.
    a, c, d = (
        (places - end) @ np.array([1, 1j])
        for places in (starts[:, None], *(p[near.all(axis=1)] for p in (other_starts, other_ends)))
    )
    parts_theirs = (a.conj() * c).imag * (a.conj() * d).imag < 0
    parts_ours = ((d - c).conj() * (a - c)).imag * ((d - c).conj() * -c).imag < 0
    return (parts_theirs & parts_ours).sum(axis=1)
