"""`neighbor_overlap`, against scikit-learn's neighbours and on spaces whose answer is known."""

import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group
from sklearn.neighbors import NearestNeighbors

import steermap as sm
from steermap.indicators.inputs import data_space
from steermap.indicators.overlap import compute_overlap, neighbor_overlap

RNG = np.random.default_rng(0)
A = RNG.normal(size=(400, 8))
B = np.hstack([A[:, :5], RNG.normal(size=(400, 7)) / 2])
TIED = {
    "grid": np.array(list(itertools.product(range(1, 8), repeat=3)), float),
    "copies": RNG.permutation(A[:8].repeat(50, axis=0)),
    "flags": RNG.integers(2, size=(400, 9)) + np.eye(9)[0],
}


def by_sets(a, b, k, metrics):
    lists = [
        NearestNeighbors(n_neighbors=k, metric=metric).fit(X).kneighbors(return_distance=False)
        for X, metric in zip((a, b), metrics, strict=True)
    ]
    return [len({*one} & {*other}) / k for one, other in zip(*lists, strict=True)]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metrics", [("euclidean", "euclidean"), ("manhattan", "cosine")])
def test_it_is_the_share_of_common_neighbours(form, metrics):
    found = neighbor_overlap(A, form(B), 10, metric=metrics)
    # A near tie may count as one.
    assert np.mean(found == by_sets(A, B, 10, metrics)) > 0.99
    assert found.tolist() == neighbor_overlap(form(B), A, 10, metric=metrics[::-1]).tolist()


def test_distances_give_what_their_vectors_give():
    found = neighbor_overlap(cdist(A, A), B, metric=("precomputed", "euclidean"))
    assert found.tolist() == neighbor_overlap(A, B).tolist()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", TIED)
def test_a_turned_space_gives_one_despite_ties(name, metric):
    X = TIED[name]
    turned = (3.7 * X @ ortho_group.rvs(X.shape[1], random_state=0)).astype(np.float32)
    assert neighbor_overlap(X, turned, metric=metric).min() == 1
    assert neighbor_overlap(sparse.csr_array(X), turned, metric=metric).min() == 1


def test_neighbours_that_a_search_missed_are_no_disagreement():
    graph = sm.neighbor_graph(A, 14)
    rough = [
        sm.NeighborGraph(*(np.delete(part, missed, 1) for part in (graph.indices, graph.distances)))
        for missed in ([0, 3, 4, 9], [1, 3, 7, 13])
    ]
    assert compute_overlap(*(data_space(A, "euclidean", g) for g in rough), 10).min() == 1


@pytest.mark.parametrize("other", [RNG.normal(size=(400, 20)), np.ones((400, 3)), np.eye(400)])
def test_unrelated_and_collapsed_spaces_give_chance(other):
    assert neighbor_overlap(A, other).mean() == pytest.approx(30 / 399, abs=0.015)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="X_a has 400 and X_b has 399"):
        neighbor_overlap(A, B[1:])
    with pytest.raises(ValueError, match="one for each space"):
        neighbor_overlap(A, B, metric=("cosine",) * 3)
    with pytest.raises(ValueError, match="k must be"):
        neighbor_overlap(A, B, 0)
