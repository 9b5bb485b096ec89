"""A narrow copy of the data, for the distances of pairs that are not neighbours.

It keeps the leading principal coordinates. What they leave out is taken to be at right angles
from row to row, so δ² = |aᵢ - aⱼ|² + restᵢ + restⱼ. Narrow Euclidean data loses nothing.
"""

from typing import NamedTuple

import numpy as np

from steermap.neighbors.space import Space
from steermap.runtime import lanes as ln
from steermap.runtime.jit import inline
from steermap.spectral.principal import principal_coordinates
from steermap.validation.matrix import Array

_AXES = 2 * ln.WIDTH


class Sketch(NamedTuple):
    coordinates: Array
    rests: Array
    is_angular: bool  # As in Space: the metric is half the squared distance.
    unit: float  # Distances in the sketch are in this unit.

    def take(self, rows: Array) -> "Sketch":
        # A row that starts on a cache line spans fewer of them.
        coordinates = ln.aligned((len(rows), self.coordinates.shape[1]))
        np.take(self.coordinates, rows, axis=0, out=coordinates, mode="clip")
        return Sketch(coordinates, self.rests[rows], self.is_angular, self.unit)

    def squares(self, rows: slice, others: Array) -> Array:
        """δ² from some rows to some others."""
        a, b = (
            self.coordinates[rows].astype(np.float64),
            self.coordinates[others].astype(np.float64),
        )
        own = np.einsum("ij,ij->i", a, a) + self.rests[rows]
        squares = own[:, None] - 2 * a @ b.T + (np.einsum("ij,ij->i", b, b) + self.rests[others])
        return squares**2 / 4 if self.is_angular else squares


def make_sketch(space: Space, rng: np.random.Generator) -> Sketch:
    coordinates, rests = principal_coordinates(space, _AXES, rng)
    # Points are already in a unit that suits float32; a metric's own distances may not be.
    scale = 1.0 if space.points is not None else float(np.abs(coordinates).max() or 1)
    coordinates, rests = (coordinates / scale).astype(np.float32), rests / scale / scale
    return Sketch(coordinates, rests.astype(np.float32), space.is_angular, space.unit * scale)


@inline
def fetch_ahead(sketch: Sketch, row: int) -> None:
    for axis in range(0, _AXES, ln.WIDTH):
        ln.prefetch(sketch.coordinates, row * _AXES + axis)


@inline
def far_squares(sketch: Sketch, i: int, others: Array, at: int, scratch: Array) -> ln.Lanes:
    """δ² from row i to the sixteen rows `others[at:]`. `scratch` holds 17 runs of lanes."""
    coordinates, rests, is_angular, _ = sketch
    head, tail = ln.load(coordinates, i * _AXES), ln.load(coordinates, i * _AXES + ln.WIDTH)
    for lane in range(ln.WIDTH):
        j = np.uint32(others[np.uint64(at + lane)])
        a = head - ln.load(coordinates, j * _AXES)
        b = tail - ln.load(coordinates, j * _AXES + ln.WIDTH)
        ln.store(scratch, lane * ln.WIDTH, a * a + b * b)
        scratch[ln.WIDTH, lane] = rests[j]
    squares = ln.totals(scratch) + ln.load(scratch, ln.WIDTH * ln.WIDTH) + rests[i]
    return squares * squares * 0.25 if is_angular else squares
