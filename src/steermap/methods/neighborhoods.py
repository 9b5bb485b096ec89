"""How many neighbours an estimator needs, so that several fits can share one search."""

from typing import Any

import numpy as np

from steermap.coupling.affinities import Entropic
from steermap.methods.steermap import SteerMap
from steermap.methods.tsne import TSNE


def neighborhood_size(model: Any) -> float | None:
    """Return the perplexity or `n_neighbors` of any library's estimator, if it has a valid one."""
    size = getattr(model, "perplexity", None) or getattr(model, "n_neighbors", None)
    return float(size) if isinstance(size, int | float | np.number) and 0 < size < np.inf else None


def neighbors_used(model: Any, n_rows: int) -> int:
    """Return how many neighbours of each row a fit needs.

    It is 0 for a method that works on all pairs, so that it can refuse large data before a search.
    """
    size, on_all_pairs = neighborhood_size(model), ("exact", "reference")
    if size is None or not hasattr(model, "metric") or getattr(model, "engine", "") in on_all_pairs:
        return 0
    if isinstance(model, TSNE | SteerMap) and not model._asks_for_classic:
        return Entropic(size).narrowed(n_rows).n_neighbors
    return Entropic(size).n_neighbors if hasattr(model, "perplexity") else int(size)
