from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_moons, make_swiss_roll
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import steermap as sm

KIND = np.repeat([0, 1, 2, 3], [400, 300, 200, 40])
X = np.random.default_rng(0).normal(size=(len(KIND), 10)) + 6 * np.eye(10)[KIND]


def on_a_curve(rng, n):
    angles = rng.random((n, 1)) * rng.uniform(1, 12, 30) + rng.uniform(0, 6, 30)
    return np.sin(angles) + rng.normal(0, 0.02, angles.shape)


def on_a_ring(rng, n):
    turns = 2 * np.pi * rng.random(n)
    return np.c_[np.cos(turns), np.sin(turns)] + rng.normal(0, 0.03, (n, 2))


WITHOUT_GAPS = {
    "square": lambda rng, n: rng.random((n, 2)),
    "Gaussian": lambda rng, n: rng.normal(size=(n, 20)),
    "roll": lambda rng, n: make_swiss_roll(n, random_state=rng.integers(1000))[0],
    "curve": on_a_curve,
    "ring": on_a_ring,
    "answers": lambda rng, n: np.round(rng.normal(3, 0.7, (n, 5)) + rng.normal(0, 0.8, (n, 1))),
    "copies": lambda rng, n: np.repeat(rng.normal(size=(n // 10, 10)), 10, axis=0),
    "one point": lambda rng, n: np.ones((n, 3)),
}


@pytest.mark.parametrize("name", WITHOUT_GAPS)
def test_data_without_a_gap_is_one_cluster(name):
    for seed in range(3):
        found = sm.clusters(WITHOUT_GAPS[name](np.random.default_rng(seed), 2000))
        assert found.names == ["cluster 0"] and found.pairs.is_empty()


@pytest.mark.parametrize(
    "form",
    [
        lambda: sm.clusters(X),
        lambda: sm.clusters(sparse.csr_array(X), metric="cosine"),
        lambda: sm.clusters(X, metric="manhattan"),
        lambda: sm.clusters(cdist(X, X), metric="precomputed"),
        lambda: sm.clusters(sm.neighbor_graph(X, 15)),
        lambda: sm.clusters(sm.neighbor_graph(X, 15).to_sparse(), metric="precomputed"),
    ],
    ids=["dense", "sparse", "manhattan", "distances", "graph", "sparse graph"],
)
def test_planted_groups_are_found_largest_first(form):
    found = form()
    assert np.mean(found.labels == KIND) > 0.99 and len(found.names) == 4
    assert set(found.pairs["boundary"]) == {"gap"}


def test_curved_groups_are_found():
    moons, side = make_moons(2000, noise=0.08, random_state=0)
    assert adjusted_rand_score(side, sm.clusters(moons).labels) > 0.99


def test_neither_labels_nor_the_order_of_the_rows_change_anything():
    digits, y = load_digits(return_X_y=True)
    found, order = sm.clusters(digits), np.random.default_rng(0).permutation(len(y))
    assert adjusted_mutual_info_score(y, found.labels) > 0.87
    again = sm.clusters(digits[order], y=y[order])
    assert adjusted_rand_score(found.labels[order], again.labels) == 1
    assert again.names == found.names


def test_one_verdict_for_two_groups():
    digits = load_digits().data
    found = sm.clusters(digits).cut(20)
    assert set(found.pairs["boundary"]) == {"gap", "convenience"}
    for a, b, valley, verdict in found.pairs.select("a", "b", "valley", "verdict")[::4].rows():
        result = sm.contrast(digits, b, a, found.labels)
        assert (result.valley, result.verdict) == (pytest.approx(valley), verdict)


def test_a_significant_dip_above_one_half_is_called_shallow():
    points = np.random.default_rng(0).normal(size=(20_000, 2))
    points[::2, 0] += 3.2
    result = sm.contrast(points, np.arange(20_000) % 2)
    assert (result.verdict, result.distinct) == ("shallow dip", False)
    assert sm.contrast(points, [0, 2, 4], [1, 3, 5]).verdict == "too few rows"


def test_cuts_have_the_size_that_is_asked_for_and_nest():
    found = sm.clusters(X + 50 * (KIND == 2)[:, None])
    sizes = [1, 2, 3, 4, 5, 9, 40, 300]
    cuts = [found.cut(n).labels for n in sizes]
    assert [len(set(cut)) for cut in cuts] == sizes
    assert np.array_equal(cuts[3], found.labels)
    for coarse, fine in pairwise(cuts):
        assert len(set(zip(coarse, fine, strict=True))) == len(set(fine))
    assert (found.cut(5).pairs["boundary"] == "convenience").sum() == 1
    with pytest.raises(ValueError, match="at most 940 groups"):
        found.cut(941)


@pytest.mark.parametrize("n_columns", [2, 10, 50])
def test_a_group_too_rare_for_the_sample_is_found(monkeypatch, n_columns):
    monkeypatch.setattr("steermap.groups.gaps.TESTED_ROWS", 1000)
    points = np.random.default_rng(0).normal(size=(10_000, n_columns))
    points[:4000, 1] += 7
    assert len(sm.clusters(points).names) == 2
    points[-50:, 0] += 9
    found = sm.clusters(points)
    expected = np.repeat([1, 0, 2], [4000, 5950, 50])
    assert np.mean(found.labels == expected) > 0.995 and np.mean(found.labels[-50:] == 2) > 0.95
    assert len(set(found.cut(2).labels)) == 2 and len(set(found.cut(9).labels)) == 9


def test_names_tell_similar_clusters_apart_and_avoid_housekeeping_genes():
    kind = np.arange(900) // 300
    genes = ["FTL", "AIF1", "LST1", "FCGR3A", "S100A8", "CD3D", "RPL13", "MT-CO1", "RPS6KA1"]
    values = np.random.default_rng(0).normal(size=(900, 70))
    values[:, :9] += np.array(
        [[9, 9, 9, 6, 0, 0, 0, 0, 0], [9, 9, 9, 0, 6, 0, 0, 0, 0], [0, 0, 0, 0, 0, 3, 9, 9, 2]]
    )[kind]
    found = sm.clusters(values, feature_names=[*genes, *map("gene{}".format, range(61))])
    first, second, third = (found.names[found.labels[row]] for row in (0, 300, 600))
    assert first.startswith("FCGR3A") and second.startswith("S100A8")
    assert third.startswith("CD3D, RPS6KA1")
