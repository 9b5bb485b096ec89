import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist
from sklearn import decomposition
from sklearn.datasets import make_blobs

import steermap as sm
from steermap.neighbors.search import make_space
from steermap.spectral.principal import principal_coordinates


def rows(n_rows, n_features, seed=0):
    return np.random.default_rng(seed).normal(3, 0.7 ** np.arange(n_features), (n_rows, n_features))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(60, 5), (20, 90), (260, 230), (210, 450)])
def test_agrees_with_scikit_learn(store, shape):
    X, new = rows(*shape), rows(*shape, seed=1)
    ours, theirs = sm.PCA(3).fit(store(X)), decomposition.PCA(3, svd_solver="full").fit(X)
    signs = np.sign(np.sum(ours.components_ * theirs.components_, axis=1))
    np.testing.assert_allclose(ours.embedding_, theirs.transform(X) * signs, atol=1e-5)
    np.testing.assert_allclose(ours.transform(store(new)), theirs.transform(new) * signs, atol=1e-5)
    np.testing.assert_allclose(ours.explained_variance_, theirs.explained_variance_)


@pytest.mark.parametrize("gamma", [1, 2.5, 0.5, 0.1])
def test_minimising_the_coupling_of_precisions_gives_pca(gamma):
    X = rows(14, 4)
    centred, identity = X - X.mean(axis=0), np.eye(len(X))
    precision = np.linalg.inv(identity + centred @ centred.T)

    def loss(flat):
        Z = flat.reshape(-1, 2)
        return np.trace(Z.T @ precision @ Z) - gamma * np.linalg.slogdet(identity + Z @ Z.T)[1]

    found = minimize(loss, np.random.default_rng(0).normal(size=28), tol=1e-7).x.reshape(-1, 2)
    model = sm.PCA(gamma=gamma).fit(X)
    Z = model.embedding_
    np.testing.assert_allclose(Z @ Z.T, found @ found.T, atol=1e-3)
    np.testing.assert_allclose(model.transform(X + 1e-9), Z, atol=1e-6)


@pytest.mark.parametrize("n_rows", [6, 500])
def test_coordinates_from_landmarks_keep_euclidean_distances(n_rows):
    X = rows(n_rows, 4)
    space, rng = make_space(cdist(X, X), "precomputed"), np.random.default_rng(0)
    coordinates, outside = principal_coordinates(space, 8, rng)
    np.testing.assert_allclose(pdist(coordinates), pdist(X), atol=1e-7)
    np.testing.assert_allclose(outside, 0, atol=1e-7)


def test_axes_beyond_the_rank_are_zero():
    Z = sm.PCA(3, gamma=2).fit_transform(np.outer(np.arange(9.0), [1, 2]))
    assert Z[:, 0].any() and not Z[:, 1:].any()


def test_ccpca_shows_where_clusters_lie_and_little_else():
    X, y = make_blobs(300, centers=[[0, 0, 0], [40, 0, 0], [0, 25, 0]], random_state=0)
    means = np.array([X[y == blob].mean(axis=0) for blob in range(3)])[y]
    Z, expected = sm.CCPCA().fit_transform(X), sm.PCA().fit_transform(means)
    signs = np.sign(np.sum(Z * expected, axis=0))
    within = np.linalg.norm(sm.PCA().fit_transform(X - means))
    assert np.linalg.norm(Z * signs - expected) < 0.5 * within
