"""The exact engine of SNE and NeRV, where each row has its own normaliser."""

import math
from typing import Any

import numpy as np

from steermap.coupling.affinities import Complete
from steermap.coupling.divergences import KullbackLeibler, NeRVDivergence
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.engines.pairs import (
    as_columns,
    evaluate,
    kernel_numbers,
    nerv_terms,
    pair_weights,
    squares_to,
    steering,
)
from steermap.engines.protocol import Support
from steermap.engines.reference import AllPairsEngine
from steermap.neighbors.space import rows_per_block
from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

ABSENT = -1e9  # ln P and ln K of the diagonal and the padding.


def tabulate(target: Complete, n_rows: int) -> Array:
    """ln P for all pairs, in padded float32 rows."""
    table = np.full((n_rows, ln.padded(n_rows)), ABSENT, np.float32)

    def work(start: int, stop: int) -> None:
        table[start:stop, :n_rows] = np.maximum(target.log_rows(np.arange(start, stop)), ABSENT)

    run_chunks(work, n_rows, rows_per_block(4 * n_rows))
    return table


def rows_per_task(n_rows: int) -> int:
    """Enough rows to be worth waking a thread for."""
    return -(-n_rows // int(np.clip(n_rows // 400 * 2, 1, 32)))


class ExactRowsEngine(AllPairsEngine):
    name = "exact"
    supports: tuple[Support, ...] = (Support(Prior.DEGREE, (KullbackLeibler, NeRVDivergence)),)

    def __init__(self, coupling: Coupling, target: Complete, n_rows: int) -> None:
        self._log_p = tabulate(target, n_rows)
        self._kernel = kernel_numbers(coupling.kernel)
        self._steering = steering(coupling.divergence, n_rows)
        self._rates = np.ones(n_rows, np.float32)
        if coupling.kernel.data_bandwidths and target.sigma is not None:
            self._rates[:] = 1 / (2 * target.sigma**2)

    def loss_and_gradient(self, positions: Array, exaggeration: float = 1.0) -> tuple[float, Array]:
        n_rows, columns = len(positions), as_columns(positions)
        points = np.ascontiguousarray(positions, np.float32)
        problem = (
            self._log_p,
            self._rates,
            self._kernel,
            *self._steering,
            np.float32(exaggeration - 1),
        )

        def work(start: int, stop: int) -> tuple[float, Array]:
            forces, scratch = np.zeros_like(columns), np.empty((4, columns.shape[1]), np.float32)
            return _rows(points, columns, problem, scratch, forces, start, stop), forces

        losses, forces = zip(*run_chunks(work, n_rows, rows_per_task(n_rows)), strict=True)
        return sum(losses), 2 * np.array(forces, np.float64).sum(axis=0)[:, :n_rows].T


@compiled
def _rows(
    points: Array,
    columns: Array,
    problem: Any,
    scratch: Array,
    forces: Array,
    start: int,
    stop: int,
) -> float:
    log_p, rates, map_kernel, weights, codes, extra_pull = problem
    logits, slopes, qs, gs = scratch[0], scratch[1], scratch[2], scratch[3]
    width, loss = columns.shape[1], 0.0
    for i in range(start, stop):
        point, rate, row = points[i], rates[i], log_p[i]
        for at in range(0, width, ln.WIDTH):
            _, log_k, slope = evaluate(map_kernel, squares_to(columns, at, point) * rate)
            ln.store(logits, at, log_k)
            ln.prefetch(row, at)
            ln.store(slopes, at, slope * rate)
        logits[i] = ABSENT
        for j in range(len(points), width):
            logits[j] = ABSENT

        peaks = ln.splat(ABSENT)
        for at in range(0, width, ln.WIDTH):
            peaks = ln.maximum(peaks, ln.load(logits, at))
        peak, masses = ln.largest(peaks), ln.splat(0)
        for at in range(0, width, ln.WIDTH):
            k = ln.exp(ln.load(logits, at) - peak)
            ln.store(qs, at, k)
            masses += k
        mass = ln.total(masses)

        share, log_mass = 1 / mass, peak + math.log(mass)
        losses, g_sums = ln.splat(0), ln.splat(0)
        for at in range(0, width, ln.WIDTH):
            log_beta = ln.load(row, at)
            log_ratio = ln.load(logits, at) - log_mass - log_beta
            both = pair_weights(weights, codes[i], ln.load(codes, at))
            beta = ln.exp(log_beta)
            term, g = nerv_terms(beta, ln.load(qs, at) * share, log_ratio, both)
            ln.store(gs, at, g - extra_pull * beta)
            losses, g_sums = losses + term, g_sums + g
        loss += ln.total(losses)

        balance = ln.total(g_sums) * share
        for axis in range(len(point)):
            column, reaction, pull = columns[axis], forces[axis], ln.splat(0)
            for at in range(0, width, ln.WIDTH):
                f = (ln.load(gs, at) - ln.load(qs, at) * balance) * ln.load(slopes, at)
                force = f * (point[axis] - ln.load(column, at))
                ln.store(reaction, at, ln.load(reaction, at) - force)
                pull += force
            reaction[i] += ln.total(pull)
    return loss
