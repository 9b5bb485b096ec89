import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_swiss_roll

import steermap as sm

FIRST = np.arange(1000) < 500


def gaussians(gap, seed=0, n_columns=50):
    X = np.random.default_rng(seed).normal(size=(1000, n_columns))
    X[FIRST, 0] += gap
    return X


@pytest.mark.parametrize("n_columns", [1, 5, 50])
def test_the_valley_between_two_gaussians_is_as_deep_as_their_density_says(n_columns):
    # At 4 sd it is 2·exp(-2) = 0.27, and about 0.33 through the test's window.
    results = [sm.contrast(gaussians(4, seed, n_columns), FIRST) for seed in range(5)]
    assert sum(result.distinct for result in results) >= 4
    assert np.mean([result.valley for result in results]) == pytest.approx(0.35, abs=0.08)
    assert not sm.contrast(gaussians(2, 0, n_columns), FIRST).distinct


@pytest.mark.parametrize("n_columns", [50, 500])
def test_clusters_cut_from_noise_are_not_distinct(n_columns):
    X = gaussians(0, 0, n_columns)
    groups = KMeans(5, random_state=0).fit_predict(X)
    for other in 1, 2, 3:
        assert not sm.contrast(X, 0, other, groups).distinct


def test_two_halves_of_a_curved_sheet_are_not_distinct():
    X, along = make_swiss_roll(2000, random_state=0)
    assert not sm.contrast(X, along < 9.5).distinct


def test_the_form_of_the_input_changes_nothing():
    X = gaussians(6, n_columns=10)
    plain = sm.contrast(X, FIRST)
    for other in (
        sm.contrast(sparse.csr_array(X), np.flatnonzero(FIRST), range(500, 1000)),
        sm.contrast(cdist(X, X), FIRST, features=X, metric="precomputed"),
        sm.contrast(X * 1e20 + 1e26, FIRST.tolist()),
    ):
        assert other.distinct and other.valley == pytest.approx(plain.valley, abs=0.02)
        assert_allclose(other.features["effect_size"], plain.features["effect_size"], atol=1e-6)


def test_effect_sizes_and_means_worked_by_hand():
    features = pd.DataFrame({"same": [1.0] * 6, "mass": [10, 14, np.nan, 1, 5, 99]})
    result = sm.contrast(np.eye(6), [0, 1, 2], [3, 4], features=features)
    assert result.features.rows() == [("mass", 4.5, 12, 3), ("same", 0, 1, 1)]
    assert (result.valley, result.p_value, result.distinct, result.words) == (1, 1, False, None)


def test_counts_are_ranked_without_their_depth_and_reported_as_counts():
    rates = np.tile(np.r_[20, np.full(199, 0.1)], (1000, 1))
    rates[FIRST] *= 3
    rates[FIRST, 7] = 4
    counts = sparse.csr_array(np.random.default_rng(0).poisson(rates))
    name, effect, mean, _ = sm.contrast(gaussians(0), FIRST, features=counts).features.row(0)
    assert name == "column_7" and effect > 2 and mean == pytest.approx(counts[:500, [7]].mean())


def test_words_are_counted_once_a_text_in_any_script():
    texts = [
        "The кошка, the КОШКА card",
        "my кошка card",
        "the card",
        None,
        "top card",
        "a top card",
    ]
    words = sm.contrast(np.eye(6), [0, 1, 2], text=texts).words
    shares = {word: (score > 0, a, b) for word, score, a, b in words.rows()}
    assert shares["кошка"] == (True, 2 / 3, 0) and shares["top"] == (False, 0, 2 / 3)
    assert words["word"][-1] == "card" and "the" not in shares
    assert sm.contrast(np.eye(6), [0], text=[None] * 6).words.is_empty()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [1, 2]), "share 1 rows"),
        (([], [1]), "each group needs a row"),
        (([True, False],), "boolean mask of 6 rows"),
        (([6],), "from 0 to 5"),
        (([0], None, None, ["a"]), "text has 1 entries"),
        (([0], None, None, None, ["a"]), "1 feature names for 6"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        sm.contrast(np.eye(6), *arguments)
