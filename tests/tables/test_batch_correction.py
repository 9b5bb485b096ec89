"""Batch correction, against shifts that were planted."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import steermap as sm
from steermap.indicators.mixing import batch_mixing, neighbors_kept
from steermap.model_file.codec import decode_fields, encode_fields
from steermap.validation.batches import as_batches


def study(seed=0, n_rows=900):
    """Rows of four types, the same rows shifted by their batch, the types and the batches."""
    rng = np.random.default_rng(seed)
    y, batch = rng.integers(4, size=n_rows), rng.integers(3, size=n_rows)
    clean = rng.normal(size=(n_rows, 20)) + rng.normal(0, 2, (4, 20))[y]
    shifts = rng.normal(size=(3, 1, 20)) + rng.normal(0, 0.3, (3, 4, 20))
    return clean, clean + shifts[batch, y], y, batch


def widest_gap(X, y, batch):
    """The largest distance between the means of one type in two batches."""
    means = pd.DataFrame(X).groupby([y, batch]).mean()
    types = (each.to_numpy() for _, each in means.groupby(level=0))
    return max(np.linalg.norm(each[:, None] - each, axis=2).max() for each in types)


@pytest.mark.parametrize("seed", range(3))
def test_planted_shifts_are_removed_and_a_new_batch_joins_the_rest(seed):
    clean, X, y, batch = study(seed)
    together = sm.BatchCorrection().fit_transform(X, batch=batch)
    later = sm.BatchCorrection().fit(X[batch < 2], batch=batch[batch < 2]).transform(X, batch=batch)
    chance = widest_gap(clean, y, batch)  # Rigid shifts alone leave over twice as much.
    assert widest_gap(X, y, batch) > 5 * chance
    assert widest_gap(together, y, batch) < 1.5 * chance
    assert widest_gap(later, y, batch) < 1.5 * chance


@pytest.mark.parametrize("seed", range(3))
def test_a_type_that_one_batch_alone_has_stays_apart(seed):
    clean, X, y, batch = study(seed, 1500)
    kept = (y > 1) | (y == batch)
    clean, X, y, batch = clean[kept], X[kept], y[kept], batch[kept]
    corrected = sm.BatchCorrection().fit_transform(X, batch=batch)
    before, after = (pd.DataFrame(each).groupby(y).mean().to_numpy() for each in (clean, corrected))
    ratios = np.linalg.norm(after[1:] - after[0], axis=1) / np.linalg.norm(
        before[1:] - before[0], axis=1
    )
    assert ratios.min() > 0.85
    assert widest_gap(corrected, y, batch) < 1.2


@pytest.mark.parametrize("seed", range(3))
def test_batches_that_differ_by_chance_or_in_their_shares_of_types_do_not_move(seed):
    X, _, y, batch = study(seed)
    for batches in batch, np.where(y == 0, batch % 2, batch), np.zeros(len(X)), np.arange(len(X)):
        assert np.array_equal(sm.BatchCorrection().fit_transform(X, batch=batches), X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_row_does_not_depend_on_its_company_or_on_being_stored(dtype):
    _, X, _, batch = study()
    X = X.astype(dtype)
    fitted = sm.BatchCorrection().fit(X[batch < 2], batch=batch[batch < 2])
    whole, arrays, step = fitted.transform(X, batch=batch), {}, sm.BatchCorrection()
    vars(step).update(decode_fields(encode_fields(vars(fitted.extended(X, batch)), arrays), arrays))
    assert whole.dtype == dtype
    assert (fitted.batches_.tolist(), step.batches_.tolist()) == (["0", "1"], ["0", "1", "2"])
    for rows in [5], np.arange(len(X))[::-7]:
        assert np.array_equal(step.transform(X[rows], batch=batch[rows]), whole[rows])


def test_units_and_origin_do_not_matter():
    _, X, _, batch = study()
    plain, scaled = (
        sm.BatchCorrection().fit_transform(each, batch=batch) for each in (X, X * 1e20 + 1e26)
    )
    np.testing.assert_allclose((scaled - 1e26) / 1e20, plain, atol=0.05)


def test_a_batch_of_one_row_and_constant_data_are_left_as_they_are():
    _, X, _, batch = study()
    batch[0] = 9
    step = sm.BatchCorrection().fit(X, batch=batch)
    assert np.array_equal(step.transform(X[[0, 0]], batch=[9, 10]), X[[0, 0]])
    assert np.all(sm.BatchCorrection().fit_transform(np.ones_like(X), batch=batch) == 1)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_each_combination_of_columns_is_a_batch(frame):
    batches = as_batches(frame({"site": ["b", "a", "b"], "day": [-1.0, 2.0, 2.0]}), 3)
    assert np.asarray(batches).tolist() == ["b / -1", "a / 2", "b / 2"]


@pytest.mark.parametrize(
    ("X", "batch", "message"),
    [
        (np.eye(3), None, "needs a batch"),
        (np.eye(3), ["a", None, "b"], "missing in 1 of 3 rows"),
        (np.eye(3), ["a", "b"], "2 values, but the data has 3 rows"),
        (sparse.eye_array(3), [0, 0, 1], "principal components"),
        (np.full((3, 3), np.nan), [0, 0, 1], "NaN"),
    ],
)
def test_bad_input_is_refused(X, batch, message):
    with pytest.raises(ValueError, match=message):
        sm.BatchCorrection().fit(X, batch=batch)


def test_mixing_by_hand():
    graph = sm.neighbor_graph([[0], [1], [10], [11]], 1)
    apart, paired = as_batches([0, 0, 1, 1], 4), as_batches([0, 1, 0, 1], 4)
    assert batch_mixing(graph, apart) == 0
    assert batch_mixing(graph, paired) == pytest.approx(3 / 2)  # Chance is two in three.
    assert batch_mixing(graph, paired, labels=apart) == 1
    assert batch_mixing(graph, apart, labels=apart) is None


def test_assess_scores_the_mixing_of_the_map():
    clean, X, y, batch = study()
    assert sm.assess(X, clean, y, batch=batch).batch_mixing == pytest.approx(1, abs=0.05)
    assert sm.assess(clean, X, y, batch=batch).batch_mixing < 0.2


def test_a_rigid_shift_keeps_all_neighbours_within_a_batch_and_a_shuffle_few():
    X, _, _, batch = study()
    before, batches = sm.neighbor_graph(X, 30), as_batches(batch, len(X))
    assert neighbors_kept(before, sm.neighbor_graph(X + 5 * batch[:, None], 30), batches) == 1
    assert neighbors_kept(before, sm.neighbor_graph(X[::-1], 30), batches) < 0.1
