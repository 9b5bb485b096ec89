import json

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import steermap as sm
from steermap.analysis.cautions import cautions


class SortsByLabel(BaseEstimator):
    """Has only `fit` and `embedding_`, and puts each class far from the others."""

    def fit(self, X, y):
        self.embedding_ = X[:, :2] + 1000.0 * y[:, None]
        return self


@pytest.fixture(scope="module")
def noise():
    rng = np.random.default_rng(0)
    return rng.normal(size=(300, 200)), rng.integers(0, 2, 300)


def test_total_separation_gains_what_chance_leaves(blobs):
    X, _, y = blobs
    model = SortsByLabel()
    found = sm.shuffle_test(model, X, y)
    assert found.knn_gain == pytest.approx(1 - 1 / 4, abs=0.02)
    assert found.invents_classes and found.knn_accuracy == 1
    assert not hasattr(model, "embedding_")
    assert found.knn_gain == sm.assess(X, found.embedding, found.labels).knn_gain
    assert json.loads(json.dumps(found.to_dict()))["knn_gain"] == found.knn_gain


def test_an_overfitted_pipeline_is_caught_and_a_blind_method_is_not(noise):
    overfitted = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis())
    assert sm.shuffle_test(overfitted, *noise).knn_gain > 0.2
    assert not sm.shuffle_test(PCA(2, random_state=0), *noise).invents_classes


def test_the_shuffle_keeps_class_sizes_and_unlabelled_rows(blobs):
    X, _, y = blobs
    names = [None] * 60 + [f"class {code}" for code in y[60:]]
    shuffled = sm.shuffle_test(SortsByLabel(), X, names).labels.tolist()
    assert shuffled[:60] == [None] * 60
    assert shuffled != names and sorted(shuffled[60:]) == sorted(names[60:])
    assert shuffled == sm.shuffle_test(SortsByLabel(), X, names).labels.tolist()


@pytest.mark.parametrize("model", [PCA, "pca", None])
def test_only_an_estimator_will_do(blobs, model):
    with pytest.raises(ValueError, match="expected an estimator"):
        sm.shuffle_test(model, blobs[0], blobs[2])


def test_invented_classes_draw_both_cautions(noise):
    X, y = noise
    quality = sm.assess(X, SortsByLabel().fit(X, y).embedding_, y)
    invented, near_chance = cautions(quality, sm.shuffle_test(SortsByLabel(), X, y))
    assert "shuffled" in invented
    assert "near chance" in near_chance and "100%" in near_chance


def test_honest_maps_draw_no_caution(blobs, noise):
    X, Z, y = blobs
    assert cautions(sm.assess(X, Z, y), sm.shuffle_test(PCA(2), X, y)) == []
    assert cautions(sm.assess(X, SortsByLabel().fit(X, y).embedding_, y)) == []
    assert cautions(sm.assess(noise[0], noise[0][:, :2], noise[1])) == []
    assert cautions(sm.assess(X, Z)) == []


def test_one_invented_gap_among_real_ones_is_named():
    y = np.arange(800) % 4
    X = np.random.default_rng(0).normal(size=(800, 5)) + 20 * np.minimum(y, 2)[:, None]
    quality = sm.assess(X, SortsByLabel().fit(X, y).embedding_, np.array(list("abcd"))[y])
    assert quality.parted_classes == [("c", "d")]
    assert "(c and d)" in cautions(quality)[0]
