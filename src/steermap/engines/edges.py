"""A sparse graph laid out for the fast engines, and the walk along a row of it.

Positions are read as pairs of coordinates. The first pair stays in registers, and the others go
through `scratch`. A flat map's is None, so that its kernels are compiled without those steps.
"""

from typing import Any, NamedTuple

import numpy as np

from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled, inline
from steermap.runtime.lanes import Lanes
from steermap.runtime.threads import Task, chunk_tasks, even_chunk, run_chunks
from steermap.validation.matrix import Array

_READ_AHEAD = 512  # Amid the gathers, the processor fails to see that edges are read in order.


class Edges(NamedTuple):
    starts: Array
    targets: Array  # The index of the far end's first pair of coordinates.
    weights: Array


class SortedGraph:
    """The one copy of a large graph, whose rows each stage of a fit puts in another order."""

    def __init__(self, matrix: Any, n_axes: int) -> None:
        self._starts, self._weights = matrix.indptr.astype(np.int64), matrix.data
        self._targets = np.asarray(matrix.indices, np.int32)
        self._order, self._n_pairs = np.arange(matrix.shape[0]), n_pairs(n_axes)
        self._stride = 1

    def in_order(self, order: Array) -> Edges:
        """Renumber the rows and columns, so that row i is the matrix's row `order[i]`."""
        sources, old = _inverse(self._order)[order], self._starts
        names = np.repeat(_inverse(sources) * self._n_pairs, self._stride)
        new = np.r_[0, np.cumsum(np.diff(old)[sources])]

        def moved(values: Array, names: Array) -> Array:
            out = np.zeros(new[-1] + ln.WIDTH, np.int32)
            run_chunks(
                lambda *rows: _move(values, old, sources, names, new, out, *rows), len(order), 8192
            )
            return out

        # One array at a time, so that the graph is never held twice.
        self._targets = moved(self._targets, names)
        self._weights = moved(self._weights.view(np.int32), names[:0]).view(np.float32)
        self._starts, self._order, self._stride = new, order, self._n_pairs
        return Edges(new, self._targets, self._weights)


def _inverse(order: Array) -> Array:
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    return places


def spatial_order(positions: Array) -> Array:
    """An order in which points that are near on the map are near in memory: Morton's."""
    axes = positions[:, :2].T
    borders = np.quantile(axes[:, :: 1 + len(positions) // 8192], np.arange(1, 256) / 256, axis=1)
    spread = np.array([int(f"{value:b}", base=4) for value in range(256)], np.uint16)

    def codes(start: int, stop: int) -> Array:
        ranks = list(map(np.searchsorted, borders.T, axes[:, start:stop]))
        return spread[ranks[0]] * 2 + spread[ranks[-1]]

    return np.argsort(np.concatenate(run_chunks(codes, len(positions), 1 << 14)), kind="stable")


def in_row_order(positions: Array, order: Array) -> Array:
    restored = np.empty(positions.shape)

    def work(start: int, stop: int) -> None:
        restored[order[start:stop]] = positions[start:stop]

    run_chunks(work, len(order), 1 << 16)
    return restored


def edge_tasks(loop: Any, edges: Edges, points: Array, *arguments: Any) -> list[Task]:
    """Tasks that call `loop(walk, *arguments, start, stop)`, on `points` of an even width."""
    n_rows, width = points.shape

    def work(start: int, stop: int) -> Any:
        # Offsets, and sums of forces, for each axis.
        scratch = np.zeros((2, width, ln.WIDTH), np.float32) if width > 2 else None
        return loop((points, points.reshape(-1, 2), edges, scratch), *arguments, start, stop)

    n_tasks = min(max(n_rows // 4000 * 2, 1 + (n_rows > 1000)), 32)
    return chunk_tasks(work, n_rows, -(-n_rows // n_tasks))


def add_scaled(total: Array, values: Array, factor: float) -> Array:
    """Add factor·values to `total`, in place and on all threads."""

    def work(start: int, stop: int) -> None:
        total[start:stop] += np.float32(factor) * values[start:stop]

    run_chunks(work, len(total), even_chunk(len(total), 50_000))
    return total


def n_pairs(n_axes: int) -> int:
    return (n_axes + 1) // 2


def with_even_width(positions: Array) -> Array:
    if positions.shape[1] % 2 == 0:
        return np.ascontiguousarray(positions, np.float32)
    even = np.zeros((len(positions), positions.shape[1] + 1), np.float32)
    even[:, :-1] = positions
    return even


@compiled
def _move(
    values: Array,
    old: Array,
    sources: Array,
    names: Array,
    new: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """Copy each row from its source. With any `names`, the values are looked up in them."""
    for row in range(start, stop):
        ln.prefetch(values, old[sources[min(row + 4, stop - 1)]])
        source, moved = values[old[sources[row]] :], out[new[row] : new[row + 1]]
        for at in range(len(moved)):
            moved[at] = names[np.uint32(source[at])] if len(names) else source[at]


@inline
def offsets_to(
    pairs: Array, targets: Array, at: int, point: Array, scratch: Array | None
) -> tuple[Lanes, Lanes, Lanes]:
    """The first two offsets from sixteen far ends to a point, and their squared distances."""
    ln.prefetch(targets, at + _READ_AHEAD)
    x, y = ln.gather_pairs(pairs, targets, at)
    dx, dy = point[0] - x, point[1] - y
    squares = dx * dx + dy * dy
    if scratch is None:
        return dx, dy, squares
    for axis in range(2, len(point), 2):
        u, v = ln.gather_pairs(pairs[axis // 2 :], targets, at)
        du, dv = point[axis] - u, point[axis + 1] - v
        ln.store(scratch, axis * ln.WIDTH, du)
        ln.store(scratch, (axis + 1) * ln.WIDTH, dv)
        squares += du * du + dv * dv
    return dx, dy, squares


@inline
def read_edges(values: Array, at: int, end: int) -> Lanes:
    """One value an edge, and 0 past the row's end."""
    ln.prefetch(values, at + _READ_AHEAD)
    return ln.where(ln.first(end - at), ln.load(values, at), 0.0)


@inline
def add_further_axes(f: Lanes, scratch: Array | None) -> None:
    if scratch is None:
        return
    n_axes = scratch.shape[1]
    for axis in range(2, n_axes):
        sum_at = (n_axes + axis) * ln.WIDTH
        ln.store(scratch, sum_at, ln.load(scratch, sum_at) + f * ln.load(scratch, axis * ln.WIDTH))


@inline
def write_force(fx: Lanes, fy: Lanes, scratch: Array | None, force: Array) -> None:
    force[0], force[1] = ln.total(fx), ln.total(fy)
    if scratch is None:
        return
    for axis in range(2, len(force)):
        sum_at = (len(force) + axis) * ln.WIDTH
        force[axis] = ln.total(ln.load(scratch, sum_at))
        ln.store(scratch, sum_at, ln.splat(0))
