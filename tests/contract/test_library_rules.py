"""What every estimator promises about its defaults, its labels and its surroundings."""

import pickle
import random

import numba
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_info

import steermap as sm
from steermap.methods.compatibility import compatibility_fields
from steermap.methods.registry import METHODS
from steermap.methods.state import fitted_state
from tests.contract.cases import (
    CASES,
    FEATURES_ONLY,
    SUPERVISED,
    assert_is_a_map,
    blobs,
    build,
    every_case,
    every_method,
    every_metric_case,
    hasty,
    nearest_label,
    quiet,
)

pytestmark = quiet
every_supervised = pytest.mark.parametrize("case", sorted(SUPERVISED))


@every_method
def test_defaults_are_seeded_silent_and_on_all_cores(case, capfd):
    model = build(case)
    assert type(model) is getattr(sm, METHODS[case])
    assert (model.n_components, model.random_state, model.n_jobs) == (2, 0, None)
    assert model.needs_labels == (case in SUPERVISED)
    assert model.uses_labels == (case in SUPERVISED | {"steermap"})
    assert ("metric" not in model.get_params()) == (case in FEATURES_ONLY)
    hasty(case).fit(*blobs(40))
    assert capfd.readouterr() == ("", "")


@every_case
@pytest.mark.parametrize("n_components", [1, 3])
def test_maps_to_other_dimensions(case, n_components):
    X, y = blobs(50)
    model = hasty(case, n_components=n_components)
    assert_is_a_map(model.fit_transform(X, y), 50, n_components)
    assert_is_a_map(model.transform(X[:7] + 0.1), 7, n_components)


@every_case
def test_one_thread_and_two_give_the_same_bits(case):
    scales = case.endswith("-large") and case != "kernelpca-large"
    X, y = blobs(5100 if scales else 530)  # Enough rows for several chunks of work.
    one, two = (build(case, n_jobs=n, max_iter=4, perplexity=8).fit(X, y) for n in (1, 2))
    np.testing.assert_array_equal(one.embedding_, two.embedding_)
    np.testing.assert_array_equal(one.transform(X[:300] + 0.1), two.transform(X[:300] + 0.1))


@every_case
def test_a_second_fit_forgets_the_first_and_keeps_the_parameters(case):
    X, y = blobs(50)
    fresh, used = hasty(case).fit(X, y), hasty(case).fit(*blobs(70, seed=1))
    used.transform(X)
    used.fit(X, y)
    assert used.get_params() == hasty(case).get_params()
    np.testing.assert_array_equal(used.embedding_, fresh.embedding_)
    np.testing.assert_array_equal(used.transform(X + 0.1), fresh.transform(X + 0.1))


@every_case
def test_global_state_is_left_as_found(case):
    def state():
        legacy = np.random.get_state()  # noqa: NPY002
        pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
        return (legacy[1].tolist(), legacy[2], random.getstate(), np.geterr()), pools

    seeds, pools = state()
    X, y = blobs(50)
    hasty(case, random_state=None, n_jobs=1).fit(X, y).transform(X + 0.1)
    seeds_after, pools_after = state()
    assert seeds_after == seeds
    assert pools.items() <= pools_after.items()
    assert numba.get_num_threads() == numba.config.NUMBA_NUM_THREADS


@pytest.mark.parametrize("case", sorted(set(METHODS) - SUPERVISED - {"steermap"}))
def test_an_unsupervised_method_ignores_labels(case):
    X, y = blobs(40)
    np.testing.assert_array_equal(hasty(case).fit_transform(X, y), hasty(case).fit_transform(X))


@every_supervised
def test_a_supervised_method_without_labels_names_an_alternative(case):
    model = build(case)
    assert model.unsupervised_alternative.lower() in set(METHODS) - SUPERVISED
    with pytest.raises(ValueError, match=f"use {model.unsupervised_alternative}"):
        model.fit(blobs(40)[0])


@every_supervised
def test_a_method_for_classes_warns_of_a_continuous_y(case):
    X, _ = blobs(60)
    with pytest.warns(UserWarning, match="y looks continuous.*60 values.*SteerMap"):
        hasty(case).fit(X, X[:, 0])


@every_supervised
def test_labels_of_any_type_give_one_map(case):
    X, y = blobs(60)
    y[::4] = -1
    words = np.array(["a", "b", "c", None])[y]
    expected = hasty(case).fit_transform(X, y)
    for labels in words, list(words), pd.Categorical(words), np.where(y < 0, np.nan, y / 2):
        np.testing.assert_array_equal(hasty(case).fit_transform(X, labels), expected)
    as_a_class = np.where(y < 0, 3, y)
    assert not np.array_equal(hasty(case).fit_transform(X, as_a_class), expected)


@every_supervised
def test_minus_one_and_one_are_two_classes(case):
    X, y = blobs(60)
    signed = hasty(case).fit_transform(X, np.where(y > 0, 1, -1))
    np.testing.assert_array_equal(signed, hasty(case).fit_transform(X, y > 0))


@every_method
@pytest.mark.parametrize("value", ["nonsense", -3])
def test_a_bad_parameter_gets_an_error_that_names_it(case, value):
    X, y = blobs(30)
    takes_any = {"verbose"} | ({"n_jobs", "coef0"} if value == -3 else set())
    for name, declared in compatibility_fields(build(case)).items():
        if "allowed" not in declared.metadata:  # It is never read.
            takes_any.add(name)
    for name in sorted(build(case).get_params().keys() - takes_any):
        model = hasty(case).set_params(**{name: value})
        with pytest.raises(ValueError, match=name):
            model.fit(X, y)
        with pytest.raises(NotFittedError):
            model.transform(X)


@every_case
def test_a_pickled_or_saved_model_places_rows_as_before(case, tmp_path):
    X, y = blobs(50)
    model = hasty(case).fit(X, y)
    placed = model.transform(X + 0.1)
    sm.save(model, tmp_path / "m.steermap")
    for copy in pickle.loads(pickle.dumps(model)), sm.load(tmp_path / "m.steermap"):
        np.testing.assert_array_equal(copy.transform(X + 0.1), placed)
    assert clone(model).get_params() == model.get_params()


@every_case
def test_every_fitted_attribute_is_declared(case):
    X, y = blobs(50)
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = hasty(case).fit(frame, y)
    model.place(frame + 0.1)
    assert vars(model).keys() - model.get_params().keys() == {*fitted_state(model), "_cache"}


@pytest.mark.parametrize("case", [case for case in CASES if build(case).is_deterministic])
def test_a_deterministic_method_gives_one_map_for_every_seed(case):
    X, y = np.random.default_rng(0).normal(size=(210, 430)), np.arange(210) % 2
    first, second = (hasty(case, random_state=seed).fit_transform(X, y) for seed in (1, 2))
    np.testing.assert_array_equal(first, second)


@every_case
def test_a_given_graph_gives_the_same_map(case):
    X, y = blobs(60)
    graph = sm.neighbor_graph(X, 59)
    expected = hasty(case).fit_transform(X, y)
    for given in graph, graph.to_sparse():
        np.testing.assert_array_equal(hasty(case).fit_transform(X, y, graph=given), expected)
    assert_is_a_map(hasty(case).fit_transform(X, y, graph=graph.nearest(4)), 60)
    with pytest.raises(ValueError, match="60 rows"):
        hasty(case).fit(X[:50], y[:50], graph=graph)


@every_metric_case
def test_precomputed_distances_serve_for_fit_and_transform(case):
    (X, y), (new, new_y) = blobs(60), blobs(30, seed=1)
    model = build(case, metric="precomputed", perplexity=10, n_neighbors=10).fit(cdist(X, X), y)
    placed = model.transform(cdist(new, X))
    assert np.mean(nearest_label(model.embedding_, y, placed) == new_y) >= 0.95
    np.testing.assert_array_equal(model.transform(cdist(X[:9], X)), model.embedding_[:9])
