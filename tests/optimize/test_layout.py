import numpy as np
import pytest
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.datasets import make_blobs, make_swiss_roll
from sklearn.manifold import smacof

import steermap as sm
from steermap.indicators.layout import distance_agreement
from steermap.neighbors.search import make_space
from steermap.optimize import layout
from steermap.spectral.stress import metric_scaling


def test_metric_scaling_recovers_a_plane_from_few_landmarks():
    X = np.random.default_rng(0).uniform(size=(500, 2)) * [3, 1]
    assert procrustes(X, metric_scaling(cdist(X, X[:20]), np.arange(20), 2))[2] < 1e-6


def test_metric_scaling_keeps_distances_as_well_as_scikit_learn():
    X = np.random.default_rng(0).normal(size=(120, 6))
    ours = metric_scaling(cdist(X, X), np.arange(120), 2)
    theirs = smacof(cdist(X, X), n_init=2, random_state=0)[0]
    found, wanted = (np.corrcoef(pdist(X), pdist(Z))[0, 1] for Z in (ours, theirs))
    assert found > wanted - 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_rectangle_in_many_dimensions_is_its_own_map(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(2000, 2)) * [3, 1] @ np.linalg.qr(rng.normal(size=(20, 2)))[0].T
    Z = sm.SteerMap().fit_transform(X)
    assert sm.assess(X, Z, k=30).recall > 0.95
    assert len(sm.islands(X, Z).names) == 1


@pytest.mark.parametrize(("n_rows", "seed"), [(3000, 1), (1500, 6), (1500, 0)])
def test_a_swiss_roll_is_unrolled_in_one_piece(n_rows, seed):
    X, turn = make_swiss_roll(n_rows, random_state=seed)
    sheet = np.column_stack([turn**2 / 2, X[:, 1]])
    Z = sm.SteerMap().fit_transform(X)
    assert procrustes(sheet, Z)[2] < 0.01
    assert len(sm.islands(X, Z).names) == 1


def test_a_layout_from_a_sample_keeps_the_clusters_and_gives_a_rare_one_a_place(monkeypatch):
    monkeypatch.setattr(layout, "_MAX_SCALED_ROWS", 1000)
    monkeypatch.setattr(layout, "_SAMPLE_ROWS", 200)
    centres = np.random.default_rng(0).normal(size=(6, 10)) * 6
    X, y = make_blobs([1000] * 5 + [20], centers=centres, random_state=0)
    Z = sm.SteerMap().fit_transform(X)
    nearest = sm.neighbor_graph(Z, 10).indices
    assert (y[nearest] == y[:, None]).all()
    assert spearmanr(pdist(X[::10]), pdist(Z[::10])).statistic > 0.75


def test_distance_agreement_counts_the_pairs_of_distances_in_the_right_order():
    rng = np.random.default_rng(0)
    X, clusters = rng.normal(size=(20, 4)), np.arange(20) % 3
    is_between = pdist(clusters[:, None]) > 0
    a, b = pdist(X)[is_between], pdist(X[:, :2])[is_between]
    agrees = ((a[:, None] > a) == (b[:, None] > b))[np.triu_indices(len(a), 1)]
    assert distance_agreement(make_space(X), X[:, :2], clusters) == pytest.approx(agrees.mean())


def test_the_summary_says_how_far_distances_can_be_believed():
    rng = np.random.default_rng(0)
    X = make_blobs(300, centers=rng.normal(size=(5, 2)) * 30, random_state=0)[0]
    assert "can be believed: 100%" in str(sm.analyze(X, embedding=X))
    assert "mean little" in str(sm.analyze(X, embedding=rng.normal(size=(300, 2))))
