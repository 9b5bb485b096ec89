"""The sampled engine of UMAP and LargeVis: every edge counts, and a sample stands for the rest.

A point's sample is a few runs of sixteen in a shuffled copy of the map, so it needs no gathers.
"""

from typing import Any, Self

import numpy as np

from steermap.coupling.divergences import Bernoulli
from steermap.coupling.kernels import Kernel
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.engines.attraction import attraction
from steermap.engines.edges import (
    Edges,
    add_further_axes,
    edge_tasks,
    offsets_to,
    read_edges,
    with_even_width,
    write_force,
)
from steermap.engines.input import EngineInput
from steermap.engines.pairs import bernoulli, evaluate, kernel_numbers
from steermap.engines.protocol import Support
from steermap.runtime import lanes as ln
from steermap.runtime.hashing import uniform
from steermap.runtime.jit import compiled, inline
from steermap.runtime.threads import run_tasks
from steermap.validation.matrix import Array

_RUNS = 2  # Of sixteen random points, for each row in each step.
_SOFTENING = 1e-2  # A tenth of the distance at which Q is a half, squared.
_POOL = 1 << 14  # The points on offer in one step: few enough to stay in the cache.


class SampledPairsEngine:
    """`softening` is added to the d² that divides a force, so that a near miss can't kick."""

    name = "sampled"
    supports: tuple[Support, ...] = (Support(Prior.BINARY, (Bernoulli,)),)

    @classmethod
    def build(cls, coupling: Coupling, data: EngineInput) -> Self:
        assert isinstance(coupling.divergence, Bernoulli)
        return cls(coupling.kernel, coupling.divergence, data.edges(coupling), data.rng, _SOFTENING)

    def __init__(
        self,
        map_kernel: Kernel,
        divergence: Bernoulli,
        edges: Edges,
        rng: np.random.Generator,
        softening: float = 0.0,
    ) -> None:
        self._kernel, self._divergence = map_kernel, divergence
        self._edges, self._rng, self._softening = edges, rng, softening

    def gradient(self, positions: Array, exaggeration: float = 1.0) -> Array:
        gradient = self._sums(positions, self._rng, with_loss=False)[1] * (
            2 * self._divergence.draws
        )
        if exaggeration != 1:
            tasks, pull = attraction(self._kernel, self._edges, positions, with_loss=False)
            run_tasks(tasks)
            gradient += 4 * (exaggeration - 1) * pull
        return gradient

    def loss(self, positions: Array) -> float:
        # A generator of its own, so that watching a run doesn't change it.
        loss, _ = self._sums(positions, np.random.default_rng(0), with_loss=True)
        return loss * self._divergence.draws / 2

    def _sums(
        self, positions: Array, rng: np.random.Generator, with_loss: bool
    ) -> tuple[float, Array]:
        n_rows, n_axes = positions.shape
        points, drawn = with_even_width(positions), rng.integers(n_rows, size=_POOL + ln.WIDTH)
        pool = np.ascontiguousarray(points.take(drawn, axis=0).T)
        sample = (pool, drawn.astype(np.float32), int(rng.integers(2**62)))
        repulsion = float(self._divergence.repulsion)
        problem = (kernel_numbers(self._kernel), repulsion, self._softening, with_loss)
        forces = np.empty_like(points)
        losses = run_tasks(edge_tasks(_forces, self._edges, points, sample, problem, forces))
        return sum(losses), forces[:, :n_axes]


@inline
def _offsets_in_pool(pool: Array, at: int, point: Array, scratch: Array | None) -> Any:
    dx, dy = point[0] - ln.load(pool, at), point[1] - ln.load(pool, pool.shape[1] + at)
    squares = dx * dx + dy * dy
    if scratch is None:
        return dx, dy, squares
    for axis in range(2, len(point)):
        offset = point[axis] - ln.load(pool, axis * pool.shape[1] + at)
        ln.store(scratch, axis * ln.WIDTH, offset)
        squares += offset * offset
    return dx, dy, squares


@inline
def _force(problem: Any, p: ln.Lanes, push: ln.Lanes, squares: ln.Lanes) -> ln.Lanes:
    map_kernel, _, softening, _ = problem
    k, log_k, slope = evaluate(map_kernel, squares + softening)
    return bernoulli(p, push, k, log_k)[1] * slope


@inline
def _loss(problem: Any, p: ln.Lanes, push: ln.Lanes, squares: ln.Lanes) -> float:
    k, log_k, _ = evaluate(problem[0], squares)
    return ln.total(bernoulli(p, push, k, log_k)[0])


@compiled
def _forces(walk: Any, sample: Any, problem: Any, forces: Array, start: int, stop: int) -> float:
    points, pairs, (starts, targets, weights), scratch = walk
    pool, drawn, seed = sample
    _, repulsion, _, with_loss = problem
    stands_for, loss = repulsion * len(points) / (_RUNS * ln.WIDTH), 0.0
    for i in range(start, stop):
        fx = fy = ln.splat(0)
        point, end = points[i], starts[i + 1]
        for at in range(starts[i], end + _RUNS * ln.WIDTH, ln.WIDTH):
            if at < end:
                dx, dy, squares = offsets_to(pairs, targets, at, point, scratch)
                p = read_edges(weights, at, end)
                push = -repulsion * p  # The sample counts an edge as absent: take that back.
            else:
                run = int(uniform(seed, i * _RUNS + (at - end) // ln.WIDTH) * _POOL)
                dx, dy, squares = _offsets_in_pool(pool, run, point, scratch)
                p, push = ln.splat(0), ln.where(ln.load(drawn, run) == i, 0, stands_for)
            f = _force(problem, p, push, squares)
            fx, fy = fx + f * dx, fy + f * dy
            add_further_axes(f, scratch)
            if with_loss:
                loss += _loss(problem, p, push, squares)
        write_force(fx, fy, scratch, forces[i])
    return loss
