"""The scores that the benchmarks' tables give for a map."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from benchmarks.harness import Row


def quality(X: Any, Z: Any, y: Any, metric: str = "euclidean") -> Row:
    import steermap as sm

    size = None if X.shape[0] <= 10_000 else 5000 if X.shape[0] <= 100_000 else 1000
    q = sm.assess(X, Z, y, metric=metric, sample_size=size)
    return {
        "T": q.trustworthiness,
        "C": q.continuity,
        "T between": q.between_class_trustworthiness,
        "C within": q.within_class_continuity,
        "recall": q.recall,
        "kNN gain": q.knn_gain,
        "accuracy": q.knn_accuracy,
        "in the data": q.data_knn_accuracy,
    }


def torn_classes(Z: Any, y: Any) -> int:
    """How many classes lie in two or more separate parts that each hold a fifth of their rows."""
    import steermap as sm

    links, torn = sm.neighbor_graph(Z, 15).to_sparse(), 0
    for name in np.unique(y):
        rows = np.flatnonzero(y == name)
        parts = connected_components(links[rows][:, rows], directed=False)[1]
        torn += np.sum(np.bincount(parts) >= len(rows) / 5) > 1
    return int(torn)
