"""The positions of points and class names in a 2-D picture of a map."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from steermap.validation.matrix import Array

# The rows sampled to find a class's densest spot, at a cost that grows as their square.
_DENSITY_SAMPLE = 150
# At most this share of the rows, on each side, counts as "a few" and may be left out of view.
_FEW = 0.01
# Leaving points out must enlarge the rest by this much to be worth it.
_MIN_ENLARGEMENT = 1.5
# A class is in pieces if gaps of this share of the map's width part it.
_PIECE_GAP = 0.06
# A further piece is named too if it holds this share of its class, and this many sampled rows.
_MIN_PIECE_SHARE, _MIN_PIECE_ROWS = 0.2, 5
# A name is not repeated within this share of the map's width.
_MIN_REPEAT = 0.15
# Far points are marked this share of the map's width outside its frame.
_FAR_MARK_OFFSET = 0.04


class View(NamedTuple):
    """The points as they are drawn, with the far ones moved in to just outside the frame."""

    points: Array
    # For each row and axis, -1 if it lies below the frame, 1 if above, and 0 if within.
    beyond: Array

    @classmethod
    def of(cls, points: Array, frame: tuple[float, float, float, float] | None = None) -> "View":
        low, high = np.reshape(frame or view_bounds(points), (2, 2)).T
        beyond = (points > high).astype(np.int8) - (points < low)
        offset = _FAR_MARK_OFFSET * (high - low).max()
        return cls(np.clip(points, low, high) + offset * beyond, beyond)

    @property
    def n_far(self) -> int:
        return int(np.count_nonzero(self.beyond.any(axis=1)))


class Anchor(NamedTuple):
    """Where a class's name is written."""

    code: int
    x: float
    y: float


def flatten(positions: Array) -> Array:
    """Return two coordinates per row: the first two, or for a 1-D map a random height."""
    if positions.shape[1] > 1:
        return positions[:, :2]
    height = np.ptp(positions) / 5
    strip = np.random.default_rng(0).uniform(0, height, len(positions))
    return np.column_stack([positions[:, 0], strip])


def flattening_note(n_dimensions: int) -> str:
    """What `flatten` did, or nothing for a map that was flat already."""
    if n_dimensions == 1:
        return "The map has one dimension; heights are random, to spread out the points."
    return f"The first 2 of the map's {n_dimensions} dimensions." if n_dimensions > 2 else ""


def drawing_order(n_rows: int) -> Array:
    """A fixed shuffle, so that no class is always on top of a table sorted by class."""
    return np.random.default_rng(0).permutation(n_rows)


def view_bounds(points: Array) -> tuple[float, float, float, float]:
    """Return the frame (x0, x1, y0, y1) of all the points, or of all but a few far ones.

    A point is far if the whole bulk of the map would fit between it and the bulk.
    """
    n_few = max(int(_FEW * len(points)), min(3, len(points) // 20))
    axes = np.ascontiguousarray(points.T, dtype=np.float64)
    low, high = np.partition(axes, [n_few, -1 - n_few], axis=1)[:, [n_few, -1 - n_few]].T
    reach = (high - low).max()
    near = axes[:, ((axes >= low[:, None] - reach) & (axes <= high[:, None] + reach)).all(axis=0)]
    if reach > 0 and np.ptp(axes, axis=1).max() > _MIN_ENLARGEMENT * np.ptp(near, axis=1).max():
        axes = near
    x, y = axes
    return float(x.min()), float(x.max()), float(y.min()), float(y.max())


def sample_of_each(codes: Array, n_each: int) -> Array:
    """Return up to `n_each` random rows of each class, in the order of the classes."""
    rows = drawing_order(len(codes))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    ordered = codes[rows]
    place = np.arange(len(rows)) - np.searchsorted(ordered, ordered)
    return rows[(place < n_each) & (ordered >= 0)]


def piece_anchors(points: Array, codes: Array, wanted: list[int]) -> list[Anchor]:
    """The densest spot of each wanted class, in order; then those of their other large pieces."""
    rows = sample_of_each(codes, _DENSITY_SAMPLE)
    span = np.ptp(points, axis=0).max()
    first, further = [], []
    for code in wanted:
        members = points[rows[codes[rows] == code]]
        linked = cdist(members, members) <= _PIECE_GAP * span
        pieces = connected_components(linked, directed=False)[1]
        counts = np.bincount(pieces)
        least = max(_MIN_PIECE_ROWS, _MIN_PIECE_SHARE * len(members))
        large = [piece for piece in np.argsort(-counts, kind="stable") if counts[piece] >= least]
        anchors = [_densest(code, members[pieces == piece]) for piece in large]
        first.append(anchors[0] if anchors else _densest(code, members))
        further += [
            anchor
            for place, anchor in enumerate(anchors[1:], 1)
            if all(
                math.dist(anchor[1:], other[1:]) > _MIN_REPEAT * span for other in anchors[:place]
            )
        ]
    return first + further


def _densest(code: int, members: Array) -> Anchor:
    nearest = np.sort(cdist(members, members), axis=1)[:, : len(members) // 2 + 1]
    x, y = members[nearest.sum(axis=1).argmin()]
    return Anchor(code, float(x), float(y))
