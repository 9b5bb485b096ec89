"""How many neighbours an estimator looks at, so that one search can serve several jobs."""

from typing import Any

import numpy as np

from steermap.coupling.affinities import Entropic
from steermap.methods.steermap import SteerMap
from steermap.methods.tsne import TSNE
from steermap.optimize.expanding import REACH


def neighborhood_size(model: Any) -> float | None:
    """The perplexity or `n_neighbors` of an estimator from any library, if it has a valid one."""
    size = getattr(model, "perplexity", None) or getattr(model, "n_neighbors", None)
    return float(size) if isinstance(size, int | float | np.number) and 0 < size < np.inf else None


def neighbors_used(model: Any) -> int:
    """0 for a method that works on all pairs: it must get to refuse large data before a search."""
    size, on_all_pairs = neighborhood_size(model), ("exact", "reference")
    if size is None or not hasattr(model, "metric") or getattr(model, "engine", "") in on_all_pairs:
        return 0
    if isinstance(model, TSNE | SteerMap) and not model._asks_for_classic:
        return Entropic(size, reach=REACH).n_neighbors
    return Entropic(size).n_neighbors if hasattr(model, "perplexity") else int(size)
