"""Drift is found where it was planted, at its true size, and not in random splits."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import norm

import steermap as sm

WORDS = np.array(["apple pie", "bus stop", "cold rain", "lost parcel"])


def blobs(counts, seed):
    """Far-apart classes, and the class of each row."""
    y = np.repeat(np.arange(len(counts)), counts)
    return np.random.default_rng(seed).normal(size=(len(y), 6)) + 12 * np.eye(6)[y], y


@pytest.mark.parametrize(
    ("n_new", "form"),
    [(60, np.asarray), (2, np.asarray), (110, np.round), (40, lambda X: sparse.csr_array(X > 1))],
)
def test_random_splits_seldom_alarm(n_new, form):
    draws = (form(np.random.default_rng(seed).normal(size=(120, 3))) for seed in range(30))
    found = [sm.drift(X[n_new:], X[:n_new]) for X in draws]
    assert sum(each.p_value < 0.05 for each in found) <= 4
    assert np.median([each.effect for each in found]) == 0


def test_a_copy_of_the_old_rows_is_no_drift():
    X = blobs([100, 100], 0)[0]
    for new in X, X[::-1], X[::3], np.vstack([X, X]):
        found = sm.drift(X, new)
        assert found.p_value > 0.5 and found.effect == 0
        assert str(found).startswith("No drift found")


def test_copies_of_old_rows_do_not_add_to_the_effect():
    X, y = blobs([300, 300, 20], 0)
    assert sm.drift(X[y < 2], np.vstack([X[:600:3], X[y == 2]])).effect == pytest.approx(0.09, 0.2)


@pytest.mark.parametrize("has_old_texts", [True, False])
def test_a_new_group_is_named_by_its_own_words(has_old_texts):
    (old, y_old), (new, y) = blobs([200] * 3, 0), blobs([120, 120, 120, 40], 1)
    found = sm.drift(old, new, text_old=WORDS[y_old] if has_old_texts else None, text_new=WORDS[y])
    top = found.table.row(0, named=True)
    assert (top["kind"], top["n_old"], top["share_new"]) == ("new", 0, 40 / 400)
    assert "parcel" in top["name"] and top["name"] in str(found)
    assert np.array_equal(found.labels == 0, y == 3)
    assert found.effect == pytest.approx(0.1, abs=0.02)


def test_a_vanished_class_is_named_by_its_features():
    old, new = blobs([200, 200, 100], 0)[0], blobs([150, 150], 1)[0]
    found = sm.drift(old, new, feature_names=list("uvwxyz"))
    top = found.table.row(0, named=True)
    assert (top["kind"], top["n_old"], top["n_new"]) == ("vanished", 100, 0)
    assert "w" in top["name"].split(", ")[0].split()
    assert found.effect == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("scale", [1, 4])
def test_the_effect_of_a_changed_mix_does_not_grow_with_the_rows(scale):
    old, new = blobs([200 * scale] * 2, 0)[0], blobs([300 * scale, 100 * scale], 1)[0]
    found = sm.drift(old, new)
    assert found.p_value < 0.01 and found.effect == pytest.approx(0.25, abs=0.05)
    assert sorted(found.table["share_new"]) == [0.25, 0.75]


def test_a_shift_of_all_rows_has_the_distance_between_two_gaussians():
    old, new = np.random.default_rng(0).normal(size=(2, 1000, 25))
    found = sm.drift(old, new + 0.1)
    assert found.p_value < 0.01
    assert found.effect == pytest.approx(2 * norm.cdf(0.25) - 1, abs=0.05)
    assert "No one cluster stands out" in str(found)
    assert sm.drift(old[:300], 1.1 * new[:300]).p_value < 0.01


def test_order_and_storage_do_not_matter():
    old, new = blobs([60, 60], 0)[0], blobs([40, 25], 1)[0]
    columns = list("abcdef")
    frames = pd.DataFrame(old, columns=columns), pd.DataFrame(new, columns=columns)[columns[::-1]]
    expected = sm.drift(old, new).p_value
    for pair in (old[::-1], new[::-1]), frames, (old, sparse.csr_array(new)):
        assert sm.drift(*pair).p_value == expected


def test_large_sets_are_sampled_throughout():
    old, new = np.repeat([[0], [1]], 20_000, axis=0), np.repeat([[0], [1], [9]], 4000, axis=0)
    found = sm.drift(old, new)
    assert (found.n_old, found.n_new, np.sum(found.labels >= 0)) == (10_000, 5000, 5000)
    assert found.effect == pytest.approx(1 / 3, abs=0.03)
    assert set(new[found.labels == 0].ravel()) == {9}


def test_one_row_against_one():
    found = sm.drift([[1.0]], [[2.0]])
    assert (found.p_value, found.effect, len(found.table)) == (1, 0, 1)


@pytest.mark.parametrize(
    ("new", "keywords", "message"),
    [
        (np.ones((3, 3)), {}, "2 columns, but X_new has 3"),
        (pd.DataFrame({"a": [1], "c": [2]}), {}, "only one has b, c"),
        ([[1, np.nan]], {}, "X_new"),
        ([[1, 2]], {"text_new": ["x", "y"]}, "2 entries"),
        ([[1, 2]], {"feature_names": ["x"]}, "1 feature names"),
        ([[1, 2]], {"metric": "precomputed"}, "features"),
    ],
)
def test_bad_input_is_named(new, keywords, message):
    with pytest.raises(ValueError, match=message):
        sm.drift(pd.DataFrame({"a": [1, 2], "b": [3, 4]}), new, **keywords)
