"""Test the gap between any two groups of a data set's rows, however large the data is."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy import sparse

from steermap.groups.communities import agglomerated, contracted, louvain, renumbered
from steermap.groups.sample import Sample
from steermap.groups.valleys import MIN_LINKS, Valley, n_links, valley_between
from steermap.neighbors.space import Space
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array, membership_matrix

TESTED_ROWS = 20_000  # More rows would take longer, and seldom change a verdict.
# A group with fewer rows than the first in that sample is tested among so many rows around it.
WANTED_ROWS, _NEARBY_ROWS = 30, 2000
_CENTRAL_ROWS = 8  # The rows that stand for a small group in the search for those around it.
_POOL = 4
PARTNERS = 3  # A cluster is tested against so many of the groups that it has the most links to.
# For 1,000 rows. It grows with their root, so that pieces grow in both number and size.
_RESOLUTION = 0.7

Pair = tuple[int, int]


class GapTest:
    """Every verdict on two groups comes from here, so that no two results can disagree."""

    def __init__(self, space: Space) -> None:
        self.space, self.distinct = space, space.distinct_rows()
        self.sample = Sample.of(space, self.distinct[:TESTED_ROWS])
        self._tested: dict[frozenset[bytes], Valley] = {}

    @property
    def is_sampled(self) -> bool:
        return len(self.distinct) > len(self.sample.rows)

    @property
    def resolution(self) -> float:
        """The resolution at which Louvain's communities are finer than the clusters."""
        return max(1, _RESOLUTION * (len(self.sample.rows) / 1000) ** 0.5)

    def between(self, rows_a: Array, rows_b: Array, *spots: Array) -> Valley:
        """`spots` are those of the two groups in the sample, if they are known."""
        a, b = spots or map(self.sample.spots_of, (rows_a, rows_b))
        if self.is_sampled and self.space.has_all_pairs and min(len(a), len(b)) < WANTED_ROWS:
            near = self._sample_around(rows_a, rows_b)
            return valley_between(near, near.spots_of(rows_a), near.spots_of(rows_b))
        valley = self._valley(a, b)
        # The straight line between two far parts of a curved cluster leaves the data.
        if valley.dips and n_links(self.sample, a, b) < MIN_LINKS:
            first, second = (np.bincount(self.spot_clusters[end]).argmax() for end in (a, b))
            if first == second:
                return Valley(valley.peak, valley.peak, 1.0)
        return valley

    @cached_property
    def spot_clusters(self) -> Array:
        """Cut the sample into small pieces, and merge those that no valley parts."""
        pieces = louvain(self.sample.weights, self.resolution)
        spots = _members(pieces, pieces.max() + 1)

        def may_merge(*groups: list[int]) -> bool:
            a, b = (np.sort(np.concatenate([spots[piece] for piece in each])) for each in groups)
            return not self._valley(a, b).is_distinct

        links = contracted(self.sample.weights, pieces)
        labels = agglomerated(links, may_merge=may_merge, patience=PARTNERS)[pieces]
        # A group may have stopped asking before it reached a partner that the results will list.
        while pair := self._unparted_partners(labels):
            labels = renumbered(np.where(labels == pair[1], pair[0], labels))
        return np.asarray(labels)

    def _unparted_partners(self, labels: Array) -> Pair | None:
        spots = _members(labels, labels.max() + 1)
        pairs = sorted(joined_pairs(contracted(self.sample.graph, labels)))
        unparted = (p for p in pairs if not self._valley(spots[p[0]], spots[p[1]]).is_distinct)
        return next(unparted, None)

    def _valley(self, a: Array, b: Array) -> Valley:
        key = frozenset(spots.astype(np.int32).tobytes() for spots in (a, b))
        if key not in self._tested:
            self._tested[key] = valley_between(self.sample, a, b)
        return self._tested[key]

    def _sample_around(self, *groups: Array) -> Sample:
        """The smaller group, the rows nearest to it, and the other group's nearest rows."""
        space, equal = self.space, self.space.equal_rows()
        is_held = np.zeros((2, space.n_rows), bool)  # Copies count once, as the first of them.
        for held, rows in zip(is_held, groups, strict=True):
            held[equal.take(rows)] = True
        firsts = map(np.flatnonzero, is_held)
        small, large = sorted(firsts, key=lambda own: (len(own), self._places.take(own).min()))
        central = self.distinct[np.sort(self._places[small])[:_CENTRAL_ROWS]]
        # One row's distances choose a pool, in which those of all the central rows decide.
        rough = space.pair_distances(np.arange(space.n_rows, dtype=np.int32)[None], central[:1])[0]

        def nearest(rows: Array, count: int) -> Array:
            places = np.sort(self._places[rows[_least(rough.take(rows), _POOL * count)]])
            lists = np.tile(self.distinct[places], (len(central), 1))
            return places[np.argsort(space.pair_distances(lists, central).mean(axis=0))[:count]]

        around, facing = nearest(self._firsts, _NEARBY_ROWS), nearest(large, _NEARBY_ROWS // 4)
        return Sample.of(
            space, self.distinct[np.unique(np.r_[self._places[small], around, facing])]
        )

    @cached_property
    def _firsts(self) -> Array:
        return np.sort(self.distinct)

    @cached_property
    def _places(self) -> Array:
        """The place in `distinct` of each row that is there."""
        places = np.empty(self.space.n_rows, np.int32)
        places[self.distinct] = np.arange(len(self.distinct))
        return places


class Partition:
    """Groups of rows, numbered from 0, and the tests between them. A row with -1 is in none."""

    def __init__(self, test: GapTest, codes: Array, n_groups: int) -> None:
        self.test = test
        self.rows = _members(codes % (n_groups + 1), n_groups + 1)[:n_groups]
        self.spots = list(map(test.sample.spots_of, self.rows))

    @cached_property
    def links(self) -> sparse.csr_array:
        """How many neighbours in the sample lead from one group to another."""
        spots, starts = np.concatenate(self.spots), np.cumsum([0, *map(len, self.spots)])
        shape = len(self.spots), len(self.test.sample.rows)
        members = sparse.csr_array((np.ones(len(spots)), spots, starts), shape)
        return sparse.csr_array(members @ self.test.sample.graph @ members.T)

    def valleys(self, pairs: Iterable[Pair]) -> dict[Pair, Valley]:
        ordered = sorted(pairs)

        def test(start: int, stop: int) -> list[Valley]:
            return [
                self.test.between(self.rows[a], self.rows[b], self.spots[a], self.spots[b])
                for a, b in ordered[start:stop]
            ]

        found = (valley for chunk in run_chunks(test, len(ordered), 16) for valley in chunk)
        return dict(zip(ordered, found, strict=True))


def joined_pairs(links: sparse.csr_array, partners: int = PARTNERS) -> set[Pair]:
    """Return each group with those that it has the most links to, the lower number first."""
    pairs, sizes = set(), links.diagonal()
    for group, (start, stop) in enumerate(np.c_[links.indptr[:-1], links.indptr[1:]]):
        others, counts = links.indices[start:stop], links.data[start:stop]
        order = np.lexsort((others, sizes[others], -counts))
        order = order[(counts[order] >= MIN_LINKS) & (others[order] != group)][:partners]
        pairs |= {(min(group, other), max(group, other)) for other in others[order].tolist()}
    return pairs


def _least(values: Array, count: int) -> Array:
    """The places of the `count` least values, and of any that equal those."""
    some = values[:: max(1, len(values) // (100 * count))]
    # The bound of a part of the values rules out most, at a part of the cost.
    near = np.flatnonzero(values <= np.partition(some, min(count, len(some)) - 1)[:count].max())
    return near[values[near] <= np.sort(values[near])[:count].max()]


def _members(labels: Array, n_groups: int) -> list[Array]:
    members = membership_matrix(labels, n_groups)
    return np.split(members.indices, members.indptr[1:-1])
