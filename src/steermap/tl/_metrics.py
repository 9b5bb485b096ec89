"""Honour the `metric_kwds` of a scanpy graph, though most estimators take no such parameter."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances

from steermap.runtime.memory import require_memory
from steermap.validation.matrix import Matrix, to_dense

_MINKOWSKI = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
# scanpy passes the keywords to pynndescent on large data, and that has names of its own.
_SCIPYS_NAMES = {"sigma": "V", "vinv": "VI", "wminkowski": "minkowski"}


def without_keywords(matrix: Matrix, metric: Any, keywords: dict[str, Any]) -> tuple[Matrix, Any]:
    """Return a matrix and a metric that give the same distances as `metric` with `keywords`."""
    if callable(metric):
        return matrix, partial(metric, **keywords)
    metric = _SCIPYS_NAMES.get(metric, metric)
    keywords = {_SCIPYS_NAMES.get(name, name): value for name, value in keywords.items()}
    power = np.ravel(keywords.get("p", 2))[0]
    if metric == "minkowski" and keywords.keys() == {"p"} and power in _MINKOWSKI:
        return matrix, _MINKOWSKI[power]
    rows = to_dense(matrix, np.float64)
    if metric == "minkowski" and "w" in keywords and power in (1, 2):
        return rows * np.asarray(keywords["w"]) ** (1 / power), _MINKOWSKI[power]
    if metric == "seuclidean" and "V" in keywords:
        return rows / np.sqrt(keywords["V"]), "euclidean"
    if metric == "mahalanobis" and "VI" in keywords:
        values, vectors = np.linalg.eigh(keywords["VI"])
        return rows @ (vectors * np.sqrt(values.clip(0))), "euclidean"
    require_memory(
        2 * rows.itemsize * len(rows) ** 2,
        f"comparing all pairs of cells under the graph's metric_kwds {sorted(keywords)}",
        "Build the graph without them, or pass another metric.",
    )
    try:
        return pairwise_distances(rows, metric=metric, **keywords), "precomputed"
    except TypeError as error:
        raise ValueError(
            f"the graph's metric {metric!r} does not take its metric_kwds {sorted(keywords)}. "
            "Build the graph without them, or pass another metric."
        ) from error
