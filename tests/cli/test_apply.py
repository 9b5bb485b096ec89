from pathlib import Path

import anndata
import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs

import steermap as sm
from steermap.cli import main

ROWS, CLASSES = make_blobs(60, 3, centers=[[0, 0, 0], [9, 9, 9]], random_state=0)
FEATURES = pl.DataFrame(ROWS * [1, 1e3, 1e6], ["mass", "length", "price"])
TABLE = FEATURES.with_columns(
    name=pl.Series([f"item {number}" for number in range(60)]),
    kind=pl.Series(np.array(["=small", "large"])[CLASSES]),
)


@pytest.fixture(autouse=True)
def in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sm.save(sm.PCA().fit(FEATURES), "m.steermap", labels=TABLE["kind"])
    TABLE.write_csv("new.csv")


def test_training_rows_in_another_form_return_to_their_places(capsys):
    assert main(["map", "new.csv", "--label", "kind", "--method", "pca", "-o", "out"]) == 0
    other = TABLE.reverse().select("price", "name", "length", MASS="mass")
    Path("other.csv").write_text(other.write_csv(separator=";").replace(".", ","))
    capsys.readouterr()

    assert main(["apply", "out/model.steermap", "other.csv"]) == 0
    where, copies, drift = capsys.readouterr().out.splitlines()
    assert where == "Placed 60 rows in placed.csv"
    assert copies == "Copies of training rows: 60 of 60 (see copy_of)."
    assert "drift" in drift.lower()
    mapped, placed = pl.read_csv("out/map.csv"), pl.read_csv("placed.csv").reverse()
    assert placed["id"].to_list() == TABLE["name"].to_list()
    np.testing.assert_allclose(placed[["map_1", "map_2"]], mapped[["map_1", "map_2"]], rtol=1e-6)
    assert placed["neighbor_label"].to_list() == mapped["label"].to_list()


def test_another_encoding_can_be_named():
    text = TABLE.with_columns(name=pl.lit("строка")).write_csv()
    Path("new.csv").write_bytes(text.encode("cp1251"))
    assert main(["apply", "m.steermap", "new.csv", "--id", "name", "--encoding", "cp1251"]) == 0
    assert set(pl.read_csv("placed.csv")["id"]) == {"строка"}


def test_text_that_a_spreadsheet_would_run_is_defused():
    TABLE.with_columns(name=pl.lit("@SUM(A1)")).write_csv("new.csv")
    assert main(["apply", "m.steermap", "new.csv", "--id", "name"]) == 0
    placed = pl.read_csv("placed.csv")
    assert set(placed["id"]) == {"'@SUM(A1)"}
    assert set(placed["neighbor_label"]) == {"'=small", "large"}


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        ("new.csv -o a.parquet", "a.parquet"),
        ("new.csv -o results", "results/placed.csv"),
        ("new.parquet", "placed.parquet"),
        ("new.parquet -o deep/er/a.csv", "deep/er/a.csv"),
    ],
)
def test_where_the_output_goes(arguments, written):
    TABLE.write_parquet("new.parquet")
    assert main(["apply", "m.steermap", *arguments.split()]) == 0
    placed = pl.read_csv(written) if written.endswith("csv") else pl.read_parquet(written)
    expected = sm.load("m.steermap").transform(FEATURES)
    np.testing.assert_array_equal(placed[["map_1", "map_2"]], expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("new.csv m.steermap", "new.csv is not a steermap model file"),
        ("absent.steermap new.csv", "absent.steermap"),
        ("m.steermap nwe.csv", "Did you mean 'new.csv'?"),
        ("m.steermap new.csv -o new.csv", "would overwrite the input"),
        ("m.steermap narrow.csv", "lacks 1 column"),
        ("m.steermap stray.csv", "row 59 (counting from 0) holds 'dear'"),
        ("m.steermap new.csv --id nmae", "Did you mean 'name'?"),
        ("m.steermap new.csv --exclude mass", "the model was made from 'mass'"),
    ],
)
def test_bad_input_exits_2_and_changes_nothing(arguments, message, capsys):
    TABLE.drop("price").write_csv("narrow.csv")
    TABLE.with_columns(price=pl.Series(["1"] * 59 + ["dear"])).write_csv("stray.csv")
    Path("placed.csv").write_text("earlier")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert main(["apply", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_cells_keep_their_names():
    cells = anndata.AnnData(ROWS)
    cells.obs_names = TABLE["name"].to_list()
    cells.write_h5ad("cells.h5ad")
    sm.save(sm.PCA().fit(ROWS), "python.steermap")
    assert main(["map", "cells.h5ad", "--method", "pca", "-o", "out"]) == 0
    for model in "python.steermap", "out/model.steermap":
        assert main(["apply", model, "cells.h5ad"]) == 0
        assert pl.read_csv("placed.csv")["id"].to_list() == TABLE["name"].to_list()
