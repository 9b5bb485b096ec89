import json
from collections import Counter

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

import steermap as sm
from steermap.analysis.cautions import cautions
from steermap.analysis.twin import twin_test


class SortsByLabel(BaseEstimator):
    def fit_transform(self, X, y):
        return X[:, :2] + 1000.0 * y[:, None]


def test_a_method_that_sorts_by_label_is_caught(blobs):
    X, Z, y = blobs
    found = twin_test(SortsByLabel(), X, y)
    assert (found.purity, found.invents_classes) == (1, True)
    assert json.loads(json.dumps(found.to_dict()))["invents_classes"] is True
    (caution,) = cautions(sm.assess(X, Z, y), None, found)
    assert "split in two at random, 100%" in caution


def test_only_the_largest_class_is_split_and_purity_follows_its_definition(blobs):
    X = blobs[0]
    y = np.array([None] * 120 + ["a"] * 40 + ["b"] * 100)
    found = twin_test(PCA(2), X, y)
    assert Counter(found.labels) == {None: 120, "a": 40, "b": 50, "b (twin)": 50}
    assert (found.split_class, found.n_split) == ("b", 100)
    neighbors = NearestNeighbors(n_neighbors=10).fit(found.embedding).kneighbors()[1]
    pairs = [(i, j) for i in range(160, 260) for j in neighbors[i] if j >= 160]
    assert found.purity == np.mean([found.labels[i] == found.labels[j] for i, j in pairs])
    assert found.labels.tolist() == twin_test(PCA(2), X, y).labels.tolist()


def test_luck_in_a_small_class_is_not_taken_for_invention():
    X, y = np.random.default_rng(0).normal(size=(90, 2)), np.arange(90) % 3
    runs = [twin_test(PCA(2), X, y, random_state=seed) for seed in range(200)]
    purities = np.array([run.purity for run in runs])
    assert purities.mean() == pytest.approx(0.5, abs=0.03)
    assert runs[0].standard_error == pytest.approx(purities.std(), rel=0.2)
    assert np.sum(purities > 0.56) > 10
    assert sum(run.invents_classes for run in runs) <= 3


@pytest.mark.parametrize(
    ("y", "message"), [(None, "needs labels"), (np.arange(260) // 3, "the largest has 3")]
)
def test_labels_that_cannot_be_split_are_refused(blobs, y, message):
    with pytest.raises(ValueError, match=message):
        twin_test(PCA(2), blobs[0], y)


@pytest.mark.parametrize("test", [twin_test, sm.shuffle_test])
def test_a_measurement_is_not_taken_as_classes_in_silence(blobs, test):
    with pytest.warns(UserWarning, match="y looks continuous"):
        test(PCA(2), blobs[0], blobs[0][:, 0].round(1).clip(min=-5))
