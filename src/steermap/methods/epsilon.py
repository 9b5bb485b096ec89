"""How hard ClassNeRV may steer before it parts classes that the data does not."""

from collections.abc import Callable

import numpy as np

from steermap.neighbors.dense import DenseSpace
from steermap.neighbors.space import Space
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

_LADDER = (1.0, 0.8, 0.6, 0.4, 0.2, 0.1)  # Shares of the largest ε.
# A kNN gain on shuffled labels above this shows as patches of colour in the map.
MOST_INNOCENT_GAIN = 0.03
_NEIGHBORS = 30


def safe_epsilon(labels: Labels, kernel: str) -> float:
    """The empirical rule, for τ = ½. The larger a class, the more crowding a split relieves."""
    largest_share = labels.counts.max() / labels.known.sum()
    if kernel == "student":  # Its tails let classes push each other from afar, so less is safe.
        return float(min(0.2, 0.04 / np.sqrt(largest_share)))
    ceiling = 0.4 - 0.05 * max(0, np.log10(len(labels.codes) / 10_000))  # More rows crowd more.
    return float(min(ceiling, 0.05 / largest_share))


def calibrated_epsilon(
    fit: Callable[[float, Labels], Array],
    most: float,
    space: Space,
    labels: Labels,
    rng: np.random.Generator,
) -> float:
    """The largest ε on the ladder at which `fit` leaves shuffled labels mixed, on all the rows."""
    shuffled = labels.shuffled(rng)
    k = max(1, min(_NEIGHBORS, space.n_rows // 4))
    in_data = _same_class_share(space, shuffled, k)
    for share in _LADDER:
        on_map = _same_class_share(
            DenseSpace(fit(share * most, shuffled), "euclidean"), shuffled, k
        )
        if on_map - in_data <= MOST_INNOCENT_GAIN:
            return share * most
    return 0.0


def _same_class_share(space: Space, labels: Labels, k: int) -> float:
    graph = space.neighbors(k)
    counted = labels.known[:, None] & labels.known[graph.indices] & np.isfinite(graph.distances)
    same = labels.codes[graph.indices] == labels.codes[:, None]
    return float(np.sum(same & counted) / max(1, counted.sum()))
