import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import connected_components, laplacian

from steermap.coupling import draw_graph, edge_probabilities, log_likelihood, split_components

X = np.random.default_rng(0).normal(size=(6, 2))


def test_three_points_by_hand():
    k = np.array([[0, 1 / 2, 1 / 10], [1 / 2, 0, 1 / 5], [1 / 10, 1 / 5, 0]])
    expected = {"B": k / (1 + k), "D": k / k.sum(axis=1, keepdims=True), "E": k / 1.6}
    for prior, p in expected.items():
        assert_allclose(edge_probabilities([[0], [1], [3]], prior, kernel="student"), p)


@pytest.mark.parametrize("prior", "BDE")
def test_drawn_graphs_obey_their_prior_and_its_probabilities(prior):
    graphs = np.array([draw_graph(X, prior, random_state=seed).toarray() for seed in range(1000)])
    constraint = {
        "B": graphs <= 1,
        "D": graphs.sum(axis=2) == 1,
        "E": graphs.sum(axis=(1, 2)) == len(X),
    }
    assert constraint[prior].all()
    assert not graphs.diagonal(axis1=1, axis2=2).any()
    expected = edge_probabilities(X, prior) * (len(X) if prior == "E" else 1)
    assert np.all(np.abs(graphs.mean(axis=0) - expected) < 4 * np.sqrt(expected / 1000) + 2e-3)


@pytest.mark.parametrize("kernel", ["gaussian", "student"])
def test_the_likelihood_cannot_see_where_a_component_lies(kernel):
    points = np.r_[X, X + 50]
    graph = draw_graph(points)
    count, membership = connected_components(graph, directed=False)
    moved = points + 9 * np.random.default_rng(1).normal(size=(count, 2))[membership]
    means, rest = split_components(points, graph)
    assert count >= 2
    assert_allclose(means[0], points[membership == membership[0]].mean(axis=0))
    assert_allclose(means + rest, points)
    expected = log_likelihood(points, graph, kernel=kernel)
    assert_allclose([log_likelihood(p, graph, kernel=kernel) for p in (moved, rest)], expected)


def test_the_gaussian_likelihood_is_a_laplacian_trace():
    graph = draw_graph(X, "E")
    L = laplacian((graph + graph.T).toarray())
    assert log_likelihood(X, graph) == pytest.approx(-np.trace(X.T @ L @ X))
