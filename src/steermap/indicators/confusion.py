"""`confusion`: which classes are taken for which."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from steermap.indicators.subject import data_space, required_labels
from steermap.indicators.votes import cast_votes
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.votes import VOTERS
from steermap.runtime.memory import require_memory
from steermap.runtime.threads import using_threads
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import Seed, as_generator, check_whole, lowered

# The best order of a tree's leaves takes cubic time; any order keeps the blocks together.
_MOST_FINELY_ORDERED = 500


@dataclass(frozen=True, eq=False)
class Confusion:
    """`matrix[a, b]` counts the rows of `classes[a]` whose neighbours vote for `classes[b]`.

    Classes that are taken for each other stand side by side.
    """

    matrix: Array
    classes: Array

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.matrix) / max(self.matrix.sum(), 1))

    @property
    def shares(self) -> Array:
        """The matrix with each row summing to 1."""
        return self.matrix / np.maximum(self.matrix.sum(axis=1, keepdims=True), 1)


def confusion(
    X: Any,
    y: Any,
    k: int = VOTERS,
    *,
    metric: Any = "euclidean",
    graph: NeighborGraph | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Confusion:
    """Let the `k` nearest other labelled rows vote on each labelled row, and count the results.

    Pass the data as X to see which classes truly overlap, or a map to see which overlap there.
    A tied vote is drawn at random. The other arguments are those of `assess`.
    """
    with using_threads(n_jobs):
        space = data_space(X, metric, graph)
        labels = required_labels(y, space.n_rows, "confusion")
        n_classes = len(labels.classes)
        require_memory(
            40 * n_classes**2,
            f"a confusion matrix of {n_classes:,} classes",
            "Check that y holds classes, not measurements or names of rows.",
        )
        n_known = int(labels.known.sum())
        k = lowered("k", check_whole("k", k), n_known - 1, n_known)
        return count_votes(labels, cast_votes(space, labels, k, as_generator(random_state)))


def count_votes(labels: Labels, votes: Array) -> Confusion:
    voted = votes != UNLABELLED
    matrix = np.zeros((len(labels.classes),) * 2, dtype=np.int64)
    np.add.at(matrix, (labels.codes[voted], votes[voted]), 1)
    order = _block_order(Confusion(matrix, labels.classes).shares)
    return Confusion(matrix[np.ix_(order, order)], labels.classes[order])


def _block_order(shares: Array) -> Array:
    """The leaves of a tree that joins the most confused classes first."""
    apart = squareform(2 - shares - shares.T, checks=False)
    if len(shares) < 3 or apart.min() == 2:
        return np.arange(len(shares))
    finely = len(shares) <= _MOST_FINELY_ORDERED
    return hierarchy.leaves_list(hierarchy.linkage(apart, "average", optimal_ordering=finely))
