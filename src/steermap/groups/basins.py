"""Find the islands that a reader sees: the basins of a blurred picture of the map."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from steermap.neighbors.copies import RowFinder
from steermap.validation.matrix import Array

# The blur is half the distance to the (√N/2)th neighbour, so that it shrinks as a map fills up.
_NEIGHBORS_PER_ROOT, _MIN_NEIGHBORS = 0.5, 15
_BLUR_IN_CELLS = 1.5
_MAX_CELLS = {1: 2000, 2: 400, 3: 60}  # Along one axis, by the number of axes.
_SAMPLED_ROWS = 20_000
# The density between two islands, over the lower peak. Above the first they are one island, and
# above the second they touch.
_MERGING_SADDLE, _TOUCHING_SADDLE = 0.5, 0.01
_CHANCE_DIP = 3.0  # In standard errors of the counts. A dip of less parts nothing.
_SIZE_PER_ROOT, _MIN_SIZE = 0.3, 10


class Basins(NamedTuple):
    labels: Array  # Numbered from 0, the largest island first.
    touching: set[tuple[int, int]]  # The lower number comes first.


def find_basins(positions: Array) -> Basins:
    """Copies are one dot to a reader, and the order of the rows does not show."""
    finder = RowFinder(positions)
    dots = np.empty(len(positions), np.intp)
    dots[finder.distinct] = np.arange(len(finder.distinct))
    points = _framed(positions[finder.distinct])
    cells, density = _picture(points)
    peaks, saddles = _watershed(density)
    heights, sizes = density.ravel(), np.bincount(peaks[cells], minlength=density.size)
    min_size = max(_MIN_SIZE, _SIZE_PER_ROOT * np.sqrt(len(points)))
    blurred_cells = (2 * np.sqrt(np.pi) * _BLUR_IN_CELLS) ** density.ndim

    merged = DisjointSet(np.unique(peaks[heights > 0]).tolist())
    for first, second, saddle in saddles:
        a, b = merged[first], merged[second]
        peak = min(heights[a], heights[b])
        error = np.sqrt((peak + saddle) / blurred_cells)
        is_shallow = saddle > min(_MERGING_SADDLE * peak, peak - _CHANCE_DIP * error)
        if a != b and (is_shallow or min(sizes[a], sizes[b]) < min_size):
            merged.merge(a, b)
            heights[merged[a]], sizes[merged[a]] = heights[[a, b]].max(), sizes[[a, b]].sum()

    owners = np.zeros(density.size, np.intp)
    owners[list(merged)] = [merged[peak] for peak in merged]
    roots = _without_specks(points, owners[peaks[cells]], sizes >= min_size)[dots[finder.firsts]]
    kept, counts = np.unique(roots, return_counts=True)
    numbers = np.full(density.size, -1)
    numbers[kept[np.argsort(-counts, kind="stable")]] = np.arange(len(kept))
    touching = {
        (int(min(numbers[ends])), int(max(numbers[ends])))
        for first, second, saddle in saddles
        if saddle > _TOUCHING_SADDLE * heights[ends := owners[[first, second]]].min()
    }
    return Basins(numbers[roots], {(a, b) for a, b in touching if 0 <= a < b})


def _framed(positions: Array) -> Array:
    """Keep at most three axes, bring far points to the frame, and scale to a width of 1."""
    low, high = np.quantile(positions, [0.005, 0.995], axis=0)
    margin = (high - low).max() or np.inf
    points = np.clip(positions, low - margin / 2, high + margin / 2)
    points = (points - points.min(axis=0)) / (np.ptp(points, axis=0).max() or 1)
    if points.shape[1] <= max(_MAX_CELLS):
        return points
    axes = np.linalg.eigh(np.cov(points, rowvar=False))[1]
    return _framed(points @ axes[:, -max(_MAX_CELLS) :])


def _picture(points: Array) -> tuple[Array, Array]:
    """Return each point's cell, and the blurred counts. The outermost cells are empty."""
    n_rows, n_axes = points.shape
    sample = points[:_SAMPLED_ROWS]
    k = max(_MIN_NEIGHBORS, _NEIGHBORS_PER_ROOT * np.sqrt(n_rows)) * len(sample) / n_rows
    k *= 4 if n_axes == 1 else 1  # On a line, there is no way round a chance gap.
    reach = KDTree(sample).query(sample[:500], [min(round(k) + 1, len(sample))])[0]
    width = max(np.median(reach) / 2 / _BLUR_IN_CELLS, 1 / _MAX_CELLS[n_axes])
    places = (points / width).astype(np.intp)
    shape = places.max(axis=0) + 1
    counts = np.bincount(np.ravel_multi_index(places.T, shape), minlength=shape.prod())
    blurred = ndimage.gaussian_filter(1.0 * counts.reshape(shape), _BLUR_IN_CELLS, mode="constant")
    return np.asarray(np.ravel_multi_index(places.T + 1, shape + 2)), np.pad(blurred, 1)


def _watershed(density: Array) -> tuple[Array, list[tuple[int, int, float]]]:
    """Return the peak above each cell, and the saddle between adjacent peaks, highest first."""
    heights, strides = density.ravel(), np.array(density.strides) // density.itemsize
    filled = np.flatnonzero(heights)
    around = filled[:, None] + np.array(list(product((-1, 0, 1), repeat=density.ndim))) @ strides
    peaks = np.arange(len(heights))
    peaks[filled] = around[np.arange(len(filled)), heights[around].argmax(axis=1)]
    while not np.array_equal(peaks, higher := peaks[peaks]):
        peaks = higher
    rows, slots = np.nonzero((peaks[filled, None] < peaks[around]) & (heights[around] > 0))
    borders = np.array([filled[rows], around[rows, slots]])
    borders = borders[:, np.argsort(-heights[borders].min(axis=0), kind="stable")]
    highest = borders[:, np.sort(np.unique(peaks[borders], axis=1, return_index=True)[1])]
    return peaks, list(zip(*peaks[highest].tolist(), heights[highest].min(axis=0), strict=True))


def _without_specks(points: Array, roots: Array, is_large: Array) -> Array:
    """Give stray points to the nearest island. Rows that were left out would fake a valley."""
    if not (is_kept := is_large[roots]).any():
        return np.zeros_like(roots)
    if not is_kept.all():
        tree = KDTree(points[is_kept], balanced_tree=False, compact_nodes=False)
        roots[~is_kept] = roots[is_kept][tree.query(points[~is_kept])[1]]
    return roots
