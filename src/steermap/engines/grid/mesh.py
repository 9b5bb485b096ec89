"""Sums of a kernel over all pairs of a flat map, by convolution on a grid."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from steermap.coupling.kernels import Kernel, Student
from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled, inline
from steermap.runtime.threads import Task, chunk_tasks, even_chunk, run_chunks, run_tasks
from steermap.validation.matrix import Array

_MARGIN = 4  # A cubic B-spline touches four nodes on each axis.
_MIN_NODES = 32
_POINTS_PER_TASK, _NODES_PER_TASK = 20_000, 30_000  # Each is worth waking a thread for.
# Few sizes, so that the kernel's transforms are seldom made anew.
_SIZES = np.sort(np.outer([8, 9, 10, 12, 14], 2 ** np.arange(2, 30)).ravel())


class Mesh:
    """The `Sums` of one map, on a grid that covers it.

    Points that are near in memory are near on the map, so each run of them spreads its charge on a
    small grid of its own. Transforms go one axis at a time, in strips, and never see the rows of
    zeros that pad the grid.
    """

    def __init__(self, positions: Array, map_kernel: Kernel, n_moments: int) -> None:
        self._positions, self._kernel, self._n_moments = positions, map_kernel, n_moments
        self._run = even_chunk(len(positions), _POINTS_PER_TASK)
        boxes = run_chunks(lambda *run: _bounds(positions[slice(*run)]), len(positions), self._run)
        lows, highs = np.array(boxes, np.float64).reshape(-1, 2, 2).transpose(1, 0, 2)
        spans = highs.max(axis=0) - lows.min(axis=0)
        widest = _widest_spacing(map_kernel, n_moments)
        halvings = np.log2(widest * (_MIN_NODES - _MARGIN) / max(spans.max(), 1e-3))
        self._spacing = widest / 2 ** max(0, int(halvings))
        self._corner = lows.min(axis=0) - self._spacing
        self._boxes = (np.stack([lows, highs], axis=1) - self._corner) / self._spacing
        needed = np.minimum(spans / self._spacing + _MARGIN + 1, _SIZES[-1])
        self.shape = tuple(_SIZES[np.searchsorted(_SIZES, needed)].tolist())

    def totals(self, beside: Sequence[Task] = ()) -> Array:
        (height, width), charges = self.shape, self._charges(beside)
        along_rows = np.empty((height, width + 1), np.complex64)
        self._strips = _spectra(self._kernel, self._spacing, self.shape, self._n_moments)

        def across(start: int, stop: int) -> None:
            along_rows[start:stop] = fft.rfft(charges[start:stop], 2 * width)

        def down(strip: _Strip) -> tuple[Array, Array]:
            spectrum = fft.fft(along_rows[:, strip.columns], 2 * height, axis=0)
            power = np.square(spectrum.view(np.float32))
            return spectrum, np.vecdot(strip.energies, power).sum(axis=1, dtype=np.float64)

        run_chunks(across, height, even_chunk(height, _NODES_PER_TASK // width))
        self._spectra, of_strips = zip(
            *run_tasks([partial(down, s) for s in self._strips]), strict=True
        )
        totals = np.sum(of_strips, axis=0)
        totals[0] -= len(self._positions)  # Each point met itself, with K = 1.
        return totals

    def force(self, factors: Sequence[float]) -> Array:
        (height, width), weights = self.shape, np.array(factors, np.float32)
        along_rows = np.empty((height, width + 1), np.complex64)
        potential, force = np.empty(self.shape, np.float32), np.empty_like(self._positions)

        def up(strip: _Strip, spectrum: Array) -> None:
            product = spectrum * np.einsum("m,mij->ij", weights, strip.potentials)
            along_rows[:, strip.columns] = fft.ifft(product, axis=0, overwrite_x=True)[:height]

        def back(start: int, stop: int) -> None:
            potential[start:stop] = fft.irfft(along_rows[start:stop], 2 * width)[:, :width]

        def gather(start: int, stop: int) -> None:
            _gather_slopes(self._placing(start, stop), potential, force[start:stop])

        run_tasks([partial(up, *pair) for pair in zip(self._strips, self._spectra, strict=True)])
        run_chunks(back, height, even_chunk(height, _NODES_PER_TASK // width))
        run_chunks(gather, len(force), self._run)
        return force

    def _placing(self, start: int, stop: int) -> tuple[Any, ...]:
        numbers = map(np.float32, (*self._corner, 1 / self._spacing))
        return self._positions[start:stop], *numbers

    def _charges(self, beside: Sequence[Task]) -> Array:
        def spread(start: int, stop: int) -> tuple[Any, Array]:
            low, high = self._boxes[start // self._run].astype(int)
            # One node more on each side than the splines touch, as the kernel rounds in float32.
            low, high = np.maximum(low - 2, 0), np.minimum(high + _MARGIN, self.shape)
            part = np.zeros(high - low, np.float32)
            _spread(self._placing(start, stop), int(low[0]), int(low[1]), part)
            return low.tolist(), part

        tasks = chunk_tasks(spread, len(self._positions), self._run)
        parts, charges = (
            run_tasks([*tasks, *beside])[: len(tasks)],
            np.empty(self.shape, np.float32),
        )

        def add(start: int, stop: int) -> None:
            band = charges[start:stop]
            band[:] = 0
            for (top, left), part in parts:
                rows = part[max(start - top, 0) : max(stop - top, 0)]
                band[max(top - start, 0) :][: len(rows), left : left + part.shape[1]] += rows

        run_chunks(
            add, len(charges), even_chunk(len(charges), 4 * _NODES_PER_TASK // self.shape[1])
        )
        return charges


def _widest_spacing(map_kernel: Kernel, n_moments: int) -> float:
    """As coarse as keeps forces within 2%."""
    if not isinstance(map_kernel, Student):
        return 0.3
    if n_moments > 1:
        return 0.36  # K·ln K has a sharper peak than K.
    # Heavier tails have a narrower peak, and lighter ones tend to the Gaussian.
    dof = map_kernel.dof
    return 0.46 * dof**0.5 if dof <= 1 else 0.3 + 0.16 / dof


class _Strip(NamedTuple):
    """Some columns of each moment's spectrum, weighted for Parseval's identity and repeated for the
    real and the imaginary part; and of the spectrum of its force's potential."""

    columns: slice
    energies: Array
    potentials: Array


@lru_cache(maxsize=2)
def _spectra(
    map_kernel: Kernel, spacing: float, shape: tuple[int, ...], n_moments: int
) -> list[_Strip]:
    """All are even along each axis, so one quadrant's cosine transform gives them."""
    height, width = shape
    x, y = spacing * np.arange(height + 1)[:, None], spacing * np.arange(width + 1)
    along_rows = np.empty((n_moments, height + 1, width + 1))

    def across(start: int, stop: int) -> None:
        log_k = map_kernel.log(x[start:stop] ** 2 + y**2)
        k = np.exp(np.maximum(log_k, -60))
        along_rows[:, start:stop] = fft.dct([k, k * log_k, log_k] if n_moments > 1 else [k], 1)

    def down(start: int, stop: int) -> _Strip:
        at, frequencies = slice(start, stop), np.arange(start, stop)
        # Spreading and gathering each blur by the spline's response; dividing by it undoes both.
        blur = ((2 + np.cos(np.pi * x / x.max())) * (2 + np.cos(np.pi * y[at] / y.max())) / 9) ** 2
        quadrant = fft.dct(along_rows[..., at], 1, axis=1) / blur
        potentials = quadrant / 2
        potentials[1:2] -= potentials[0]  # The integral of ln K is K·ln K - K.
        # A constant exerts no force, and would swamp a tiny map's in float32.
        potentials[:, 0, frequencies == 0] = 0
        # The inner frequencies stand for their mirror images too.
        energies = quadrant * (1 + (frequencies % width > 0)) / (4 * height * width)
        energies, potentials = (
            np.concatenate([half, half[:, -2:0:-1]], axis=1, dtype=np.float32)
            for half in (energies, potentials)
        )
        return _Strip(at, energies.repeat(2, axis=2), potentials)

    run_chunks(across, height + 1, even_chunk(height + 1, _NODES_PER_TASK // width))
    return run_chunks(down, width + 1, even_chunk(width + 1, _NODES_PER_TASK // height))


@compiled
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


@compiled
def _spread(placing: Any, first_row: int, first_column: int, charges: Array) -> None:
    positions, left, top, scale = placing
    for i in range(len(positions)):
        row, down, _ = _spline((positions[i, 0] - left) * scale, _DOWN)
        column, across, _ = _spline((positions[i, 1] - top) * scale, _ACROSS)
        row, column = row - first_row, column - first_column
        ln.store_patch(charges, row, column, ln.load_patch(charges, row, column) + down * across)


@compiled
def _gather_slopes(placing: Any, potential: Array, force: Array) -> None:
    positions, left, top, scale = placing
    for i in range(len(positions)):
        row, down, down_slope = _spline((positions[i, 0] - left) * scale, _DOWN)
        column, across, across_slope = _spline((positions[i, 1] - top) * scale, _ACROSS)
        patch = ln.load_patch(potential, row, column)
        force[i, 0] = scale * ln.total(patch * down_slope * across)
        force[i, 1] = scale * ln.total(patch * down * across_slope)
