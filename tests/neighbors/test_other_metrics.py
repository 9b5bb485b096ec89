import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

import steermap as sm
from steermap.neighbors import dense, search
from steermap.neighbors.search import make_space


@pytest.fixture(autouse=True)
def compiled(monkeypatch):
    monkeypatch.setattr(search, "COMPILED_ROWS", 0)


def reference(queries, X, metric):
    if metric == "jaccard":
        queries, X = queries != 0, X != 0
    return cdist(queries, X, metric)


@pytest.mark.parametrize("n_values", [1, 2, 11])
@pytest.mark.parametrize("metric", ["cityblock", "hamming", "jaccard"])
def test_distances_and_neighbours_match_scipy(metric, n_values):
    rng = np.random.default_rng(0)
    X = rng.integers(n_values, size=(300, 70)) * 0.5
    X[:2] = 0
    expected, space = reference(X, X, metric), make_space(X, metric)
    assert_allclose(space.distances(slice(None)), expected, atol=1e-12)
    graph = space.neighbors(12)
    nearest = graph.indices
    assert all(len({row, *others}) == 13 for row, others in enumerate(nearest.tolist()))
    assert_allclose(graph.distances, np.sort(expected)[:, 1:13], atol=1e-12)
    assert_allclose(graph.distances, np.take_along_axis(expected, nearest, 1), atol=1e-12)
    assert_allclose(space.pair_distances(nearest), graph.distances, atol=1e-12)
    assert_allclose(space.subset(np.arange(9)).distances(np.arange(9)), expected[:9, :9])

    new = rng.integers(-2, 2 * n_values + 2, size=(20, 70)) * 0.25  # With values never seen.
    expected = reference(new, X, metric)
    assert_allclose(space.distances_from(new), expected, atol=1e-12)
    assert_allclose(space.search(new, 5)[1], np.sort(expected)[:, :5], atol=1e-12)


def test_large_manhattan_data_is_searched_through_lists(monkeypatch):
    monkeypatch.setattr(dense, "EXACT_ROWS", 100)
    X = np.random.default_rng(0).normal(size=(1500, 10)) + 1e9
    graph, expected = sm.neighbor_graph(X, 15, metric="manhattan"), cdist(X, X, "cityblock")
    found = np.take_along_axis(expected, graph.indices, 1)
    assert_allclose(graph.distances, found, rtol=1e-5)
    assert 0.95 < (found <= np.sort(expected)[:, [15]]).mean() < 1
