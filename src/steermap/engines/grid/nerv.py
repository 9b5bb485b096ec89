"""The fast engine for NeRV's divergence, normalised over all pairs as in t-SNE.

Off the graph's edges P is one number, its floor. The loss of those pairs is then linear in a few
sums of the kernel: over all pairs, over labelled pairs, and over pairs of one class. Far fields
give the sums as if no pair were an edge, and each edge then adds the difference that its P makes.
"""

import copy
from typing import Any, Self

import numpy as np

from steermap.coupling.divergences import BETWEEN, UNKNOWN, WITHIN, NeRVDivergence
from steermap.coupling.kernels import Kernel, Student
from steermap.coupling.model import FLOOR, Coupling
from steermap.coupling.priors import Prior
from steermap.engines.edges import (
    Edges,
    add_further_axes,
    add_scaled,
    edge_tasks,
    n_pairs,
    offsets_to,
    read_edges,
    with_even_width,
    write_force,
)
from steermap.engines.grid.far_field import FarField
from steermap.engines.input import EngineInput
from steermap.engines.pairs import evaluate, kernel_numbers, pair_weights, steering
from steermap.engines.protocol import Support
from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled, inline
from steermap.runtime.threads import run_tasks
from steermap.validation.matrix import Array


class SteeredGridEngine:
    """`edges` holds N·P, so that a row sums to about 1."""

    name = "grid"
    supports: tuple[Support, ...] = (
        Support(Prior.EDGES, (NeRVDivergence,), (Student,), most_axes=3, takes_any_tail=False),
    )

    @classmethod
    def build(cls, coupling: Coupling, data: EngineInput) -> Self:
        assert isinstance(coupling.divergence, NeRVDivergence)
        divergence = coupling.divergence.take(data.order)
        return cls(coupling.kernel, divergence, data.edges(coupling), data.n_axes)

    def __init__(
        self, map_kernel: Kernel, divergence: NeRVDivergence, edges: Edges, n_axes: int
    ) -> None:
        codes, weights = divergence.codes, divergence.weights
        self._kernel, self._edges = kernel_numbers(map_kernel), edges
        self._steering = steering(divergence, len(codes))
        # The class at each edge's far end, which would cost a second gather to look up.
        blind = codes.max() < 0
        self._far_codes = None if blind else self._steering[1][edges.targets // n_pairs(n_axes)]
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
        return self._loss_and_gradient(positions, exaggeration, with_loss=False)[1]

    def loss(self, positions: Array) -> float:
        return self._loss_and_gradient(positions, 1.0, with_loss=True)[0]

    def _loss_and_gradient(
        self, positions: Array, exaggeration: float, with_loss: bool
    ) -> tuple[float, Array]:
        """The loss is whole only `with_loss`."""
        # On a copy, so that watching a run doesn't change when its trees are grown anew.
        layers = copy.deepcopy(self._layers) if with_loss else self._layers
        sums = [field.at(positions) for field, *_ in layers]
        totals = [layer.totals().tolist() for layer in sums]
        mass, floor = max(totals[0][0], 1e-30), FLOOR / len(positions) ** 2
        shift = -float(np.log(mass * floor))  # ln(q / floor) = ln K + shift
        loss, g_sum, gradient = self._along_edges(positions, mass, exaggeration, with_loss)
        factors = []
        for (_, missed, false, count), (k, k_log_k, log_k) in zip(layers, totals, strict=True):
            excess, surprise = k / mass - floor * count, (k_log_k + shift * k) / mass
            loss += missed * (excess - floor * (log_k + shift * count))
            loss += false * (surprise - excess)
            g_sum += missed * excess + false * surprise
            factors.append([(missed + false * shift) / mass, false / mass, -missed * floor])
        factors[0][0] -= g_sum / mass  # The normaliser's part, over all pairs.
        factors[0][2] -= (exaggeration - 1) * floor
        for layer, layer_factors in zip(sums, factors, strict=True):
            force = layer.force([4 * factor for factor in layer_factors])
            gradient = add_scaled(force, gradient, 4 if layer is sums[0] else 1)
        return loss, gradient

    def _along_edges(
        self, positions: Array, mass: float, exaggeration: float, with_loss: bool
    ) -> tuple[float, float, Array]:
        n_rows, n_axes = positions.shape
        points = with_even_width(positions)
        forces = np.empty_like(points)
        numbers = (FLOOR / n_rows, n_rows / mass, exaggeration - 1.0, with_loss)
        problem = (self._kernel, *self._steering, *numbers)
        tasks = edge_tasks(_correct, self._edges, points, problem, self._far_codes, forces)
        loss, g_sum = np.sum(run_tasks(tasks), axis=0) / n_rows
        return float(loss), float(g_sum), forces[:, :n_axes] / n_rows


def _count_pairs(groups: Array) -> float:
    sizes = np.bincount(groups[groups >= 0]).astype(np.float64)
    return float(sizes @ (sizes - 1))


@inline
def _edge_weights(weights: Array, own: float, far_codes: Array | None, at: int) -> Any:
    if far_codes is None:
        return ln.splat(weights[UNKNOWN, 0]), ln.splat(weights[UNKNOWN, 1])
    return pair_weights(weights, own, ln.load(far_codes, at))


@compiled
def _correct(
    walk: Any, problem: Any, far_codes: Array | None, forces: Array, start: int, stop: int
) -> tuple[float, float]:
    """What the edges add by having their own P and not the floor. All is N times too large."""
    points, pairs, (starts, targets, affinities), scratch = walk
    map_kernel, weights, codes, floor, q_per_k, extra_pull, with_loss = problem
    per_floor, loss, g_sum = 1 / floor, 0.0, 0.0
    for i in range(start, stop):
        fx = fy = g_sums = ln.splat(0)
        point, end = points[i], starts[i + 1]
        for at in range(starts[i], end, ln.WIDTH):
            dx, dy, squares = offsets_to(pairs, targets, at, point, scratch)
            k, _, slope = evaluate(map_kernel, squares)
            missed, false = _edge_weights(weights, codes[i], far_codes, at)
            rise = ln.maximum(read_edges(affinities, at, end) - floor, 0)
            g = -missed * rise - false * ln.log(1 + rise * per_floor) * k * q_per_k
            f = (g - extra_pull * rise) * slope
            g_sums, fx, fy = g_sums + g, fx + f * dx, fy + f * dy
            add_further_axes(f, scratch)
        write_force(fx, fy, scratch, forces[i])
        g_sum += ln.total(g_sums)
        if with_loss:
            for at in range(starts[i], end, ln.WIDTH):
                k, log_k, _ = evaluate(
                    map_kernel, offsets_to(pairs, targets, at, point, scratch)[2]
                )
                missed, false = _edge_weights(weights, codes[i], far_codes, at)
                rise = ln.maximum(read_edges(affinities, at, end) - floor, 0)
                log_rise, log_q = ln.log(1 + rise * per_floor), log_k + ln.log(q_per_k * per_floor)
                loss += ln.total(missed * ((rise + floor) * log_rise - rise * (1 + log_q)))
                loss += ln.total(false * (rise - log_rise * k * q_per_k))
    return loss, g_sum
