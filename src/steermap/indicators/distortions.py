"""False and missed neighbours of each row, from its nearest neighbours in the data and the map."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from steermap.engines.edges import spatial_order
from steermap.indicators.inputs import ScoringInputs, nearest_rows
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.runtime.progress import stage
from steermap.runtime.threads import run_chunks, using_threads
from steermap.validation.matrix import Array

_ROWS_PER_CHUNK = 1024


class Distortions(NamedTuple):
    false_neighbors: Array
    missed_neighbors: Array


class LazyDistortions:
    """Distortions that are computed when first read or pickled. The data is then released."""

    def __init__(self, source: Distortions | Callable[[], Distortions]) -> None:
        self._source = source

    @classmethod
    def by_search(cls, inputs: ScoringInputs, k: int, n_jobs: int | None) -> "LazyDistortions":
        return cls(partial(_search_and_measure, inputs, k, n_jobs))

    def get(self) -> Distortions:
        if callable(self._source):
            self._source = self._source()
        return self._source

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyDistortions, (self.get(),)


def measure_distortions(
    inputs: ScoringInputs, data_neighbors: Array, map_neighbors: Array
) -> Distortions:
    # Rows that are near on the map share their neighbours, which then stay in the cache.
    order = spatial_order(inputs.layout.matrix)
    return Distortions(
        _distance_ratio(inputs.data, data_neighbors, map_neighbors, order),
        _distance_ratio(inputs.layout, map_neighbors, data_neighbors, order),
    )


def _search_and_measure(inputs: ScoringInputs, k: int, n_jobs: int | None) -> Distortions:
    with using_threads(n_jobs), stage("Measuring distortions"):
        # A space of its own, so that the map's graph is not kept.
        map_neighbors = make_space(inputs.layout.matrix).neighbors(k).indices
        return measure_distortions(inputs, nearest_rows(inputs.data, k).indices, map_neighbors)


def _distance_ratio(space: Space, nearest: Array, claimed: Array, order: Array) -> Array:
    """How many times farther the `claimed` neighbours are, in `space`, than the `nearest`."""
    (shortest, actual), weights = np.empty((2, len(order))), np.ones(nearest.shape[1])

    def work(start: int, stop: int) -> None:
        rows = order[start:stop]
        for sums, lists in (shortest, nearest), (actual, claimed):
            sums[rows] = space.pair_distances(lists[rows], rows) @ weights

    run_chunks(work, len(order), _ROWS_PER_CHUNK)
    # A row whose neighbours are all its duplicates has no scale, so it takes the smallest one.
    scales = shortest[shortest > 0] if shortest.any() else actual[actual > 0]
    shortest[shortest == 0] = scales.min() if len(scales) else len(weights)
    return np.maximum(actual / shortest, 1.0)
