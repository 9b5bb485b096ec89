"""Every row's cluster, and the nested groups that are coarser or finer than the clusters."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from steermap.groups.communities import agglomerated, contracted, louvain, renumbered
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
        n_clusters = self.clusters.max() + 1
        n_groups = n_groups or n_clusters
        labels = self._coarser(n_groups) if n_groups <= n_clusters else self._finer(n_groups)
        by_size = np.argsort(-np.bincount(labels[self.nodes]), kind="stable")
        return np.asarray(np.argsort(by_size)[labels][self.nodes])

    def _coarser(self, n_groups: int) -> Array:
        links = contracted(self.graph, self.clusters)
        centres, volumes = (
            group_means(self.points, self.clusters, links.shape[0]),
            links.sum(axis=1),
        )
        tree = sparse.csr_array(minimum_spanning_tree(cdist(centres, centres) + 1e-6))
        tree.data = _FAINT / tree.data
        faint = (tree + tree.T) * volumes * volumes[:, None] / volumes.sum() ** 2
        return np.asarray(agglomerated(links + faint, n_groups, volumes=volumes)[self.clusters])

    def _finer(self, n_groups: int) -> Array:
        """Cut the groups into pieces until there are enough, and merge those of the last cut."""
        parents = pieces = self.clusters
        resolution = self.resolution
        while pieces.max() + 1 < n_groups:
            parents, pieces = pieces, louvain(_within(self.graph, pieces), resolution)
            resolution *= _FINER
        links, volumes = (contracted(g, pieces) for g in (_within(self.graph, parents), self.graph))
        return np.asarray(agglomerated(links, n_groups, volumes=volumes.sum(axis=1))[pieces])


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
