"""Only evidence decides a verdict: not the rows' order, copies, rounding or one extreme cell."""

import multiprocessing
import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.preprocessing import scale

import steermap as sm
from steermap.groups.valleys import _Line


@pytest.fixture(scope="module")
def digits():
    X = load_digits().data[:900]
    Z = sm.TSNE().fit_transform(X)
    return X, Z, sm.islands(X, Z)


def verdicts(found):
    return found.pairs.select("a", "b", "verdict").rows()


def answers(rng, n_rows, n_questions):
    mood = 0.8 * rng.normal(size=(n_rows, 1))
    return np.clip(np.round(3 + mood + 0.7 * rng.normal(size=(n_rows, n_questions))), 1, 5)


def test_each_row_is_placed_as_if_it_had_been_left_out():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(20, 3)), rng.normal(size=(30, 3)) + 2
    line = _Line.through(a, b, 0.2)
    ridge = 0.2 * np.sum(line.residuals**2) / 3 * np.eye(3)
    for row, found in enumerate(line.left_out_places(20)):
        kept = np.delete(np.arange(50), row)
        rest = [np.vstack([a, b])[part] for part in (kept[kept < 20], kept[kept >= 20])]
        start, stop = (part.mean(axis=0) for part in rest)
        scatter = sum(np.cov(part.T) * (len(part) - 1) for part in rest)
        weights = np.linalg.solve(0.8 * scatter + ridge, stop - start)
        expected = (np.vstack([a, b])[row] - start) @ weights / ((stop - start) @ weights)
        assert found == pytest.approx(expected)


def test_contrast_ignores_the_order_of_rows_and_of_groups_and_copies():
    X, y = load_wine(return_X_y=True)
    X, rng = scale(X), np.random.default_rng(0)
    orders = [rng.permutation(len(X)) for _ in range(20)] + [np.repeat(np.arange(len(X)), 7)]
    results = [sm.contrast(X[rows], 0, 1, y[rows]) for rows in orders] + [sm.contrast(X, 1, 0, y)]
    assert len({(each.valley, each.p_value, each.distinct) for each in results}) == 1
    of_distances = {
        sm.contrast(cdist(X[rows], X[rows]), 0, 1, y[rows], metric="precomputed").valley
        for rows in orders[-3:]
    }
    assert len(of_distances) == 1


def test_islands_ignore_the_order_of_rows_and_copies(digits):
    X, Z, found = digits
    rng = np.random.default_rng(0)
    assert found.pairs["distinct"].sum() > 5
    for rows in [rng.permutation(len(X)) for _ in range(20)] + [np.repeat(np.arange(len(X)), 3)]:
        again = sm.islands(X[rows], Z[rows])
        assert np.array_equal(again.labels, found.labels[rows])
        assert again.pairs.equals(found.pairs)


@pytest.mark.parametrize("value", [1e6, 1e9, -1e30])
def test_one_extreme_cell_changes_no_verdict(digits, value):
    X, Z, found = digits
    X = X.copy()
    X[5, 20] = value
    assert verdicts(sm.islands(X, Z)) == verdicts(found)
    clouds = np.random.default_rng(0).normal(size=(600, 5))
    clouds[:300, 0] += 10
    clouds[7, 2] = value
    assert sm.contrast(clouds, np.arange(300)).valley < 0.02


def test_copies_of_one_cloud_have_no_gaps():
    X = np.repeat(np.random.default_rng(0).normal(size=(300, 10)), 10, axis=0)
    assert not sm.islands(X, sm.TSNE().fit_transform(X)).pairs["distinct"].any()


@pytest.mark.parametrize("n_questions", [1, 2, 3, 5, 8])
def test_rounded_answers_of_one_cloud_are_never_distinct(n_questions):
    for seed in range(5):
        X = answers(np.random.default_rng(seed), 2000, n_questions)
        assert not sm.contrast(X, X[:, 0] > 3).distinct
        assert not sm.contrast(scale(np.c_[X, np.arange(2000)]), X[:, 0] > 3).distinct
    assert not sm.islands(X, sm.TSNE().fit_transform(X)).pairs["distinct"].any()


def test_two_kinds_of_rounded_answers_are_distinct():
    rng = np.random.default_rng(0)
    is_keen = np.arange(1000) < 500
    X = np.round(np.where(is_keen, 4.3, 1.7)[:, None] + 0.6 * rng.normal(size=(1000, 6)))
    assert sm.contrast(X.clip(1, 5), is_keen).distinct


def test_neither_copies_nor_rounding_make_a_new_group():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = answers(rng, 2000, 5)
        assert (sm.PCA().fit(X[:1400]).new_groups(X[1400:]) == -1).all()
        X = rng.normal(size=(1040, 10))
        assert (sm.PCA().fit(X[:1000]).new_groups(np.repeat(X[1000:], 10, axis=0)) == -1).all()


def test_a_mask_may_hold_zeros_and_ones():
    X, y = load_iris(return_X_y=True)
    assert sm.contrast(X, (y == 0).astype(int)).valley == 0


def test_groups_in_a_row_are_distinct_from_end_to_end():
    kind = np.arange(1000) // 100
    X = np.random.default_rng(0).normal(size=(1000, 3)) + 10 * kind[:, None]
    assert sm.contrast(X, 0, 9, kind).distinct


def test_a_small_group_is_tested_among_the_rows_around_it(monkeypatch):
    monkeypatch.setattr("steermap.groups.gaps.TESTED_ROWS", 500)
    X = np.random.default_rng(0).normal(size=(10_000, 10))
    assert not sm.contrast(X, np.argsort(X[:, 1])[-40:]).distinct
    X[:40, 0] += 9
    assert sm.contrast(X, np.arange(40)).distinct


def analysed(X, Z, y):
    return (
        sm.islands(X, Z, y=y).pairs.rows(),
        sm.contrast(X, y == 0).valley,
        sm.report(X, Z, y).html,
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_returns_the_same(digits):
    given = digits[0][:300], digits[1][:300], load_digits().target[:300]
    expected = analysed(*given)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(analysed, given).get(120) == expected
