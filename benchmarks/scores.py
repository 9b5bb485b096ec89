"""The scores that the benchmarks' tables give for a map."""

from typing import Any

from benchmarks.harness import Row


def quality(X: Any, Z: Any, y: Any) -> Row:
    import steermap as sm

    size = None if X.shape[0] <= 10_000 else 5000 if X.shape[0] <= 100_000 else 1000
    q = sm.assess(X, Z, y, sample_size=size)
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
