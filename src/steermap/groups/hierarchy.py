"""Every row's cluster, and the nested groups that are coarser or finer than the clusters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from steermap.groups.communities import contracted, louvain, merging, numbered, renumbered
from steermap.groups.gaps import GapTest
from steermap.groups.rare import rare_groups
from steermap.neighbors.following import followed
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.votes import VOTERS, majority
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array, group_means

_FINER = 3  # Each level below the clusters has this many times the resolution of the last.
_FAINT = 1e-12  # Of an edge that only says which unlinked clusters to merge first.


@dataclass(frozen=True)
class Hierarchy:
    """A node is a spot of the sample or a rare group, and each row follows one node."""

    nodes: Array
    clusters: Array
    graph: sparse.csr_array
    points: Array
    resolution: float

    @classmethod
    def of(cls, test: GapTest) -> "Hierarchy":
        sample, clusters = test.sample, test.spot_clusters
        nodes, points, graph = sample.spots.copy(), sample.smoothed, sample.weights
        if test.is_sampled:
            neighbors = test.space.neighbors(VOTERS)
            nodes = _followed_spots(test, neighbors)
            if rare := rare_groups(test, neighbors, nodes):
                points = np.vstack([points, *(points[nodes[rows]].mean(axis=0) for rows in rare)])
                clusters = np.r_[clusters, clusters.max() + 1 + np.arange(len(rare))]
                graph = sparse.block_diag([graph, sparse.eye_array(len(rare))], "csr")
            for number, rows in enumerate(rare):
                nodes[rows] = len(sample.rows) + number
        # A spot that lies in a rare group has lost its rows.
        used, nodes = np.flatnonzero(np.bincount(nodes)), renumbered(nodes)
        graph = sparse.csr_array(graph[used][:, used] + _FAINT * sparse.eye_array(len(used)))
        return cls(nodes, renumbered(clusters[used]), graph, points[used], test.resolution)

    def cut(self, n_groups: int | None = None) -> Array:
        """Return each row's group, the largest first. By default they are the clusters."""
        n_groups = n_groups or self.clusters.max() + 1
        return next(self.cuts(n_groups, n_groups))[self.nodes]

    def cuts(self, fewest: int, most: int) -> Iterator[Array]:
        """Yield each node's group, the largest first, in ever finer and nested cuts."""
        sizes, parents, pieces = np.bincount(self.nodes), None, self.clusters
        resolution = self.resolution
        while fewest <= most:
            if fewest <= (n_pieces := pieces.max() + 1):
                found = []
                for groups in merging(*self._links(pieces, parents)):
                    if len(groups) <= most:
                        found.append(numbered(groups, n_pieces)[pieces])
                    if len(groups) == fewest:
                        break
                for labels in reversed(found):
                    yield np.argsort(np.argsort(-np.bincount(labels, sizes), kind="stable"))[labels]
                fewest = n_pieces + 1
            if fewest <= most:
                parents, pieces = pieces, louvain(_within(self.graph, pieces), resolution)
                resolution *= _FINER

    def _links(self, pieces: Array, parents: Array | None) -> tuple[sparse.csr_array, Array]:
        """The links along which pieces merge, within any `parents`; and the pieces' volumes."""
        links = contracted(self.graph, pieces)
        volumes = links.sum(axis=1)
        if parents is not None:
            return contracted(_within(self.graph, parents), pieces), volumes
        centres = group_means(self.points, pieces, len(volumes))
        tree = sparse.csr_array(minimum_spanning_tree(cdist(centres, centres) + 1e-6))
        tree.data = _FAINT / tree.data
        return links + (tree + tree.T) * volumes * volumes[:, None] / volumes.sum() ** 2, volumes


def _within(graph: sparse.csr_array, labels: Array) -> sparse.csr_array:
    """The graph without the edges between groups, but for a faint chain through each group."""
    edges, order = graph.tocoo(), np.argsort(labels, kind="stable")
    heads, tails = np.r_[edges.row, order[1:], order[:-1]], np.r_[edges.col, order[:-1], order[1:]]
    weights = np.r_[edges.data, np.full(2 * len(order) - 2, _FAINT)]
    inside = labels[heads] == labels[tails]
    return sparse.csr_array((weights[inside], (heads[inside], tails[inside])), graph.shape)


def _followed_spots(test: GapTest, graph: NeighborGraph) -> Array:
    """Give each row outside the sample a near spot, of the cluster that its neighbours are in."""
    spots = followed(test.space, graph, test.sample.rows)
    clusters = test.spot_clusters.astype(np.int32)[spots]

    def work(start: int, stop: int) -> Array:
        neighbors = graph.indices[start:stop]
        votes = clusters.take(neighbors)
        is_winner = votes == majority(votes)[:, None]
        chosen = neighbors[np.arange(len(votes)), is_winner.argmax(axis=1)]
        return np.where(test.sample.spots[start:stop] < 0, spots[chosen], spots[start:stop])

    return np.concatenate(run_chunks(work, len(spots), 32_768))[test.space.equal_rows()]
