"""Sums of a kernel over all pairs of a map, or over all pairs within groups."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from steermap.coupling.kernels import Kernel
from steermap.engines.grid import tree
from steermap.engines.grid.mesh import Mesh
from steermap.engines.pairs import STUDENT, evaluate, kernel_numbers
from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled, inline
from steermap.runtime.threads import Task, chunk_tasks, run_tasks
from steermap.validation.matrix import Array

_STEPS_PER_TREE = 10
_MESH_ROWS = 6000  # With fewer, the calls that a convolution takes outlast a whole tree.
_NODES_PER_POINT = 3.5  # With a finer grid, the tree is the faster. More moments slow it more.


class Sums(Protocol):
    """Three moments, or only the first. `totals` comes first; it runs other tasks `beside`."""

    def totals(self, beside: Sequence[Task] = ()) -> Array:
        """Σ K, Σ K·ln K and Σ ln K."""

    def force(self, factors: Sequence[float]) -> Array:
        """Σⱼ (a·K + b·K·ln K + c)·∂ln K/∂d²·(zᵢ - zⱼ) at each point, for the factors a, b, c."""


class FarField:
    """Follows a moving map. Rows of a negative group are left out. Three moments need Student."""

    def __init__(self, map_kernel: Kernel, groups: Array, n_moments: int) -> None:
        self._kernel, self._groups, self._n_moments = map_kernel, groups, n_moments
        self._may_mesh, self._trees_used = not groups.any() and len(groups) >= _MESH_ROWS, 0

    def at(self, positions: Array) -> Sums:
        positions = np.ascontiguousarray(positions, np.float32)
        if self._may_mesh and positions.shape[1] == 2:
            mesh = Mesh(positions, self._kernel, self._n_moments)
            if math.prod(mesh.shape) <= _NODES_PER_POINT * self._n_moments**0.5 * len(positions):
                return mesh
        if self._trees_used % _STEPS_PER_TREE == 0:
            self._forest = tree.grow(positions, self._groups, kernel_numbers(self._kernel))
        else:
            tree.refit(positions, self._forest)
        self._trees_used += 1
        return TreeSums(self._forest, (self._n_moments, *positions.shape))


class TreeSums:
    def __init__(self, forest: tree.Forest, shape: tuple[int, ...]) -> None:
        self._forest, self._forces = forest, np.zeros(shape, np.float32)

    def totals(self, beside: Sequence[Task] = ()) -> Array:
        axes = tuple(range(max(2, self._forces.shape[2])))

        def work(start: int, stop: int) -> tuple[float, float, float]:
            scratch = tree.new_sources(self._forest), np.empty((9, ln.WIDTH), np.float32)
            return _subtrees(self._forest, axes, *scratch, self._forces, start, stop)

        n_subtrees = len(self._forest.subtrees)
        tasks = chunk_tasks(work, n_subtrees, -(-n_subtrees // min(max(n_subtrees // 24, 2), 32)))
        totals = np.array(run_tasks([*tasks, *beside])[: len(tasks)]).sum(axis=0)
        totals[0] -= len(self._forest.order)  # Each point met itself, with K = 1.
        return totals[: len(self._forces)]

    def force(self, factors: Sequence[float]) -> Array:
        weighted = np.array(factors, np.float32) @ self._forces.reshape(len(factors), -1)
        return weighted.reshape(self._forces.shape[1:])


@inline
def _add(sums: Any, f: ln.Lanes, offsets: Any) -> Any:
    dx, dy, dz, flat = offsets
    return sums[0] + f * dx, sums[1] + f * dy, sums[2] if flat else sums[2] + f * dz


@inline
def _offsets(leaf: Any, columns: Array, source: int) -> tuple[Any, ln.Lanes]:
    x, y, z, flat = leaf
    dx, dy, dz = x - columns[0, source], y - columns[1, source], z - columns[2, source]
    squares = dx * dx + dy * dy
    return (dx, dy, dz, flat), squares if flat else squares + dz * dz


@inline
def _plain_sums(map_kernel: Any, leaf: Any, sources: tree.Sources, count: int) -> Any:
    masses = zero = ln.splat(0)
    push = nothing = (zero, zero, zero)
    for source in range(count):
        d, squares = _offsets(leaf, sources.columns, source)
        k, _, slope = evaluate(map_kernel, squares)
        k *= sources.weights[source]
        masses, push = masses + k, _add(push, k * slope, d)
    return (masses, zero, zero), push + nothing + nothing


@inline
def _sums_with_logs(leaf: Any, sources: tree.Sources, count: int) -> Any:
    masses = entropies = log_sums = ln.splat(0)
    push = log_push = pull = (masses, masses, masses)
    for source in range(count):
        d, squares = _offsets(leaf, sources.columns, source)
        k, log_k, slope = evaluate((STUDENT, 0.0, 0.0), squares)
        weight = sources.weights[source]
        mass, f = k * weight, k * weight * slope
        masses, entropies = masses + mass, entropies + mass * log_k
        log_sums += weight * log_k
        push, log_push, pull = _add(push, f, d), _add(log_push, f * log_k, d), _add(pull, -mass, d)
    return (masses, entropies, log_sums), push + log_push + pull


@compiled
def _subtrees(
    forest: tree.Forest,
    axes: Any,
    sources: tree.Sources,
    results: Array,
    forces: Array,
    start: int,
    stop: int,
) -> tuple[float, float, float]:
    order, points, links, shapes, subtrees, map_kernel = forest
    flat = len(axes) == 2  # A tuple's length is known when compiling, so z then costs nothing.
    mass = entropy = log_sum = 0.0
    for subtree in subtrees[start:stop]:
        low, high = shapes[subtree, tree.LOW :], shapes[subtree, tree.HIGH :]
        n_cut = tree.cut_tree(forest, links[subtree, tree.ROOT], low, high, sources)
        for node in range(subtree, links[subtree, tree.NEXT]):
            begin, end = links[node, tree.START], links[node, tree.STOP]
            if end - begin > ln.WIDTH:
                continue
            low, high = shapes[node, tree.LOW :], shapes[node, tree.HIGH :]
            count = tree.open_leaves(forest, n_cut, low, high, sources)
            x, y = ln.load(points[0], begin), ln.load(points[1], begin)
            leaf = x, y, ln.load(points[2], begin), flat
            # A kind that is a constant at the call leaves no branch in the innermost loop.
            if len(forces) > 1:
                totals, sums = _sums_with_logs(leaf, sources, count)
            elif map_kernel[0] == STUDENT:
                totals, sums = _plain_sums((STUDENT, 0.0, 0.0), leaf, sources, count)
            else:
                totals, sums = _plain_sums(map_kernel, leaf, sources, count)
            real = ln.first(end - begin)
            mass += ln.total(ln.where(real, totals[0], 0))
            entropy += ln.total(ln.where(real, totals[1], 0))
            log_sum += ln.total(ln.where(real, totals[2], 0))
            for row in range(tree.AXES * len(forces)):
                ln.store(results, row * ln.WIDTH, sums[row])
            for moment in range(len(forces)):
                for lane in range(end - begin):
                    for axis in range(forces.shape[2]):
                        value = results[tree.AXES * moment + axis, lane]
                        forces[moment, order[begin + lane], axis] = value
    return mass, entropy, log_sum
