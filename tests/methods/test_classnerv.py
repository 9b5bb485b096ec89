import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits, make_blobs
from sklearn.neighbors import KNeighborsClassifier

import steermap as sm

X, y = (part[:500] for part in load_digits(return_X_y=True))


@pytest.mark.parametrize("kernel", ["gaussian", "student"])
def test_no_steering_is_nerv(kernel):
    steered = sm.ClassNeRV(epsilon=0, kernel=kernel, max_iter=30).fit_transform(X, y)
    assert_array_equal(steered, sm.NeRV(kernel=kernel, max_iter=30).fit_transform(X))


@pytest.mark.parametrize("engine", ["exact", "sampled"])
@pytest.mark.parametrize("factor", [1e-30, 7, 1e25])
def test_the_units_of_the_data_do_not_matter(factor, engine):
    plain, scaled = (sm.ClassNeRV(engine=engine).fit(X * f, y) for f in (1, factor))
    assert scaled.stress_ == pytest.approx(plain.stress_, rel=0.03)
    assert scaled.embedding_.std() / factor == pytest.approx(plain.embedding_.std(), rel=0.05)


def test_the_auto_rule_counts_labelled_rows_only():
    labels = np.repeat([0, 1, 2, -1], [50, 25, 25, 400])
    assert sm.ClassNeRV(tau=0.25, max_iter=1).fit(X, labels).epsilon_ == pytest.approx(0.05)


def test_too_much_epsilon_is_refused():
    with pytest.raises(ValueError, match=r"at most min\(tau, 1 - tau\) = 0.2; got 0.4"):
        sm.ClassNeRV(tau=0.8, epsilon=0.4).fit(X, y)


def test_calibration_steers_hard_where_that_is_safe():
    assert sm.ClassNeRV(epsilon="calibrate").fit(*sm.datasets.make_globe()).epsilon_ >= 0.4


def test_a_calibrated_fit_neither_reads_the_last_one_nor_is_repeated_by_stress(monkeypatch):
    chosen = iter([0.4, 0.1])
    monkeypatch.setattr("steermap.methods.classnerv.calibrated_epsilon", lambda *_: next(chosen))
    data, labels = make_blobs(90, centers=20 * np.eye(3), random_state=0)
    model = sm.ClassNeRV(epsilon="calibrate", max_iter=5)
    assert [model.fit(data, labels).epsilon_ for _ in range(2)] == [0.4, 0.1]
    expected = sm.ClassNeRV(epsilon=0.1).stress(data, data[:, :2], labels)
    assert model.stress(data, data[:, :2], labels) == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [2, 5, 10])
def test_calibration_leaves_noise_mixed(n_classes):
    rng = np.random.default_rng(n_classes)
    bits, labels = rng.integers(2, size=(400, 50)), rng.integers(n_classes, size=400)
    Z = sm.ClassNeRV(epsilon="calibrate").fit_transform(bits, labels)
    assert sm.assess(bits, Z, labels).knn_gain <= 0.05


@pytest.mark.parametrize("kernel", ["gaussian", "student"])
def test_rare_many_sorted_and_missing_classes_at_scale(kernel):
    sizes = [1500, 3, 3] + [10] * 200
    data, labels = make_blobs(sizes, 12, shuffle=False, random_state=0)
    shown = np.where(np.arange(len(labels)) % 5 == 4, -1, labels)
    model = sm.ClassNeRV(kernel=kernel).fit(data, shown)
    assert model.engine_ != "exact"
    guessed = KNeighborsClassifier(1).fit(model.embedding_[shown >= 0], labels[shown >= 0])
    assert guessed.score(model.embedding_[shown < 0], labels[shown < 0]) > 0.85


@pytest.mark.parametrize("name", ["globe", "digits_true", "digits_random"])
def test_the_authors_stress_is_reproduced_and_reached(name, shared_data):
    stored = np.load(shared_data / "arrays" / f"{name}.npz")
    model, data, labels = sm.ClassNeRV(perplexity=32, epsilon=0.5), stored["X"], stored["y"]
    theirs = float(stored["reference_stress"])
    assert model.stress(data, stored["reference_map"], labels) == pytest.approx(theirs, abs=1e-4)
    assert model.fit(data, labels).stress_ <= 1.02 * theirs


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("unit", [1, 1e-60, 1e60])
def test_one_row_very_far_away_leaves_a_sampled_map_finite(unit, metric):
    data = (np.random.default_rng(0).normal(size=(33, 3)) + 1e12 * np.eye(33, 1)) * unit
    model = sm.ClassNeRV(engine="sampled", perplexity=10, metric=metric)
    assert np.isfinite(model.fit_transform(data, y[:33])).all()


def test_fewer_steps_on_more_rows_reach_the_stress_of_the_whole_schedule():
    data, labels = (part[:1000] for part in load_digits(return_X_y=True))
    short, whole = (sm.ClassNeRV(max_iter=steps).fit(data, labels) for steps in (None, 500))
    assert short.n_iter_ < whole.n_iter_
    assert short.stress_ <= 1.02 * whole.stress_


def test_isolet_keeps_its_quality(shared_data):
    stored = np.load(shared_data / "arrays" / "isolet5.npz")
    data, labels = stored["X"], stored["y"]
    quality = sm.assess(data, sm.ClassNeRV().fit_transform(data, labels), labels)
    assert quality.trustworthiness > 0.978
    assert quality.continuity > 0.967
    assert quality.between_class_trustworthiness > 0.992
