import pickle

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn import decomposition
from sklearn.base import BaseEstimator
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection

import steermap as sm
from steermap.neighbors.dense import DenseSpace

X, y = make_blobs(130, 6, centers=3, cluster_std=4.0, random_state=0)


class Fragile(BaseEstimator):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit_transform(self, X, y=None):
        if self.random_state == 2:
            raise RuntimeError("did not converge")
        return X[:, self.random_state : self.random_state + 2]


class Peeks(BaseEstimator):
    def fit_transform(self, X, y=None):
        return X[:, :2] if y is None else X[:, :2] + 1000.0 * y[:, None]


def count_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)

    def counted(*args, **kwargs):
        calls.append(args)
        return original(*args, **kwargs)

    monkeypatch.setattr(owner, name, counted)
    return calls


def test_rows_are_what_a_lone_fit_and_assess_give():
    models = {"wide": sm.TSNE(perplexity=20, init="random"), "narrow": sm.UMAP(n_neighbors=8)}
    found = sm.compare(X, y, methods=models, seeds=[3, 5], k=10)
    assert found.table.select("method", "seed").rows() == [(m, s) for m in models for s in (3, 5)]
    assert found.neighborhood_sizes == {"wide": 20, "narrow": 8}
    assert not any(hasattr(model, "embedding_") for model in models.values())
    for row in found.table.iter_rows(named=True):
        alone = models[row["method"]].set_params(random_state=row["seed"]).fit_transform(X)
        assert np.array_equal(found.maps[row["method"]][row["seed"]], alone)
        quality = sm.assess(X, alone, y, k=10)
        assert (row["continuity"], row["knn_accuracy"]) == (
            quality.continuity,
            quality.knn_accuracy,
        )
        assert row["auc_r_nx"] == sm.curves(X, alone).auc["r_nx"]


def test_the_neighbours_of_the_data_are_searched_once(monkeypatch):
    searches = count_calls(monkeypatch, DenseSpace, "_search_graph")
    sm.compare(X, y, methods=["umap", "tsne", "isomap"], seeds=2)
    assert len(searches) == 1


def test_a_map_that_ignores_the_seed_is_not_fitted_for_each(monkeypatch):
    declared = count_calls(monkeypatch, sm.KernelPCA, "_embed")
    unseeded = count_calls(monkeypatch, Peeks, "fit_transform")
    repeating = count_calls(monkeypatch, decomposition.PCA, "fit_transform")
    found = sm.compare(X, methods=["kernelpca", Peeks(), decomposition.PCA(2)], seeds=5)
    assert (len(declared), len(unseeded), len(repeating), len(found.table)) == (1, 1, 2, 15)


def test_a_band_spans_the_seeds_of_a_pipeline():
    model = make_pipeline(StandardScaler(), GaussianRandomProjection(2))
    found = sm.compare(X, methods=[model], seeds=3, k=7)
    band = found.band("pipeline", "recall")
    (at,) = np.flatnonzero(band.k == 7)
    least, middle, most = found.table["recall"].sort()
    assert least < middle < most
    assert (band.minimum[at], band.median[at], band.maximum[at]) == (least, middle, most)
    assert found.medians["recall"].item() == middle
    assert pickle.loads(pickle.dumps(found)).table.equals(found.table)


def test_each_method_can_have_its_own_seeds():
    found = sm.compare(X, methods=[Fragile(), "pca"], seeds={"fragile": [1, 3]})
    assert found.table.select("method", "seed").rows() == [
        ("fragile", 1),
        ("fragile", 3),
        ("pca", 0),
    ]


def test_a_failure_loses_nothing_else():
    with pytest.warns(UserWarning, match="failed"):
        found = sm.compare(X, methods=[Fragile(), "classnerv", "pca"], seeds=4)
    assert {name: list(maps) for name, maps in found.maps.items()} == {
        "fragile": [0, 1],
        "pca": [0, 1, 2, 3],
    }
    assert found.failures["fragile"] == "did not converge"
    assert "NeRV" in found.failures["classnerv"]


def test_labels_can_be_kept_from_a_method():
    found = sm.compare(X, y, methods=[Peeks(), Peeks()], without_labels=["peeks_2"])
    assert np.array_equal(found.maps["peeks_2"][0], X[:, :2])
    assert found.table.filter(pl.col("method") == "peeks")["knn_accuracy"].item() == 1


def test_distances_are_never_taken_for_features():
    with pytest.warns(UserWarning, match="pca failed"):
        found = sm.compare(cdist(X, X), methods=["pca", "mds"], metric="precomputed")
    expected = sm.assess(X, decomposition.PCA(2).fit_transform(X)).trustworthiness
    assert found.table["trustworthiness"].item() == pytest.approx(expected)


@pytest.mark.parametrize("labels", [None, y])
@pytest.mark.filterwarnings("error::UserWarning")
def test_the_default_methods_all_run(labels):
    found = sm.compare(X, labels)
    assert found.failures == {}
    assert ("classnerv" in found.maps) == (labels is not None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["pca", "tsnee"]}, "tsne"),
        ({"methods": []}, "methods is empty"),
        ({"methods": [sm.PCA]}, "expected an estimator"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": {"lle": 2}}, "each key of seeds"),
        ({"seeds": []}, "seeds is empty"),
        ({"without_labels": ["lle"]}, "without_labels"),
    ],
)
def test_bad_arguments_are_refused_before_any_fit(options, message):
    with pytest.raises(ValueError, match=message):
        sm.compare(X, y, **options)


def test_on_many_rows_the_curves_come_from_one_sample_and_the_page_says_so():
    X, y = make_blobs(5000, 4, random_state=0)
    result = sm.compare(X, y, methods={"a": "pca", "b": "pca"})
    first, second = result.curves["a"][0], result.curves["b"][0]
    np.testing.assert_array_equal(first.recall, second.recall)
    exact = sm.assess(X, result.maps["a"][0]).recall
    assert result.table["recall"][0] == exact
    assert first.sampled and first.at(30)["recall"] == pytest.approx(exact, abs=0.01)
    assert "the same 3,200 sampled points" in sm.report(X, result).html


def test_a_continuous_target_steers_what_it_can_and_adds_two_columns():
    t = X[:, 0] + X[:, 1]
    with pytest.warns(UserWarning, match="NCA is steered by classes only"):
        found = sm.compare(X, t, ["steermap", Peeks(), "nca"], target="continuous")
    assert np.array_equal(found.maps["steermap"][0], sm.SteerMap().fit_transform(X, t))
    assert np.array_equal(found.maps["peeks"][0], Peeks().fit_transform(X, t))
    assert found.table.columns == [*sm.compare(X, y, "pca").table.columns, "knn_r2", "data_knn_r2"]
    assert found.medians["knn_r2"][0] == sm.assess(X, found.maps["steermap"][0], t).knn_r2
    assert found.labels is None and np.array_equal(found.values, t)


def test_a_colour_is_scored_and_no_method_sees_it():
    found = sm.compare(X, methods=[Peeks()], color=y)
    assert np.array_equal(found.maps["peeks"][0], X[:, :2])
    assert found.table["knn_gain"].item() == sm.assess(X, X[:, :2], y).knn_gain


def test_class_codes_stay_classes_for_a_model_that_was_set_to_numbers():
    expected = sm.SteerMap().fit_transform(X, y)
    found = sm.compare(X, y, [make_pipeline(sm.SteerMap(target="continuous"))])
    assert np.array_equal(found.maps["pipeline"][0], expected)
