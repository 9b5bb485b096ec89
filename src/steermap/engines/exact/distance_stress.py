"""The stress of DD-HDS and ClassiMap, over all pairs: Σ |δ - d| · F(u).

F falls from 1 to 0 along a normal tail, so that only short distances count. u is δ for a pair of
one class, d for a pair of two, and the smaller of them where a label is unknown.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from steermap.runtime import lanes
from steermap.runtime.jit import compiled, inline
from steermap.runtime.lanes import WIDTH, Lanes
from steermap.runtime.threads import run_chunks
from steermap.validation.labels import UNLABELLED
from steermap.validation.matrix import Array

_ROWS_PER_CHUNK = 128


@dataclass(frozen=True)
class Falloff:
    """F(u) = 1 - Φ((u - middle) / width)."""

    middle: float
    width: float

    def __call__(self, distances: Array) -> Array:
        return ndtr((self.middle - distances) / self.width)


class DistanceStress:
    """The stress of any map of rows whose distances are the square matrix `distances`."""

    def __init__(self, distances: Array) -> None:
        self.distances = distances
        n_rows = len(distances)
        pairs = n_rows * (n_rows - 1)
        self.mean = distances.sum() / pairs
        unit = self.mean or 1.0
        variance = sum(np.square(row / unit).sum() for row in distances) / pairs - 1
        # Rows that are all equally far apart would make F a step.
        self.deviation = unit * np.sqrt(max(variance, 1e-6))
        self._targets = np.zeros((n_rows, lanes.padded(n_rows)), dtype=np.float32)
        np.divide(distances, self.deviation, out=self._targets[:, :n_rows], casting="same_kind")

    def falloff(self, reach: float) -> Falloff:
        """F at the papers' λ = `reach`."""
        return Falloff(self.mean - 2 * (1 - reach) * self.deviation, 2 * reach * self.deviation)

    def value(self, positions: Array, codes: Array, reach: float) -> float:
        """The sum over pairs i < j, in float64 and in the data's units."""
        falloff = self.falloff(reach)

        def block(start: int, stop: int) -> float:
            target, actual = self.distances[start:stop], cdist(positions[start:stop], positions)
            own = codes[start:stop, None]
            unknown = (own == UNLABELLED) | (codes == UNLABELLED)
            judged = np.select(
                [unknown, own == codes], [np.minimum(target, actual), target], actual
            )
            return np.sum(np.abs(target - actual) * falloff(judged))

        return float(sum(run_chunks(block, len(positions), _ROWS_PER_CHUNK))) / 2

    def gradient(self, positions: Array, codes: Array, reach: float) -> Array:
        n_rows, stride = self._targets.shape
        columns = np.zeros((positions.shape[1], stride), dtype=np.float32)
        columns[:, :n_rows] = positions.T / self.deviation
        classes = np.zeros(stride, dtype=np.float32)
        classes[:n_rows] = codes
        falloff = self.falloff(reach)
        middle, sharpness = falloff.middle / self.deviation, self.deviation / falloff.width
        gradient = np.empty(positions.shape)

        def block(start: int, stop: int) -> None:
            pulls = np.empty(stride, dtype=np.float32)
            _gradient(
                self._targets, columns, classes, middle, sharpness, start, stop, pulls, gradient
            )

        run_chunks(block, n_rows, _ROWS_PER_CHUNK)
        return gradient


@inline
def _normal_tail(x: Lanes) -> tuple[Lanes, Lanes]:
    """1 - Φ(x) to within 1e-7 (Abramowitz and Stegun, 26.2.17), and the density at x."""
    density = 0.39894228 * lanes.exp(-0.5 * x * x)
    t = 1.0 / (1.0 + 0.2316419 * lanes.maximum(x, 0.0 - x))
    series = 0.31938153 + t * (-0.35656378 + t * (1.7814779 + t * (-1.821256 + t * 1.3302744)))
    tail = density * t * series
    return lanes.where(x < 0.0, 1.0 - tail, tail), density


@inline
def _slope(target: Lanes, actual: Lanes, by_map: Lanes, middle: float, sharpness: float) -> Lanes:
    """∂/∂d of |δ - d| · F(u), where u is d in the lanes in which `by_map` is positive."""
    judged = lanes.where(by_map > 0.0, actual, target)
    weight, density = _normal_tail((judged - middle) * sharpness)
    slope = weight - lanes.where(by_map > 0.0, (actual - target) * density * sharpness, 0.0)
    return lanes.where(actual < target, 0.0 - slope, slope)


@compiled
def _gradient(
    targets: Array,
    columns: Array,
    classes: Array,
    middle: float,
    sharpness: float,
    start: int,
    stop: int,
    pulls: Array,
    gradient: Array,
) -> None:
    n_rows, stride = targets.shape
    for i in range(start, stop):
        for j in range(0, stride, WIDTH):
            squared = lanes.splat(1e-20)  # So that points which coincide pull with 0, not 0/0.
            for axis in range(len(columns)):
                offset = columns[axis, i] - lanes.load(columns, axis * stride + j)
                squared += offset * offset
            target, actual = lanes.load(targets, i * stride + j), lanes.sqrt(squared)
            others = lanes.load(classes, j)
            differ = lanes.where(others == classes[i], 0.0, 1.0)
            by_map = lanes.where(lanes.minimum(others, classes[i]) < 0.0, target - actual, differ)
            pull = _slope(target, actual, by_map, middle, sharpness) / actual
            lanes.store(pulls, j, lanes.where(lanes.first(n_rows - j), pull, 0.0))
        for axis in range(len(columns)):
            force = lanes.splat(0.0)
            for j in range(0, stride, WIDTH):
                offset = columns[axis, i] - lanes.load(columns, axis * stride + j)
                force += lanes.load(pulls, j) * offset
            gradient[i, axis] = lanes.total(force)
