"""Steps that were fitted on a model's rows make all others look different. That is no drift."""

import numpy as np
import polars as pl
import pytest

import steermap as sm
from steermap.analysis.drifting import drift_verdict
from steermap.model_file.saving import SavedModel, open_model, save_bundle


def table(n_rows, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    numbers = pl.DataFrame(np.exp(rng.normal(size=(n_rows, 150))) + shift)
    return numbers.with_columns(kind=pl.Series([f"k{k % 90}" for k in rng.zipf(1.4, n_rows)]))


def fitted(**reading):
    data = sm.read(table(100, 0), **reading)
    return SavedModel(sm.PCA().fit(data.X), preparation=data.preparation)


@pytest.mark.parametrize(
    "reading",
    [
        {"scale": "standard", "exclude": "kind"},
        {"pca": 20, "exclude": "kind"},
        {"columns": ["column_0", "column_1"], "categorical": "kind"},
    ],
)
def test_a_fitted_step_is_not_taken_for_drift(reading):
    saved = fitted(**reading)
    same, shifted = (saved.preparation.matrix(table(400, 1, shift)) for shift in (0, 3))
    assert sm.drift(saved.model._training_rows, same).p_value < 0.05
    assert drift_verdict(saved, same)[0].startswith("No drift found")
    assert drift_verdict(saved, shifted)[0].startswith("Drift:")


def test_a_small_model_is_not_tested(tmp_path):
    save_bundle(fitted(exclude="kind"), tmp_path / "small.steermap", max_rows=30)
    saved = open_model(tmp_path / "small.steermap")
    assert "not tested" in drift_verdict(saved, saved.preparation.matrix(table(50, 1)))[0]
