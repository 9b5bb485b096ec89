import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score

import steermap as sm


def neighborhoods(X, perplexity):
    """β of each row over its 3 × perplexity nearest, by root finding."""
    beta = np.zeros((len(X), len(X)))
    for row, squares in zip(beta, cdist(X, X, "sqeuclidean"), strict=True):
        near = squares.argsort()[1 : 3 * perplexity + 1]
        rate = brentq(
            lambda r, s=squares[near]: entropy(softmax(-r * s)) - np.log(perplexity), 0, 1e3
        )
        row[near] = softmax(-rate * squares[near])
    return beta


@pytest.mark.parametrize("unlabelled", [0, 0.4])
def test_suspicion_and_suggestions_follow_the_formula(blobs, unlabelled):
    X, y = blobs[0][:70], blobs[2][:70]
    y = np.where(np.random.default_rng(0).random(70) < unlabelled, -1, y)
    by_class = neighborhoods(X, 10) @ (y[:, None] == np.arange(4))
    expected = np.where(y >= 0, 1 - by_class[np.arange(70), y] / by_class.sum(axis=1), np.nan)
    assert sm.label_suspicion(X, y, perplexity=10) == pytest.approx(expected, abs=1e-3, nan_ok=True)
    assert sm.suggest_labels(X, y, perplexity=10).tolist() == by_class.argmax(axis=1).tolist()


def test_changed_labels_are_found_and_put_right():
    X, truth = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    changed = rng.random(len(X)) < 0.05
    y = np.where(changed, (truth + rng.integers(1, 10, len(X))) % 10, truth)
    assert roc_auc_score(changed, sm.label_suspicion(X, y)) > 0.98
    assert np.mean(sm.suggest_labels(X, y)[changed] == truth[changed]) > 0.9


def test_every_form_of_the_data_is_audited_alike(blobs):
    X, _, y = blobs
    for found in (
        sm.label_suspicion(sparse.csr_array(X), y),
        sm.label_suspicion(cdist(X, X), y, metric="precomputed"),
        sm.label_suspicion(sm.neighbor_graph(X).to_sparse(), y, metric="precomputed"),
        sm.label_suspicion(X, y, graph=sm.neighbor_graph(X, n_neighbors=120)),
        sm.label_suspicion(X, y, graph=sm.neighbor_graph(X, n_neighbors=5)),
    ):
        assert found == pytest.approx(sm.label_suspicion(X, y), abs=1e-5)


def test_rows_far_from_any_label_get_no_suggestion():
    X = np.concatenate([np.arange(10), 1000 + np.arange(10)])[:, None]
    y = ["a"] * 5 + [None] * 15
    suggested = sm.suggest_labels(X, y, perplexity=3)
    assert suggested.tolist() == ["a"] * 10 + [None] * 10


@pytest.mark.parametrize("n_rows", [3, 4, 7, 40])
def test_tiny_data_lowers_the_perplexity(blobs, n_rows):
    with pytest.warns(UserWarning, match="perplexity is lowered"):
        found = sm.label_suspicion(blobs[0][:n_rows], np.arange(n_rows) % 2)
    assert np.all((found >= 0) & (found <= 1))


@pytest.mark.parametrize("size", [3, 4, 8])
def test_a_small_class_that_lies_apart_is_not_suspect(size):
    y = np.repeat([0, 1, 2], [500, 500, size])
    X = np.random.default_rng(0).normal(size=(len(y), 10))
    X[y == 1, 0] += 1000
    X[y == 2, 1] += 20
    audit = sm.audit_labels(X, y)
    assert not len(audit.suspects) and np.array_equal(audit.suggestions, y)
    y[0] = 2
    assert sm.audit_labels(X, y).suspects.tolist() == [0]
