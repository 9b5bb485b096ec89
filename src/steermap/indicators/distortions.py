"""False and missed neighbours, one value a row, from the two neighbour lists alone."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from steermap.indicators.subject import Subject, nearest_rows
from steermap.neighbors.space import Space
from steermap.runtime.threads import using_threads
from steermap.validation.matrix import Array


class Distortions(NamedTuple):
    false_neighbors: Array
    missed_neighbors: Array


class LazyDistortions:
    """Distortions that are computed when first read or pickled, and then let go of the data."""

    def __init__(self, source: Distortions | Callable[[], Distortions]) -> None:
        self._source = source

    @classmethod
    def by_search(cls, subject: Subject, k: int, n_jobs: int | None) -> "LazyDistortions":
        return cls(partial(_search_and_measure, subject, k, n_jobs))

    def get(self) -> Distortions:
        if callable(self._source):
            self._source = self._source()
        return self._source

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyDistortions, (self.get(),)


def measure_distortions(
    subject: Subject, data_neighbors: Array, map_neighbors: Array
) -> Distortions:
    return Distortions(
        _stretch(subject.data, data_neighbors, map_neighbors),
        _stretch(subject.layout, map_neighbors, data_neighbors),
    )


def _search_and_measure(subject: Subject, k: int, n_jobs: int | None) -> Distortions:
    with using_threads(n_jobs):
        data_neighbors = nearest_rows(subject.data, k).indices
        map_neighbors = subject.layout.neighbors(k).indices
        return measure_distortions(subject, data_neighbors, map_neighbors)


def _stretch(space: Space, nearest: Array, claimed: Array) -> Array:
    """How many times farther the `claimed` neighbours are, in `space`, than the `nearest`."""
    distances = space.pair_distances(np.hstack([nearest, claimed]))
    least, actual = (half.mean(axis=1) for half in np.hsplit(distances, 2))
    # A row among its own copies has no scale, and borrows that of the tightest row that has.
    scales = least[least > 0] if least.any() else actual[actual > 0]
    least[least == 0] = scales.min() if len(scales) else 1.0
    return np.maximum(actual / least, 1.0)
