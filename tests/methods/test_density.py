"""densmap=True, and the way back from a map to the data."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError

import steermap as sm
from steermap.engines.density import Density
from steermap.engines.edges import SortedGraph

METHODS = [sm.UMAP, sm.TSNE, sm.SteerMap]


def groups(n, seed=0):
    """Three groups of equal size, of which each is twice as wide as the one before."""
    y = np.repeat(range(3), n)
    noise = np.random.default_rng(seed).normal(size=(3 * n, 10))
    return noise * 2.0 ** y[:, None] + 60 * np.eye(10)[y], y


def widths(Z, y):
    each = np.array([Z[y == group].std(axis=0).mean() for group in range(3)])
    return each / each[0]


def log_radii(rows):
    return np.log(np.mean(KDTree(rows).query(rows, 15)[0][:, 1:] ** 2, axis=1))


@pytest.mark.parametrize("n_axes", [1, 2, 3, 5])
def test_the_gradient_agrees_with_finite_differences(n_axes):
    rng, n = np.random.default_rng(0), 40
    P = np.triu(rng.random((n, n)) * (rng.random((n, n)) < 0.6), 1)
    P, order, radii = P + P.T, rng.permutation(n), rng.normal(size=n)
    radii = (radii - radii.mean()) / radii.std()
    Z, weights = rng.normal(size=(n, n_axes)), {0.5: 2.0, 3.0: 0.7}

    def loss(Z):
        total, squares = 0, cdist(Z, Z, "sqeuclidean")
        for reach, weight in weights.items():
            w = P / (1 + squares / reach**2)
            logs = np.log((w * squares).sum(axis=1) / w.sum(axis=1))
            total -= weight * np.mean(radii * logs) / np.sqrt(logs.var() + 0.1)
        return total

    steps = 1e-6 * np.eye(Z.size).reshape(-1, *Z.shape)
    expected = np.reshape([(loss(Z + step) - loss(Z - step)) / 2e-6 for step in steps], Z.shape)
    edges = SortedGraph(sparse.csr_array(P.astype(np.float32)), n_axes).in_order(order)
    found = Density(radii, weights, 0.1, 0).gradient(edges, order, Z[order].astype(np.float32))
    np.testing.assert_allclose(found, expected[order], atol=2e-6)


@pytest.mark.parametrize("n", [150, 1200])
@pytest.mark.parametrize("method", METHODS)
def test_wider_groups_take_more_room_and_so_do_their_new_rows(method, n):
    X, y = groups(n)
    assert widths(method().fit_transform(X), y)[2] < 1.35
    model = method(densmap=True).fit(X)
    _, middle, widest = widths(model.embedding_, y)
    assert 1.2 < middle < widest / 1.2
    assert np.corrcoef(log_radii(X), log_radii(model.embedding_))[0, 1] > 0.65

    new, new_y = groups(150, seed=1)
    placed = model.transform(new)
    assert (y[KDTree(model.embedding_).query(placed)[1]] == new_y).all()
    assert widths(placed, new_y)[2] == pytest.approx(widest, rel=0.25)


@pytest.mark.parametrize("method", METHODS)
def test_an_update_keeps_the_density(method):
    (X, y), (new, new_y) = groups(200), groups(30, seed=1)
    model = method(densmap=True).fit(X)
    before = widths(model.embedding_, y)
    after = widths(model.update(new).embedding_, np.r_[y, new_y])
    np.testing.assert_allclose(after, before, rtol=0.15)


@pytest.mark.parametrize("off", [{"dens_lambda": 0}, {"dens_frac": 0}])
def test_no_weight_or_no_steps_give_the_plain_map(off):
    X, _ = groups(50)
    Z = sm.UMAP(densmap=True, **off).fit_transform(X)
    np.testing.assert_array_equal(Z, sm.UMAP().fit_transform(X))


def test_a_larger_weight_or_shift_keeps_larger_differences():
    X, y = groups(150)
    usual, light, unshifted = (
        widths(sm.UMAP(densmap=True, **parameters).fit_transform(X), y)[2]
        for parameters in ({}, {"dens_lambda": 0.1}, {"dens_var_shift": 0})
    )
    assert usual > max(light, unshifted)


def test_output_dens_returns_the_radii_and_they_are_saved(tmp_path):
    X, _ = groups(50)
    model = sm.UMAP(output_dens=True)
    Z, in_data, on_map = model.fit_transform(X)
    np.testing.assert_array_equal(Z, sm.UMAP().fit_transform(X))
    np.testing.assert_allclose(in_data, log_radii(X), atol=1e-4)
    np.testing.assert_allclose(on_map, log_radii(Z), atol=1e-4)
    sm.save(model, tmp_path / "model.steermap")
    np.testing.assert_array_equal(sm.load(tmp_path / "model.steermap").rad_emb_, on_map)


@pytest.mark.filterwarnings("ignore:.*(equal|perplexity)")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", ["copies", "all equal", "huge", "sparse", "distances"])
def test_awkward_data_gives_a_finite_map(method, case):
    X, _ = groups(40)
    data = {
        "copies": np.r_[X, np.repeat(X[:1], 40, axis=0)],
        "all equal": np.ones_like(X),
        "huge": X * 1e150,
        "sparse": sparse.csr_array(X),
        "distances": cdist(X, X),
    }[case]
    metric = "precomputed" if case == "distances" else "euclidean"
    outputs = method(densmap=True, output_dens=True, metric=metric).fit_transform(data)
    assert all(np.isfinite(output).all() for output in outputs)


def test_rows_without_edges_do_not_spoil_the_rest():
    X = load_digits().data
    plain, dense = (
        sm.assess(X, sm.UMAP(set_op_mix_ratio=0, densmap=on).fit_transform(X)).trustworthiness
        for on in (False, True)
    )
    assert dense > plain - 0.04


def test_one_seed_gives_one_map_on_any_number_of_threads():
    X, _ = groups(900)
    one, two = (sm.UMAP(densmap=True, n_epochs=30, n_jobs=n).fit_transform(X) for n in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("method", [*METHODS, sm.LargeVis, sm.SNE])
def test_the_inverse_is_closer_to_unseen_rows_than_that_of_pca(method):
    X = load_digits().data
    old, new = X[:600], X[600:800]

    def error(model):
        return np.mean((model.inverse_transform(model.fit(old).transform(new)) - new) ** 2)

    model = method()
    assert error(model) < 0.8 * error(sm.PCA())
    np.testing.assert_allclose(model.inverse_transform(model.embedding_), old, atol=1e-3)


def test_the_inverse_of_a_sparse_fit_is_that_of_the_dense_rows():
    X = load_digits().data[:200]
    model = sm.UMAP().fit(sparse.csr_array(X))
    found = model.inverse_transform(model.embedding_[:5])
    assert isinstance(found, np.ndarray)
    np.testing.assert_allclose(found, X[:5], atol=1e-3)


def test_the_inverse_says_what_it_lacks():
    X, _ = groups(20)
    with pytest.raises(NotFittedError):
        sm.UMAP().inverse_transform([[0, 0]])
    with pytest.raises(ValueError, match="has 2 axes; got 10 columns"):
        sm.UMAP().fit(X).inverse_transform(X)
    with pytest.raises(ValueError, match="fitted on distances"):
        sm.UMAP(metric="precomputed").fit(cdist(X, X)).inverse_transform([[0, 0]])
