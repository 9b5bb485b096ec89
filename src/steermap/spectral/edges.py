"""Neighbour graphs as lists of edges, and bridges for those that fall apart."""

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

_BRIDGES_A_PIECE = 32
_PAIRS_SEARCHED = 25_000_000


@dataclass(frozen=True)
class Edges:
    """Edges from `heads` to `tails`. A length of 0, between copies of a row, is an edge too."""

    n_rows: int
    heads: Array
    tails: Array
    lengths: Array

    @classmethod
    def of(cls, graph: NeighborGraph) -> "Edges":
        real = np.isfinite(graph.distances)
        return cls(len(real), np.nonzero(real)[0], graph.indices[real], graph.distances[real])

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

    def pieces(self) -> list[Array]:
        """The rows of each connected component."""
        _, piece_of = csgraph.connected_components(self.matrix(self.lengths + 1), directed=False)
        order = np.argsort(piece_of, kind="stable")
        return np.split(order, np.cumsum(np.bincount(piece_of))[:-1])


def nearest(space: Space, n_neighbors: int) -> NeighborGraph:
    """The graph that the parameter `n_neighbors` asks for, as far as there are rows for it."""
    wanted = check_whole("n_neighbors", n_neighbors)
    return space.neighbors(lowered("n_neighbors", wanted, space.n_rows - 1, space.n_rows))


def bridged(edges: Edges, space: Space, rng: np.random.Generator) -> Edges:
    """The edges, followed by bridges from each piece, if there are several, to the nearest ones."""
    pieces = edges.pieces()
    if len(pieces) > 1:
        warn(
            f"the neighbour graph falls into {len(pieces)} pieces, which are bridged. "
            "Raise n_neighbors to join them by real neighbours"
        )
        if not space.has_all_pairs:
            return edges + _blind_bridges(edges, pieces)
    while len(pieces) > 1:
        order, starts = np.concatenate(pieces), np.cumsum([0, *map(len, pieces)])
        search = partial(_bridges, space, order, starts)
        tasks = [partial(search, i, _probes(rows, space, rng)) for i, rows in enumerate(pieces)]
        edges += Edges(edges.n_rows, *map(np.concatenate, zip(*run_tasks(tasks), strict=True)))
        pieces = edges.pieces()
    return edges


def _blind_bridges(edges: Edges, pieces: list[Array]) -> Edges:
    """Long bridges from the first piece to the others, for data that is nothing but a graph."""
    tails = np.array([rows[0] for rows in pieces[1:]])
    length = 2 * edges.lengths.max(initial=0) or 1.0
    return Edges(
        edges.n_rows, np.full_like(tails, pieces[0][0]), tails, np.full(len(tails), length)
    )


def _probes(rows: Array, space: Space, rng: np.random.Generator) -> Array:
    """The rows of a piece from which bridges are sought: all, unless the data is large."""
    count = int(np.ceil(len(rows) * _PAIRS_SEARCHED / space.n_rows**2))
    return rows if count >= len(rows) else rng.choice(rows, count, replace=False)


def _bridges(
    space: Space, order: Array, starts: Array, piece: int, probes: Array
) -> tuple[Array, Array, Array]:
    """Heads, tails and lengths. `order[starts[p] : starts[p + 1]]` are the rows of piece p."""
    distances = space.distances(probes)
    reach = distances.min(axis=0)[order]
    by_gap = np.argsort(np.minimum.reduceat(reach, starts[:-1]), kind="stable")
    nearest = by_gap[by_gap != piece][:_BRIDGES_A_PIECE]
    tails = order[[starts[p] + reach[starts[p] : starts[p + 1]].argmin() for p in nearest]]
    closest = distances[:, tails].argmin(axis=0)
    return probes[closest], tails, distances[closest, tails]
