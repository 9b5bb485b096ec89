"""Test the gap between any two groups of a data set's rows, however large the data is."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy import sparse

from steermap.groups.sample import Sample
from steermap.groups.valleys import MIN_LINKS, Valley, valley_between
from steermap.neighbors.space import Space
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array, membership_matrix

TESTED_ROWS = 20_000  # More rows would take longer, and seldom change a verdict.
# A group with fewer rows than the first in that sample is tested among so many rows around it.
_WANTED_ROWS, _NEARBY_ROWS = 30, 2000
_CENTRAL_ROWS = 8  # The rows that stand for a small group in the search for those around it.

Pair = tuple[int, int]


class GapTest:
    def __init__(self, space: Space) -> None:
        if not space.has_all_pairs:
            raise ValueError("the valley test needs features or all distances, not only a graph")
        self.space, self._distinct = space, space.distinct_rows()
        self.sample = Sample.of(space, self._distinct[:TESTED_ROWS])

    def between(self, rows_a: Array, rows_b: Array, *spots: Array) -> Valley:
        """`spots` are those of the two groups in the sample, if they are known."""
        spots = spots or tuple(map(self.sample.spots_of, (rows_a, rows_b)))
        if len(self._distinct) <= TESTED_ROWS or min(map(len, spots)) >= _WANTED_ROWS:
            return valley_between(self.sample, *spots)
        sample = self._sample_around(rows_a, rows_b)
        return valley_between(sample, sample.spots_of(rows_a), sample.spots_of(rows_b))

    def _sample_around(self, *groups: Array) -> Sample:
        """The smaller group, the rows nearest to it, and the other group's nearest rows."""
        is_held = np.zeros((2, self.space.n_rows), bool)
        for held, rows in zip(is_held, groups, strict=True):
            held[self.space.equal_rows()[rows]] = True
        small, large = sorted(map(np.flatnonzero, is_held[:, self._distinct]), key=_size_then_first)
        central = self._distinct[small[:_CENTRAL_ROWS]]
        distances = self.space.distances(central).mean(axis=0)[self._distinct]
        nearest = np.argpartition(distances, _NEARBY_ROWS)[:_NEARBY_ROWS]
        facing = large[np.argsort(distances[large])[: _NEARBY_ROWS // 4]]
        return Sample.of(self.space, self._distinct[np.unique(np.r_[small, nearest, facing])])


def _size_then_first(places: Array) -> tuple[int, int]:
    return len(places), places[0]


class Partition:
    """Groups of rows, numbered from 0, and the tests between them. A row with -1 is in none."""

    def __init__(self, test: GapTest, codes: Array, n_groups: int) -> None:
        self.test = test
        members = membership_matrix(codes % (n_groups + 1), n_groups + 1)
        self.rows = np.split(members.indices, members.indptr[1:-1])[:n_groups]
        self.spots = list(map(test.sample.spots_of, self.rows))

    @cached_property
    def links(self) -> sparse.csr_array:
        """How many neighbours in the sample lead from one group to another."""
        spots, starts = np.concatenate(self.spots), np.cumsum([0, *map(len, self.spots)])
        shape = len(self.spots), len(self.test.sample.rows)
        members = sparse.csr_array((np.ones(len(spots)), spots, starts), shape)
        return sparse.csr_array(members @ self.test.sample.graph @ members.T).sorted_indices()

    def joined_pairs(self, partners: int) -> set[Pair]:
        """Return each group with those that it has the most links to, the lower number first."""
        pairs = set()
        for group, (start, stop) in enumerate(np.c_[self.links.indptr[:-1], self.links.indptr[1:]]):
            others, counts = self.links.indices[start:stop], self.links.data[start:stop]
            order = np.argsort(-counts, kind="stable")
            order = order[(counts[order] >= MIN_LINKS) & (others[order] != group)][:partners]
            pairs |= {(min(group, other), max(group, other)) for other in others[order].tolist()}
        return pairs

    def valleys(self, pairs: Iterable[Pair]) -> dict[Pair, Valley]:
        ordered = sorted(pairs)

        def test(start: int, stop: int) -> list[Valley]:
            return [
                self.test.between(self.rows[a], self.rows[b], self.spots[a], self.spots[b])
                for a, b in ordered[start:stop]
            ]

        found = (valley for chunk in run_chunks(test, len(ordered), 16) for valley in chunk)
        return dict(zip(ordered, found, strict=True))
