"""The pull along a sparse graph's edges, Σ P·∂ln K, on its own."""

from typing import Any

import numpy as np

from steermap.coupling.kernels import Kernel
from steermap.engines.edges import (
    Edges,
    add_further_axes,
    edge_tasks,
    offsets_to,
    read_edges,
    with_even_width,
    write_force,
)
from steermap.engines.pairs import evaluate, kernel_numbers
from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled
from steermap.runtime.threads import Task
from steermap.validation.matrix import Array


def attraction(
    map_kernel: Kernel, edges: Edges, positions: Array, with_loss: bool
) -> tuple[list[Task], Array]:
    """Tasks that each return their part of N·Σ P ln(N·P/K), and the forces that they fill."""
    points = with_even_width(positions)
    pull = np.empty_like(points)
    tasks = edge_tasks(_attract, edges, points, kernel_numbers(map_kernel), with_loss, pull)
    return tasks, pull[:, : positions.shape[1]]


@compiled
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
