"""The map pipeline runs without the command, and then speaks of Python arguments."""

import json

import numpy as np
import polars as pl
import pytest

import steermap as sm
from steermap.analysis.pipeline.hooks import Hooks
from steermap.analysis.pipeline.mapping import make_map
from steermap.analysis.pipeline.plan import MapPlan
from steermap.analysis.pipeline.reading import load_dataset
from steermap.tables.options import ReadOptions


@pytest.fixture
def run(blobs, tmp_path):
    X, _, y = blobs
    pl.DataFrame(X).with_columns(kind=np.array(list("abcd"))[y]).write_parquet(tmp_path / "t.pq")

    def run(plan, **reading):
        lines = []
        hooks = Hooks(
            log=lines.append,
            warnings=lambda: ["an earlier warning"],
            before_fit=lambda *_: None,
            once_scored=lambda _: None,
        )
        dataset = load_dataset(tmp_path / "t.pq", ReadOptions(**reading), hooks.log)
        return make_map(dataset, "blobs", plan, tmp_path / "map.csv", hooks), lines

    return run


def test_it_writes_the_rows_the_scores_and_the_model(run, blobs, tmp_path):
    result, lines = run(MapPlan("pca", k=10), label="kind")
    Z = sm.load(tmp_path / "model.steermap").embedding_
    np.testing.assert_array_equal(pl.read_csv(tmp_path / "map.csv")[["map_1", "map_2"]], Z)
    quality = json.loads((tmp_path / "quality.json").read_text())
    assert quality["recall"] == sm.assess(blobs[0], Z, k=10).recall
    assert quality["warnings"] == ["an earlier warning"]
    assert result.title == "PCA map of blobs"
    assert lines[-2:] == ["Fitting PCA.", "Scoring the map."]


def test_an_error_names_an_argument_and_not_a_flag(run):
    with pytest.raises(ValueError, match="Name their column with `label=`"):
        run(MapPlan("nca"))
