import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import entr

import steermap as sm
from steermap.coupling.affinities import Entropic, Fuzzy, entropic_rows
from steermap.coupling.kernels import Power
from steermap.neighbors.search import make_space


@pytest.mark.parametrize(
    ("low", "high"), [(0, 1), (99.99, 100.01), (0.210, 0.214), (0, 1e-90), (1e90, 2e90)]
)
@pytest.mark.parametrize("perplexity", [1.5, 30, 80])
def test_rows_sum_to_one_and_reach_the_perplexity(low, high, perplexity):
    beta, _ = entropic_rows(np.random.default_rng(0).uniform(low, high, (50, 90)), perplexity)
    assert_allclose(beta.sum(axis=1), 1)
    assert_allclose(np.exp(entr(beta).sum(axis=1)), perplexity, rtol=1e-4)


def test_ties_and_gaps_share_a_row_evenly():
    beta, sigma = entropic_rows(
        np.array([[0, 0, 0, 5], [2, 2, 2, 2], [1, np.inf, np.inf, np.inf]]), 2
    )
    assert_allclose(beta, [[1 / 3] * 3 + [0], [1 / 4] * 4, [1, 0, 0, 0]], atol=1e-4)
    assert np.all(sigma > 0)


def test_fuzzy_rows_start_at_one_and_sum_to_log2_k():
    p = Fuzzy(15).weights(make_space(np.random.default_rng(0).normal(size=(100, 4))).neighbors(14))
    assert_allclose(p.sum(axis=1), np.log2(15), rtol=1e-5)
    assert_allclose(p.max(axis=1), 1)


@pytest.mark.parametrize("affinity", [Entropic(10), Fuzzy(15)])
def test_features_distances_and_a_graph_give_the_same_affinities(affinity):
    X = np.random.default_rng(0).normal(size=(40, 50))
    graph, expected = sm.neighbor_graph(X, 39), affinity.edges(make_space(X)).toarray()
    for space in (
        make_space(cdist(X, X), "precomputed"),
        make_space(graph.to_sparse(), "precomputed"),
        make_space(X, graph=graph),
    ):
        assert_allclose(affinity.edges(space).toarray(), expected, atol=1e-5)


def test_the_power_kernel_has_the_published_a_and_b():
    kernel = Power.fitted(0.1, 1.0)
    assert (kernel.a, kernel.b) == pytest.approx((1.577, 0.895), abs=1e-3)
