"""PCA's attributes, whitening and inverse, against scikit-learn's."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition
from sklearn.exceptions import NotFittedError

import steermap as sm
from steermap.spectral import principal

ATTRIBUTES = (
    *("explained_variance_", "explained_variance_ratio_", "singular_values_"),
    *("noise_variance_", "n_components_", "n_samples_", "mean_"),
)
OLD_FILES = sorted((Path(__file__).parents[1] / "fixtures" / "models").glob("v*/pca*.steermap"))


def data(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(1, size=(n_rows, n_columns)) * 0.97 ** np.arange(n_columns)
    return values * (rng.random(values.shape) < 0.5)


def assert_same_attributes(ours, theirs):
    for name in ATTRIBUTES:
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-5, 1e-6, err_msg=name)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize(
    ("shape", "n_components"),
    [((60, 9), 3), ((60, 9), 0.8), ((60, 9), None), ((12, 40), 3), ((12, 40), 0.9)],
)
def test_it_agrees_with_scikit_learn(shape, n_components, whiten, store, tmp_path):
    X, new = data(*shape), data(5, shape[1], seed=1)
    theirs = decomposition.PCA(n_components, whiten=whiten, svd_solver="full").fit(X)
    sm.save(sm.PCA(n_components, whiten=whiten).fit(store(X)), tmp_path / "m")
    ours = sm.load(tmp_path / "m")
    assert_same_attributes(ours, theirs)
    signs = np.sign(np.sum(ours.components_ * theirs.components_, axis=1))
    assert_allclose(ours.components_ * signs[:, None], theirs.components_, atol=1e-8)
    assert_allclose(ours.embedding_ * signs, theirs.transform(X), atol=1e-8)
    Z = ours.transform(store(new))
    assert_allclose(Z * signs, theirs.transform(new), atol=1e-8)
    assert_allclose(ours.inverse_transform(Z), theirs.inverse_transform(Z * signs), atol=1e-8)


def test_a_share_is_found_without_computing_every_axis(monkeypatch):
    monkeypatch.setattr(principal, "_MAX_COVARIANCE_COLUMNS", 10)
    X = data(400, 250)
    ours = sm.PCA(0.95).fit(sparse.csr_array(X))
    assert ours.n_components_ > principal._FIRST_AXES
    assert_same_attributes(ours, decomposition.PCA(0.95).fit(X))


def test_axes_beyond_the_rank_stay_zero_when_whitened():
    X = data(6, 20)
    model = sm.PCA(None, whiten=True).fit(X)
    assert_allclose(model.embedding_.std(axis=0, ddof=1), [1, 1, 1, 1, 1, 0])
    assert_allclose(model.inverse_transform(model.embedding_), X, atol=1e-9)


def test_constant_data_has_no_variance_to_share():
    with pytest.warns(UserWarning, match="all rows are equal"):
        model = sm.PCA(0.9).fit(np.ones((9, 3)))
    assert_array_equal(model.explained_variance_ratio_, [0])


def test_the_inverse_undoes_gamma():
    X = data(60, 4)
    model = sm.PCA(4, gamma=3).fit(X)
    assert_allclose(model.inverse_transform(model.embedding_), X, atol=1e-9)


def test_a_small_model_describes_all_the_training_rows(tmp_path):
    X = data(90, 5)
    sm.save(sm.PCA().fit(X), tmp_path / "m", max_rows=10)
    assert_same_attributes(sm.load(tmp_path / "m"), decomposition.PCA(2).fit(X))


@pytest.mark.parametrize("file", OLD_FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_older_files_have_the_attributes_too(file):
    model = sm.load(file)
    rows = model._training_rows
    rows = rows.toarray() if sparse.issparse(rows) else rows
    assert_same_attributes(model, decomposition.PCA(model.n_components).fit(rows))


def test_mistakes_are_explained():
    X = data(20, 4)
    for count in "mle", 1.5, 0, True:
        with pytest.raises(ValueError, match="a share of the variance"):
            sm.PCA(count).fit(X)
    with pytest.raises(ValueError, match="whiten would undo gamma"):
        sm.PCA(whiten=True, gamma=2).fit(X)
    with pytest.raises(ValueError, match="4 columns, but the map has 2 axes"):
        sm.PCA().fit(X).inverse_transform(X)
    with pytest.raises(NotFittedError):
        sm.PCA().inverse_transform(X)
