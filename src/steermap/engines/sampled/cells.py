"""A grid of cells over a map, from which a point draws an even sample of its surroundings.

Cell edges are quantiles, so far clusters and outliers don't waste the grid.
"""

from typing import NamedTuple

import numpy as np

from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled, inline
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

_POINTS_PER_CELL = 12
_QUANTILE_SAMPLE = 8
_FRACTIONS = 256  # Strides are whole numbers of these.


class Cells(NamedTuple):
    borders: Array  # For each axis, the inner edges, padded with infinity.
    coarse_borders: Array  # Every sixteenth of those.
    counts: tuple[int, int, int]  # Cells along each axis. The first axis runs fastest.
    starts: Array
    members: Array


def sort_into_cells(points: Array, n_axes: int, rng: np.random.Generator) -> Cells:
    n_rows = len(points)
    side = max(1, int((n_rows / _POINTS_PER_CELL) ** (1 / n_axes)))
    sample = np.sort(points[rng.integers(n_rows, size=side * _QUANTILE_SAMPLE), :n_axes], axis=0)
    borders = np.full((3, ln.WIDTH * ln.padded(side // ln.WIDTH + 1)), np.inf, np.float32)
    borders[:n_axes, : side - 1] = sample[_QUANTILE_SAMPLE::_QUANTILE_SAMPLE].T
    counts = (side, side if n_axes > 1 else 1, side if n_axes > 2 else 1)
    coarse_borders = np.ascontiguousarray(borders[:, ln.WIDTH - 1 :: ln.WIDTH])
    starts, members = np.zeros(side**n_axes + 2, np.int32), np.empty(n_rows, np.int32)
    cells = Cells(borders, coarse_borders, counts, starts, members)
    homes = np.empty(n_rows, np.int32)
    run_chunks(lambda *rows: _locate(points, cells, homes, *rows), n_rows, 1 << 15)
    _count_and_fill(homes, starts, members)
    return cells


@inline
def _slot(cells: Cells, axis: int, value: float) -> int:
    """How many borders lie below a value, counted without a branch."""
    block = 0
    for at in range(0, cells.coarse_borders.shape[1], ln.WIDTH):
        block += ln.bit_count(ln.bits(ln.load(cells.coarse_borders[axis], at) < value))
    at = block * ln.WIDTH
    return at + ln.bit_count(ln.bits(ln.load(cells.borders[axis], at) < value))


@inline
def _span(cells: Cells, point: Array, axis: int, reach: float) -> tuple[int, int]:
    if cells.counts[axis] == 1:
        return 0, 1
    return _slot(cells, axis, point[axis] - reach), _slot(cells, axis, point[axis] + reach) + 1


@compiled
def _locate(points: Array, cells: Cells, homes: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        home = 0
        for axis in range(min(points.shape[1], 3) - 1, -1, -1):
            home = home * cells.counts[axis] + _slot(cells, axis, points[i, axis])
        homes[i] = home


@compiled
def _count_and_fill(homes: Array, starts: Array, members: Array) -> None:
    for home in homes:
        starts[home + 2] += 1
    for cell in range(2, len(starts)):
        starts[cell] += starts[cell - 1]
    for i, home in enumerate(homes):
        members[starts[home + 1]] = i
        starts[home + 1] += 1


@inline
def find_runs(cells: Cells, point: Array, reach: float, runs: Array) -> tuple[int, int]:
    """List the runs of members in a box around the point; return how many, and their total size."""
    (left, right), (near, far) = _span(cells, point, 0, reach), _span(cells, point, 1, reach)
    bottom, top = _span(cells, point, 2, reach)
    n_runs = size = 0
    for layer in range(bottom, top):
        for row in range(near, far):
            base = (layer * cells.counts[1] + row) * cells.counts[0]
            begin, end = cells.starts[np.uint64(base + left)], cells.starts[np.uint64(base + right)]
            runs[0, np.uint64(n_runs)] = begin - size
            size += end - begin
            runs[1, np.uint64(n_runs)] = size
            n_runs += 1
    return n_runs, size


@inline
def draw_from_runs(
    cells: Cells, runs: Array, n_runs: int, stride: float, phase: float, drawn: Array
) -> int:
    """Take every `stride`-th member of the runs, from a random `phase` in [0, 1).

    `drawn` needs room for sixteen more than that.
    """
    step = int(stride * _FRACTIONS)
    place, per_step, count = int(phase * step), 1 / step, 0
    for run in range(n_runs):
        until = int((runs[1, run] * _FRACTIONS - place + step - 0.5) * per_step)
        # Writing past the run's share spares a mispredicted branch; the next run overwrites it.
        while True:
            shifts = drawn[np.uint64(count) :]
            for lane in range(ln.WIDTH):
                shifts[lane] = runs[0, run]
            if count + ln.WIDTH >= until:
                break
            count += ln.WIDTH
        count = until
    for at in range(count):
        drawn[at] = cells.members[np.uint64(drawn[at] + (place + at * step) // _FRACTIONS)]
    return count
