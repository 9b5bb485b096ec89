import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs

import steermap as sm
from steermap.neighbors import dense as dense_module
from steermap.neighbors import sparse as sparse_module
from steermap.neighbors.search import make_space
from steermap.validation.matrix import as_matrix


def brute_force(distances, k):
    distances = distances + np.diag(np.full(len(distances), np.inf))
    indices = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return indices, np.take_along_axis(distances, indices, 1)


def recall(found, true):
    return np.mean([np.isin(a, b).mean() for a, b in zip(true, found, strict=True)])


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock", "correlation", "chebyshev"])
def test_distances_and_neighbours_match_scipy(metric, store):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 21)) * (rng.random((300, 21)) < 0.7)
    expected = cdist(X, X, metric)
    space = make_space(as_matrix(store(X)), metric)
    graph = space.neighbors(12)
    assert_allclose(space.distances(np.arange(300)), expected, atol=1e-12)
    assert_allclose(graph.distances, brute_force(expected, 12)[1], rtol=1e-5)
    assert_allclose(np.take_along_axis(expected, graph.indices, 1), graph.distances, rtol=1e-5)
    assert_allclose(space.pair_distances(graph.indices), graph.distances, rtol=1e-5)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("k", [1, 15, 399])
def test_among_ties_no_row_is_its_own_neighbour_or_listed_twice(k, store):
    X = np.random.default_rng(0).integers(2, size=(400, 3)).astype(float)
    found, distances = sm.neighbor_graph(store(X), k).indices, cdist(X, X)
    assert_array_equal(np.take_along_axis(distances, found, 1), brute_force(distances, k)[1])
    assert all(len({row, *others}) == k + 1 for row, others in enumerate(found.tolist()))


@pytest.mark.parametrize(("scale", "offset"), [(1e-120, 0), (1e120, 0), (1, 1e9)])
def test_odd_units_and_offsets_change_nothing(scale, offset):
    X = np.random.default_rng(0).normal(size=(200, 8))
    plain, odd = sm.neighbor_graph(X, 5), sm.neighbor_graph(X * scale + offset, 5)
    assert_allclose(odd.distances, plain.distances * scale, rtol=1e-5)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["cosine", "jaccard"])
def test_empty_rows_are_0_from_each_other_and_1_from_the_rest(metric, store):
    X = store(np.array([[0, 0, 0], [0, 0, 0], [1.0, 1, 0], [1, 0, 0]]))
    distances = make_space(as_matrix(X), metric).distances(np.arange(4))
    assert_allclose(distances[0], [0, 0, 1, 1])
    assert distances[2, 3] == pytest.approx(0.5 if metric == "jaccard" else 1 - 0.5**0.5)


@pytest.mark.parametrize(
    "X", [load_digits().data, np.random.default_rng(0).normal(size=(1500, 40))]
)
def test_approximate_search_widens_to_its_recall_whatever_the_batch_or_threads(X, monkeypatch):
    monkeypatch.setattr(dense_module, "EXACT_ROWS", 100)
    graph = sm.neighbor_graph(X, 15, n_jobs=2)
    assert 0.95 < recall(graph.indices, brute_force(cdist(X, X), 15)[0]) < 1
    assert_array_equal(graph.indices, sm.neighbor_graph(X, 15, n_jobs=1).indices)
    space = make_space(X)
    for together, alone in zip(
        space.search(X + 0.1, 9), space.search(X[7:8] + 0.1, 9), strict=True
    ):
        assert_array_equal(together[7:8], alone)


def test_lists_too_short_for_k_are_made_up(monkeypatch):
    monkeypatch.setattr(dense_module, "EXACT_ROWS", 100)
    X = np.r_[np.zeros((1000, 3)), np.random.default_rng(0).normal(size=(10, 3)) * 100]
    assert np.isfinite(sm.neighbor_graph(X, 30).distances).all()


def test_large_sparse_data_is_searched_through_a_sketch(monkeypatch):
    monkeypatch.setattr(sparse_module, "EXACT_OPERATIONS", 0)
    X = np.maximum(make_blobs(600, 300, centers=12, random_state=0)[0] - 6, 0)
    graph = sm.neighbor_graph(sparse.csr_array(X), 10, metric="cosine")
    assert recall(graph.indices, brute_force(cdist(X, X, "cosine"), 10)[0]) > 0.88


def test_a_foreign_graph_is_sorted_and_keeps_stored_zeros():
    stored = sparse.csr_array(([2.0, 0.0, 0.0, 0.0, 3.0], [1, 2, 1, 0, 0], [0, 2, 4, 5]), (3, 3))
    graph = sm.NeighborGraph.from_sparse(stored)
    assert_array_equal(graph.indices, [[2, 1], [0, 1], [0, 2]])
    assert_array_equal(graph.distances, [[0, 2], [0, np.inf], [3, np.inf]])
    assert graph.to_sparse().nnz == 4


@pytest.mark.parametrize(
    ("indices", "distances"),
    [([[1], [2]], [[1], [1]]), ([[1], [0]], [[-1], [1]]), ([[1], [0]], [[1, 1]]), ([[1.5]], [[1]])],
)
def test_a_broken_graph_is_refused(indices, distances):
    with pytest.raises(ValueError, match="must"):
        sm.NeighborGraph(indices, distances)


def test_equal_rows_are_found_in_any_storage():
    X = np.array([[0.0, 1], [1, 0], [-0.0, 1], [0, 0]])
    for store in np.asarray, np.float32, sparse.csr_array:
        space = make_space(as_matrix(store(X)))
        assert_array_equal(space.equal_rows(), [0, 1, 0, 3])
        assert_array_equal(space.equal_rows(np.array([[1.0, 0], [1, 1]])), [1, -1])
