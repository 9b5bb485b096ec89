"""The exact engine of t-SNE and UMAP, where P and Q are symmetric: a row sums its own forces."""

from typing import Any

import numpy as np

from steermap.coupling.affinities import Complete
from steermap.coupling.divergences import Bernoulli, KullbackLeibler, NeRVDivergence
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.engines.exact.rows import rows_per_task, tabulate
from steermap.engines.pairs import (
    as_columns,
    bernoulli,
    evaluate,
    kernel_numbers,
    nerv_terms,
    pair_weights,
    squares_to,
    steering,
)
from steermap.engines.protocol import Support
from steermap.engines.reference import AllPairsEngine
from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

_ATTRACTION, _KULLBACK_LEIBLER, _NERV, _BERNOULLI = range(4)


class ExactPairsEngine(AllPairsEngine):
    name = "exact"
    supports: tuple[Support, ...] = (
        Support(Prior.EDGES, (KullbackLeibler, NeRVDivergence)),
        Support(Prior.BINARY, (Bernoulli,)),
    )

    def __init__(self, coupling: Coupling, target: Complete, n_rows: int) -> None:
        self._p = tabulate(target, n_rows)
        np.exp(np.maximum(self._p, -40, out=self._p), out=self._p)  # No slow subnormals.
        self._divergence = coupling.divergence
        self._kernel = kernel_numbers(coupling.kernel)
        self._steering = steering(coupling.divergence, n_rows)

    def gradient(self, positions: Array, exaggeration: float = 1.0) -> Array:
        if not isinstance(self._divergence, KullbackLeibler):
            return super().gradient(positions, exaggeration)
        (mass, _, _), pull, push = self._sums(positions, _ATTRACTION)  # One pass, with no logs.
        return 4 * (exaggeration * pull + push / mass)

    def loss_and_gradient(self, positions: Array, exaggeration: float = 1.0) -> tuple[float, Array]:
        loss, gradient = self._loss_and_gradient(positions)
        if exaggeration != 1:
            gradient += 4 * (exaggeration - 1) * self._sums(positions, _ATTRACTION)[1]
        return loss, gradient

    def _loss_and_gradient(self, positions: Array) -> tuple[float, Array]:
        if isinstance(self._divergence, Bernoulli):
            (_, _, loss), pull, _ = self._sums(positions, _BERNOULLI, self._divergence.repulsion)
            return loss * self._divergence.draws / 2, 2 * self._divergence.draws * pull
        (mass, _, _), _, _ = self._sums(positions, _ATTRACTION)
        mode = _NERV if isinstance(self._divergence, NeRVDivergence) else _KULLBACK_LEIBLER
        (_, g_sum, loss), pull, push = self._sums(positions, mode, 1 / mass)
        return loss, 4 * (pull - g_sum / mass * push)

    def _sums(self, positions: Array, mode: int, factor: float = 1.0) -> tuple[Any, Array, Array]:
        """Σ K, Σ g and the loss; and for each point Σ g·∇ln K / 2 and Σ K·∇ln K / 2."""
        n_rows, columns = len(positions), as_columns(positions)
        points = np.ascontiguousarray(positions, np.float32)
        problem = (self._p, self._kernel, *self._steering, mode, float(factor))
        forces = np.empty((2, *points.shape), np.float32)

        def work(start: int, stop: int) -> tuple[float, float, float]:
            scratch = np.empty((2, columns.shape[1]), np.float32)
            return _pairs(points, columns, problem, scratch, forces, start, stop)

        totals = np.sum(run_chunks(work, n_rows, rows_per_task(n_rows)), axis=0)
        return totals.tolist(), forces[0], forces[1]


@compiled
def _pairs(
    points: Array,
    columns: Array,
    problem: Any,
    scratch: Array,
    forces: Array,
    start: int,
    stop: int,
) -> tuple[float, float, float]:
    table, map_kernel, weights, codes, mode, factor = problem  # factor is 1/Σ K, or UMAP's γ.
    pulls, pushes, width = scratch[0], scratch[1], columns.shape[1]
    log_factor = ln.log(factor)
    mass = g_sum = loss = 0.0
    for i in range(start, stop):
        point, row = points[i], table[i]
        masses, g_sums, losses = ln.splat(0), ln.splat(0), ln.splat(0)
        for at in range(0, width, ln.WIDTH):
            p, squares = ln.load(row, at), squares_to(columns, at, point)
            ln.prefetch(row, at + 256)
            real = ln.where(ln.first(len(points) - at), 1, 0)
            if at <= i < at + ln.WIDTH:
                real -= ln.where(ln.first(i - at + 1), 1, 0) - ln.where(ln.first(i - at), 1, 0)
            if mode == _ATTRACTION:
                k, _, slope = evaluate(map_kernel, squares)
                g = -p
            else:
                k, log_k, slope = evaluate(map_kernel, squares)
                log_ratio = log_k + log_factor - ln.log(p)
                if mode == _BERNOULLI:
                    term, g = bernoulli(p, factor * (1 - p), k, log_k)
                elif mode == _NERV:
                    both = pair_weights(weights, codes[i], ln.load(codes, at))
                    term, g = nerv_terms(p, k * factor, log_ratio, both)
                else:
                    term, g = -p * log_ratio, -p
                g_sums, losses = g_sums + g * real, losses + term * real
            masses += k * real
            ln.store(pulls, at, g * real * slope)
            ln.store(pushes, at, k * real * slope)
        mass += ln.total(masses)
        g_sum += ln.total(g_sums)
        loss += ln.total(losses)
        for axis in range(len(point)):
            column, pull, push = columns[axis], ln.splat(0), ln.splat(0)
            for at in range(0, width, ln.WIDTH):
                offset = point[axis] - ln.load(column, at)
                pull += ln.load(pulls, at) * offset
                push += ln.load(pushes, at) * offset
            forces[0, i, axis], forces[1, i, axis] = ln.total(pull), ln.total(push)
    return mass, g_sum, loss
