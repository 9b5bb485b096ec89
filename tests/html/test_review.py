"""Reviewing suspects and copies, keeping that work, and giving it back to the command."""

import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import steermap as sm
from steermap.cli.app import main
from tests.html import orchard
from tests.html.orchard import LABELS, SUSPECTS, TRUE, X

ORDER = sm.audit_labels(X, LABELS).suspects.tolist()


def test_the_keys_work_through_the_suspects(reader):
    assert sorted(ORDER) == list(SUSPECTS)
    first, second, third = ORDER
    reader["#review-suspects"].press("Enter")
    expect(reader["#review-left"]).to_have_text("3 left")
    expect(reader["#review-rows .quoted"]).to_have_text(f"tree {first}")
    expect(reader["#review-neighbors li"]).to_have_count(8)
    expect(reader["#review-neighbors li"].first).to_be_in_viewport()
    for key in "n", "p", "a", "k", "r":
        reader.page.keyboard.press(key)
    reader.page.keyboard.type("dark oak\n")  # Its letters are no commands.
    expect(reader["#review-left"]).to_have_text("All done")
    assert reader.decided() == {
        str(first): (TRUE[first], LABELS[first], "accepted"),
        str(second): (LABELS[second], LABELS[second], "kept"),
        str(third): ("dark oak", LABELS[third], "relabelled"),
    }
    for key in "Control+z", "Control+z", "d":
        reader.page.keyboard.press(key)
    assert reader.decided()[str(second)][2] == "dropped"
    expect(reader["#left-suspects"]).to_have_text("1 left")


def test_the_mouse_works_through_the_copies(reader):
    reader["#review-copies"].click()
    expect(reader["#review-rows .quoted"]).to_have_text(["tree 20", "tree 21"])
    reader["#review-accept"].dblclick()
    expect(reader["#review-left"]).to_have_text("1 left")
    reader["#review-keep"].click()
    expect(reader["#corrections-count"]).to_have_text("1 kept, 1 row dropped")
    assert reader.decided() == {"21": ("ash", "ash", "dropped")}


def test_a_suspects_picture_is_in_view(open_page, tmp_path):
    pixels = np.random.default_rng(0).random((120, 8, 8))
    reader = open_page(orchard.write_report(tmp_path / "page.html", images=pixels, text=None))
    reader["#review-suspects"].click()
    expect(reader["#review-rows"].get_by_label(f"Picture of {ORDER[0]}")).to_be_in_viewport()


def work_a_little(reader):
    reader["#review-suspects"].click()
    for key in "a", "d", "Escape":
        reader.page.keyboard.press(key)
    reader.search("tree 100", "Enter")
    reader["#new-label"].press_sequentially("=oak; 1\n")
    return reader.decided()


def test_work_survives_a_reload_and_stays_with_its_report(reader, orchard_path, tmp_path):
    decided = work_a_little(reader)
    reader["#cluster-table input"].first.check()
    reader["#cluster-name"].press_sequentially("grove\n")
    reader.reload()
    assert reader.decided() == decided
    expect(reader["#cluster-table"]).to_contain_text("grove")

    reader.page.goto((copy := shutil.copy(orchard_path, tmp_path / "copy.html")).as_uri())
    reader.problems.clear()  # The new address counted as a request.
    reader.settle()
    expect(reader["#corrections"]).to_be_hidden()
    work_a_little(reader)
    sm.report(X, X[:, :2], LABELS, path=copy)  # Another report takes its place.
    reader.reload()
    reader.problems.remove(copy.as_uri())
    expect(reader["#corrections"]).to_be_hidden()


@pytest.mark.parametrize("button", ["#work-save", "#corrections-download"])
def test_saved_work_loads_into_its_own_report_alone(open_page, orchard_path, tmp_path, button):
    first = open_page(orchard_path)
    decided, file = work_a_little(first), shutil.copy(first.saved(button), tmp_path / "saved")
    second = open_page(orchard_path)
    second["#work-file"].set_input_files(file)
    expect(second["#work-status"]).to_have_text("Loaded saved.")
    assert second.decided() == decided
    second["#work-discard"].click()
    assert second.decided() == {}

    sm.report(X, X[:, :2], LABELS[::-1], path=tmp_path / "other.html")
    other = open_page(tmp_path / "other.html")
    other["#work-file"].set_input_files(file)
    expect(other["#work-status"]).to_contain_text("belongs to another report")
    expect(other["#corrections"]).to_be_hidden()


def test_the_command_and_read_take_the_download(reader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    work_a_little(reader)
    shutil.copy(reader.saved("#corrections-download"), "corrections.csv")
    expected = LABELS.astype(object)
    expected[[ORDER[0], 100]] = TRUE[ORDER[0]], "=oak; 1"
    kept = np.delete(np.arange(120), ORDER[1])

    data = sm.read(orchard.write_table("trees.csv"), label="kind", labels="corrections.csv")
    assert data.ids.to_list() == list(map(str, kept))
    assert np.asarray(data.labels).tolist() == expected[kept].tolist()
    np.testing.assert_allclose(data.originals.values, X[kept])
    flags = ["--label", "kind", "--method", "pca", "--labels", "corrections.csv"]
    assert main(["map", "trees.csv", *flags]) == 0
    assert pl.read_csv("steermap-out/map.csv")["id"].to_list() == kept.tolist()


def test_a_double_click_is_one_action_and_removes_no_label(reader):
    reader.legend("ash").dblclick()
    reader["#new-label"].fill("oak")
    reader["#relabel"].dblclick()
    reader.legend("beech").dblclick()
    assert {label for label, *_ in reader.decided().values()} == {"oak"}


def test_accept_changes_only_undecided_suspects_and_both_labels_show(reader):
    reader.search("tree 7", "Enter")
    reader["#new-label"].press_sequentially("oak\n")
    expect(reader["#point-facts dt"].nth(1)).to_have_text("original label")
    assert reader["#point-facts dd"].all_inner_texts()[:2] == ["oak", "cedar"]
    reader.search("tree", "Enter")
    expect(reader["#accept"]).to_have_text("Accept 2 suspects")
    reader["#accept"].click()
    assert {row: labels[0] for row, labels in reader.decided().items()} == {
        "7": "oak",
        "50": "beech",
        "90": "cedar",
    }
