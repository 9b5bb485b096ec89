"""`confusion`: the confusion matrix of a nearest-neighbour classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from steermap.indicators.inputs import data_space, nearest_rows, required_labels
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Metric, Space
from steermap.neighbors.votes import VOTERS, draw_tie_breakers, majority
from steermap.runtime.memory import require_memory
from steermap.runtime.threads import run_chunks, using_threads
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import Seed, as_generator, check_whole, lowered

# Optimal leaf ordering takes cubic time, and any leaf order keeps confused classes together.
_MAX_OPTIMALLY_ORDERED = 500


@dataclass(frozen=True, eq=False)
class Confusion:
    """The result of `confusion`: a confusion matrix, with confused classes next to each other.

    Attributes
    ----------
    matrix : ndarray of shape (n_classes, n_classes)
        `matrix[a, b]` counts the rows of `classes[a]` whose neighbours vote for `classes[b]`.
    classes : ndarray of shape (n_classes,)
        The classes, in the order of the matrix's rows and columns.
    accuracy : float
        The share of labelled rows whose neighbours vote for their own class.
    shares : ndarray of shape (n_classes, n_classes)
        The matrix with each row scaled to sum to 1.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> sm.confusion(X, y).shares.sum(axis=1).round(6)
    array([1., 1., 1.])
    """

    matrix: Array
    classes: Array

    @property
    def accuracy(self) -> float:
        """The share of labelled rows whose neighbours vote for their own class."""
        return float(np.trace(self.matrix) / max(self.matrix.sum(), 1))

    @property
    def shares(self) -> Array:
        """The matrix with each row scaled to sum to 1."""
        return self.matrix / np.maximum(self.matrix.sum(axis=1, keepdims=True), 1)


def confusion(
    X: Any,
    y: Any,
    k: int = VOTERS,
    *,
    metric: Metric = "euclidean",
    graph: NeighborGraph | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Confusion:
    """Compute the confusion matrix of a leave-one-out nearest-neighbour classifier.

    Pass the data to see which classes really overlap, or a map to see which overlap in the map.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data or a map; or a matrix of distances if `metric="precomputed"`.
    y : array-like of shape (n_samples,)
        The class of each row. Unlabelled rows (None or NaN) neither vote nor are counted.
    k : int, default=10
        The number of nearest labelled rows that vote on each row.
    metric : str or callable, default="euclidean"
        The distance in the data: a scikit-learn metric, a function of two rows, or "precomputed".
    graph : NeighborGraph, optional
        The nearest neighbours in `X`, if they are already known. This saves the search.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the draw that breaks tied votes.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    Confusion
        With `matrix`, `classes` and `accuracy`. `plot_confusion` draws it.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> result = sm.confusion(X, y)
    >>> result.matrix.shape, result.accuracy > 0.9
    ((3, 3), True)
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


def cast_votes(space: Space, labels: Labels, k: int, rng: np.random.Generator) -> Array:
    """For each labelled row, the class that its k nearest labelled others vote for."""
    known = np.flatnonzero(labels.known)
    graph = nearest_rows(space if len(known) == space.n_rows else space.subset(known), k)
    codes, ties = labels.codes[known], draw_tie_breakers(space.n_rows, rng)[known]
    votes = np.full(space.n_rows, UNLABELLED, dtype=np.int32)

    def work(start: int, stop: int) -> None:
        rows = slice(start, stop)
        classes = codes.take(graph.indices[rows])
        classes[np.isinf(graph.distances[rows])] = UNLABELLED
        votes[known[rows]] = majority(classes, ties[rows])

    run_chunks(work, len(known), 8192)
    return votes


def count_votes(labels: Labels, votes: Array) -> Confusion:
    voted = votes != UNLABELLED
    size = len(labels.classes)
    cells = labels.codes[voted] * np.int64(size) + votes[voted]
    matrix = np.bincount(cells, minlength=size**2).reshape(size, size)
    order = _block_order(Confusion(matrix, labels.classes).shares)
    return Confusion(matrix[np.ix_(order, order)], labels.classes[order])


def _block_order(shares: Array) -> Array:
    """Order the classes by a hierarchical clustering that joins the most confused first."""
    apart = squareform(2 - shares - shares.T, checks=False)
    if len(shares) < 3 or apart.min() == 2:
        return np.arange(len(shares))
    optimal = len(shares) <= _MAX_OPTIMALLY_ORDERED
    return hierarchy.leaves_list(hierarchy.linkage(apart, "average", optimal_ordering=optimal))
