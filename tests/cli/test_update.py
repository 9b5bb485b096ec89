"""`steermap update`, `map --like`, and the new groups of `apply`."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import steermap as sm
from steermap.cli import main, placed_views

QUICK = ["--no-shuffle-test", "--no-unsteered"]


@pytest.fixture
def table(three_classes, tmp_path, monkeypatch):
    """old.csv has two classes, and new.csv the third. The map of old.csv is in `old`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("steermap.api.result.Analysis._write_figures", lambda *_: None)
    X, _, y = three_classes
    notes = pl.Series([f"=a note about the {name} number {row}" for row, name in enumerate(y)])
    ids = pl.Series([f"-r{row}" for row in range(120)])
    table = pl.DataFrame(X * [1, 1, 1, 1, 1, 1000]).with_columns(id=ids, kind=y, text=notes)
    table[:80].write_csv("old.csv")
    table[80:].select(table.columns[::-1]).write_csv("new.csv")
    assert main(["map", "old.csv", "--label", "kind", "--text", "text", "-o", "old", *QUICK]) == 0
    return table


def positions(folder):
    return pl.read_csv(f"{folder}/map.csv").select("map_1", "map_2").to_numpy()


def test_update_adds_rows_with_their_ids_labels_and_texts(table, capsys, monkeypatch):
    seen, report = [], sm.Analysis.report
    monkeypatch.setattr(sm.Analysis, "report", lambda *a: seen.append(a[0]) or report(*a))
    assert (
        main(["update", "old/model.steermap", "new.csv", "-o", "new", "--hold", "1", *QUICK]) == 0
    )
    rows = pl.read_csv("new/map.csv")
    assert rows.columns[-6:] == ["text", "rows", "moved", "new_group", "cluster", "cluster_name"]
    for name, column in (
        ("id", "'" + table["id"]),
        ("text", "'" + table["text"]),
        ("label", table["kind"]),
    ):
        assert rows[name].to_list() == column.to_list()
    assert rows["rows"].to_list() == ["old"] * 80 + ["new"] * 40
    assert rows["new_group"].to_list() == [None] * 80 + [0] * 40
    np.testing.assert_array_equal(positions("new")[:80], positions("old"))
    np.testing.assert_allclose(seen[0].features.values, table[:, :6].to_numpy(), atol=1e-9)
    assert [column.name for column in seen[0].columns] == ["rows", "moved", "new_group"]
    growth = json.loads(Path("new/quality.json").read_text())["earlier_map"]
    assert (growth["n_new"], growth["median_moved"], growth["new_group_sizes"]) == (40, 0, [40])
    assert re.search(r"1, of 40 rows.*\n +words of group 0 +cedar\n", capsys.readouterr().out)
    assert 'see the 40 new rows, and by "new_group" for the 1 new group.' in seen[0].notes[-1]

    table[:5].drop("kind", "text").with_columns(id="s" + pl.col("id")).write_csv("again.csv")
    assert main(["update", "new", "again.csv", "-o", "third", *QUICK]) == 0
    assert pl.read_csv("third/map.csv")["label"].null_count() == 5
    assert "The new rows have no labels" in capsys.readouterr().err
    assert pl.read_csv("third/map.csv")["text"][:120].equals(rows["text"])


def test_rows_numbered_from_zero_follow_the_largest_old_id(table, capsys):
    table[:80].with_columns(id=np.arange(0, 160, 2)).write_csv("old.csv")
    table[80:].with_columns(id=np.arange(40)).write_csv("new.csv")
    assert (
        main(
            [
                "map",
                "old.csv",
                "--id",
                "id",
                "--label",
                "kind",
                "--text",
                "text",
                "-o",
                "old",
                *QUICK,
            ]
        )
        == 0
    )
    assert main(["update", "old", "new.csv", "-o", "new", *QUICK]) == 0
    assert pl.read_csv("new/map.csv")["id"][80:].to_list() == list(range(159, 199))
    messages = capsys.readouterr().err
    assert "numbered on from 159" in messages and "already has" not in messages
    assert "Text: text." in messages and "Left out" not in messages


def test_apply_takes_a_folder_and_shows_the_texts_of_old_and_new_rows(table, capsys, monkeypatch):
    seen = {}
    monkeypatch.setattr(placed_views, "report", lambda *_, **named: seen.update(named))
    monkeypatch.setattr(placed_views, "_write_picture", lambda *_: None)
    assert main(["apply", "old", "new.csv", "--report"]) == 0
    assert seen["text"].to_list() == table["text"].to_list()
    assert seen["title"] == "new.csv, placed on the map in old/"
    assert seen["feature_names"] is None  # Names such as column_0 would make poor markers.
    notes = pl.read_csv("placed_new_groups.csv")["text"]
    assert notes.to_list() == ("'" + table["text"][80:]).to_list()


def test_update_takes_a_model_from_python_and_a_file_of_labels(three_classes, table):
    X, _, y = three_classes
    sm.save(sm.UMAP().fit(X[:80]), "m.steermap", labels=y[:80])
    np.save("new.npy", X[80:])
    Path("labels.txt").write_text("\n".join(y[80:]))
    assert main(["update", "m.steermap", "new.npy", "--labels", "labels.txt", "-o", "new"]) == 0
    rows = pl.read_csv("new/map.csv")
    assert rows["id"].to_list() == list(range(120)) and rows["label"].to_list() == y.tolist()
    np.testing.assert_array_equal(positions("new"), sm.load("m.steermap").update(X[80:]).embedding_)


def test_update_keeps_a_numeric_target(table):
    assert (
        main(["map", "old.csv", "--target", "column_0", "--label", "kind", "-o", "old", *QUICK])
        == 0
    )
    assert main(["update", "old", "new.csv", "-o", "new", *QUICK]) == 0
    np.testing.assert_allclose(
        sm.load("new/model.steermap")._targets[1]["values"], table["column_0"]
    )


def test_like_matches_rows_by_id_in_any_order(table, capsys):
    order = np.random.default_rng(0).permutation(120)[:110]
    table[order].write_csv("all.csv")
    command = ["map", "all.csv", "--label", "kind", "--like", "old", "--model-rows", "30", *QUICK]
    assert main([*command, "--hold", "1", "-o", "new"]) == 0
    np.testing.assert_array_equal(positions("new")[order < 80], positions("old")[order[order < 80]])
    assert (pl.read_csv("new/map.csv")["rows"] == "new").to_list() == (order >= 80).tolist()
    assert "old rows moved" in capsys.readouterr().out
    assert len(sm.load("new/model.steermap").embedding_) == 30


def test_hold_without_like_is_not_ignored_in_silence(table, capsys):
    assert main(["map", "old.csv", "--hold", "1", "-o", "new"]) == 0
    assert "--hold has no effect" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("map new.csv --like old", "no id is in both"),
        ("map old.csv --like old --method pca", "--like needs steermap"),
        ("map old.csv --like old --id kind", "occurs twice in the data"),
        ("update old new.csv -o old", "would overwrite the input"),
        ("map old.csv --like .", "has no map.csv"),
        ("apply . new.csv", "has no model.steermap"),
        ("update old old/islands.csv", "column_0"),
    ],
)
def test_mistakes_are_named_and_lose_nothing(table, capsys, command, message):
    before = Path("old/model.steermap").read_bytes()
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
    assert Path("old/model.steermap").read_bytes() == before


def test_apply_reports_a_new_group_and_empties_the_file_when_there_is_none(table, capsys):
    assert main(["apply", "old/model.steermap", "new.csv"]) == 0
    groups = pl.read_csv("placed_new_groups.csv")
    assert groups["id"].to_list() == ("'" + table["id"][80:]).to_list()
    assert "0: 40 rows, nearest to" in capsys.readouterr().out
    sm.apply("old/model.steermap", "new.csv", "p.parquet", new_groups="groups.csv")
    assert pl.read_csv("groups.csv").equals(groups)
    assert main(["apply", "old/model.steermap", "old.csv"]) == 0
    assert pl.read_csv("placed_new_groups.csv").is_empty()


def test_update_leaves_out_new_rows_that_are_dropped(table):
    Path("c.csv").write_text("id,corrected_label,decision\n-r80,cedar,dropped\n")
    assert main(["update", "old", "new.csv", "--labels", "c.csv", "-o", "new", *QUICK]) == 0
    assert pl.read_csv("new/map.csv")["id"].to_list()[79:81] == ["'-r79", "'-r81"]
