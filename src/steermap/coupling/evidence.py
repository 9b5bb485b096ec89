"""How far the data's neighbourhoods bear out a set of labels."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy import sparse

from steermap.neighbors.space import Space
from steermap.runtime.threads import even_chunk, run_chunks
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array
from steermap.validation.targets import Target

_NEIGHBORS = 15
# Separation counts from this many standard errors above 0, which random labels seldom reach.
_STANDARD_ERRORS = 2.5
# However many rows there are, a separation this small is invisible in an honest map.
_MIN_SEPARATION = 0.03
_FULL_EVIDENCE = 0.25  # Evidence rises from 0 to 1 over this much more separation, or R².


def known_neighbors(space: Space, target: Target, searched: int) -> Array:
    """For each row with a label, its nearest such rows, nearest first; -1 fills the rest.

    `searched` is the number of neighbours that the fit needs, so that one search serves both.
    """
    known = np.flatnonzero(target.known)
    if 1 < len(known) < space.n_rows / 2 and space.has_all_pairs:
        # Too few of a row's usual neighbours would have a label.
        lists = np.full((space.n_rows, min(_NEIGHBORS, len(known) - 1)), -1, np.int32)
        lists[known] = known[space.subset(known).neighbors(_NEIGHBORS).indices]
        return lists
    needed = _NEIGHBORS if len(known) == space.n_rows else 2 * _NEIGHBORS
    graph = space.neighbors(max(needed, searched)).nearest(needed)
    if len(known) == space.n_rows and np.isfinite(graph.distances[:, -1]).all():
        return graph.indices
    counted = target.known[:, None] & target.known[graph.indices] & np.isfinite(graph.distances)
    to_front = np.argsort(~counted, axis=1, kind="stable")[:, :_NEIGHBORS]
    return np.take_along_axis(np.where(counted, graph.indices, -1), to_front, axis=1)


def as_evidence(separation: Any, standard_error: Any) -> Any:
    """0 for a separation that chance could give, rising to 1 for a clear one."""
    noise = np.maximum(_STANDARD_ERRORS * standard_error, _MIN_SEPARATION)
    return np.clip((separation - noise) / _FULL_EVIDENCE, 0, 1)


@dataclass(frozen=True)
class ClassMixing:
    """`links[a, b]` counts the neighbours between classes a and b, from both ends. It is sparse."""

    links: Any

    @classmethod
    def of(cls, labels: Labels, neighbors: Array) -> "ClassMixing":
        def count(start: int, stop: int) -> Any:
            lists = neighbors[start:stop]
            pairs = labels.codes[start:stop, None] * np.int64(size) + labels.codes.take(lists)
            found, counts = np.unique(pairs[lists >= 0], return_counts=True)
            return sparse.csr_array((1.0 * counts, np.divmod(found, size)), (size, size))

        size, chunk = len(labels.classes), even_chunk(len(neighbors), 8192, most_tasks=256)
        directed = reduce(add, run_chunks(count, len(neighbors), chunk))
        return cls(directed + directed.T)

    def evidence(self, a: Array, b: Array) -> Array:
        """For pairs of different classes: 0 if the data mixes them, up to 1 if it parts them."""
        if len(a) == 0:
            return np.zeros(0)
        between, if_mixed = self._counts(a, b)
        return as_evidence(1 - between / if_mixed, if_mixed**-0.5)

    def mixing(self, a: Array, b: Array) -> Array:
        """For pairs of different classes: 0 if they never touch, 1 if they mix at random."""
        return np.minimum(np.divide(*self._counts(a, b)), 1) if len(a) else np.zeros(0)

    def _counts(self, a: Array, b: Array) -> tuple[Array, Array]:
        """Return the links between the classes, and as many as chance would give."""
        within, between = self.links.diagonal(), self.links[a, b]
        of_a, of_b = within[a] + between, within[b] + between
        return between, np.maximum(of_a * of_b / np.maximum(of_a + of_b, 1), 1e-9)


def distinct_classes(space: Space, labels: Labels, searched: int) -> Array:
    """Class codes in which the classes that the data does not tell apart are one class."""
    links = ClassMixing.of(labels, known_neighbors(space, labels, searched)).links
    groups = labels.codes
    while (parents := _absorbing_classes(links)) is not None:
        merging = sparse.csr_array(
            (np.ones(len(parents)), (np.arange(len(parents)), parents)), links.shape
        )
        links = sparse.csr_array(merging.T @ links @ merging)
        groups = np.where(groups == UNLABELLED, UNLABELLED, parents[groups])
    return groups.astype(np.int32)


def _absorbing_classes(links: Any) -> Array | None:
    """The class that each class joins, or None if all are distinct.

    A class joins only the one larger class that it touches most, so a few stray rows cannot
    bridge two real classes.
    """
    pairs, sizes = links.tocoo(), links.sum(axis=1)
    rank = np.argsort(np.argsort(sizes, kind="stable"))
    upward = rank[pairs.row] < rank[pairs.col]
    small, large, counts = pairs.row[upward], pairs.col[upward], pairs.data[upward]
    mixed = np.flatnonzero(ClassMixing(links).evidence(small, large) == 0)
    if len(mixed) == 0:
        return None
    mixed = mixed[np.lexsort((-counts[mixed], small[mixed]))]
    best = mixed[np.unique(small[mixed], return_index=True)[1]]
    parents = np.arange(len(sizes))
    parents[small[best]] = large[best]
    while not np.array_equal(parents, parents[parents]):
        parents = parents[parents]
    return parents
