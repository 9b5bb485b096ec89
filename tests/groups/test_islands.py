import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_swiss_roll
from sklearn.metrics import adjusted_rand_score

import steermap as sm

RNG = np.random.default_rng(0)
KIND = np.repeat([0, 1, 2], [600, 300, 200])
X = RNG.normal(size=(len(KIND), 10)) + 9 * np.eye(10)[KIND]
NAMES = list("abcdefghij")
Z = RNG.normal(size=(len(KIND), 2)) + np.array([[0, 0], [30, 0], [0, 30]])[KIND]
IS_CUT = (KIND == 0) & (X[:, 5] > 0)


def moved(offset):
    return Z + IS_CUT[:, None] * np.array(offset)


@pytest.mark.parametrize("n_axes", [1, 2, 3, 5])
def test_islands_are_the_visible_clusters_largest_first(n_axes):
    positions = RNG.normal(size=(len(KIND), n_axes)) + 20 * KIND[:, None]
    positions[0] = -1e9
    found = sm.islands(X, positions)
    assert_array_equal(found.labels, KIND)
    assert found.names == ["island 0", "island 1", "island 2"] and found.false_gaps.is_empty()


def test_names_come_from_words_or_else_markers_or_else_labels():
    y, texts = np.array(list("pqr"))[KIND], np.array(["the cat", "the dog", "the owl"])[KIND]
    assert sm.islands(X, Z, texts, NAMES, y=y).names == ["cat", "dog", "owl"]
    assert sm.islands(X, Z, y=y).names == ["p", "q", "r"]
    assert sm.islands(X, Z, y=KIND > 0).names == ["False", "True (1)", "True (2)"]
    found = sm.islands(X, Z, feature_names=NAMES)
    assert [name[:6] for name in found.names] == ["high a", "high b", "high c"]
    assert found.markers.filter(island=1)["mean"][0] == pytest.approx(X[KIND == 1, 1].mean())


@pytest.mark.parametrize(("offset", "touch"), [([-4.5, 0], True), ([-60, 0], False)])
def test_a_gap_that_only_the_map_has_is_reported(offset, touch):
    found = sm.islands(X, moved(offset), y=KIND)
    ((a, b, touching),) = found.false_gaps.select("a", "b", "touching").rows()
    assert touching == touch and found.table["label"][[a, b]].to_list() == [0, 0]
    assert found.table["continuum"][[a, b]].to_list() == [0, 0]
    assert found.torn_clusters.rows() == [(0, [a, b])] and found.merged_clusters.is_empty()
    assert found.split_classes.select("label", "verdict").rows() == [(0, "no gap")] * (not touch)


def test_clusters_that_the_map_drew_together_are_reported():
    found = sm.islands(X, Z - (KIND == 1)[:, None] * np.array([30, 0]))
    assert found.merged_clusters.rows() == [(0, [0, 1])] and found.torn_clusters.is_empty()


def test_a_real_gap_is_distinct_and_classes_are_judged_by_the_data():
    close = Z - (KIND == 1)[:, None] * np.array([25, 0])
    y = np.where(KIND == 0, RNG.integers(2, size=len(KIND)), 2)
    found = sm.islands(X, close, y=y)
    assert found.pairs.select("a", "b", "touching", "verdict").rows() == [(0, 1, True, "distinct")]
    assert found.class_pairs.select("a", "b", "verdict").rows() == [(0, 1, "no gap")]
    assert found.split_classes.select("label", "verdict").rows() == [(2, "distinct")]


def test_a_sheet_that_a_map_cuts_up_is_one_continuum():
    roll = make_swiss_roll(1000, random_state=0)[0]
    found = sm.islands(roll, sm.TSNE(perplexity=10).fit_transform(roll))
    assert len(found.pairs) > 5 and found.pairs["distinct"].mean() <= 0.05
    assert (found.table["continuum"] == 0).all()


def test_large_data_is_tested_on_a_sample(monkeypatch):
    monkeypatch.setattr("steermap.groups.gaps.TESTED_ROWS", 600)
    found = sm.islands(X, moved([-60, 0]))
    assert adjusted_rand_score(found.labels, KIND + 3 * IS_CUT) == 1
    assert found.false_gaps["verdict"].to_list() == ["no gap"]


@pytest.mark.parametrize("n_rows", [3, 40])
def test_data_without_structure_is_one_island(n_rows):
    found = sm.islands(np.ones((n_rows, 2)), np.ones((n_rows, 2)), y=np.arange(n_rows) % 2)
    assert found.table["n_rows"].to_list() == [n_rows] and found.pairs.is_empty()
