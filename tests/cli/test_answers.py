"""The command's islands and suspects."""

import json

import numpy as np
import polars as pl
import pytest

from steermap.cli import main
from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_dataset

KIND = np.arange(120) % 2
TEXTS = [f"=the {['cat', 'dog'][kind]} was seen on day {row}" for row, kind in enumerate(KIND)]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = np.random.default_rng(0).normal(size=(120, 3)) + 12 * KIND[:, None]
    X[7] = np.nan
    labels = np.array(["x", "y"])[KIND ^ (np.arange(120) == 4)]
    ids = [f"r{row}" for row in range(120)]
    return pl.DataFrame(X, list("abc")).with_columns(
        id=pl.Series(ids), kind=labels, text=pl.Series(TEXTS)
    )


def test_map_names_islands_and_lists_suspects_with_their_text(table, tmp_path, capsys):
    table.write_csv("t.csv")
    assert main(["map", "t.csv", "--label", "kind", "--method", "pca", "-o", "out"]) == 0
    rows, islands, suspects = (pl.read_csv(f"out/{n}.csv") for n in ("map", "islands", "suspects"))
    assert (
        " ".join(rows.columns[-6:]) == "island error_score outlier_score text cluster cluster_name"
    )
    assert sorted(islands.select("name", "label").rows()) == [("cat", "x"), ("dog", "y")]
    assert suspects.select("id", "label", "suggested_label", "text").rows() == [
        ("r4", "y", "x", "'" + TEXTS[4])
    ]
    assert rows["error_score"].is_null().arg_true().to_list() == [7]
    quality = json.loads((tmp_path / "out/quality.json").read_text())
    assert (quality["n_islands"], quality["n_suspects"], quality["false_gaps"]) == (2, 1, [])
    assert "1, in suspects.csv" in capsys.readouterr().out

    assert main(["map", "t.csv", "--method", "pca", "-o", "out"]) == 0
    assert not (tmp_path / "out/suspects.csv").exists()


@pytest.mark.filterwarnings("ignore:every feature is missing")
def test_text_is_guessed_only_if_one_column_is_prose(table):
    vectors = pl.Series(["[1.5, 2, 3]"] * len(table))
    table.rename({"text": "ask"}).with_columns(reply="ask", vector=vectors).write_csv("t.csv")
    dataset = read_dataset("t.csv", ReadOptions())
    assert dataset.text is None and any("ask, reply" in line for line in dataset.notes)
    assert read_dataset("t.csv", ReadOptions(text="kind")).text.name == "kind"
    assert read_dataset("t.csv", ReadOptions(exclude=["ask"])).text.name == "reply"
