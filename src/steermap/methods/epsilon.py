"""The largest ε at which ClassNeRV does not separate classes that are mixed in the data."""

from collections.abc import Callable

import numpy as np

from steermap.neighbors.dense import DenseSpace
from steermap.neighbors.space import Space
from steermap.neighbors.votes import knn_gain
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

_CANDIDATES = (1.0, 0.8, 0.6, 0.4, 0.2, 0.1)  # Shares of the limit. Each costs one fit.
# A kNN gain on shuffled labels above this shows as patches of colour in the map.
MAX_SHUFFLED_GAIN = 0.03
_NEIGHBORS = 30  # The default of `shuffle_test`, so that both measure the same gain.


def safe_epsilon(labels: Labels, kernel: str) -> float:
    """The empirical rule, for τ = ½. The larger a class, the more crowding a split relieves."""
    largest_share = labels.counts.max() / labels.known.sum()
    if kernel == "student":  # Its tails let classes push each other from afar, so less is safe.
        return float(min(0.2, 0.04 / np.sqrt(largest_share)))
    ceiling = 0.4 - 0.05 * max(0, np.log10(len(labels.codes) / 10_000))  # More rows crowd more.
    return float(min(ceiling, 0.05 / largest_share))


def calibrated_epsilon(
    fit: Callable[[float, Labels], Array],
    limit: float,
    space: Space,
    labels: Labels,
    rng: np.random.Generator,
) -> float:
    """Return the largest candidate ε at which `fit` leaves shuffled labels mixed."""
    shuffled = labels.shuffled(rng)
    k = max(1, min(_NEIGHBORS, space.n_rows // 4))
    in_data = space.neighbors(k)
    for share in _CANDIDATES:
        in_map = DenseSpace(fit(share * limit, shuffled), "euclidean").neighbors(k)
        if knn_gain(shuffled, in_data, in_map) <= MAX_SHUFFLED_GAIN:
            return share * limit
    return 0.0
