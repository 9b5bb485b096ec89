import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import average_precision_score

import steermap as sm
from steermap.indicators import label_errors

X, Y = make_blobs(300, 25, centers=3, random_state=0)


@pytest.mark.parametrize("n_classes", [2, 10])
def test_error_score_ranks_wrong_labels_first_without_ties(n_classes):
    digits, y = load_digits(n_class=n_classes, return_X_y=True)
    is_wrong = np.random.default_rng(0).random(len(y)) < 0.05
    audit = sm.audit_labels(digits, (y + is_wrong) % n_classes)
    assert average_precision_score(is_wrong, audit.error_score) > 0.97
    assert len(set(audit.error_score[is_wrong])) == is_wrong.sum()
    assert is_wrong[audit.suspects].mean() > 0.9 and len(audit.suspects) > 0.8 * is_wrong.sum()
    assert np.all((audit.confidence > 0) & (audit.confidence <= 1))
    is_right = audit.suggestions == y
    assert is_right[audit.confidence > 0.8].mean() >= is_right.mean()


def test_with_very_many_classes_the_neighbours_judge_alone(monkeypatch):
    monkeypatch.setattr(label_errors, "_MAX_CELLS", 0)
    assert sm.audit_labels(X, (Y + (np.arange(300) == 9)) % 3).suspects.tolist() == [9]


def test_a_far_row_is_an_outlier_and_a_wrong_label_is_not():
    data, y = X.copy(), Y.copy()
    data[4] += 5
    y[9] = (y[9] + 1) % 3
    audit = sm.audit_labels(data, y)
    assert (
        audit.outlier_score.argmax() == 4 and audit.outlier_score[4] > 0.5 > audit.outlier_score[9]
    )


def test_only_near_copies_with_other_labels_are_reported():
    data = np.vstack([X, X[:3] + np.c_[[0, 0.01, 0.01]]])
    copies = sm.audit_labels(data, np.r_[Y, (Y[:2] + 1) % 3, Y[2]]).duplicate_of
    assert {row: copies[row] for row in np.flatnonzero(copies >= 0)} == {
        0: 300,
        1: 301,
        300: 0,
        301: 1,
    }


def test_two_names_for_one_class_are_candidates_for_merging():
    y = np.where((Y == 0) & (np.arange(300) % 2 == 0), "twin", Y.astype(str))
    pairs = sm.audit_labels(X, y).class_pairs
    assert pairs.select("a", "b", "merge").rows() == [("0", "twin", True)]
    assert sm.audit_labels(X, Y).class_pairs.is_empty()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_empty_and_unlabelled_rows_are_never_suspects(form):
    data, y = X * (np.arange(300) > 5)[:, None], np.where(np.arange(300) == 9, np.nan, Y)
    audit = sm.audit_labels(form(data), y)
    assert np.flatnonzero(np.isnan(audit.error_score)).tolist() == [0, 1, 2, 3, 4, 5, 9]
    assert (
        len(audit.suspects) == 0 and (audit.duplicate_of == -1).all() and audit.confidence[9] > 0.8
    )
