import numpy as np
import pytest

import steermap as sm
from steermap.indicators.scores import INDICATORS


@pytest.mark.parametrize("n_rows", [40, 150])
def test_every_size_and_area_follows_the_formulas(blobs, by_formula, n_rows):
    X, Z, y = (array[:n_rows] for array in blobs)
    found = sm.curves(X, Z, y)
    assert found.k.tolist() == list(range(1, n_rows - 1))
    expected = by_formula(X, Z, y, found.k)
    for name in INDICATORS:
        curve = np.array([at_k[name] for at_k in expected])
        assert getattr(found, name) == pytest.approx(curve, abs=1e-12)
        assert found.auc[name] == pytest.approx(np.sum(curve / found.k) / np.sum(1 / found.k))


def test_large_sizes_are_thinned_without_losing_the_curve():
    X = np.random.default_rng(0).normal(size=(2100, 4))
    found = sm.curves(X, X[:, :2])
    assert len(found.k) < 1100
    assert {2100 // 4, 2100 // 2, 2098} <= set(found.k.tolist())
    between = next(k for k in range(1500, 1600) if k not in found.k)
    assert found.at(between)["r_nx"] == pytest.approx(
        sm.assess(X, X[:, :2], k=between).r_nx, abs=1e-3
    )
    with pytest.raises(ValueError, match="k must be from 1 to 2098"):
        found.at(2099)


def test_without_labels_the_class_curves_are_absent(blobs):
    found = sm.curves(*blobs[:2])
    assert found.knn_gain is None
    assert set(found.auc) == {"trustworthiness", "continuity", "recall", "r_nx"}


def test_few_labels_still_give_an_area(blobs):
    X, Z, y = blobs
    found = sm.curves(X, Z, np.where(np.arange(len(y)) < 4, y + 2, -1))
    assert np.isnan(found.knn_gain[0])
    assert np.isfinite(found.auc["knn_gain"])


def test_a_sample_lies_within_its_standard_errors(blobs):
    exact, sample = sm.curves(*blobs), sm.curves(*blobs, sample_size=120)
    assert sample.sampled and not exact.sampled
    for name in INDICATORS:
        errors = sample.standard_errors[name][:200]
        assert errors.min() > 0
        assert np.all(np.abs(getattr(sample, name) - getattr(exact, name))[:200] < 4 * errors)


def test_threads_do_not_change_the_bits(blobs):
    one, two = (sm.curves(*blobs, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert all(np.array_equal(getattr(one, name), getattr(two, name)) for name in INDICATORS)
