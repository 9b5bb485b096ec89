"""Metrics with parameters, against SciPy. They hold wherever a model measures a distance."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from typer.testing import CliRunner

import steermap as sm
from steermap.cli.app import app
from steermap.neighbors.metrics import with_parameters
from steermap.neighbors.search import make_space

RNG = np.random.default_rng(0)
X, NEW = (RNG.gamma(1, size=(n, 6)) * (RNG.random((n, 6)) < 0.9) for n in (80, 20))
Y = np.arange(80) % 2
WEIGHTS = np.array([30, 8, 1, 0.1, 0.01, 0])
INVERSE = np.cov(RNG.normal(size=(6, 7)))


def scaled_gap(a, b, *, scales):
    return np.abs((a - b) * scales).sum()


def hellinger(a, b):
    a, b = (rows / rows.sum(axis=1, keepdims=True) for rows in (a, b))
    return np.sqrt(np.maximum(1 - np.sqrt(a) @ np.sqrt(b).T, 0))


def by_scipy(name, **parameters):
    return lambda a, b: cdist(a, b, name, **parameters)


CASES = {
    "p=3": ("minkowski", {"p": 3}, by_scipy("minkowski", p=3)),
    "p=0.5": ("minkowski", {"p": 0.5}, by_scipy("minkowski", p=0.5)),
    "p=inf": ("minkowski", {"p": np.inf}, by_scipy("chebyshev")),
    "w": ("wminkowski", {"w": WEIGHTS}, by_scipy("euclidean", w=WEIGHTS)),
    "w, p=3": ("minkowski", {"p": 3, "w": WEIGHTS}, by_scipy("minkowski", p=3, w=WEIGHTS)),
    "w, p=1": ("manhattan", {"w": list(WEIGHTS)}, by_scipy("cityblock", w=WEIGHTS)),
    "V": ("seuclidean", {"V": WEIGHTS + 1}, by_scipy("seuclidean", V=WEIGHTS + 1)),
    "sigma": ("seuclidean", {"sigma": WEIGHTS + 1}, by_scipy("seuclidean", V=WEIGHTS + 1)),
    "VI": ("mahalanobis", {"VI": INVERSE}, by_scipy("mahalanobis", VI=INVERSE)),
    "vinv": ("mahalanobis", {"vinv": INVERSE}, by_scipy("mahalanobis", VI=INVERSE)),
    "function": (scaled_gap, {"scales": WEIGHTS}, by_scipy("cityblock", w=WEIGHTS)),
    "hellinger": ("hellinger", None, hellinger),
}


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("case", CASES)
def test_distances_and_neighbours(case, store):
    name, parameters, distances = CASES[case]
    space = make_space(store(X), with_parameters(name, parameters, "metric_kwds"))
    own, new = distances(X, X), distances(NEW, X)
    graph = space.neighbors(5)
    assert_allclose(graph.distances, np.sort(own)[:, 1:6], atol=1e-4)
    assert_allclose(space.pair_distances(graph.indices), graph.distances, atol=1e-4)
    assert_allclose(space.distances(slice(3, 9)), own[3:9], atol=1e-6)
    assert_allclose(space.subset(np.arange(9)).distances_from(store(NEW)), new[:, :9], atol=1e-6)
    found = space.search(store(NEW), 4)[1]
    assert_allclose(found, np.sort(new)[:, :4], atol=1e-4)
    assert_array_equal(space.search(store(NEW[7:8]), 4)[1], found[7:8])


@pytest.mark.parametrize("case", ["p=3", "w", "vinv", "function", "hellinger"])
@pytest.mark.parametrize(
    ("cls", "argument"), [(sm.UMAP, "metric_kwds"), (sm.TSNE, "metric_params")]
)
def test_a_model_keeps_to_its_metric(cls, argument, case, tmp_path):
    name, parameters, distances = CASES[case]
    model = cls(metric=name, max_iter=20, **{argument: parameters}).fit(X)
    on_table = cls(metric="precomputed", max_iter=20)
    Z = model.embedding_
    assert model.stress(X, Z) == pytest.approx(on_table.stress(distances(X, X), Z), rel=1e-4)
    if not callable(name):
        sm.save(model, tmp_path / "m")
        model = sm.load(tmp_path / "m")
    assert_array_equal(model.place(NEW).neighbors[:, 0], distances(NEW, X).argmin(axis=1))
    model.update(NEW)
    if cls is sm.UMAP:
        both = np.vstack([X, NEW])
        expected = on_table.fit(distances(both, both)).graph_
        assert_allclose(model.graph_.toarray(), expected.toarray(), atol=1e-3)


def test_empty_rows_under_hellinger():
    rows = np.array([[0, 0], [0, 0], [1, 0], [5, 0], [0, 2.0]])
    groups = np.array([0, 0, 1, 1, 2])
    for store in np.asarray, sparse.csr_array:
        found = make_space(store(rows), "hellinger").distances(slice(0, 5))
        assert_allclose(found, groups[:, None] != groups, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("cosine", {"p": 3}, "metric_kwds has 'p', but the cosine metric takes no parameters"),
        ("precomputed", {"p": 3}, "takes no parameters"),
        ("mahalanobis", {"V": INVERSE}, "takes VI or vinv"),
        ("mahalanobis", {"VI": INVERSE, "vinv": INVERSE}, "only one"),
        ("mahalanobis", {"VI": -INVERSE}, "negative eigenvalue"),
        ("minkowski", {"p": 0}, "above 0"),
        ("minkowski", {"w": [1, 2]}, r"shape \(6,\)"),
        ("minkowski", {"w": -WEIGHTS}, "must not be negative"),
        ("seuclidean", {"V": WEIGHTS}, "variances above 0"),
        ("hellinger", None, "counts or shares"),
        ("symmetric_kl", None, "counts or shares"),
        ("poincare", None, "length below 1"),
        ("ll_dirichlet", None, 'Use "hellinger"'),
    ],
)
def test_mistakes_are_explained(name, parameters, message):
    with pytest.raises(ValueError, match=message):
        sm.UMAP(metric=name, metric_kwds=parameters).fit(X - 1)


def weighted(cls=sm.UMAP):
    return cls(metric="minkowski", metric_kwds={"w": WEIGHTS}, n_epochs=20)


def test_the_shuffle_test_scores_under_the_models_metric():
    found = sm.shuffle_test(weighted(sm.SupervisedUMAP), X, Y, k=3)
    scaled, plain = (sm.assess(x, found.embedding, found.labels, 3) for x in (X * WEIGHTS**0.5, X))
    assert found.data_knn_accuracy == scaled.data_knn_accuracy != plain.data_knn_accuracy


def test_compare_does_not_lend_a_graph_of_another_metric():
    found = sm.compare(X, methods={"weighted": weighted(), "plain": "umap"}, metric="minkowski")
    assert_array_equal(found.maps["weighted"][0], weighted().fit_transform(X))


def test_the_command_fits_and_scores_under_the_parameters(tmp_path):
    pl.DataFrame(X).write_csv(tmp_path / "t.csv")
    settings = ["metric=minkowski", "metric_kwds={'p': 0.5}", "low_memory=false", "n_epochs=20"]
    arguments = ["map", str(tmp_path / "t.csv"), "--method", "umap", "-o", str(tmp_path / "out")]
    result = CliRunner().invoke(app, [*arguments, *(f"--set={each}" for each in settings)])
    assert result.exit_code == 0, result.output
    model = sm.load(tmp_path / "out" / "model.steermap")
    rows, Z = model._training_rows, model.embedding_
    distances = cdist(rows, rows, "minkowski", p=0.5)
    graph = sm.UMAP(metric="precomputed", n_epochs=0).fit(distances).graph_
    assert_allclose(model.graph_.toarray(), graph.toarray(), atol=1e-4)
    stored = json.loads((tmp_path / "out" / "quality.json").read_text())
    expected = sm.assess(distances, Z, metric="precomputed").trustworthiness
    assert stored["trustworthiness"] == pytest.approx(expected, abs=1e-4)
