import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import confusion_matrix
from sklearn.neighbors import KNeighborsClassifier

import steermap as sm
from steermap.neighbors.votes import majority


def test_counts_agree_with_scikit_learn(blobs):
    X, _, y = blobs
    y = y % 2  # With two classes and nine voters, no vote is tied.
    found = sm.confusion(X, y, k=9)
    votes = KNeighborsClassifier(9).fit(X, y).predict(None)
    assert np.array_equal(found.matrix, confusion_matrix(y, votes, labels=found.classes))
    assert found.shares.sum(axis=1) == pytest.approx([1, 1])


@pytest.mark.parametrize("unlabelled", [0, 0.3])
def test_its_accuracy_is_that_of_assess(blobs, unlabelled):
    X, Z, y = blobs
    y = np.where(np.random.default_rng(0).random(len(y)) < unlabelled, -1, y)
    quality, found = sm.assess(X, Z, y), sm.confusion(X, y)
    assert found.matrix.sum() == np.sum(y >= 0)
    assert found.accuracy == pytest.approx(quality.data_knn_accuracy)
    assert sm.confusion(Z, y).accuracy == pytest.approx(quality.knn_accuracy)


def test_confused_classes_stand_side_by_side():
    X, y = make_blobs(300, centers=[[0, 0], [50, 0], [0, 50]] * 2, random_state=0)
    order = sm.confusion(X, np.array(list("abcABC"))[y]).classes.tolist()
    assert [abs(order.index(name) - order.index(name.upper())) for name in "abc"] == [1, 1, 1]


def test_a_tied_vote_favours_no_class():
    tie_breakers = (np.arange(100) + 0.5) / 100
    votes = majority(np.tile([3, 0, -1, -1, 1, -1, 3, 0], (100, 1)), tie_breakers)
    assert np.bincount(votes).tolist() == [50, 0, 0, 50]


def test_without_a_draw_the_nearest_neighbour_wins_a_tie():
    votes = np.array([[-1, 1, 3, 0, 0, 3], [-1, -1, -1, -1, -1, -1]])
    assert majority(votes).tolist() == [3, -1]


def test_labels_drawn_from_the_same_seed_do_not_win_the_ties():
    y = np.random.default_rng(0).random(2000) > 0.5
    X = np.random.default_rng(1).normal(size=(2000, 2))
    assert sm.confusion(X, y, random_state=0).accuracy == pytest.approx(0.5, abs=0.04)


def test_a_row_does_not_vote_for_itself_among_copies():
    assert np.trace(sm.confusion(np.zeros((6, 2)), np.arange(6), k=1).matrix) == 0


@pytest.mark.parametrize(("y", "message"), [(None, "needs labels"), ([None] * 260, "at least 2")])
def test_labels_are_required(blobs, y, message):
    with pytest.raises(ValueError, match=message):
        sm.confusion(blobs[0], y)


def test_isolet_is_confused_as_published(shared_data):
    data = np.load(shared_data / "arrays" / "isolet5.npz")
    letters = np.array(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    found = sm.confusion(data["X"], letters[np.unique(data["y"], return_inverse=True)[1]])
    j, k, q, u, y = (found.classes.tolist().index(letter) for letter in "JKQUY")
    assert abs(j - k) == abs(q - u) == 1
    assert found.shares[y, y] > 0.98
