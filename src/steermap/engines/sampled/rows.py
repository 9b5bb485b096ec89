"""The sampled engine of SNE and NeRV, with a Gaussian kernel.

Only pairs that are near in the data or near on the map matter. A row's data neighbours count
exactly. Its other map neighbours are sampled, each standing for several; their β comes
from a sketch of the data.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from steermap.coupling.affinities import Entropic
from steermap.coupling.divergences import Divergence, KullbackLeibler, NeRVDivergence
from steermap.coupling.kernels import Gaussian
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.engines.edges import with_even_width
from steermap.engines.exact.rows import ABSENT
from steermap.engines.input import EngineInput
from steermap.engines.pairs import nerv_terms, pair_weights, steering
from steermap.engines.protocol import Support
from steermap.engines.sampled.cells import Cells, draw_from_runs, find_runs, sort_into_cells
from steermap.engines.sampled.row_table import RowTable, calibrate, make_table
from steermap.engines.sampled.sketch import Sketch, far_squares, fetch_ahead, make_sketch
from steermap.runtime import lanes as ln
from steermap.runtime.hashing import uniform
from steermap.runtime.jit import compiled, inline
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

_MIN_IN_REACH = 12


class _Scratch(NamedTuple):
    """One row's pairs: first its data neighbours, then its sample."""

    others: Array
    log_betas: Array
    classes: Array
    logits: Array
    kernels: Array
    slopes: Array  # ∂loss/∂ln q
    offsets: Array  # One row an axis.
    sums: Array
    runs: Array
    listed_by: Array  # For each point, the last row that had it as a data neighbour.

    @classmethod
    def of(cls, n_pairs: int, points: Array, cells: Cells) -> "_Scratch":
        width = ln.padded(n_pairs + 2 * ln.WIDTH)
        log_betas, classes, logits, kernels, slopes = ln.aligned((5, width))
        return cls(
            np.zeros(width, np.int32),
            *(log_betas, classes, logits, kernels, slopes),
            ln.aligned((points.shape[1], width)),
            ln.aligned((ln.WIDTH + 1, ln.WIDTH)),
            np.empty((2, cells.counts[1] * cells.counts[2]), np.int64),
            np.full(len(points), -1, np.int32),
        )


class SampledRowsEngine:
    """A row draws `n_samples` from a box that ends where its ln K has fallen by `reach`."""

    name = "sampled"
    supports: tuple[Support, ...] = (
        Support(
            Prior.DEGREE,
            (KullbackLeibler, NeRVDivergence),
            (Gaussian,),
            3,
            takes_any_affinity=False,
        ),
    )

    @classmethod
    def build(cls, coupling: Coupling, data: EngineInput) -> Self:
        affinity, divergence = coupling.affinity, coupling.divergence
        assert isinstance(affinity, Entropic)
        graph = data.space.neighbors(affinity.n_neighbors)
        sketch = make_sketch(data.space, data.rng)
        sigma, log_peaks = calibrate(graph, sketch, affinity.perplexity, data.rng)
        widths = sigma if coupling.kernel.data_bandwidths else np.full(len(sigma), 0.5**0.5)
        table = make_table(graph, sigma, log_peaks, widths, sketch.unit, data.order)
        if isinstance(divergence, NeRVDivergence):
            divergence = divergence.take(data.order)
        return cls(table, sketch.take(data.order), divergence, data.rng)

    def __init__(
        self,
        rows: RowTable,
        sketch: Sketch,
        divergence: Divergence,
        rng: np.random.Generator,
        n_samples: int = 48,
        reach: float = 5.0,
    ) -> None:
        weights, codes = steering(divergence, len(rows.neighbors))
        self._problem = (rows, sketch, weights, codes, codes[rows.neighbors])
        self._n_pairs = rows.neighbors.shape[1] + n_samples
        self._sampling, self._rng = (n_samples, float(reach)), rng

    def gradient(self, positions: Array, exaggeration: float = 1.0) -> Array:
        return self._loss_and_gradient(positions, self._rng, exaggeration)[1]

    def loss(self, positions: Array) -> float:
        # A generator of its own, so that watching a run doesn't change it.
        return self._loss_and_gradient(positions, np.random.default_rng(0))[0]

    def _loss_and_gradient(
        self, positions: Array, rng: np.random.Generator, exaggeration: float = 1.0
    ) -> tuple[float, Array]:
        n_rows, n_axes = positions.shape
        points = with_even_width(positions)
        planes = np.ascontiguousarray(points.reshape(n_rows, -1, 2).transpose(1, 0, 2))
        cells = sort_into_cells(points, n_axes, rng)
        sampling = (cells, *self._sampling, int(rng.integers(2**62)))
        problem = (*self._problem, np.float32(exaggeration - 1))

        def work(start: int, stop: int) -> tuple[float, Array]:
            forces, scratch = np.zeros_like(planes), _Scratch.of(self._n_pairs, points, cells)
            loss = _rows(points, planes, problem, sampling, scratch, forces, start, stop)
            return loss, forces

        n_tasks = int(np.clip(n_rows // 1000, 1, 8))  # Each costs an array of forces.
        losses, forces = zip(*run_chunks(work, n_rows, -(-n_rows // n_tasks)), strict=True)
        for more in forces[1:]:
            np.add(forces[0], more, out=forces[0])
        return sum(losses), 2 * forces[0].transpose(1, 0, 2).reshape(n_rows, -1)[:, :n_axes]


@compiled
def _rows(
    points: Array,
    planes: Array,
    problem: Any,
    sampling: Any,
    scratch: _Scratch,
    forces: Array,
    start: int,
    stop: int,
) -> float:
    """`planes` and `forces` hold the map as pairs of axes: one plane if flat, and two if solid."""
    rows, sketch, weights, codes, neighbor_codes, extra_pull = problem
    n_near, loss = rows.neighbors.shape[1], 0.0
    for i in range(start, stop):
        point, rate = points[i], rows.map_rates[i]
        n_drawn, stride = _draw(i, point, rate, sampling, scratch.runs, scratch.others[n_near:])
        count = _keep_strangers(i, rows.neighbors[i], n_drawn, sketch, codes, scratch)
        # The neighbours' turn comes first, while the sample's sketches are on their way.
        _list_neighbors(i, rows, neighbor_codes, scratch)
        peak = _measure(planes, point, rate, 0, n_near, scratch)
        _estimate_log_betas(i, rows, sketch, count, scratch)
        peak = max(peak, _measure(planes, point, rate, n_near, count, scratch))
        span = (n_near, count, stride)
        row_loss, balance = _weigh(weights, codes[i], peak, span, extra_pull, scratch)
        _apply_forces(i, rate, balance, count, scratch, forces)
        loss += row_loss
    return loss


@inline
def _draw(
    i: int, point: Array, rate: float, sampling: Any, runs: Array, drawn: Array
) -> tuple[int, float]:
    """Sample the point's surroundings; return how many were drawn, and how many each stands for."""
    cells, n_samples, depth, seed = sampling
    reach = math.sqrt(depth / rate)
    n_runs, in_reach = find_runs(cells, point, reach, runs)
    while in_reach < min(_MIN_IN_REACH, len(cells.members)) and reach < np.inf:
        reach *= 1.5
        n_runs, in_reach = find_runs(cells, point, reach, runs)
    stride = max(1.0, in_reach / n_samples)
    return draw_from_runs(cells, runs, n_runs, stride, uniform(seed, i), drawn), stride


@inline
def _keep_strangers(
    i: int, neighbors: Array, n_drawn: int, sketch: Sketch, codes: Array, scratch: _Scratch
) -> int:
    """Drop the row and its data neighbours from the sample; return where the rest ends."""
    others, listed_by = scratch.others, scratch.listed_by
    listed_by[i] = i
    for slot in range(len(neighbors)):
        listed_by[np.uint32(neighbors[slot])] = i
    kept = np.uint64(len(neighbors))
    for j in others[len(neighbors) : len(neighbors) + n_drawn]:
        fetch_ahead(sketch, j)
        others[kept], scratch.classes[kept] = j, codes[np.uint32(j)]
        kept += np.uint64(listed_by[np.uint32(j)] != i)
    return int(np.int64(kept))


@inline
def _list_neighbors(i: int, rows: RowTable, neighbor_codes: Array, scratch: _Scratch) -> None:
    neighbors, n_near = rows.neighbors[i], rows.neighbors.shape[1]
    for slot in range(n_near):
        scratch.others[slot] = neighbors[slot]
    for at in range(0, n_near, ln.WIDTH):
        ahead = (i + 3) * n_near + at
        ln.prefetch(rows.neighbors, ahead)
        ln.prefetch(rows.log_beta, ahead)
        ln.prefetch(neighbor_codes, ahead)
        ln.store(scratch.log_betas, at, ln.load(rows.log_beta, i * n_near + at))
        ln.store(scratch.classes, at, ln.load(neighbor_codes, i * n_near + at))


@inline
def _estimate_log_betas(
    i: int, rows: RowTable, sketch: Sketch, end: int, scratch: _Scratch
) -> None:
    for at in range(rows.neighbors.shape[1], end, ln.WIDTH):
        squares = far_squares(sketch, i, scratch.others, at, scratch.sums)
        log_beta = rows.data_offsets[i] - rows.data_rates[i] * squares
        log_beta = ln.maximum(ln.minimum(log_beta, rows.ceilings[i]), ABSENT / 2)
        ln.store(scratch.log_betas, at, ln.where(ln.first(end - at), log_beta, ABSENT))


@inline
def _measure(
    planes: Array, point: Array, rate: float, begin: int, end: int, scratch: _Scratch
) -> float:
    """Store the offsets and logits of a span of pairs, and return the largest logit."""
    peaks = ln.splat(ABSENT)
    for at in range(begin, end, ln.WIDTH):
        squares = ln.splat(0)
        for plane in range(len(planes)):
            x, y = ln.gather_pairs(planes[plane], scratch.others, at)
            dx, dy = point[2 * plane] - x, point[2 * plane + 1] - y
            ln.store(scratch.offsets[2 * plane], at, dx)
            ln.store(scratch.offsets[2 * plane + 1], at, dy)
            squares += dx * dx + dy * dy
        logit = ln.maximum(squares * -rate, ABSENT / 2)
        logit = ln.where(ln.load(scratch.log_betas, at) > ABSENT, logit, ABSENT)
        ln.store(scratch.logits, at, logit)
        peaks = ln.maximum(peaks, logit)
    return ln.largest(peaks)


@inline
def _weigh(
    weights: Array, code: float, peak: float, span: Any, extra_pull: float, scratch: _Scratch
) -> tuple[float, float]:
    """Store each pair's kernel and slope; return the loss, and Σ slopes over Σ kernels."""
    n_near, count, stride = span
    masses = losses = slopes = ln.splat(0)
    for at in range(0, count, ln.WIDTH):
        k = ln.exp(ln.load(scratch.logits, at) - peak) * (1.0 if at < n_near else stride)
        ln.store(scratch.kernels, at, k)
        masses += k
    mass = ln.total(masses)
    share, log_mass = 1 / mass, peak + math.log(mass)
    for at in range(0, count, ln.WIDTH):
        log_beta = ln.load(scratch.log_betas, at)
        beta = ln.exp(log_beta) * (1.0 if at < n_near else stride)
        both = pair_weights(weights, code, ln.load(scratch.classes, at))
        log_ratio = ln.load(scratch.logits, at) - log_mass - log_beta
        term, g = nerv_terms(beta, ln.load(scratch.kernels, at) * share, log_ratio, both)
        ln.store(scratch.slopes, at, g - extra_pull * beta)
        losses, slopes = losses + term, slopes + g
    return ln.total(losses), ln.total(slopes) * share


@inline
def _apply_forces(
    i: int, rate: float, balance: float, count: int, scratch: _Scratch, forces: Array
) -> None:
    for plane in range(len(forces)):
        across, down = scratch.offsets[2 * plane], scratch.offsets[2 * plane + 1]
        fx = fy = ln.splat(0)
        for at in range(0, count, ln.WIDTH):
            f = (ln.load(scratch.slopes, at) - ln.load(scratch.kernels, at) * balance) * rate
            x, y = f * ln.load(across, at), f * ln.load(down, at)
            ln.add_to_pairs(forces[plane], scratch.others, at, x, y)
            fx, fy = fx + x, fy + y
        forces[plane, i, 0] -= ln.total(fx)
        forces[plane, i, 1] -= ln.total(fy)
