import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

import steermap as sm
from steermap.neighbors.search import make_space
from steermap.spectral import edges as edges_module
from steermap.spectral.edges import Edges, bridged
from steermap.spectral.geodesics import geodesics

GRAPH_METHODS = [sm.Isomap, sm.SupervisedIsomap, sm.LaplacianEigenmaps, sm.DiffusionMap, sm.LLE]


def joined(X, k):
    space = make_space(X)
    with pytest.warns(UserWarning, match="bridged"):
        return bridged(Edges.of(space.neighbors(k)), space, np.random.default_rng(0))


def test_paths_cross_bridges_at_the_closest_rows_and_copies_at_no_cost():
    X = np.array([0.0, 0, 1, 10, 11, 11, 30, 32])[:, None]
    np.testing.assert_allclose(geodesics(joined(X, 1), np.arange(8)), cdist(X, X))


def test_groups_of_components_are_bridged_in_further_rounds(monkeypatch):
    monkeypatch.setattr(edges_module, "_BRIDGES_PER_COMPONENT", 1)
    monkeypatch.setattr(edges_module, "_MAX_PAIRS_SEARCHED", 1)
    X = np.array([0.0, 1, 10, 11, 100, 101, 110, 111])[:, None]
    assert len(joined(X, 1).components()) == 1


@pytest.mark.parametrize("method", GRAPH_METHODS)
@pytest.mark.parametrize("n_rows", [90, 600])
def test_far_blobs_are_bridged_and_stay_apart(method, n_rows):
    X, y = make_blobs(n_rows, centers=100 * np.eye(3), random_state=0)
    with pytest.warns(UserWarning, match="3 connected components.*bridged"):
        Z = method(n_neighbors=6).fit_transform(X, y)
    centres = np.array([Z[y == blob].mean(axis=0) for blob in range(3)])
    assert np.array_equal(cdist(Z, centres).argmin(axis=1), y)


@pytest.mark.parametrize("method", [sm.Isomap, sm.LaplacianEigenmaps, sm.DiffusionMap])
def test_a_bare_graph_that_falls_apart_is_bridged_too(method):
    X, y = make_blobs(60, centers=100 * np.eye(2), random_state=0)
    graph = sm.neighbor_graph(X, 8).to_sparse()
    with pytest.warns(UserWarning, match="2 connected components.*bridged"):
        Z = method(metric="precomputed").fit_transform(graph)
    assert abs(np.corrcoef(Z[:, 0], y)[0, 1]) > 0.9
