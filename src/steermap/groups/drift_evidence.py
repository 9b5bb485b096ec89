"""A permutation test of whether new rows differ from old ones, and a measure of how much.

Everything that rows are compared by is made from both sets together, without a look at which rows
are new. So shuffling that mark gives an exact test, whatever the data is like.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import rel_entr
from scipy.stats import rankdata

from steermap.groups.communities import louvain
from steermap.neighbors.space import Space
from steermap.neighbors.symmetric import undirected
from steermap.validation.matrix import Array, Matrix, membership_matrix

LEVEL = 0.05
_SHUFFLES, _SHUFFLES_AT_ONCE = 999, 125
_NEIGHBORHOODS, _LINKS = (5, 10, 30), 10
_RESOLUTIONS = 1, 5, 25  # Of Louvain's communities: from whole classes to parts of them.
_LEAST_RATIO = 5  # In a pocket, one set's share is at least this many times the other's.
# Once drift is found, a pocket is listed if most shuffles have none that stands out as much.
_LEVEL_OF_CANDIDATES = 0.5
# The effect tries regions with a clear excess of new rows, with any, and without a clear lack.
_CUTS = 2.5, 1, 0, -1, -2.5
# Of some forty such tries, one counts only if it is this many standard errors above 0.
_STANDARD_ERRORS = 3
# The best try is chosen after taking off this many, or else a noisy one would often win by luck.
_PENALTY = 6
_DECIMALS = 6  # Statistics that agree so far are tied, and differ only by rounding.


def deviance(n_new: Array, sizes: Array, share: float) -> Array:
    """The G statistic of `n_new` new rows among `sizes`, where `share` of them are expected."""
    return 2 * (rel_entr(n_new, sizes * share) + rel_entr(sizes - n_new, sizes * (1 - share)))


class Regions:
    """Sets of spots, in which new rows are counted. A spot is a row with all its copies."""

    def __init__(self, members: sparse.csr_array, own: Array, copies: Array, share: float) -> None:
        """`members` has a row for each region, and `own` is the region of each spot."""
        self.members, self.own, self.share = members.astype(np.float32), own, share
        self.sizes = (members @ copies).astype(np.intp)
        # Millions of counts are scored, so each possible one is looked up.
        sizes, which = np.unique(self.sizes, return_inverse=True)
        self._starts = (np.cumsum(sizes + 1) - sizes - 1)[which, None]
        self._scores = np.concatenate([deviance(np.arange(n + 1), n, share) for n in sizes])

    def scores(self, new: Array) -> Array:
        """A score for each region and each column of `new`, which counts each spot's new rows."""
        return self._scores[self._starts + (self.members @ new).astype(np.intp)]

    def guesses(self, new: Array, spots: Array, is_new: Array) -> Iterator[Array]:
        """Guess which rows are new, each from the other rows of its region."""
        regions = self.own[spots]
        others = self.sizes[regions] - 1
        excess = (self.members @ new)[regions] - is_new - others * self.share
        error = np.sqrt(others * self.share * (1 - self.share))
        for cut in _CUTS:
            yield np.where(others > 0, excess > cut * error, cut < 0)


class Columns:
    """Values of the spots, whose means are compared in units of their standard deviations."""

    def __init__(self, values: Matrix, copies: Array, share: float) -> None:
        self._expected, self._variance = copies * share, copies.sum() * share * (1 - share)
        values, weights = values.astype(np.float64), copies / copies.sum()
        if not sparse.issparse(values):  # Squares lose their digits far from 0.
            values -= values[0].copy()
        means, squares = weights @ values, weights @ values**2
        varies = squares - means**2 > 1e-12 * squares
        scales = varies / np.sqrt(np.where(varies, squares - means**2, 1))
        self.values, self._n_varying = values @ sparse.diags_array(scales), varies.sum()

    def scores(self, new: Array) -> Array:
        """A squared z-score for each column of the values and each column of `new`."""
        return (self.values.T @ (new - self._expected[:, None])) ** 2 / self._variance

    def guesses(self, new: Array, spots: Array, is_new: Array) -> Iterator[Array]:
        """Guess that each row is in the set whose mean, without that row, is nearer."""
        squares, distances = (self.values**2).sum(axis=1), []
        for side in is_new, ~is_new:
            size = side.sum()
            mean = np.bincount(spots[side], minlength=len(new)) @ self.values / size
            to_mean = (squares - 2 * (self.values @ mean) + mean @ mean)[spots]
            others = np.maximum(size - side, 1)
            # The mean of few rows is far from every row, by its own noise.
            noise = self._n_varying / others
            distances.append(to_mean * (size / others) ** 2 - noise)
        yield distances[0] < distances[1]


@dataclass(frozen=True)
class Pocket:
    """A part of the data that is nearly all new, or nearly all old. `rows` is a mask."""

    rows: Array
    is_new: bool
    p_value: float


class Evidence:
    """`space` holds the old rows and the new, and `is_new` tells them apart.

    Principal axes follow the noise of the rows that they were fitted on, so all other rows lie
    closer together. A `coarse` test is blind to that: it compares only means and large regions.
    """

    def __init__(self, space: Space, is_new: Array, rng: np.random.Generator, coarse: bool) -> None:
        distinct = space.distinct_rows()
        spots = np.empty(space.n_rows, np.intp)
        spots[distinct] = np.arange(len(distinct))
        self.spots, self.is_new, self.share = spots[space.equal_rows()], is_new, is_new.mean()
        self._copies = np.bincount(self.spots)
        self._new = np.bincount(self.spots, is_new).astype(np.float32)
        self._regions, columns = _views(space.subset(distinct), self._copies, self.share, coarse)
        self._views: list[Regions | Columns] = [*self._regions, *columns]
        # Its axes are the statistics, the views, and the true marks followed by the shuffles.
        self._statistics = np.concatenate(list(map(self._scored, self._marks(rng))), axis=2)

    @cached_property
    def p_value(self) -> float:
        """The harmonic mean of the statistics' p-values, ranked among those of the shuffles."""
        ranks = rankdata(-np.concatenate(self._statistics), "max", axis=1)
        combined = np.sum(1 / ranks, axis=0).round(2 * _DECIMALS)
        return float(np.mean(combined >= combined[0]))

    @cached_property
    def effect(self) -> float:
        """The total variation distance is at least any guess's hit rate less its false alarms."""
        if self.p_value >= LEVEL:
            return 0.0
        is_new, views = self.is_new, self._views
        guesses = np.array([g for v in views for g in v.guesses(self._new, self.spots, is_new)])
        gains = guesses[:, is_new].mean(axis=1) - guesses[:, ~is_new].mean(axis=1)
        errors = np.sqrt(guesses.var(axis=1) / is_new.var() / len(is_new))
        if not (is_clear := gains > _STANDARD_ERRORS * errors).any():
            return 0.0
        merits = np.where(is_clear, gains - _PENALTY * errors, -np.inf)
        # The best of several equally good guesses is the luckiest, so their median is taken.
        return float(np.median(gains[merits >= merits.max() - errors[merits.argmax()]]))

    def pockets(self) -> Iterator[Pocket]:
        """Start from the regions that are more one-sided than any region of most shuffles."""
        chance = np.sort(self._statistics[-1, : len(self._regions)].max(axis=0))
        members = sparse.vstack([each.members for each in self._regions], "csr")
        scores = np.vstack([each.scores(self._new[:, None]) for each in self._regions]).ravel()
        p_values = (len(chance) - np.searchsorted(chance, scores.round(_DECIMALS))) / len(chance)
        order = np.argsort(-scores, kind="stable")
        new, old = members @ self._new, members @ (self._copies - self._new)
        level = _LEVEL_OF_CANDIDATES if self.p_value < LEVEL else LEVEL
        odds = self.share / (1 - self.share)
        for is_new, expected, found in (True, new / odds, old), (False, old * odds, new):
            # The smaller count may be low by chance. Its root has a standard error of 0.5.
            is_one_sided = expected >= _LEAST_RATIO * (np.sqrt(found) + 1.5) ** 2
            chosen = order[((p_values < level) & is_one_sided)[order]]
            seeds = self._joined(members[chosen])
            for seed in np.unique(seeds[seeds >= 0]):
                yield Pocket(seeds[self.spots] == seed, is_new, float(p_values[chosen[seed]]))

    def _joined(self, regions: sparse.csr_array) -> Array:
        """Return the first region of each spot's pocket, or -1. The best regions come first.

        A region that overlaps a pocket joins it, but only if that makes the pocket stand out more.
        """
        seeds, counts = np.full(len(self._new), -1), np.c_[self._new, self._copies]
        totals = np.zeros((regions.shape[0], 2))
        for number, spots in enumerate(np.split(regions.indices, regions.indptr[1:])[:-1]):
            free, taken = spots[seeds[spots] < 0], seeds[spots][seeds[spots] >= 0]
            seed = taken.min() if len(taken) else number
            both = np.array([totals[seed], totals[seed] + counts[free].sum(axis=0)])
            before, after = deviance(both[:, 0], both[:, 1], self.share)
            if after > before:
                seeds[free], totals[seed] = seed, both[1]
        return seeds

    def _marks(self, rng: np.random.Generator) -> Iterator[Array]:
        """Yield how many new rows each spot has: in truth, and then in blocks of shuffles."""
        yield self._new[:, None]
        spots, n_new = np.sort(self.spots), self.is_new.sum()
        for start in range(0, _SHUFFLES, _SHUFFLES_AT_ONCE):
            count = min(_SHUFFLES_AT_ONCE, _SHUFFLES - start)
            drawn = (rng.choice(spots, n_new, replace=False) for _ in range(count))
            counts = [np.bincount(each, minlength=len(self._new)) for each in drawn]
            yield np.ascontiguousarray(np.array(counts, np.float32).T)

    def _scored(self, new: Array) -> Array:
        """Sum the scores, sum their squares and take the largest.

        These find a change that is spread out, one in a few places, and one in a single place.
        """
        scores = (view.scores(new) for view in self._views)
        found = [(s.sum(axis=0), np.einsum("ij,ij->j", s, s), s.max(axis=0)) for s in scores]
        return np.stack(found, axis=1).round(_DECIMALS)


def _views(
    space: Space, copies: Array, share: float, coarse: bool
) -> tuple[list[Regions], list[Columns]]:
    """Regions of many sizes, the features, and how far each spot is from its neighbours."""
    spots = np.arange(space.n_rows)
    partitions, regions = [spots], []
    values = [space.matrix if space.points is None else space.points]
    if space.n_rows > 1:
        graph = space.neighbors(max(_NEIGHBORHOODS))
        nearest = graph.nearest(min(_LINKS, graph.n_neighbors))
        links = undirected(nearest.indices)
        partitions += [louvain(links, each) for each in _RESOLUTIONS[: 1 if coarse else None]]
        if not coarse:
            values.append(rankdata(nearest.distances.mean(axis=1))[:, None])
            for k in _NEIGHBORHOODS:
                near = np.c_[spots, graph.indices[:, :k]]
                cells = np.repeat(spots, near.shape[1]), near.ravel()
                members = sparse.csr_array((np.ones(near.size), cells))
                regions.append(Regions(members, spots, copies, share))
    for own in partitions:
        regions.append(Regions(membership_matrix(own, int(own.max()) + 1), own, copies, share))
    return regions, [Columns(each, copies, share) for each in values]
