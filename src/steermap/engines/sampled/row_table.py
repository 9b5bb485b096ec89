"""The data's side of the sampled engine of SNE and NeRV: each row's β, near and far."""

from typing import NamedTuple

import numpy as np

from steermap.coupling.bandwidths import entropic_bandwidths, with_fallback
from steermap.engines.exact.rows import ABSENT
from steermap.engines.sampled.sketch import Sketch
from steermap.neighbors.graph import NeighborGraph
from steermap.runtime import lanes as ln
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

_TAIL_BINS = 12
_TAIL_SAMPLE = 64
_CHUNK = 1024
_HUGE = 1e30  # Within float32.


class RowTable(NamedTuple):
    """Each row's data neighbours, padded to whole lanes with the row itself."""

    neighbors: Array
    log_beta: Array
    data_rates: Array  # Beyond the neighbours, ln β = offset - rate·δ², and at most the ceiling.
    data_offsets: Array
    ceilings: Array
    map_rates: Array


def calibrate(
    graph: NeighborGraph, sketch: Sketch, perplexity: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """σ, and the nearest neighbour's ln β, over all the rows and not only the neighbours.

    In wide data the many far rows hold much of β. A few bins of ranks stand for them, with δ²
    linear in the log of the rank between the last neighbour and the quantiles of a sample.
    """
    n_rows, k = graph.distances.shape
    borders = np.geomspace(k, max(k, n_rows - 1), _TAIL_BINS + 1)
    counts = np.r_[np.ones(k), np.diff(borders)]
    ranks = (np.arange(_TAIL_SAMPLE) + 1) * n_rows / (_TAIL_SAMPLE + 1)
    usable = ranks > 1.5 * k
    knots, middles = np.log(np.r_[k, ranks[usable]]), np.log(borders[1:] * borders[:-1]) / 2
    mixing = np.array([np.interp(middles, knots, unit) for unit in np.eye(len(knots))])
    sample = rng.integers(n_rows, size=_TAIL_SAMPLE)

    def with_tail(rows: slice) -> Array:
        near = graph.distances[rows] / sketch.unit
        last = np.max(near, axis=1, where=near < np.inf, initial=0, keepdims=True) ** 2
        quantiles = np.sort(sketch.squares(rows, sample), axis=1)[:, usable]
        return np.hstack([near, np.sqrt(np.hstack([last, np.maximum(quantiles, last)]) @ mixing)])

    def bandwidths(start: int, stop: int) -> tuple[Array, Array]:
        distances = with_tail(slice(start, stop))
        return entropic_bandwidths(distances, perplexity, counts), distances

    solved, blocks = zip(*run_chunks(bandwidths, n_rows, _CHUNK), strict=True)
    sigma = with_fallback(np.concatenate(solved), blocks[0])

    def log_peaks(start: int, stop: int) -> Array:
        logits = _from_nearest(blocks[start // _CHUNK], sigma[start:stop])
        return -np.log(np.maximum(np.exp(logits) @ counts, 1))

    return sigma * sketch.unit, np.concatenate(run_chunks(log_peaks, n_rows, _CHUNK))


def _from_nearest(distances: Array, sigma: Array) -> Array:
    """-δ²/2σ², less that of the nearest. An outlier's own would swamp the differences."""
    scaled = distances / sigma[:, None]
    nearest = np.where(scaled[:, :1] < np.inf, scaled[:, :1], 0)
    return np.minimum((nearest - scaled) * (nearest + scaled) / 2, 0)


def make_table(
    graph: NeighborGraph, sigma: Array, log_peaks: Array, widths: Array, unit: float, order: Array
) -> RowTable:
    """The rows in `order`. `widths` are the map's σ, and `unit` is that of the sketch."""
    n_rows, k = graph.indices.shape
    places = np.argsort(order).astype(np.int32)
    neighbors = np.empty((n_rows, ln.padded(k)), np.int32)
    log_beta, ceilings = np.full(neighbors.shape, ABSENT, np.float32), np.empty(n_rows)

    def work(start: int, stop: int) -> None:
        rows = order[start:stop]
        neighbors[start:stop, :k] = places[graph.indices[rows]]
        neighbors[start:stop, k:] = places[rows, None]
        logs = log_peaks[rows, None] + _from_nearest(graph.distances[rows], sigma[rows])
        real = np.isfinite(logs)
        log_beta[start:stop, :k] = np.where(real, np.maximum(logs, ABSENT / 2), ABSENT)
        ceilings[start:stop] = np.min(log_beta[start:stop, :k], axis=1, where=real, initial=0)

    run_chunks(work, n_rows, _CHUNK)
    data_rates, map_rates = (unit / sigma[order]) ** 2 / 2, 1 / (2 * widths[order] ** 2)
    offsets = (log_peaks + (graph.distances[:, 0] / sigma) ** 2 / 2)[order]
    columns = np.minimum([data_rates, offsets, ceilings, map_rates], _HUGE).astype(np.float32)
    return RowTable(neighbors, log_beta, *columns)
