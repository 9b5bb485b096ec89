"""Copies are found, and none are invented."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import HashingVectorizer

import steermap as sm
from steermap.indicators.spelling import respellings

NOTHING_TO_FIND = {
    "line": lambda rng: rng.random((1500, 1)),
    "square": lambda rng: rng.random((1500, 2)),
    "cloud": lambda rng: rng.normal(size=(1500, 30)),
    "answers": lambda rng: rng.integers(1, 6, (1500, 8)),
    "counts": lambda rng: sparse.csr_array(rng.poisson(0.03, (1500, 100))),
    "small clusters": lambda rng: rng.normal(size=(505, 20)) + 50 * (np.arange(505) < 5)[:, None],
}
X = np.random.default_rng(0).normal(size=(400, 24))


def pairs(*arguments, **options):
    return sm.duplicates(*arguments, **options).select("a", "b", "exact").rows()


def vectors(texts):
    hasher = HashingVectorizer(analyzer="char", ngram_range=(2, 2), n_features=128)
    return hasher.transform([text or "" for text in texts]).toarray()


@pytest.mark.parametrize("kind", NOTHING_TO_FIND)
def test_chance_makes_hardly_any_near_copies(kind):
    found = [sm.duplicates(NOTHING_TO_FIND[kind](np.random.default_rng(s))) for s in range(3)]
    assert (~pl.concat(found)["exact"]).sum() <= 2


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_noisy_copies_are_found_within_and_across(metric):
    noisy = X[:20] + 0.03 * np.random.default_rng(1).normal(size=(20, 24))
    assert pairs(X, noisy, metric=metric) == [(row, row, False) for row in range(20)]
    assert pairs(np.r_[X, noisy], metric=metric) == [(row, 400 + row, False) for row in range(20)]


def test_distances_are_the_rows_own_in_any_order():
    data = np.r_[X, X[:5] + 0.01, X[:2] - 0.02]
    order = np.random.default_rng(0).permutation(len(data))
    found = sm.duplicates(data[order])
    a, b = order[found["a"]], order[found["b"]]
    assert sorted(map(sorted, zip(a, b, strict=True))) == [[*p[:2]] for p in pairs(data)]
    np.testing.assert_allclose(found["distance"], np.linalg.norm(data[a] - data[b], axis=1), 1e-3)


def test_equal_rows_are_paired_with_their_first_and_blank_ones_with_none():
    data = np.r_[X, np.tile(X[3], (10_000, 1)), X[3:4] + 0.01, np.zeros((5, 24))]
    expected = [(3, 400 + at, at < 10_000) for at in range(10_001)]
    assert pairs(data) == expected
    assert pairs(data, np.r_[X[3:4], np.zeros((1, 24))]) == [(3, 0, True), (10_400, 0, False)]


@pytest.mark.parametrize(
    ("first", "second", "is_copy"),
    [
        ("Where is my card?", "WHERE  is my card", True),
        ("Where is my card?", "Where is my crad?", True),
        ("Where is my card?", "Where isxmy card?", True),
        ("Where is my card?", "Where is my card, please?", True),
        ("Где моя новая карта", "где моя новая корта", True),
        ("我的银行卡什么时候能送到", "我的银行卡什么时侯能送到", True),
        ("Hi", "hi!", True),
        ("card lost", "card cost", False),
        ("I was charged 15 pounds", "I was charged 75 pounds", False),
        ("I was charged 15 pounds", "I was charged 1.5 pounds", False),
        ("", "", False),
        (None, " ", False),
    ],
)
def test_spelling(first, second, is_copy):
    rows, expected = vectors([first, second]), [(0, 1, False)] * is_copy
    assert pairs(rows, text=[first, second]) == expected
    assert len(pairs(rows[:1], rows[1:], ([first], [second]))) == is_copy


def test_an_added_word_that_moves_the_row_far_makes_no_copy():
    texts = ["where is my card", "where is my virtual card", *(f"{n}" for n in range(398))]
    assert pairs(X, text=texts) == []


def test_equal_vectors_of_unlike_texts_are_no_copies():
    texts = ["บัตรของฉันอยู่ที่ไหน", "โอนเงินไม่สำเร็จ", "โอนเงินไม่สำเร็จ"]
    assert pairs(np.ones((3, 4)), text=texts) == [(1, 2, True)]


def test_hashes_find_the_typos_that_trying_every_edit_does():
    rng = np.random.default_rng(0)
    words = sorted({"".join(rng.choice([*"ab"], rng.integers(10, 12))) for _ in range(150)})

    def edits(w):
        for at in range(len(w)):
            yield from (w[:at] + new + w[at + 1 :] for new in ("", "a", "b"))
            yield w[:at] + w[at : at + 2][::-1] + w[at + 2 :]

    near = [set(edits(word)) for word in words]
    every = combinations(range(len(words)), 2)
    expected = [[i, j] for i, j in every if words[i] in near[j] or words[j] in near[i]]
    assert expected and respellings(pl.Series(words)).tolist() == expected


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="24 columns"):
        sm.duplicates(X, X[:, :3])
    with pytest.raises(ValueError, match="must be a pair"):
        sm.duplicates(X[:2], X[:2], text=["a", "b"])


def test_a_set_with_two_labels_shows_in_the_audit_and_the_table():
    data, y = np.r_[X, X[:1], X[:1]], np.r_[np.arange(400) % 2, 0, 1]
    result = sm.analyze(data, y, method="pca")
    assert result.audit.duplicate_of[[0, 400, 401, 1]].tolist() == [401, 401, 0, -1]
    assert "2 pairs (2 exact, 1 with two labels)" in repr(result)


def test_distances_serve_as_well_as_features():
    data = np.r_[X, X[:1], X[1:2] + 0.01]
    assert pairs(cdist(data, data), metric="precomputed") == [(0, 400, True), (1, 401, False)]
    graph = sm.neighbor_graph(data, 20).to_sparse()
    assert pairs(graph, metric="precomputed") == [(0, 400, True), (1, 401, False)]


@pytest.mark.parametrize("n_rows", [1, 2, 5, 6])
def test_tiny_tables(n_rows):
    assert pairs(X[:n_rows]) == pairs(np.zeros((n_rows, 24))) == []
    assert pairs(X[:n_rows], sparse.csr_array(X[:1])) == [(0, 0, True)]
    assert len(pairs(np.ones((n_rows, 3)))) == n_rows - 1
