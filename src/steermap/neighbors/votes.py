"""What a row's nearest neighbours predict: its class by majority vote, or its value by their mean.

The kNN gain, which compares the neighbours' classes in a map and in the data, is here too.
"""

import numpy as np

from steermap.neighbors.graph import NeighborGraph
from steermap.runtime.jit import compiled, inline
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array
from steermap.validation.targets import Target

# The k of every kNN prediction: enough to outvote a few wrong labels, and few enough to be local.
VOTERS = 10


def majority(votes: Array, tie_breakers: Array | None = None) -> Array:
    """Return the most frequent class in each row of `votes`, whose columns run from near to far.

    A tie goes to the nearest neighbour's class, so that the result depends on that row alone.
    Scores pass `tie_breakers`, one uniform number in [0, 1) per row, to draw among the tied classes
    instead: equally distant rows are listed by row number, which would favour the first classes.
    """
    winners = votes[:, 0].copy()
    # Most rows need no count, as over half of their votes agree with the first.
    n_agreeing = np.count_nonzero(votes == winners[:, None], axis=1)
    unclear = np.flatnonzero((2 * n_agreeing <= votes.shape[1]) | (winners == UNLABELLED))
    if tie_breakers is None:
        votes, tie_breakers = votes[unclear], np.zeros(len(unclear))
    else:
        votes, tie_breakers = np.sort(votes[unclear], axis=1), tie_breakers[unclear]
    support = np.zeros(votes.shape, dtype=np.int32)
    for column in votes.T:
        support += votes == column[:, None]
    support[votes == UNLABELLED] = 0
    # Tied classes have equally many votes, so a fair draw of a vote is a fair draw of a class.
    leading = np.cumsum(support == support.max(axis=1, keepdims=True), axis=1, dtype=np.int32)
    drawn = np.argmax(leading > (tie_breakers * leading[:, -1])[:, None], axis=1)
    winners[unclear] = votes[np.arange(len(votes)), drawn]
    return winners


def draw_tie_breakers(n_rows: int, rng: np.random.Generator) -> Array:
    """Use a child generator, or labels drawn from the same seed would win or lose every tie."""
    return rng.spawn(1)[0].random(n_rows)


def prediction_score(target: Target, rows: Array, neighbors: Array) -> float:
    """Return the accuracy, or R², with which `neighbors` predict `rows`. -1 is no neighbour."""
    neighbors = neighbors[:, :VOTERS]
    present = neighbors >= 0
    if isinstance(target, Labels):
        votes = np.where(present, target.codes[neighbors], UNLABELLED)
        tie_breakers = draw_tie_breakers(len(rows), np.random.default_rng(0))
        return float(np.mean(majority(votes, tie_breakers) == target.codes[rows]))
    values = target.standardized()
    means = np.where(present, values[neighbors], 0).sum(axis=1) / np.maximum(present.sum(axis=1), 1)
    return float(1 - np.mean((means - values[rows]) ** 2))


def knn_gain(labels: Labels, in_data: NeighborGraph, in_map: NeighborGraph) -> float:
    """Return the mean kNN gain over all the neighbours in two graphs, or 0 if no row has one."""
    n_rows, k = len(labels.codes), max(in_data.n_neighbors, in_map.n_neighbors)
    # A missing neighbour points at one extra row, which is unlabelled.
    codes = np.append(labels.codes, np.int32(UNLABELLED))
    neighbors = np.full((2, n_rows, k), n_rows, dtype=np.int32)
    for padded, graph in zip(neighbors, (in_data, in_map), strict=True):
        found = np.isfinite(graph.distances)
        padded[:, : graph.n_neighbors] = np.where(found, graph.indices, n_rows)
    gains = np.empty((n_rows, 1))
    _knn_gains(codes, neighbors[0], neighbors[1], np.array([k]), gains)
    return 0.0 if np.isnan(gains).all() else float(np.nanmean(gains))


@compiled
def _knn_gains(codes: Array, in_data: Array, in_map: Array, sizes: Array, gains: Array) -> None:
    for i in range(len(gains)):
        row_knn_gains(codes[i], codes, in_data[i], in_map[i], sizes, gains[i])


@inline
def row_knn_gains(
    own: int, codes: Array, in_data: Array, in_map: Array, sizes: Array, gains: Array
) -> None:
    """Write one row's kNN gain at each of the increasing `sizes` (de Bodt et al., 2019).

    It is the share of the row's class among its labelled neighbours in the map, minus that in the
    data. It is NaN for an unlabelled row, and for one without a labelled neighbour.
    """
    data_same = data_known = map_same = map_known = k = 0
    for slot in range(len(sizes)):
        while own != UNLABELLED and k < sizes[slot]:
            data_same += int(codes[in_data[k]] == own)
            data_known += int(codes[in_data[k]] != UNLABELLED)
            map_same += int(codes[in_map[k]] == own)
            map_known += int(codes[in_map[k]] != UNLABELLED)
            k += 1
        gains[slot] = map_same / map_known - data_same / data_known
