"""densMAP's term: the correlation between the log local radii of the data and of the map.

On the map, a row's squared radius is the mean d² along its edges, weighted by P·k for
k = 1/(1 + d²/reach²). Its gradient runs along the edges alone, whatever the engine.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from steermap.engines.edges import (
    Edges,
    add_further_axes,
    edge_tasks,
    offsets_to,
    read_edges,
    with_even_width,
    write_force,
)
from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled
from steermap.runtime.threads import run_tasks
from steermap.validation.matrix import Array

_SMALLEST_SQUARE = 1e-8  # Keeps the logarithm finite for a row that lies on its neighbours.


@dataclass(frozen=True)
class Density:
    """The loss gains -weight·cov(radii, map's radii) / sqrt(var(map's radii) + variance_shift).

    It gains one such term for each reach. A short reach alone would make dense groups lumpy and
    leave their size as it is. A long one alone would miss differences within a group.
    """

    radii: Array  # The logarithms of the data's squared radii, standardised.
    weights: Mapping[float, float]  # By reach.
    variance_shift: float
    start: float  # The share of the run that goes by without these terms.

    def gradient(self, edges: Edges, order: Array, positions: Array) -> Array:
        """Row i of `edges` and of `positions` is the data's row `order[i]`."""
        wanted, gradient = self.radii[order], np.zeros_like(positions)
        for reach, weight in self.weights.items():
            gradient -= weight / reach * self._of_correlation(edges, wanted, positions / reach)
        return gradient

    def _of_correlation(self, edges: Edges, wanted: Array, positions: Array) -> Array:
        (n_rows, n_axes), points = positions.shape, with_even_width(positions)
        run_tasks(edge_tasks(_sum_weights, edges, points, sums := np.empty((2, n_rows))))
        near, far = sums[0] + 1e-30, sums[1]
        squares = far / near + _SMALLEST_SQUARE
        logs, has_edges = np.log(squares), sums[0] > 0
        logs = (logs - logs.sum(where=has_edges) / max(has_edges.sum(), 1)) * has_edges
        variance = logs.var() + self.variance_shift + 1e-12
        slopes = wanted - logs * (np.mean(wanted * logs) / variance)  # In each log radius.
        slopes /= n_rows * np.sqrt(variance)

        factors, forces = np.zeros_like(points), np.empty_like(points)
        factors[:, 0] = 2 * slopes * (near + far) / (near * near * squares) * has_edges
        run_tasks(edge_tasks(_sum_forces, edges, points, factors, forces))
        return forces[:, :n_axes]


@compiled
def _sum_weights(walk: Any, sums: Array, start: int, stop: int) -> None:
    """Σ P·k and Σ P·k·d² for each row."""
    points, pairs, (starts, targets, weights), scratch = walk
    for i in range(start, stop):
        near = far = ln.splat(0)
        for at in range(starts[i], starts[i + 1], ln.WIDTH):
            squares = offsets_to(pairs, targets, at, points[i], scratch)[2]
            weight = read_edges(weights, at, starts[i + 1]) / (1 + squares)
            near, far = near + weight, far + weight * squares
        sums[0, i], sums[1, i] = ln.total(near), ln.total(far)


@compiled
def _sum_forces(walk: Any, factors: Array, forces: Array, start: int, stop: int) -> None:
    """An edge is part of the radii of both its ends. `factors` is laid out like the points."""
    points, pairs, (starts, targets, weights), scratch = walk
    factor_pairs = factors.reshape(-1, 2)
    for i in range(start, stop):
        fx = fy = ln.splat(0)
        for at in range(starts[i], starts[i + 1], ln.WIDTH):
            dx, dy, squares = offsets_to(pairs, targets, at, points[i], scratch)
            k, theirs = 1 / (1 + squares), ln.gather_pairs(factor_pairs, targets, at)[0]
            f = read_edges(weights, at, starts[i + 1]) * k * k * (factors[i, 0] + theirs)
            fx, fy = fx + f * dx, fy + f * dy
            add_further_axes(f, scratch)
        write_force(fx, fy, scratch, forces[i])
