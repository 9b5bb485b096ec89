"""Each spectral method is kernel PCA of its own kernel, and agrees with scikit-learn's."""

import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from sklearn import decomposition, manifold
from sklearn.datasets import make_swiss_roll
from sklearn.neighbors import kneighbors_graph

import steermap as sm


@pytest.fixture(params=[120, 560], ids=["direct", "iterative"])
def X(request):
    return cloud(request.param)


def cloud(n_rows, seed=0):
    return np.random.default_rng(seed).uniform(size=(n_rows, 4)) * [3, 2.2, 1, 0.5]


def kernel_pca(kernel):
    model = decomposition.KernelPCA(2, kernel="precomputed", random_state=0)
    return model.fit_transform(kernel)


def assert_same_axes(Z, expected, *, rescale=False, tolerance=1e-5):
    if rescale:
        Z, expected = Z / np.linalg.norm(Z, axis=0), expected / np.linalg.norm(expected, axis=0)
    expected = expected * np.sign(np.sum(Z * expected, axis=0))
    np.testing.assert_allclose(Z, expected, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_mds_is_kernel_pca_of_squared_distances(X, metric):
    expected = kernel_pca(-(cdist(X, X, metric) ** 2) / 2)
    assert_same_axes(sm.MDS(metric=metric).fit_transform(X), expected)


def test_mds_places_new_rows_as_pca_does():
    X, new = cloud(80), cloud(30, seed=1)
    assert_same_axes(sm.MDS().fit(X).transform(new), decomposition.PCA(2).fit(X).transform(new))


def test_a_few_landmarks_recover_a_plane():
    X = cloud(300)[:, :2]
    Z = sm.MDS(n_landmarks=6).fit_transform(X)
    np.testing.assert_allclose(cdist(Z, Z), cdist(X, X), atol=1e-8)


def test_isomap_is_kernel_pca_of_squared_paths(X):
    paths = shortest_path(kneighbors_graph(X, 8, mode="distance").toarray(), directed=False)
    assert_same_axes(sm.Isomap(n_neighbors=8).fit_transform(X), kernel_pca(-(paths**2) / 2))


def test_isomap_places_new_rows_as_scikit_learn_does():
    X, new = cloud(120), cloud(30, seed=1)
    expected = manifold.Isomap(n_neighbors=8).fit(X).transform(new)
    assert_same_axes(sm.Isomap(n_neighbors=8).fit(X).transform(new), expected)


def neighbor_weights(X, k):
    edges = kneighbors_graph(X, k).toarray()
    return (edges + edges.T) / 2


def test_eigenmaps_are_kernel_pca_of_commute_times_with_rows_counted_by_degree():
    X = cloud(100)
    weights = neighbor_weights(X, 5)
    degrees = weights.sum(axis=1)
    kernel = linalg.pinvh(np.diag(degrees) - weights, atol=1e-9)
    copies = np.repeat(np.arange(len(X)), (2 * degrees).astype(int))
    Z = sm.LaplacianEigenmaps(n_neighbors=5).fit_transform(X)
    assert_same_axes(Z[copies], kernel_pca(kernel[np.ix_(copies, copies)]), rescale=True)
    np.testing.assert_allclose(Z[copies].var(axis=0), 1)


def test_eigenmaps_agree_with_scikit_learn(X):
    expected = manifold.spectral_embedding(neighbor_weights(X, 15), n_components=2, random_state=0)
    assert_same_axes(sm.LaplacianEigenmaps().fit_transform(X), expected, rescale=True)


@pytest.mark.parametrize(("alpha", "t"), [(0, 1), (0.5, 1), (1, 3)])
def test_a_diffusion_map_is_kernel_pca_of_the_walk_with_rows_weighted_by_degree(X, alpha, t):
    linked = (neighbor_weights(X, 30) > 0) | np.eye(len(X), dtype=bool)
    K = np.exp(-cdist(X, X, "sqeuclidean") / 0.7) * linked
    K /= np.outer(K.sum(axis=1), K.sum(axis=1)) ** alpha
    share = K.sum(axis=1) / K.sum()
    kernel = np.linalg.matrix_power(K / K.sum(axis=1, keepdims=True), 2 * t) / share - 1
    weighted = kernel * np.sqrt(np.outer(share, share))
    # Each row beside its mirror image has mean zero, so KernelPCA's centring changes nothing.
    mirrored = kernel_pca(np.kron([[1, -1], [-1, 1]], weighted))
    Z = sm.DiffusionMap(epsilon=0.7, alpha=alpha, t=t).fit_transform(X)
    assert_same_axes(Z, mirrored[: len(X)] / np.sqrt(share)[:, None])


def test_diffusion_distances_are_those_between_walks():
    X = cloud(12)
    K = np.exp(-cdist(X, X, "sqeuclidean") / 2)
    walks = K / K.sum(axis=1, keepdims=True) / np.sqrt(K.sum(axis=1) / K.sum())
    Z = sm.DiffusionMap(11, n_neighbors=11, epsilon=2, alpha=0).fit_transform(X)
    np.testing.assert_allclose(cdist(Z, Z), cdist(walks, walks), atol=1e-5)


def test_an_outlier_does_not_take_an_axis_of_the_diffusion_map():
    X = np.vstack([cloud(200), np.full((1, 4), 50)])
    Z = sm.DiffusionMap().fit_transform(X)
    assert np.abs(Z[-1]).max() < 2 * np.abs(Z[:-1]).max()


@pytest.mark.parametrize("method", [sm.LaplacianEigenmaps, sm.DiffusionMap])
def test_nystrom_places_rows_near_where_a_fit_would(method):
    X = cloud(900)
    model = method().fit(X[:800])
    placed = np.vstack([model.embedding_, model.transform(X[800:])])
    assert procrustes(placed[800:], method().fit_transform(X)[800:])[2] < 0.02


def test_lle_is_kernel_pca_of_its_reconstruction_cost():
    X, k = cloud(120), 12
    residual = np.eye(len(X))
    for i, near in enumerate(cdist(X, X).argsort(axis=1)[:, 1 : k + 1]):
        gram = (X[near] - X[i]) @ (X[near] - X[i]).T
        weights = np.linalg.solve(gram + 1e-3 * np.trace(gram) * np.eye(k), np.ones(k))
        residual[i, near] -= weights / weights.sum()
    kernel = linalg.pinvh(residual.T @ residual, atol=1e-12)
    assert_same_axes(sm.LLE().fit_transform(X), kernel_pca(kernel), rescale=True, tolerance=1e-4)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_lle_places_new_rows_as_scikit_learn_does(store):
    X, new = cloud(120), cloud(30, seed=1)
    expected = manifold.LocallyLinearEmbedding(n_neighbors=12).fit(X).transform(new)
    placed = sm.LLE().fit(store(X)).transform(store(new))
    assert_same_axes(placed, expected * np.sqrt(120), tolerance=1e-4)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid", "cosine"])
def test_kernel_pca_agrees_with_scikit_learn(kernel, store):
    X, new = cloud(80), cloud(20, seed=1)
    ours = sm.KernelPCA(kernel=kernel, gamma=0.05).fit(store(X))
    theirs = decomposition.KernelPCA(2, kernel=kernel, gamma=0.05).fit(X)
    assert_same_axes(
        np.vstack([ours.embedding_, ours.transform(store(new))]),
        theirs.transform(np.vstack([X, new])),
    )


def test_the_default_rbf_width_is_the_total_variance():
    X = cloud(1100)
    kernel = np.exp(-cdist(X, X, "sqeuclidean") / X.var(axis=0).sum())
    assert_same_axes(sm.KernelPCA().fit_transform(X), kernel_pca(kernel))


@pytest.mark.parametrize("n_landmarks", [None, 1200])
@pytest.mark.parametrize("method", [sm.Isomap, sm.LLE])
def test_a_swiss_roll_is_unrolled(method, n_landmarks):
    X, along = make_swiss_roll(1500, random_state=0)
    Z = method(n_neighbors=10, n_landmarks=n_landmarks).fit_transform(X)
    assert abs(spearmanr(Z[:, 0], along).statistic) > 0.99
    assert manifold.trustworthiness(X, Z, n_neighbors=10) > 0.98


@pytest.mark.parametrize(
    "method",
    [sm.PCA, sm.KernelPCA, sm.MDS, sm.Isomap, sm.LaplacianEigenmaps, sm.DiffusionMap, sm.LLE],
)
def test_the_largest_entry_of_each_axis_is_positive(method):
    Z = method(3).fit_transform(cloud(90))
    assert np.array_equal(Z.max(axis=0), np.abs(Z).max(axis=0))


def test_kernel_pca_of_equally_distant_rows_keeps_both_axes():
    for n_rows in range(5, 40):
        model = sm.KernelPCA(gamma=1).fit(np.eye(n_rows))
        np.testing.assert_allclose(model.eigenvalues_, 1 - np.exp(-2))
