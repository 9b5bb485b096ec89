import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.datasets import load_diabetes, load_digits, make_blobs

import steermap as sm
from steermap.validation.labels import Labels
from steermap.validation.targets import as_target

X, y = (part[:900] for part in load_digits(return_X_y=True))
NOISY = X + np.random.default_rng(0).normal(0, 6, X.shape)  # Flattening mixes these classes.


def test_without_support_for_the_labels_the_map_is_the_unlabelled_one():
    plain, shuffled = sm.SteerMap().fit_transform(X), np.random.default_rng(1).permutation(y)
    for model, labels in [
        (sm.SteerMap(steering=0), y),
        (sm.SteerMap(steering=1), shuffled % 2),
        (sm.SteerMap(target="continuous"), shuffled),
        (sm.SteerMap(), [None] * len(y)),
    ]:
        assert_array_equal(model.fit_transform(X, labels), plain)
        assert model.steering_ == 0


@pytest.mark.parametrize("settings", [{}, {"schedule": "classic", "max_iter": 400}])
def test_automatic_steering_reaches_the_accuracy_of_the_data_and_no_more(settings):
    plain, auto, full = (
        sm.assess(NOISY, sm.SteerMap(steering=s, **settings).fit_transform(NOISY, y), y)
        for s in (0, "auto", 1)
    )
    assert auto.knn_accuracy == pytest.approx(auto.data_knn_accuracy, abs=0.03)
    assert plain.knn_accuracy < auto.knn_accuracy < full.knn_accuracy - 0.02


def test_stress_uses_the_steering_that_the_fit_chose():
    data, labels = NOISY[:300], y[:300]
    model = sm.SteerMap().fit(data, labels)
    fixed = sm.SteerMap(steering=model.steering_)
    assert model.stress(data, model.embedding_, labels) == fixed.stress(
        data, model.embedding_, labels
    )


def test_it_keeps_the_neighbours_that_tsne_keeps():
    ours, tsne = (
        sm.assess(X, model.fit_transform(X, y))
        for model in (sm.SteerMap(), sm.TSNE(schedule="classic"))
    )
    assert ours.recall > tsne.recall - 0.008
    assert ours.trustworthiness > tsne.trustworthiness - 0.004


@pytest.mark.parametrize(
    "model",
    [
        sm.SteerMap(steering=0.8),
        sm.ClassNeRV(engine="sampled"),
        sm.ClassNeRV(kernel="student"),
        sm.ClassNeRV(epsilon="calibrate", engine="sampled"),
    ],
    ids=str,
)
def test_twin_classes_stay_mixed(model):
    data, labels = make_blobs([500] + [50] * 8, 40, cluster_std=6, random_state=0)
    assert sm.twin_test(model, data, labels).purity < 0.56


def test_an_explicit_epsilon_parts_twins_as_in_the_paper():
    data, labels = make_blobs([500] + [50] * 8, 40, cluster_std=6, random_state=0)
    assert sm.twin_test(sm.ClassNeRV(epsilon=0.5, engine="sampled"), data, labels).invents_classes


def test_a_number_steers_up_to_what_the_data_explains():
    data, target = load_diabetes(return_X_y=True)
    auto, full = (
        sm.assess(data, sm.SteerMap(steering=s).fit_transform(data, target), target)
        for s in ("auto", 1)
    )
    assert auto.knn_r2 == pytest.approx(auto.data_knn_r2, abs=0.05)
    assert full.knn_r2 > auto.knn_r2 + 0.05


def test_several_columns_steer_together_in_any_container():
    names, amount = np.array(list("abcdefghij"))[y], NOISY[:, 20] + NOISY[:, 43]
    model = sm.SteerMap(steering=0.9, max_iter=150)
    both = model.fit_transform(NOISY, pd.DataFrame({"name": names, "amount": amount}))
    for same in pl.DataFrame({"name": names, "amount": amount}), np.column_stack([y, amount]):
        assert_array_equal(model.fit_transform(NOISY, same), both)
    by_name, by_amount = (model.fit_transform(NOISY, column) for column in (names, amount))
    assert sm.assess(NOISY, both, amount).knn_r2 > sm.assess(NOISY, by_name, amount).knn_r2
    assert sm.assess(NOISY, both, y).knn_accuracy > sm.assess(NOISY, by_amount, y).knn_accuracy
    with pytest.raises(ValueError, match="3 kinds, but y has 2 columns"):
        sm.SteerMap(target=["classes"] * 3).fit(NOISY, np.column_stack([y, amount]))


@pytest.mark.parametrize("share", [0.2, 0.8])
def test_partly_labelled_rows_steer(share):
    shown = np.where(np.random.default_rng(0).random(len(y)) < share, y, -1)
    model = sm.SteerMap(steering=0.9).fit(NOISY, shown)
    plain = sm.SteerMap().fit_transform(NOISY)
    assert model.steering_ == 0.9
    assert (
        sm.assess(NOISY, model.embedding_, shown).knn_gain > sm.assess(NOISY, plain, shown).knn_gain
    )


def test_ten_thousand_classes():
    rng, labels = np.random.default_rng(0), np.arange(30_000) % 10_000
    data = rng.normal(size=(10_000, 6))[labels] + rng.normal(0, 0.01, (30_000, 6))
    model = sm.SteerMap(perplexity=4).fit(data, labels)
    assert len(model._classes) == 10_000
    nearest = sm.neighbor_graph(model.embedding_, 1).indices[:, 0]
    assert np.mean(labels[nearest] == labels) > 0.9


@pytest.mark.parametrize("n_components", [1, 2, 3])
def test_the_fast_engine_reaches_the_reference_engines_loss(n_components):
    data, labels = NOISY[:250], y[:250]
    fast, slow = (
        sm.SteerMap(n_components, steering=0.5, engine=engine).fit(data, labels)
        for engine in ("grid", "reference")
    )
    assert slow.stress(data, slow.embedding_, labels) == pytest.approx(slow.stress_, rel=1e-4)
    assert fast.stress(data, fast.embedding_, labels) < 1.1 * slow.stress_


def test_sparse_precomputed_and_graph_input_are_steered():
    graph = sm.neighbor_graph(NOISY).to_sparse()
    for data, metric in [
        (sparse.csr_array(NOISY), "euclidean"),
        (cdist(NOISY, NOISY), "precomputed"),
        (graph, "precomputed"),
    ]:
        found = sm.assess(NOISY, sm.SteerMap(metric=metric).fit_transform(data, y), y)
        assert found.knn_accuracy == pytest.approx(found.data_knn_accuracy, abs=0.04)


@pytest.mark.parametrize("model", [sm.SteerMap(), sm.ClassNeRV(kernel="student")], ids=str)
def test_the_anchor_keeps_clusters_where_the_data_has_them(model):
    centres = np.random.default_rng(0).normal(size=(12, 10)) * np.r_[30, 20, np.ones(8)]
    data, labels = make_blobs(720, centers=centres, random_state=0)
    loose, held = (
        spearmanr(pdist(data), pdist(model.set_params(global_weight=w).fit_transform(data, labels)))
        for w in (0, 0.01)
    )
    assert held.statistic > max(0.95, loose.statistic)


def test_the_automatic_anchor_is_weaker_where_the_coarse_layout_is_poor():
    noise = np.random.default_rng(0).normal(size=(300, 200))
    poor, good = (sm.SteerMap(max_iter=1).fit(d).global_weight_ for d in (noise, noise[:, :2]))
    assert poor < good / 2


@pytest.mark.parametrize(
    ("values", "are_classes"),
    [
        (np.random.default_rng(0).integers(1000, size=3000), True),
        (np.arange(1000), True),
        (np.repeat(np.arange(1000) * 37 + 5, 8), True),
        (np.arange(300) % 7 / 2, True),
        (np.random.default_rng(0).normal(size=300), False),
        (25 * np.random.default_rng(0).normal(168, 32, 300).round(), False),
    ],
)
def test_numbers_are_told_from_class_codes(values, are_classes):
    assert isinstance(as_target(values, len(values)), Labels) == are_classes


def test_minus_one_is_a_value_of_a_continuous_target():
    assert_allclose(as_target([-1, 0, None, 2], 4, "continuous").values, [-1, 0, np.nan, 2])
