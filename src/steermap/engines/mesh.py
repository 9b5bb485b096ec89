"""Sums of a kernel over all pairs of a flat map, by convolution on a grid."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy import fft

from steermap.coupling.kernels import Gaussian, Kernel
from steermap.data.matrix import Array
from steermap.runtime import lanes as ln
from steermap.runtime.jit import inline, kernel
from steermap.runtime.threads import Task, run_tasks

_MARGIN = 4  # A cubic B-spline touches four nodes on each axis.
_LEAST_NODES = 32
# Few sizes, so that the kernel's transforms are seldom made anew.
_SIZES = np.sort(np.outer([8, 9, 10, 12, 14], 2 ** np.arange(2, 30)).ravel())


class Mesh:
    """The `Sums` of one map, on a grid that covers it."""

    def __init__(self, positions: Array, map_kernel: Kernel, n_moments: int) -> None:
        self._positions, self._kernel, self._n_moments = positions, map_kernel, n_moments
        low_x, low_y, high_x, high_y = _bounds(positions)
        spans = np.array([high_x - low_x, high_y - low_y])
        # As coarse as keeps forces within 2%. K·ln K has a sharper peak than K.
        widest = 0.3 if isinstance(map_kernel, Gaussian) else 0.46 if n_moments == 1 else 0.36
        halvings = np.log2(widest * (_LEAST_NODES - _MARGIN) / max(spans.max(), 1e-3))
        self._spacing = widest / 2 ** max(0, int(halvings))
        corner = (low_x - self._spacing, low_y - self._spacing)
        self._placing = (positions, *map(np.float32, (*corner, 1 / self._spacing)))
        needed = np.minimum(spans / self._spacing + _MARGIN + 1, _SIZES[-1])
        self.shape = tuple(_SIZES[np.searchsorted(_SIZES, needed)].tolist())

    def totals(self, beside: Sequence[Task] = ()) -> Array:
        return run_tasks([self._transform, *beside])[0]

    def force(self, factors: Sequence[float], beside: Sequence[Task] = ()) -> Array:
        slopes: Task = partial(self._slopes, np.array(factors, np.float32))
        return run_tasks([slopes, *beside])[0]

    def _transform(self) -> Array:
        height, width = self.shape
        charges = np.zeros(self.shape, np.float32)
        _spread(self._placing, charges)
        # One axis at a time, so that the rows of zeros that pad the grid are never transformed.
        self._spectrum = fft.fft(fft.rfft(charges, 2 * width), 2 * height, axis=0, overwrite_x=True)
        energies, self._potentials = _spectra(
            self._kernel, self._spacing, self.shape, self._n_moments
        )
        power = np.abs(self._spectrum) ** 2
        totals = np.vecdot(energies, power).astype(np.float64).sum(axis=1)
        totals[0] -= len(self._positions)  # Each point met itself, with K = 1.
        return totals

    def _slopes(self, weights: Array) -> Array:
        height, width = self.shape
        product = self._spectrum * np.tensordot(weights, self._potentials, 1)
        potential = fft.irfft(fft.ifft(product, axis=0, overwrite_x=True)[:height], 2 * width)
        force = np.empty_like(self._positions)
        _gather_slopes(self._placing, potential, force)
        return force


@lru_cache(maxsize=2)
def _spectra(
    map_kernel: Kernel, spacing: float, shape: tuple[int, ...], n_moments: int
) -> tuple[Array, Array]:
    """Each moment's spectrum, weighted for Parseval's identity, and that of its force's potential.

    All are even along each axis, so one quadrant's cosine transform gives them.
    """
    height, width = shape
    x, y = spacing * np.arange(height + 1)[:, None], spacing * np.arange(width + 1)
    log_k = map_kernel.log(x**2 + y**2)
    k = np.exp(np.maximum(log_k, -60))
    # Spreading and gathering each blur by the spline's response; dividing by it undoes both.
    blur = ((2 + np.cos(np.pi * x / x.max())) * (2 + np.cos(np.pi * y / y.max())) / 9) ** 2
    quadrant = fft.dctn(np.stack([k, k * log_k, log_k][:n_moments]), 1, axes=(1, 2)) / blur
    moments = np.concatenate([quadrant, quadrant[:, -2:0:-1]], axis=1)
    potentials = moments / 2
    potentials[1:2] -= potentials[0]  # The integral of ln K is K·ln K - K.
    potentials[:, 0, 0] = 0  # A constant exerts no force, and would swamp a tiny map's in float32.
    moments[..., 1:-1] *= 2  # These frequencies stand for their mirror images too.
    return (moments / (4 * height * width)).astype(np.float32), potentials.astype(np.float32)


@kernel
def _bounds(positions: Array) -> tuple[float, float, float, float]:
    low_x = high_x = positions[0, 0]
    low_y = high_y = positions[0, 1]
    for i in range(len(positions)):
        low_x, high_x = min(low_x, positions[i, 0]), max(high_x, positions[i, 0])
        low_y, high_y = min(low_y, positions[i, 1]), max(high_y, positions[i, 1])
    return low_x, low_y, high_x, high_y


# A cubic B-spline's weights on four nodes, by powers of t, laid out for a patch of 4 by 4.
_CUBICS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]], np.float32) / 6
_DOWN, _ACROSS = np.repeat(_CUBICS, 4, axis=1), np.tile(_CUBICS, 4)


@inline
def _spline(place: Any, cubics: Array) -> tuple[int, ln.Lanes, ln.Lanes]:
    """The first of the four nodes around a place on one axis, their weights, and the slopes."""
    node = max(1, int(place))
    t = ln.splat(place - np.float32(node))
    a, b = ln.load(cubics, 0), ln.load(cubics, ln.WIDTH)
    c, d = ln.load(cubics, 2 * ln.WIDTH), ln.load(cubics, 3 * ln.WIDTH)
    return node - 1, a + t * (b + t * (c + t * d)), b + t * (2 * c + t * (3 * d))


@kernel
def _spread(placing: Any, charges: Array) -> None:
    positions, left, top, scale = placing
    for i in range(len(positions)):
        row, down, _ = _spline((positions[i, 0] - left) * scale, _DOWN)
        column, across, _ = _spline((positions[i, 1] - top) * scale, _ACROSS)
        ln.store_patch(charges, row, column, ln.load_patch(charges, row, column) + down * across)


@kernel
def _gather_slopes(placing: Any, potential: Array, force: Array) -> None:
    positions, left, top, scale = placing
    for i in range(len(positions)):
        row, down, down_slope = _spline((positions[i, 0] - left) * scale, _DOWN)
        column, across, across_slope = _spline((positions[i, 1] - top) * scale, _ACROSS)
        patch = ln.load_patch(potential, row, column)
        force[i, 0] = scale * ln.total(patch * down_slope * across)
        force[i, 1] = scale * ln.total(patch * down * across_slope)
