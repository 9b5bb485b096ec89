import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import silhouette_score

import steermap as sm

X, y = (part[:800] for part in load_digits(return_X_y=True))


@pytest.fixture(scope="module")
def classic():
    return sm.TSNE(schedule="classic").fit(X)


@pytest.mark.parametrize("setting", [{"learning_rate": "auto"}, {"early_exaggeration": 8}])
def test_stating_a_usual_value_does_not_change_the_map(setting):
    assert_array_equal(sm.TSNE(**setting).fit_transform(X[:200]), sm.TSNE().fit_transform(X[:200]))


@pytest.mark.parametrize("schedule", ["auto", "classic"])
@pytest.mark.parametrize("method", [sm.TSNE, sm.SteerMap])
def test_max_iter_sets_the_number_of_steps_and_nothing_else(method, schedule):
    usual = method(schedule=schedule).fit(X[:200])
    stated = method(schedule=schedule, max_iter=usual.n_iter_).fit(X[:200])
    assert_array_equal(stated.embedding_, usual.embedding_)
    for steps in range(8):
        assert method(schedule=schedule, max_iter=steps).fit(X[:200]).n_iter_ == steps


def test_a_method_with_one_schedule_refuses_the_classic_one():
    with pytest.raises(ValueError, match="schedule"):
        sm.UMAP(schedule="classic").fit(X[:200])


def test_the_fast_schedule_is_as_good_in_fewer_steps(classic):
    fast = sm.TSNE().fit(X)
    ours, theirs = (sm.assess(X, model.embedding_) for model in (fast, classic))
    assert fast.n_iter_ <= 400 < classic.n_iter_
    assert ours.recall > theirs.recall - 0.005
    assert ours.trustworthiness > theirs.trustworthiness - 0.003


def test_data_that_exaggeration_would_collapse_keeps_its_size():
    noise, spreads = np.random.default_rng(0).normal(size=(1000, 50)), []
    sm.TSNE(callback=lambda step, stress, Z: spreads.append(Z.std(axis=0).max())).fit(noise)
    assert min(spreads) > 0.05


@pytest.mark.parametrize("schedule", ["auto", "classic"])
@pytest.mark.parametrize("method", [sm.TSNE, sm.SteerMap])
def test_late_exaggeration_tightens_the_clusters(method, schedule):
    loose, tight = (
        silhouette_score(method(exaggeration=e, schedule=schedule).fit_transform(X), y)
        for e in (1, 3)
    )
    assert tight > loose + 0.03


@pytest.mark.parametrize("method", [sm.TSNE, sm.SteerMap])
def test_the_thread_count_does_not_change_a_map_that_is_cut_into_many_tasks(method):
    data, labels = make_blobs(42_000, 4, centers=6, cluster_std=3, random_state=0)
    graph = sm.neighbor_graph(data, 12)
    one, three = (
        method(perplexity=4, n_jobs=n).fit_transform(data, labels, graph=graph) for n in (1, 3)
    )
    assert_array_equal(one, three)


@pytest.mark.parametrize("stop", [10, 300])
def test_a_callback_stops_either_phase(stop):
    assert sm.TSNE(callback=lambda step, stress, Z: step >= stop).fit(X[:200]).n_iter_ == stop
