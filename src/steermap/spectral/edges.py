"""Neighbour graphs as lists of edges, and bridges between their connected components."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Space
from steermap.runtime.notices import warn
from steermap.runtime.threads import run_tasks
from steermap.validation.matrix import Array, Matrix
from steermap.validation.parameters import check_whole, lowered

# With one bridge each, components would form a chain, whose paths are far too long.
_BRIDGES_PER_COMPONENT = 32
_MAX_PAIRS_SEARCHED = 25_000_000  # All pairs of 5,000 rows. Larger data is sampled.


@dataclass(frozen=True)
class Edges:
    """Edges from `heads` to `tails`. A length of 0, between copies of a row, is an edge too."""

    n_rows: int
    heads: Array
    tails: Array
    lengths: Array

    @classmethod
    def of(cls, graph: NeighborGraph) -> "Edges":
        present = np.isfinite(graph.distances)
        return cls(
            len(present), np.nonzero(present)[0], graph.indices[present], graph.distances[present]
        )

    def __add__(self, other: "Edges") -> "Edges":
        return Edges(
            self.n_rows,
            np.concatenate([self.heads, other.heads]),
            np.concatenate([self.tails, other.tails]),
            np.concatenate([self.lengths, other.lengths]),
        )

    def take(self, chosen: Array) -> "Edges":
        return Edges(self.n_rows, self.heads[chosen], self.tails[chosen], self.lengths[chosen])

    def distinct(self) -> "Edges":
        pairs = self.heads.astype(np.int64) * self.n_rows + self.tails
        return self.take(np.unique(pairs, return_index=True)[1])

    def both_ways(self) -> "Edges":
        """Each linked pair once in each direction."""
        low, high = np.minimum(self.heads, self.tails), np.maximum(self.heads, self.tails)
        upper = Edges(self.n_rows, low, high, self.lengths).distinct()
        return upper + Edges(self.n_rows, upper.tails, upper.heads, upper.lengths)

    def matrix(self, values: Array) -> Matrix:
        ends = self.heads.astype(np.int32), self.tails.astype(np.int32)
        return sparse.csr_array((values, ends), shape=(self.n_rows, self.n_rows))

    def components(self) -> list[Array]:
        """The rows of each connected component."""
        _, membership = csgraph.connected_components(self.matrix(self.lengths + 1), directed=False)
        order = np.argsort(membership, kind="stable")
        return np.split(order, np.cumsum(np.bincount(membership))[:-1])


def nearest(space: Space, n_neighbors: int) -> NeighborGraph:
    """Return the neighbour graph, with `n_neighbors` lowered if there are too few rows."""
    wanted = check_whole("n_neighbors", n_neighbors)
    return space.neighbors(lowered("n_neighbors", wanted, space.n_rows - 1, space.n_rows))


def bridged(edges: Edges, space: Space, rng: np.random.Generator) -> Edges:
    """Return the edges, then the shortest ones that join any components to their nearest."""
    components = edges.components()
    if len(components) > 1:
        warn(
            f"the neighbour graph has {len(components)} connected components, which are bridged "
            "by extra edges. Raise n_neighbors to connect the graph"
        )
        if not space.has_all_pairs:
            return edges + _arbitrary_bridges(edges, components)
    while len(components) > 1:
        order, starts = np.concatenate(components), np.cumsum([0, *map(len, components)])
        search = partial(_bridges, space, order, starts)
        tasks = [
            partial(search, i, _candidates(rows, space, rng)) for i, rows in enumerate(components)
        ]
        edges += Edges(edges.n_rows, *map(np.concatenate, zip(*run_tasks(tasks), strict=True)))
        components = edges.components()
    return edges


def _arbitrary_bridges(edges: Edges, components: list[Array]) -> Edges:
    """Join the first component to the others by long edges, where no distances are known."""
    tails = np.array([rows[0] for rows in components[1:]])
    length = 2 * edges.lengths.max(initial=0) or 1.0
    return Edges(
        edges.n_rows, np.full_like(tails, components[0][0]), tails, np.full(len(tails), length)
    )


def _candidates(rows: Array, space: Space, rng: np.random.Generator) -> Array:
    """Return the rows of a component from which to seek bridges: all, unless the data is large."""
    count = int(np.ceil(len(rows) * _MAX_PAIRS_SEARCHED / space.n_rows**2))
    return rows if count >= len(rows) else rng.choice(rows, count, replace=False)


def _bridges(
    space: Space, order: Array, starts: Array, component: int, candidates: Array
) -> tuple[Array, Array, Array]:
    """Return heads, tails and lengths. Component p is `order[starts[p] : starts[p + 1]]`."""
    distances = space.distances(candidates)
    gaps = distances.min(axis=0)[order]
    by_gap = np.argsort(np.minimum.reduceat(gaps, starts[:-1]), kind="stable")
    nearest = by_gap[by_gap != component][:_BRIDGES_PER_COMPONENT]
    tails = order[[starts[p] + gaps[starts[p] : starts[p + 1]].argmin() for p in nearest]]
    closest = distances[:, tails].argmin(axis=0)
    return candidates[closest], tails, distances[closest, tails]
