"""How far the long distances of a map can be believed."""

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.stats import kendalltau

from steermap.neighbors.space import Space
from steermap.validation.matrix import Array

_COMPARED_ROWS = 400


def distance_agreement(space: Space, positions: Array, clusters: Array) -> float | None:
    """Return how often the map and the data agree on which of two distances is the longer.

    The distances are between rows of different clusters, or between any rows if there is one
    cluster. A random map scores 0.5. There is no score for a graph, or if all distances are equal.
    """
    if not space.has_all_pairs:
        return None
    rows = space.distinct_rows()[:_COMPARED_ROWS]
    in_data = squareform(space.subset(rows).distances(slice(None)), checks=False)
    in_map = pdist(positions[rows] / (np.abs(positions[rows]).max() or 1))
    if (is_between := pdist(clusters[rows, None]) > 0).any():
        in_data, in_map = in_data[is_between], in_map[is_between]
    tau = kendalltau(in_data, in_map).statistic if len(in_data) > 1 else np.nan
    return None if np.isnan(tau) else float(1 + tau) / 2


def distance_verdict(agreement: float) -> str:
    """Say how far such distances can be believed."""
    if agreement >= 0.9:
        return "can be believed"
    return "are a rough guide" if agreement >= 0.7 else "mean little"
