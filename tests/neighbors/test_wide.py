import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import steermap as sm
from steermap.neighbors import dense, index, wide
from steermap.neighbors.links import links_both_ways
from steermap.neighbors.quantized import QuantizedCells, quantize
from steermap.neighbors.search import make_space


@pytest.fixture(autouse=True)
def approximate(monkeypatch):
    monkeypatch.setattr(dense, "EXACT_ROWS", 10)


@pytest.fixture(params=["links", "cells"])
def route(request, monkeypatch):
    """Small data would never choose links, which the test then checks were followed."""
    monkeypatch.setattr(wide, "_LINK_COST", 0)
    monkeypatch.setattr(wide, "_SETUP_COST", 0 if request.param == "links" else 10**6)
    calls, follow = [], wide.follow_links
    monkeypatch.setattr(wide, "follow_links", lambda *given: calls.append(1) or follow(*given))
    yield
    assert bool(calls) == (request.param == "links")


def embeddings(n_rows=1500, rank=12):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, rank)) @ rng.normal(size=(rank, 131))


def recalls(X, graph, metric="euclidean"):
    """Each row's, once the graph's distances are checked. A tie with the last counts as found."""
    distances = cdist(X, X, metric)
    np.fill_diagonal(distances, np.inf)
    found = np.take_along_axis(distances, graph.indices, 1)
    assert_allclose(graph.distances, found, rtol=1e-3, atol=1e-9)
    assert (np.diff(graph.distances) >= 0).all()
    assert (np.diff(np.sort(graph.indices)) > 0).all()
    return (found <= np.sort(distances)[:, [graph.n_neighbors - 1]] + 1e-9).mean(axis=1)


def test_rounded_cells_give_the_distances_of_the_rounded_rows():
    rows = quantize(embeddings(70).astype(np.float32), np.zeros(131, np.float32))
    rounded = rows.codes * rows.sizes[:, :1].astype(float)
    assert_allclose(rounded[:, :131], embeddings(70), atol=rows.sizes[:, 0].max() * 0.51)
    indices, squares = QuantizedCells(rows).search(rows[:7], 70)
    expected = np.take_along_axis(cdist(rounded[:7], rounded, "sqeuclidean"), indices, 1)
    assert_allclose(squares, expected, atol=0.01)


def test_links_lead_back_to_the_rows_that_rank_a_row_highest():
    links = links_both_ways(np.array([[1], [2], [1], [0], [0]], np.int32))
    assert_array_equal(links, [[1, 3], [2, 0], [1, 2], [0, 3], [0, 4]])


@pytest.mark.parametrize(("metric", "k"), [("euclidean", 5), ("euclidean", 60), ("cosine", 15)])
def test_the_graph_reaches_its_recall_on_any_number_of_threads(metric, k, route):
    X = embeddings()
    graph, again = (sm.neighbor_graph(X, k, metric=metric, n_jobs=jobs) for jobs in (1, 3))
    assert recalls(X, graph, metric).mean() > 0.93
    assert_array_equal(graph.indices, again.indices)
    assert_array_equal(graph.distances, again.distances)


def test_offsets_outliers_copies_and_tight_clusters_keep_their_neighbours(route):
    X = embeddings()
    X[:40] = X[40]
    X[100:200] = X[100:200] * 0.05 + 50
    X[-1] *= 1e8
    found = recalls(X + 1e7, sm.neighbor_graph(X + 1e7, 10))
    assert min(found.mean(), found[:40].mean(), found[100:200].mean()) > 0.93


def test_a_column_that_dwarfs_the_others_does_not_hide_them():
    X = embeddings()
    X[:, 0] = np.arange(len(X)) % 3 * 1e5
    assert recalls(X, sm.neighbor_graph(X, 10)).mean() > 0.93


def test_a_new_row_gets_the_same_neighbours_in_any_batch_and_after_any_graph():
    X, new = np.split(embeddings(), [1300])
    fresh, used = make_space(X), make_space(X)
    used.neighbors(20)
    indices, distances = fresh.search(new, 9)
    assert (distances <= np.sort(cdist(new, X))[:, [8]] + 1e-4).mean() > 0.93
    for together, alone in zip((indices, distances), used.search(new[7:8], 9), strict=True):
        assert_array_equal(together[7:8], alone)


@pytest.mark.parametrize("X", [embeddings(12), np.ones((50, 131))])
def test_every_other_row_can_be_asked_for(X):
    assert recalls(X, sm.neighbor_graph(X, len(X) - 1)).min() == 1


@pytest.mark.parametrize("n_columns", [12, 131])
def test_many_centroids_are_searched_through_cells_of_their_own(n_columns, monkeypatch):
    monkeypatch.setattr(index, "FLAT_CENTROIDS", 30)
    monkeypatch.setattr(index, "_MIN_CENTROIDS", 30)
    X = embeddings(rank=5)[:, :n_columns]
    assert recalls(X, sm.neighbor_graph(X, 10)).mean() > 0.93


def test_poor_recall_is_warned_of(monkeypatch):
    monkeypatch.setattr(index, "_MAX_SCANNED", 1)
    with pytest.warns(UserWarning, match="of the true neighbours"):
        sm.neighbor_graph(embeddings(rank=131), 5)
