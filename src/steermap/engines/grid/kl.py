"""The fast engine for KL under prior E: sparse attraction, and repulsion from a grid or a tree."""

import copy
from typing import Any

import numpy as np

from steermap.coupling.kernels import Kernel
from steermap.engines.edges import (
    Edges,
    add_further_axes,
    new_scratch,
    offsets_to,
    read_edges,
    with_even_width,
    write_force,
)
from steermap.engines.grid.far_field import FarField
from steermap.engines.pairs import evaluate, kernel_numbers
from steermap.runtime import lanes as ln
from steermap.runtime.jit import kernel
from steermap.runtime.threads import Task, chunk_tasks, run_tasks
from steermap.validation.matrix import Array


def rows_per_edge_task(n_rows: int) -> int:
    return -(-n_rows // min(max(n_rows // 4000 * 2, 1 + (n_rows > 1000)), 32))


class GridEngine:
    """`edges` holds N·P, so that a row sums to about 1."""

    def __init__(self, map_kernel: Kernel, edges: Edges) -> None:
        self._kernel, self._edges = map_kernel, edges
        self._field = FarField(map_kernel, np.zeros(len(edges.starts) - 1, np.int32), n_moments=1)

    def gradient(self, positions: Array, exaggeration: float = 1.0) -> Array:
        tasks, pull = self._attraction(positions, with_loss=False)
        sums = self._field.at(positions)
        gradient = sums.force([4 / max(sums.totals(beside=tasks)[0], 1e-30)])
        gradient += pull * np.float32(4 * exaggeration / len(pull))
        return gradient

    def loss(self, positions: Array) -> float:
        surprise = sum(run_tasks(self._attraction(positions, with_loss=True)[0]))
        # On a copy, so that watching a run doesn't change when its tree is grown anew.
        mass = max(copy.deepcopy(self._field).at(positions).totals()[0], 1e-30)
        return float(surprise / len(positions) + np.log(mass / len(positions)))

    def _attraction(self, positions: Array, with_loss: bool) -> tuple[list[Task], Array]:
        """Tasks that each return their part of N·Σ P ln(N·P/K), and the forces that they fill."""
        (n_rows, n_axes), points = positions.shape, with_even_width(positions)
        pull, numbers = np.empty_like(points), kernel_numbers(self._kernel)

        def work(start: int, stop: int) -> float:
            walk = (points, points.reshape(-1, 2), self._edges, new_scratch(n_axes))
            return _attract(walk, numbers, with_loss, pull, start, stop)

        return chunk_tasks(work, n_rows, rows_per_edge_task(n_rows)), pull[:, :n_axes]


@kernel
def _attract(
    walk: Any, map_kernel: Any, with_loss: bool, pull: Array, start: int, stop: int
) -> float:
    points, pairs, (starts, targets, weights), scratch = walk
    surprise = 0.0
    for i in range(start, stop):
        fx = fy = ln.splat(0)
        point, end = points[i], starts[i + 1]
        for at in range(starts[i], end, ln.WIDTH):
            dx, dy, squares = offsets_to(pairs, targets, at, point, scratch)
            f = -read_edges(weights, at, end) * evaluate(map_kernel, squares)[2]
            fx, fy = fx + f * dx, fy + f * dy
            add_further_axes(f, scratch)
        write_force(fx, fy, scratch, pull[i])
        if with_loss:  # In a loop of its own, as a branch would slow the other by a third.
            for at in range(starts[i], end, ln.WIDTH):
                squares = offsets_to(pairs, targets, at, point, scratch)[2]
                p = read_edges(weights, at, end)
                surprise += ln.total(p * (ln.log(p + 1e-30) - evaluate(map_kernel, squares)[1]))
    return surprise
