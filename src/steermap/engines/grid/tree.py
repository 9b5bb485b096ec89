"""A k-d forest over a map of up to three dimensions, in which a far node acts as one point.

A leaf holds sixteen points, which fill the lanes. A subtree of several leaves shares one walk of
its tree, as walking is the part that can't be vectorised.
"""

import math
from typing import NamedTuple

import numpy as np

from steermap.engines.pairs import GAUSSIAN, TAILED
from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled, inline
from steermap.validation.matrix import Array

AXES = 3
_TWIG = 8 * ln.WIDTH
# A node's clearance over its squared diagonal, in one, two and three dimensions: errors cancel
# better the more directions there are. The last two are about Barnes and Hut's angle of 0.5.
_CLEARANCES = (13.2, 2.0, 1.4)
_NEGLIGIBLE = 1e-4  # A kernel value that no force depends on.

# The columns of `links`. Nodes are in depth-first order, and NEXT is the first that isn't below.
START, STOP, NEXT, ROOT = range(4)
# The columns of `shapes`, which start with the centre of mass. A node acts as one point on
# whatever is further from that than its CLEARANCE, a squared distance.
COUNT, CLEARANCE, LOW, HIGH = 3, 4, 5, 8


class Forest(NamedTuple):
    order: Array  # Row numbers, tree by tree and leaf by leaf.
    points: Array  # Their coordinates, one row an axis.
    links: Array
    shapes: Array
    subtrees: Array
    kernel: tuple[int, float, float]  # As numbers. It decides the clearances.


def grow(positions: Array, groups: Array, map_kernel: tuple[int, float, float]) -> Forest:
    """One tree for each group number from 0 up. Rows with a negative number are left out."""
    order = np.argsort(groups, kind="stable")[np.sum(groups < 0) :]
    sizes = np.bincount(groups[order])
    sizes = sizes[sizes > 0]
    n_nodes = 2 * (ln.padded(sizes) // ln.WIDTH) - 1
    roots, stops = np.cumsum(n_nodes) - n_nodes, np.cumsum(sizes)
    links = np.empty((n_nodes.sum(), 4), np.int64)
    links[roots] = np.column_stack([stops - sizes, stops, roots + n_nodes, roots])
    points = np.zeros((AXES, len(order) + ln.WIDTH), np.float32)
    points[: positions.shape[1], : len(order)] = positions[order].T
    _split(points, order, links)
    small = links[:, STOP] - links[:, START] <= _TWIG
    lefts = np.flatnonzero(~small) + 1
    below_large = np.sort(np.r_[roots, lefts, links[lefts, NEXT]])
    shapes = np.empty((len(links), HIGH + AXES), np.float32)
    forest = Forest(order, points, links, shapes, below_large[small[below_large]], map_kernel)
    refit(np.ascontiguousarray(positions, np.float32), forest)
    return forest


@compiled
def _split(points: Array, order: Array, links: Array) -> None:
    for node in range(len(links)):
        start, stop, after, root = links[node]
        if stop - start <= ln.WIDTH:
            continue
        widest, extent = 0, 0.0
        for axis in range(AXES):
            low = high = points[axis, start]
            for at in range(start, stop, 1 + (stop - start) // 64):
                low, high = min(low, points[axis, at]), max(high, points[axis, at])
            if high - low > extent:
                widest, extent = axis, high - low
        left_leaves = (stop - start + ln.WIDTH - 1) // ln.WIDTH // 2
        middle, right = start + left_leaves * ln.WIDTH, node + 2 * left_leaves
        _partition(points, order, points[widest], start, stop - 1, middle)
        for column, value in enumerate((start, middle, right, root)):
            links[node + 1, column] = value
        for column, value in enumerate((middle, stop, after, root)):
            links[right, column] = value


@inline
def _partition(points: Array, order: Array, keys: Array, low: int, high: int, middle: int) -> None:
    """Hoare's selection: afterwards no key before `middle` exceeds any from there on."""
    while low < high:
        pivot, up, down = keys[middle], low, high
        while up <= down:
            while keys[up] < pivot:
                up += 1
            while keys[down] > pivot:
                down -= 1
            if up <= down:
                order[up], order[down] = order[down], order[up]
                for axis in range(AXES):
                    points[axis, up], points[axis, down] = points[axis, down], points[axis, up]
                up, down = up + 1, down - 1
        low, high = (up if down < middle else low), (down if middle < up else high)


@compiled
def refit(positions: Array, forest: Forest) -> None:
    """Follow points that have moved. Sums stay accurate; a stale tree only costs time."""
    order, points, links, shapes, _, (kind, _, dof) = forest
    reach = math.sqrt(dof * (_NEGLIGIBLE ** (-1 / dof) - 1)) if kind == TAILED else 0.0
    for at in range(len(order)):
        for axis in range(positions.shape[1]):
            points[axis, at] = positions[order[at], axis]
    for node in range(len(links) - 1, -1, -1):
        shape, start = shapes[node], links[node, START]
        count = links[node, STOP] - start
        shape[COUNT], diagonal = count, 0.0
        for axis in range(AXES):
            if count <= ln.WIDTH:
                values, real = ln.load(points[axis], start), ln.first(count)
                sum_ = ln.total(ln.where(real, values, 0))
                low = -ln.largest(ln.where(real, -values, -np.inf))
                high = ln.largest(ln.where(real, values, -np.inf))
            else:
                left, right = shapes[node + 1], shapes[links[node + 1, NEXT]]
                sum_ = left[axis] * left[COUNT] + right[axis] * right[COUNT]
                low = min(left[LOW + axis], right[LOW + axis])
                high = max(left[HIGH + axis], right[HIGH + axis])
            shape[axis], shape[LOW + axis], shape[HIGH + axis] = sum_ / count, low, high
            diagonal += (high - low) ** 2
        if kind == GAUSSIAN:  # Its tail is too steep for a ratio: a node is small, or out of reach.
            small = diagonal < (0.025 if positions.shape[1] == 1 else 0.1)
            shape[CLEARANCE] = -1 if small else (math.sqrt(diagonal) + 3) ** 2
        elif kind == TAILED:  # Its tail is dof times as steep, until it is out of reach.
            steep = _CLEARANCES[positions.shape[1] - 1] * max(dof, 1 / dof) * diagonal
            shape[CLEARANCE] = min(steep - 0.1 * min(dof, 1.0), (math.sqrt(diagonal) + reach) ** 2)
        else:
            shape[CLEARANCE] = _CLEARANCES[positions.shape[1] - 1] * diagonal - 0.1


class Sources(NamedTuple):
    """Scratch for what a box sees: first a cut through the tree, then single points."""

    columns: Array  # The coordinates, the count and the clearance.
    weights: Array
    starts: Array  # Of the points of each node in the cut.


def new_sources(forest: Forest) -> Sources:
    size = len(forest.order) + len(forest.links) + 2 * ln.WIDTH
    columns, weights = np.empty((CLEARANCE + 1, size), np.float32), np.empty(size, np.float32)
    return Sources(columns, weights, np.empty(size, np.int64))


@inline
def cut_tree(forest: Forest, root: int, low: Array, high: Array, sources: Sources) -> int:
    """List the nodes that are leaves or act as one point on a box, and return their number."""
    links, shapes = forest.links, forest.shapes
    node, end, count = np.uint64(root), np.uint64(links[root, NEXT]), 0
    while node < end:
        shape, gap = shapes[node], np.float32(0)
        for axis in range(AXES):
            outside = shape[axis] - min(max(shape[axis], low[axis]), high[axis])
            gap += outside * outside
        if gap > shape[CLEARANCE] or shape[COUNT] <= ln.WIDTH:
            for row in range(CLEARANCE + 1):
                sources.columns[row, np.uint64(count)] = shape[row]
            sources.starts[np.uint64(count)] = links[node, START]
            count, node = count + 1, np.uint64(links[node, NEXT])
        else:
            node += np.uint64(1)
    return count


@inline
def open_leaves(forest: Forest, n_cut: int, low: Array, high: Array, sources: Sources) -> int:
    """Replace the leaves too near to a box within the cut's by their points; return the count."""
    columns, weights, starts = sources
    for at in range(0, n_cut, ln.WIDTH):
        ln.store(weights, at, ln.load(columns[COUNT], at))
    count = n_cut
    for at in range(0, n_cut, ln.WIDTH):
        gaps = ln.splat(0)
        for axis in range(AXES):
            centres = ln.load(columns[axis], at)
            outside = centres - ln.minimum(ln.maximum(centres, low[axis]), high[axis])
            gaps += outside * outside
        near = ln.bits(gaps <= ln.load(columns[CLEARANCE], at)) & ln.bits(ln.first(n_cut - at))
        while near:
            leaf = np.uint64(at + ln.lowest_bit(near))
            near &= near - 1
            if columns[COUNT, leaf] > ln.WIDTH:  # A node that only rounding has brought too near.
                continue
            for axis in range(AXES):
                ln.store(columns[axis], count, ln.load(forest.points[axis], starts[leaf]))
            ln.store(weights, count, ln.splat(1))
            weights[leaf] = 0
            count += int(columns[COUNT, leaf])
    return count
