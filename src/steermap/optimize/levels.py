"""SNE and NeRV on large data: solve a small sample exactly, then triple it, refine, and repeat.

A fixed perplexity on a growing sample does what the multiscale schedule does on all the rows.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from steermap.coupling.affinities import Entropic
from steermap.coupling.bandwidths import map_unit
from steermap.coupling.divergences import NeRVDivergence
from steermap.coupling.model import Coupling
from steermap.engines.edges import in_row_order, spatial_order
from steermap.engines.sampled.row_table import calibrate, make_table
from steermap.engines.sampled.rows import SampledRowsEngine
from steermap.engines.sampled.sketch import Sketch, make_sketch
from steermap.neighbors.dense import DenseSpace
from steermap.neighbors.graph import NeighborGraph
from steermap.optimize.descent import Stage, descend
from steermap.optimize.multiscale import multiscale
from steermap.optimize.optimisers import Adam
from steermap.optimize.problem import Problem, Solution
from steermap.validation.matrix import Array

_FIRST_ROWS, _GROWTH = 1000, 3
_DECAYS, _RATE = (0.4, 0.8), 2.5  # Adam's; the first step is this many bandwidths long.
_SWELL = 0.2  # A map's volume grows as this power of its rows, which Adam is slow to find.
_PARENTS = 5


def growing_levels(problem: Problem) -> Solution:
    space, n_rows = problem.space, problem.space.n_rows
    if not space.has_all_pairs:
        space.distances(np.arange(1))  # Raises the error that says what is missing.
    sketch, every = make_sketch(space, problem.rng), np.arange(n_rows)
    if problem.start_is_given:
        graph = space.neighbors(problem.coupling.affinity.n_neighbors)
        return _refine(problem, every, graph, sketch, problem.start(), (0, 1))
    order, sizes = _joining_order(problem), _sizes(problem)
    rows = np.sort(order[: sizes[0]])
    solution = multiscale(_on_sample(problem, rows), sizes[0] / sum(sizes), watched=False)
    shares = np.cumsum(sizes) / sum(sizes)
    for size, progress in zip(sizes[1:], pairwise(shares), strict=True):
        placed, rows = rows, np.sort(order[:size])
        level = space if size == n_rows else space.subset(rows)
        graph = level.neighbors(problem.coupling.affinity.n_neighbors)
        old = np.searchsorted(rows, placed)
        part = sketch.take(rows)
        start = _extend(solution.positions, old, graph, part.coordinates)
        swelling = (size / len(placed)) ** (_SWELL / problem.n_axes)
        solution = _refine(problem, rows, graph, part, start * swelling, progress)
    return solution


def _sizes(problem: Problem) -> list[int]:
    n_rows, least = problem.space.n_rows, 2 * problem.coupling.affinity.n_neighbors
    first = min(max(_FIRST_ROWS, least), max(n_rows // 2, least), n_rows)
    n_levels = max(1, round(np.log(n_rows / first) / np.log(_GROWTH)))
    return np.geomspace(first, n_rows, n_levels + 1).round().astype(int).tolist()


def _joining_order(problem: Problem) -> Array:
    """The rows in random order, but with a few of every class at the front."""
    shuffled = problem.rng.permutation(problem.space.n_rows)
    if not isinstance(divergence := problem.coupling.divergence, NeRVDivergence):
        return shuffled
    codes = divergence.codes[shuffled]
    by_class = np.argsort(codes, kind="stable")
    ranks = np.empty_like(by_class)
    ranks[by_class] = np.arange(len(codes)) - np.searchsorted(codes[by_class], codes[by_class])
    return shuffled[np.argsort(np.minimum(ranks, 3), kind="stable")]


def _on_rows(coupling: Coupling, rows: Array) -> Coupling:
    if isinstance(coupling.divergence, NeRVDivergence):
        return replace(coupling, divergence=coupling.divergence.take(rows))
    return coupling


def _on_sample(problem: Problem, rows: Array) -> Problem:
    coupling, space = _on_rows(problem.coupling, rows), problem.space.subset(rows)
    return replace(problem, coupling=coupling, space=space, max_iter=problem.steps(100))


def _extend(positions: Array, old: Array, graph: NeighborGraph, coordinates: Array) -> Array:
    """Put each new row at the median of its nearest placed rows."""
    slots = np.full(len(graph.indices), -1, np.int32)
    slots[old] = np.arange(len(old))
    new = np.flatnonzero(slots < 0)
    candidates = slots[graph.indices[new, : 8 * _PARENTS]]
    # The placed ones move to the front, in their order; a row with too few repeats them.
    candidates = np.take_along_axis(candidates, np.argsort(candidates < 0, 1, kind="stable"), 1)
    counts = np.sum(candidates >= 0, axis=1, keepdims=True)
    parents = np.take_along_axis(candidates, np.arange(_PARENTS) % np.maximum(counts, 1), axis=1)
    if (orphans := counts[:, 0] == 0).any():
        search = DenseSpace(coordinates[old], "euclidean").search
        parents[orphans] = search(coordinates[new[orphans]], 1)[0]
    extended = np.empty((len(slots), positions.shape[1]))
    extended[old] = positions
    extended[new] = np.sort(positions[parents], axis=1)[:, _PARENTS // 2]
    return extended


def _refine(
    problem: Problem,
    rows: Array,
    graph: NeighborGraph,
    sketch: Sketch,
    start: Array,
    progress: tuple[float, float],
) -> Solution:
    coupling, n_rows, last = problem.coupling, len(rows), progress[1] == 1
    assert isinstance(coupling.affinity, Entropic)
    sigma, log_peaks = calibrate(graph, sketch, coupling.affinity.perplexity, problem.rng)
    own_widths = coupling.kernel.data_bandwidths
    unit = map_unit(sigma)
    shown = unit if own_widths else 1.0
    widths = sigma / unit if own_widths else np.full(n_rows, 0.5**0.5)
    start = (start - start.mean(axis=0)) / shown
    order = spatial_order(start)
    table = make_table(graph, sigma, log_peaks, widths, sketch.unit, order)
    divergence = _on_rows(coupling, rows[order]).divergence
    engine = SampledRowsEngine(table, sketch.take(order), divergence, problem.rng)
    positions = start[order].astype(np.float32)
    # A larger level inherits more of its layout, and needs fewer steps.
    n_steps = problem.steps(int(np.clip(12_000 / np.sqrt(n_rows), 40, 120)))

    def snapshot() -> tuple[float, Array]:
        return engine.loss(positions) / n_rows, in_row_order(positions, order) * shown

    def report(step: int) -> bool:
        done = progress[0] + (progress[1] - progress[0]) * (step + 1) / n_steps
        return problem.monitor.step(done, snapshot if last else None)

    stage = Stage(n_steps, Adam(_DECAYS, widths), _RATE)
    descend(stage, positions, lambda step: engine.gradient(positions), report, order)
    stress, positions = snapshot()
    return Solution(positions, stress, sigma)
