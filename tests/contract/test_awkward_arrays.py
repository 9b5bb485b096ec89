"""Arrays as other libraries hand them over."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import steermap as sm
from steermap.engines import registry
from steermap.neighbors import general

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 8))


@pytest.mark.parametrize("values", [X, (10 * X).astype(int)])
def test_masked_cells_are_missing_values(values):
    masked, model = np.ma.masked_array(values, mask=X > 2), sm.PCA().fit(values)
    for call in sm.PCA().fit, model.transform, sm.neighbor_graph, lambda Z: sm.assess(X, Z):
        with pytest.raises(ValueError, match="NaN"):
            call(masked)
    assert_allclose(sm.PCA().fit_transform(np.ma.masked_array(values)), model.embedding_)


@pytest.mark.parametrize("classes", [np.array([0, 1]), np.array(["a", "b"])])
def test_masked_labels_are_unlabelled(classes):
    y = np.ma.masked_array(classes[np.arange(60) % 2], mask=np.arange(60) < 15)
    assert sm.assess(X, X[:, :2], y, k=5).n_labelled == 45


def test_rounding_errors_in_precomputed_distances_are_clipped():
    units = (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)
    distances = 1 - units @ units.T
    assert distances.min() < 0
    model = sm.TSNE(metric="precomputed", perplexity=5)
    assert_array_equal(model.fit_transform(distances), model.fit_transform(distances.clip(0)))
    assert np.isfinite(model.transform(distances[:5])).all()
    assert distances.min() < 0
    with pytest.raises(ValueError, match="must not be negative"):
        model.fit(distances - 0.01)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64])
def test_a_metric_function_gets_the_rows_in_their_own_type(dtype, form):
    def jaccard(a, b):
        assert a.dtype == b.dtype == dtype
        return 1 - (a & b).sum() / (a | b).sum()

    bits = np.random.default_rng(1).random((30, 40)) < 0.5
    rows = form(bits.astype(dtype))
    expected = np.sort(cdist(bits, bits, "jaccard"), axis=1)[:, 1:4]
    assert_allclose(sm.neighbor_graph(rows, 3, metric=jaccard).distances, expected)
    model = sm.TSNE(metric=jaccard, perplexity=5).fit(rows)
    assert_array_equal(model.transform(rows[:3]), model.embedding_[:3])
    assert sm.assess(rows, model.embedding_, k=5, metric=jaccard).trustworthiness > 0.6


@pytest.mark.parametrize("method", [sm.TSNE, sm.UMAP, sm.SteerMap])
def test_the_order_of_equidistant_rows_does_not_show_in_the_map(method):
    positions = method().fit_transform(np.eye(600))
    nearest = np.argsort(cdist(positions, positions), axis=1)[:, 1:11]
    # Two rows drawn at random lie a third of the file apart.
    gaps = np.abs(nearest - np.arange(600)[:, None])
    assert gaps.mean() > 180 and gaps[:60].mean() > 240


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_tied_neighbours_are_shared_out_evenly(form):
    graph = sm.neighbor_graph(form(np.eye(600)), 30)
    assert np.bincount(graph.indices.ravel(), minlength=600).max() < 60
    assert all(len({row, *others}) == 31 for row, others in enumerate(graph.indices.tolist()))
    assert_array_equal(sm.neighbor_graph(form(np.eye(600)), 5).indices, graph.indices[:, :5])


def test_a_run_in_quadratic_time_warns_once(monkeypatch):
    monkeypatch.setattr(registry, "_QUIET_ROWS", 50)
    monkeypatch.setitem(registry.EXACT_ROWS, registry.Prior.DEGREE, 50)
    monkeypatch.setattr(general, "_QUIET_ROWS", 50)
    for model in sm.SNE(5, perplexity=5, max_iter=2), sm.UMAP(metric="hamming", max_iter=2):
        with pytest.warns(UserWarning, match="all pairs of the 60 rows.*fast") as caught:
            model.fit(X.round())
        assert len(caught) == 1
