import json

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_diabetes
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor

import steermap as sm
from steermap.analysis.cautions import cautions

X, t = load_diabetes(return_X_y=True)
Z = np.random.default_rng(0).normal(scale=0.01, size=(len(X), 2)) + X[:, 2:4]


def leave_one_out_r2(points, values):
    neighbors = KNeighborsRegressor(10).fit(points, values).kneighbors(return_distance=False)
    return r2_score(values, values[neighbors].mean(axis=1))


@pytest.mark.parametrize("k", [3, 30])
@pytest.mark.parametrize("n_missing", [0, 150])
def test_r2_is_scikit_learns_on_the_rows_that_have_a_value(k, n_missing):
    quality = sm.assess(X, Z, [None] * n_missing + (t[n_missing:] + 0.5).tolist(), k)
    assert quality.knn_r2 == pytest.approx(leave_one_out_r2(Z[n_missing:], t[n_missing:]))
    assert quality.data_knn_r2 == pytest.approx(leave_one_out_r2(X[n_missing:], t[n_missing:]))
    assert (quality.knn_accuracy, quality.knn_gain, quality.n_labelled) == (None, None, 0)
    assert quality.standard_errors["knn_r2"] == 0


def test_target_overrules_the_guess():
    grades = t // 100
    assert sm.assess(X, Z, grades).knn_r2 is None
    as_numbers = sm.assess(X, Z, grades, target="continuous")
    assert as_numbers.knn_r2 == pytest.approx(leave_one_out_r2(Z, grades))
    as_classes = sm.assess(X, Z, t, target="classes")
    assert (as_classes.knn_r2, as_classes.n_labelled) == (None, len(X))
    with pytest.raises(ValueError, match="target must be"):
        sm.assess(X, Z, t, target="numbers")


def test_a_column_of_each_kind_gets_both_scores():
    both = sm.assess(X, Z, pl.DataFrame({"t": t, "sex": X[:, 1] > 0}))
    assert both.knn_r2 == sm.assess(X, Z, t).knn_r2
    assert both.knn_accuracy == sm.assess(X, Z, X[:, 1] > 0).knn_accuracy
    with pytest.raises(ValueError, match="one column at a time"):
        sm.assess(X, Z, np.column_stack([t, t]))


def test_the_standard_error_is_the_spread_between_samples():
    runs = [sm.assess(X, Z, t, sample_size=150, random_state=seed) for seed in range(60)]
    scores = [run.knn_r2 for run in runs]
    assert np.mean(scores) == pytest.approx(leave_one_out_r2(Z, t), abs=0.03)
    claimed = np.mean([run.standard_errors["knn_r2"] for run in runs])
    assert claimed == pytest.approx(np.std(scores), rel=0.25)


@pytest.mark.parametrize("values", [np.ones(len(X)), [1, 2] + [None] * (len(X) - 2)])
def test_r2_is_none_where_it_is_not_defined(values):
    written = json.dumps(sm.assess(X, Z, values, target="continuous").to_dict(), allow_nan=False)
    assert [json.loads(written)[score] for score in ("knn_r2", "data_knn_r2")] == [None, None]


def test_a_map_sorted_by_the_target_draws_a_caution():
    (caution,) = cautions(sm.assess(X, np.column_stack([t, X[:, 0]]), t))
    assert "1.00 in the map" in caution
    assert cautions(sm.assess(X, Z, t)) == []


def test_whole_numbers_that_may_be_class_codes_keep_their_class_scores():
    guessed, as_classes = sm.assess(X, Z, t), sm.assess(X, Z, t, target="classes")
    assert guessed.knn_r2 == sm.assess(X, Z, t, target="continuous").knn_r2
    assert guessed.knn_accuracy == as_classes.knn_accuracy is not None
