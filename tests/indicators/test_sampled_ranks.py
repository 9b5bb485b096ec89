import numpy as np
import pytest
from numpy.testing import assert_allclose

import steermap as sm
from steermap.indicators import scores

RNG = np.random.default_rng(0)
Y = RNG.integers(5, size=30_000)
X = RNG.normal(size=(len(Y), 8)) + 2 * RNG.normal(size=(5, 8))[Y]
X[:3000] = X[0]  # Copies tie, in the data and in the map.
Z = X[:, :2] + 0.1 * X[:, 2:4]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_estimated_ranks_give_the_scores_of_exact_ones(monkeypatch, metric):
    exact = sm.assess(X, Z, Y, metric=metric, sample_size=300).to_dict()
    monkeypatch.setattr(scores, "_MAX_RANKED_ROWS", 0)
    estimated = sm.assess(X, Z, Y, metric=metric, sample_size=300).to_dict()
    assert estimated["trustworthiness"] != exact["trustworthiness"]
    for name in (*scores.INDICATORS, "knn_accuracy", "data_knn_accuracy"):
        assert estimated[name] == pytest.approx(exact[name], abs=3e-3), name


def test_curves_from_a_part_follow_the_exact_ones(monkeypatch):
    exact = sm.curves(X[3000:], Z[3000:], Y[3000:], sample_size=100)
    monkeypatch.setattr(scores, "_MAX_RANKED_ROWS", 0)
    estimated = sm.curves(X[3000:], Z[3000:], Y[3000:], sample_size=100)
    is_compared = exact.k < 0.98 * exact.n_rows  # The last sizes leave out only a few rows.
    for name in scores.INDICATORS:
        found, expected = getattr(estimated, name), getattr(exact, name)
        assert_allclose(found[is_compared], expected[is_compared], atol=0.02, err_msg=name)
