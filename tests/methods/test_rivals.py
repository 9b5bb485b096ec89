"""The supervised methods that ClassNeRV is compared with, and DD-HDS."""

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist, pdist
from scipy.stats import norm
from sklearn.datasets import load_wine
from sklearn.decomposition import KernelPCA
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.preprocessing import scale

import steermap as sm
from steermap.engines.exact.distance_stress import DistanceStress


@pytest.fixture(scope="module")
def wine():
    X, y = load_wine(return_X_y=True)
    return scale(X), y


def written_stress(X, Z, y, reach):
    delta, d = pdist(X), pdist(Z)
    first, second = (y[ends] for ends in np.triu_indices(len(X), 1))
    u = np.where(first == second, delta, d)
    u = np.where((first < 0) | (second < 0), np.minimum(delta, d), u)
    middle = delta.mean() - 2 * (1 - reach) * delta.std()
    return np.sum(np.abs(delta - d) * norm.sf(u, middle, 2 * reach * delta.std()))


def test_stress_is_its_formula(wine):
    X, y = wine
    Z, some, none = X[:, :2] * 2, np.where(np.arange(len(y)) % 5, y, -1), np.full(len(y), -1)
    assert sm.DDHDS().stress(X, Z, y) == pytest.approx(written_stress(X, Z, none, 0.1))
    found = sm.ClassiMap(lambda_end=0.4).stress(X, Z, some)
    assert found == pytest.approx(written_stress(X, Z, some, 0.4))


@pytest.mark.parametrize("labels", [[-1], [0, 1, 2], [-1, 0, 1]], ids=["none", "all", "some"])
@pytest.mark.parametrize(("n_components", "reach"), [(1, 0.5), (2, 0.9), (2, 0.1), (3, 0.3)])
def test_the_gradient_matches_finite_differences(labels, n_components, reach):
    rng = np.random.default_rng(0)
    X, Z = 7 * rng.normal(size=(21, 4)), 9 * rng.normal(size=(21, n_components))
    y = rng.choice(labels, 21)
    nudges = 1e-6 * np.eye(Z.size).reshape(-1, *Z.shape)
    rises = [
        written_stress(X, Z + h, y, reach) - written_stress(X, Z - h, y, reach) for h in nudges
    ]
    gradient = DistanceStress(cdist(X, X)).gradient(Z, y, reach)
    np.testing.assert_allclose(gradient.ravel(), np.array(rises) / 2e-6, atol=1e-4)


def test_each_lowers_the_stress_of_its_start(wine):
    X, y = wine
    ddhds, classimap = sm.DDHDS().fit(X), sm.ClassiMap().fit(X, y)
    assert ddhds.stress_ < 0.5 * ddhds.stress(X, sm.PCA().fit_transform(X))
    assert classimap.stress_ < 0.8 * classimap.stress(X, ddhds.embedding_, y)
    for model in ddhds, classimap:
        assert model.stress_ == pytest.approx(model.stress(X, model.embedding_, y))


def test_ddhds_keeps_a_plane_as_it_is():
    X = np.random.default_rng(0).uniform(size=(60, 2))
    np.testing.assert_allclose(pdist(sm.DDHDS().fit_transform(X)), pdist(X), atol=1e-9)


def test_nca_agrees_with_scikit_learn(wine):
    X, y = wine
    expected = NeighborhoodComponentsAnalysis(2, init="lda", max_iter=100).fit_transform(X, y)
    Z = sm.NCA().fit_transform(X, y)
    np.testing.assert_allclose(pdist(Z), pdist(expected), atol=0.01 * pdist(expected).max())


def test_nca_fills_both_axes_for_two_classes():
    X = np.random.default_rng(0).normal(size=(150, 5)) * [9, 5, 3, 2, 1]
    y = X[:, 4] > 0
    Z = sm.NCA().fit_transform(X, y)
    assert np.linalg.matrix_rank(Z) == 2
    assert np.mean(y[cdist(Z, Z).argsort(axis=1)[:, 1]] == y) > 0.97


def test_nca_learns_from_the_labelled_rows_alone(wine):
    X, y = wine
    known = np.arange(len(y)) % 3 > 0
    with_all, alone = sm.NCA().fit(X, np.where(known, y, -1)), sm.NCA().fit(X[known], y[known])
    np.testing.assert_allclose(np.abs(with_all.components_), np.abs(alone.components_))


@pytest.mark.parametrize("labels", [[0, 1, 2], [-1, 0, 1]], ids=["all", "some"])
def test_supervised_isomap_is_isomap_of_its_dissimilarity(labels):
    rng = np.random.default_rng(0)
    X, y, k = rng.uniform(size=(60, 3)) * [1, 0.6, 0.3], rng.choice(labels, 60), 16
    exponent = cdist(X, X) ** 2 / pdist(X).mean()
    differ = (y != y[:, None]) & (y >= 0) & (y[:, None] >= 0)
    D = np.where(differ, np.sqrt(np.exp(exponent)) - 0.5, np.sqrt(1 - np.exp(-exponent)))
    paths = shortest_path(D * (D.argsort(axis=1).argsort(axis=1) <= k), directed=False)
    expected = KernelPCA(2, kernel="precomputed").fit_transform(-(paths**2) / 2)
    Z = sm.SupervisedIsomap(n_neighbors=k).fit_transform(X, y)
    np.testing.assert_allclose(pdist(Z), pdist(expected), atol=1e-5)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_supervised_isomap_does_not_overflow_in_large_units(wine):
    X, y = wine
    with pytest.warns(UserWarning, match="bridged"):
        Z = sm.SupervisedIsomap().fit_transform(1e6 * X, y)
    assert np.array_equal(y[cdist(Z, Z).argsort(axis=1)[:, 1]], y)


def test_verbose_draws_a_progress_bar_on_stderr(wine, capsys, monkeypatch):
    monkeypatch.setattr("steermap.runtime.progress._QUIET_SECONDS", 0)
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    sm.ClassiMap(max_iter=3, verbose=True).fit(*wine)
    out, err = capsys.readouterr()
    assert not out and "ClassiMap" in err
