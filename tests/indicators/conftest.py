"""The indicators as their formulas read, on full matrices."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist


def _ranks(points):
    distances = cdist(points, points)
    np.fill_diagonal(distances, -1)
    return distances.argsort(axis=1, kind="stable").argsort(axis=1)


def _by_formula(X, Z, y, sizes):
    n, data_rank, map_rank = len(X), _ranks(X), _ranks(Z)
    known = (y[:, None] >= 0) & (y >= 0)
    same = known & (y[:, None] == y)
    for k in sizes:
        in_data, in_map = (data_rank > 0) & (data_rank <= k), (map_rank > 0) & (map_rank <= k)
        worst = n * k * (2 * n - 3 * k - 1) / 2 if k < n / 2 else n * (n - k) * (n - k - 1) / 2
        false = in_map * np.maximum(0, data_rank - k)
        missed = in_data * np.maximum(0, map_rank - k)
        recall = (in_data & in_map).sum() / (n * k)
        with np.errstate(invalid="ignore"):
            shares = [(near & same).sum(1) / (near & known).sum(1) for near in (in_map, in_data)]
        yield {
            "trustworthiness": 1 - false.sum() / worst,
            "continuity": 1 - missed.sum() / worst,
            "between_class_trustworthiness": 1 - false[known & ~same].sum() / worst,
            "within_class_continuity": 1 - missed[same].sum() / worst,
            "recall": recall,
            "r_nx": ((n - 1) * recall - k) / (n - 1 - k),
            "knn_gain": np.nanmean(shares[0] - shares[1]),
        }


@pytest.fixture(scope="session")
def by_formula():
    return lambda *arguments: list(_by_formula(*arguments))
