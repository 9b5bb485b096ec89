"""The fast engine for a two-way divergence under prior E.

Off the graph's edges P is one number, its floor. The loss of those pairs is then linear in a few
sums of the kernel: over all pairs, over labelled pairs, and over pairs of one class. Far fields
give the sums as if no pair were an edge, and each edge then adds the difference that its P makes.
"""

import copy
from typing import Any

import numpy as np

from steermap.coupling.divergences import BETWEEN, UNKNOWN, WITHIN, TwoWay
from steermap.coupling.kernels import Kernel
from steermap.coupling.model import FLOOR
from steermap.data.matrix import Array
from steermap.engines.edges import (
    Edges,
    add_further_axes,
    n_pairs,
    new_scratch,
    offsets_to,
    read_edges,
    with_even_width,
    write_force,
)
from steermap.engines.far_field import FarField
from steermap.engines.grid import rows_per_edge_task
from steermap.engines.pairs import evaluate, kernel_numbers
from steermap.runtime import lanes as ln
from steermap.runtime.jit import kernel
from steermap.runtime.threads import run_chunks


class SteeredGridEngine:
    """`edges` holds N·P, so that a row sums to about 1."""

    def __init__(self, map_kernel: Kernel, divergence: TwoWay, edges: Edges, n_axes: int) -> None:
        codes, weights = divergence.codes, divergence.weights
        self._kernel = kernel_numbers(map_kernel)
        self._edges, self._reliefs, self._fixed_loss = _weigh_edges(divergence, edges, n_axes)
        # Each layer is a grouping of the points, and the weights that its pairs add.
        layers = [
            (np.zeros_like(codes), weights[UNKNOWN if codes.min() < 0 else BETWEEN]),
            (np.minimum(codes, 0), (weights[BETWEEN] - weights[UNKNOWN]) * (codes.min() < 0)),
            (codes, weights[WITHIN] - weights[BETWEEN]),
        ]
        self._layers: list[Any] = [
            (FarField(map_kernel, groups, n_moments=3), *added.tolist(), _count_pairs(groups))
            for depth, (groups, added) in enumerate(layers)
            if depth == 0 or (added.any() and groups.max() >= 0)
        ]

    def gradient(self, positions: Array, exaggeration: float = 1.0) -> Array:
        return self._loss_and_gradient(positions, with_loss=False)[1]

    def loss(self, positions: Array) -> float:
        return self._loss_and_gradient(positions, with_loss=True)[0]

    def _loss_and_gradient(self, positions: Array, with_loss: bool) -> tuple[float, Array]:
        """The loss is whole only `with_loss`."""
        # On a copy, so that watching a run doesn't change when its trees are grown anew.
        layers = copy.deepcopy(self._layers) if with_loss else self._layers
        sums = [field.at(positions) for field, *_ in layers]
        totals = [layer.totals().tolist() for layer in sums]
        mass, floor = max(totals[0][0], 1e-30), FLOOR / len(positions) ** 2
        shift = -float(np.log(mass * floor))  # ln(q / floor) = ln K + shift
        loss, g_sum, gradient = self._along_edges(positions, mass, shift, with_loss)
        factors = []
        for (_, missed, false, count), (k, k_log_k, log_k) in zip(layers, totals, strict=True):
            excess, surprise = k / mass - floor * count, (k_log_k + shift * k) / mass
            loss += missed * (excess - floor * (log_k + shift * count))
            loss += false * (surprise - excess)
            g_sum += missed * excess + false * surprise
            factors.append([(missed + false * shift) / mass, false / mass, -missed * floor])
        factors[0][0] -= g_sum / mass  # The normaliser's part, over all pairs.
        for layer, layer_factors in zip(sums, factors, strict=True):
            gradient += layer.force(layer_factors)
        return loss, 4 * gradient

    def _along_edges(
        self, positions: Array, mass: float, shift: float, with_loss: bool
    ) -> tuple[float, float, Array]:
        n_rows, n_axes = positions.shape
        points = with_even_width(positions)
        forces = np.empty_like(points)
        problem = (self._kernel, self._reliefs, n_rows / mass, shift, with_loss)

        def work(start: int, stop: int) -> tuple[float, float]:
            walk = (points, points.reshape(-1, 2), self._edges, new_scratch(n_axes))
            return _correct(walk, problem, forces, start, stop)

        loss, g_sum = np.sum(run_chunks(work, n_rows, rows_per_edge_task(n_rows)), axis=0) / n_rows
        return float(loss) + self._fixed_loss / n_rows, float(g_sum), forces[:, :n_axes] / n_rows


def _count_pairs(groups: Array) -> float:
    sizes = np.bincount(groups[groups >= 0]).astype(np.float64)
    return float(sizes @ (sizes - 1))


def _weigh_edges(divergence: TwoWay, edges: Edges, n_axes: int) -> tuple[Edges, Array, float]:
    """An edge adds -pull - relief·q to ∂loss/∂ln q. Give both, and the loss that no map changes."""
    starts, targets, affinities = edges
    n_rows = len(starts) - 1
    floor, pulls, reliefs = FLOOR / n_rows, np.zeros_like(affinities), np.zeros_like(affinities)

    def work(start: int, stop: int) -> float:
        span = slice(starts[start], starts[stop])
        rows = np.repeat(np.arange(start, stop), np.diff(starts[start : stop + 1]))
        missed, false = divergence.pair_weights(rows, targets[span] // n_pairs(n_axes))
        p = np.maximum(affinities[span], floor)
        rise, log_rise = p - floor, np.log(p / floor)
        pulls[span], reliefs[span] = missed * rise, false * log_rise
        return float(np.sum(missed * (p * log_rise - rise) + false * rise))

    return Edges(starts, targets, pulls), reliefs, sum(run_chunks(work, n_rows, 256))


@kernel
def _correct(walk: Any, problem: Any, forces: Array, start: int, stop: int) -> tuple[float, float]:
    """What the edges add by having their own P and not the floor. All is N times too large."""
    points, pairs, (starts, targets, pulls), scratch = walk
    map_kernel, reliefs, share, shift, with_loss = problem
    loss = g_sum = 0.0
    for i in range(start, stop):
        fx = fy = g_sums = ln.splat(0)
        point, end = points[i], starts[i + 1]
        for at in range(starts[i], end, ln.WIDTH):
            dx, dy, squares = offsets_to(pairs, targets, at, point, scratch)
            k, _, slope = evaluate(map_kernel, squares)
            g = -read_edges(pulls, at, end) - read_edges(reliefs, at, end) * k * share
            f = g * slope
            g_sums, fx, fy = g_sums + g, fx + f * dx, fy + f * dy
            add_further_axes(f, scratch)
        write_force(fx, fy, scratch, forces[i])
        g_sum += ln.total(g_sums)
        if with_loss:
            for at in range(starts[i], end, ln.WIDTH):
                squares = offsets_to(pairs, targets, at, point, scratch)[2]
                k, log_k, _ = evaluate(map_kernel, squares)
                loss -= ln.total(read_edges(pulls, at, end) * (log_k + shift))
                loss -= ln.total(read_edges(reliefs, at, end) * k * share)
    return loss, g_sum
