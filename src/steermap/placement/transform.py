"""Optimise the positions of new rows, each alone, on a map that stays fixed.

A row starts at the neighbour around which most of its affinity lies, and then minimises its own
part of the loss: attraction to its data neighbours, and repulsion from the whole map. It may move
only as far as those neighbours lie from that start, so it can neither stop in the gap between two
clusters nor be pushed out into a ring around its own.
"""

import math
from typing import Any

import numpy as np

from steermap.coupling.bandwidths import entropic_bandwidths, map_unit
from steermap.coupling.kernels import Kernel
from steermap.engines.grid import tree
from steermap.engines.pairs import GAUSSIAN, evaluate, kernel_numbers, squares_to
from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled, inline
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

_PERPLEXITY = 12.0  # About a third of the neighbours searched for, as in t-SNE.
_STEPS = 8  # Each goes to where the current forces balance, so few are needed.
_NEIGHBORS = 2 * ln.WIDTH  # Whole SIMD registers, which hold all the neighbours searched for.
_ROWS_PER_CHUNK = 512
_SOFTENING = 1e-4  # A row starts on top of a neighbour, where a power kernel is infinite.


class FrozenMap:
    """A fitted map on which new rows are placed.

    `sigma` holds each row's bandwidth, if the kernel has them. `repulsion` is the weight on absent
    edges of a loss like UMAP's, and `codes` are the classes of a supervised map.
    """

    def __init__(
        self,
        positions: Array,
        map_kernel: Kernel,
        sigma: Array | None = None,
        repulsion: float | None = None,
        codes: Array | None = None,
    ) -> None:
        self._unit = 1.0 if sigma is None else map_unit(sigma)
        self._points, self._codes = (positions / self._unit).astype(np.float32), codes
        rates = np.ones(len(positions)) if sigma is None else (self._unit / sigma) ** 2 / 2
        numbers = kernel_numbers(map_kernel)
        self._problem = (numbers, rates, float(repulsion or 0))
        one_group = np.zeros(len(positions), np.int32)
        self._forest = tree.grow(self._points[:, : tree.AXES], one_group, numbers)

    def place(self, neighbors: Array, distances: Array) -> Array:
        n_rows, n_axes = len(neighbors), self._points.shape[1]
        placed = np.zeros((n_rows, max(n_axes, tree.AXES)), np.float32)
        padding = [(0, 0), (0, _NEIGHBORS - neighbors.shape[1])]

        def work(start: int, stop: int) -> None:
            found = neighbors[start:stop]
            p = self._affinities(found, distances[start:stop])
            sources = tree.new_sources(self._forest)
            near = np.zeros((placed.shape[1], _NEIGHBORS), np.float32)
            vectors = np.zeros((3, placed.shape[1]), np.float32)
            scratch = (near, vectors, sources, np.empty_like(sources.weights))
            rows = (np.pad(found, padding), np.pad(p, padding), placed[start:stop])
            _place(self._points, self._forest, self._problem, *rows, scratch)

        run_chunks(work, n_rows, _ROWS_PER_CHUNK)
        return placed[:, :n_axes].astype(np.float64) * self._unit

    def _affinities(self, neighbors: Array, distances: Array) -> Array:
        """Entropic weights times 1/δ², so that a near copy of a row follows that row alone."""
        nearest, sigma = distances[:, :1], entropic_bandwidths(distances, _PERPLEXITY)[:, None]
        sigma = np.where(np.isfinite(sigma), sigma, np.inf)
        finite = np.where(np.isfinite(distances), distances, nearest)
        p = np.exp((nearest - finite) / sigma * ((nearest + finite) / sigma) / 2)
        p *= np.divide(nearest, distances, out=np.ones_like(p), where=distances > 0) ** 2
        if self._codes is not None:  # On a supervised map, no row belongs between two classes.
            codes = self._codes[neighbors]
            p *= np.sum(p[:, None, :] * (codes[:, :, None] == codes[:, None, :]), axis=2) ** 2
        return (p / p.sum(axis=1, keepdims=True) + 1e-15).astype(np.float32)


@inline
def _start(near: Array, p: Array, rate: float, origin: Array) -> int:
    """Return which of the sixteen nearest neighbours has most affinity around it on the map."""
    best, best_votes = 0, -1.0
    for slot in range(ln.WIDTH):
        _copy(near[:, slot], origin)
        votes = ln.splat(0)
        for at in range(0, _NEIGHBORS, ln.WIDTH):
            votes += ln.load(p, at) / (1 + squares_to(near, at, origin) * rate)
        if p[slot] > 1e-12 and ln.total(votes) > best_votes:
            best, best_votes = slot, ln.total(votes)
    _copy(near[:, best], origin)
    return best


@inline
def _radius(near: Array, p: Array, rate: float, origin: Array, kind: int) -> float:
    """Return how far from the starting position the neighbours around it lie."""
    spread = ln.splat(0)
    for at in range(0, _NEIGHBORS, ln.WIDTH):
        squares = squares_to(near, at, origin)
        nearness = 1 / (1 + squares * rate)
        spread += ln.load(p, at) * nearness * ln.sqrt(squares)
        if kind == GAUSSIAN:  # Its attraction grows with distance, so weaken far neighbours.
            ln.store(p, at, ln.load(p, at) * nearness * nearness)
    return ln.total(spread)


@inline
def _copy(source: Array, target: Array) -> None:
    for axis in range(len(source)):
        target[axis] = source[axis]


@inline
def _forces(
    others: Any, point: Array, terms: Any, repels: bool, force: Array
) -> tuple[float, float]:
    """Put Σ f·(point - other) in `force`; return Σ f, and the sum of the weights that made f."""
    (columns, weights, count), (map_kernel, rate, binary, strengths) = others, terms
    stiffness = masses = ln.splat(0)
    for at in range(0, count, ln.WIDTH):
        real = ln.first(count - at)
        k, _, slope = evaluate(map_kernel, squares_to(columns, at, point) * rate + _SOFTENING)
        weight = ln.where(real, ln.load(weights, at) * (k if repels else ln.splat(1)), 0)
        f = ln.where(real, -weight * slope / (1 + k * binary), 0)
        ln.store(strengths, at, f)
        stiffness, masses = stiffness + f, masses + weight
    for axis in range(len(point)):
        sums = ln.splat(0)
        for at in range(0, count, ln.WIDTH):
            offsets = ln.where(ln.first(count - at), point[axis] - ln.load(columns[axis], at), 0)
            sums += ln.load(strengths, at) * offsets
        force[axis] = ln.total(sums)
    return ln.total(stiffness), ln.total(masses)


@inline
def _keep_within(point: Array, origin: Array, radius: float) -> None:
    square = 0.0
    for axis in range(len(point)):
        square += (point[axis] - origin[axis]) ** 2
    if square > radius * radius:
        for axis in range(len(point)):
            point[axis] = origin[axis] + (point[axis] - origin[axis]) * radius / math.sqrt(square)


@compiled
def _place(
    points: Array,
    forest: tree.Forest,
    problem: Any,
    neighbors: Array,
    affinities: Array,
    placed: Array,
    scratch: Any,
) -> None:
    map_kernel, rates, repulsion = problem
    near, vectors, sources, strengths = scratch
    origin, pull, push = vectors[0], vectors[1], vectors[2]
    for row in range(len(placed)):
        p, point = affinities[row], placed[row]
        for slot in range(_NEIGHBORS):
            _copy(points[neighbors[row, slot]], near[:, slot])
        rate = rates[neighbors[row, _start(near, p, rates[neighbors[row, 0]], origin)]]
        radius, n_sources = _radius(near, p, rate, origin, map_kernel[0]), 0
        if len(point) == tree.AXES:  # More dimensions have room for every row without repulsion.
            low, high = pull, push
            for axis in range(tree.AXES):
                low[axis], high[axis] = origin[axis] - radius, origin[axis] + radius
            n_cut = tree.cut_tree(forest, 0, low, high, sources)
            n_sources = tree.open_leaves(forest, n_cut, low, high, sources)
        all_rows = (sources.columns, sources.weights, n_sources)
        terms = (map_kernel, rate, 1.0 if repulsion else 0.0, strengths)
        _copy(origin, point)
        for _ in range(_STEPS):
            stiffness, share = _forces((near, p, _NEIGHBORS), point, terms, False, pull)
            _, mass = _forces(all_rows, point, terms, True, push)
            strength = repulsion if repulsion else share / max(mass, 1e-30)
            for axis in range(len(point)):
                point[axis] -= (pull[axis] - strength * push[axis]) / max(stiffness, 1e-30)
            _keep_within(point, origin, radius)
