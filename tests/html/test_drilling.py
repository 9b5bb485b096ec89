"""Finding rows and groups: search, filters, the table, cuts of the clusters, and panels."""

import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import steermap as sm
from steermap.html import features
from steermap.plots.palette import PALETTE
from tests.html import orchard
from tests.html.orchard import COLUMNS, LABELS, TRUE, X, Z
from tests.html.reader import drag, nearest_color


def ids(mask):
    return list(map(str, np.flatnonzero(mask)))


def test_the_top_answers_and_the_rest_is_folded(open_page, orchard_path):
    reader = open_page(orchard_path, unfolded=False)
    expect(reader["#answers"]).to_contain_text("The data has 3 groups. The map keeps")
    expect(reader["#attention"]).to_contain_text("Review 3 suspect labels")
    expect(reader["#attention"]).to_contain_text("Review 2 pairs of copies")
    expect(reader["#map"]).to_be_in_viewport(ratio=1)
    expect(reader["main > details[open]"]).to_have_count(0)
    reader["#answers .link"].click()
    expect(reader["#findings"]).to_be_in_viewport()


def test_search_prefers_whole_words_and_a_chosen_field(reader):
    reader.search("male", "Enter")
    assert reader.selected_ids() == ids(COLUMNS["sex"] == "male")
    reader.search("male", "ArrowDown", "Enter")
    assert len(reader.selected_ids()) == 120
    reader["#search-field"].select_option("in text")
    reader.search("ash", "Enter")
    assert reader.selected_ids() == ["29", "59", "89", "119"]


def test_a_feature_that_the_data_lacks_colours_nothing(open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(features, "_MAX_LISTED", 2)
    reader = open_page(orchard.write_report(tmp_path / "page.html"))
    reader["#feature"].press_sequentially("CD45\n")
    expect(reader["#notice"]).to_contain_text("no feature “CD45”. The nearest names are CD4")
    expect(reader["#coloring option:checked"]).to_have_text("label")


def test_filters_combine_and_limit_the_table_the_map_and_the_lasso(reader):
    reader.add_filter("label", value="ash")
    reader.add_filter("label", value="cedar")
    reader.add_filter("age", low=5, high=100)
    reader.add_filter("height", low=0)
    reader.add_filter("error score", high=0.5)
    age, is_right = COLUMNS["age"], LABELS == TRUE
    passing = (LABELS != "beech") & (age >= 5) & (age <= 100) & (X[:, 3] >= 0) & is_right
    expect(reader["#filter-count"]).to_have_text(f"{passing.sum()} of 120 rows")
    expect(reader["#selection-table td:first-child"]).to_have_text(ids(passing))
    reader["#names"].select_option("none")
    seen = nearest_color(reader.colors(Z, np.arange(120)), ["#e4e6ea", *PALETTE[:3]])
    assert np.array_equal(np.array(seen) > 0, passing)
    reader.lasso(Z, [(-0.2, -0.2), (4.5, -0.2), (4.5, 7.2), (-0.2, 7.2)])
    assert reader.selected_ids() == ids(passing & (age < 40))

    for _ in range(4):
        reader["#filter-chips button"].first.click()
    reader.add_filter("text", value="beside")
    assert [line["id"] for line in reader.download("#rows-download")] == ids(age % 30 == 29)


def test_the_table_sorts_and_leads_to_the_map(reader):
    reader["#rows summary"].click()
    for _ in range(2):
        reader["#selection-table th"].get_by_text("height").click()
    order = np.argsort(-X[:, 3], kind="stable")[:50].astype(str).tolist()
    expect(reader["#selection-table td:first-child"]).to_have_text(order)
    reader["#selection-table td .link"].first.click()
    expect(reader["#point-id"]).to_have_text(order[0])
    expect(reader["tr[aria-current=true] td"].first).to_have_text(order[0])


def test_two_compared_groups_are_both_downloaded_and_the_key_follows_the_colours(reader):
    reader.legend("ash").click()
    reader["#pin"].click()
    reader.legend("beech").click()
    groups = {line["id"]: line["group"] for line in reader.download("#selection-download")}
    assert groups == dict.fromkeys(ids(LABELS == "ash"), "A") | dict.fromkeys(
        ids(LABELS == "beech"), "B"
    )
    expect(reader["#legend .swatch"].first).to_be_hidden()
    expect(reader["#group-titles .swatch"]).to_have_count(2)
    reader["#coloring"].select_option(label="sex")
    expect(reader["#legend .swatch"].first).to_be_visible()
    expect(reader["#group-titles .swatch"]).to_have_count(0)


def test_the_lasso_takes_only_what_is_in_the_frame(reader):
    reader["#zoom-in"].click()
    reader.page.get_by_label("Lasso").check()
    box, centre = reader["#map"].bounding_box(), (Z.min(axis=0) + Z.max(axis=0)) / 2
    pixels = reader.pixels(Z, centre + 1.6 * (Z - centre))
    left, top, bottom = box["x"] + 5, box["y"] + 2, box["y"] + box["height"] - 2
    drag(reader.page.mouse, [(left, top), (1275, top), (1275, bottom), (left, bottom)])
    in_frame = (pixels[:, 0] > left) & (pixels[:, 0] < box["x"] + box["width"])
    assert np.any(~in_frame & (pixels[:, 0] > left) & (pixels[:, 0] < 1275))
    assert reader.selected_ids() == ids(in_frame)


def test_the_same_rows_stay_in_view_without_labels(open_page, tmp_path):
    other = Z[(np.arange(120) + 40) % 120] * [1, 0.5]
    reader = open_page(orchard.write_report(tmp_path / "page.html", unsteered=other))
    reader["#zoom-in"].click(click_count=3)
    reader.page.get_by_label("Lasso").check()

    def in_view():
        reader.settle()
        x, y, width, height = reader["#map"].bounding_box().values()
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width - 4, height - 4)
        drag(reader.page.mouse, corners + np.array([x, y]) + 2)
        return set(reader.selected_ids())

    before = in_view()
    reader["#unsteered"].check()
    assert before <= (after := in_view())
    assert len(after) < 60


def test_at_a_phones_width_a_selection_and_a_review_are_in_view(open_page, orchard_path):
    reader = open_page(orchard_path, width=375, height=667, unfolded=False)
    reader.lasso(Z, [(-0.2, -0.2), (4.5, -0.2), (4.5, 7.2), (-0.2, 7.2)])
    expect(reader["#group-titles"]).to_be_in_viewport(ratio=1)
    reader["#review-suspects"].click()
    expect(reader["#review-keep"]).to_be_in_viewport(ratio=1)
    assert reader.page.evaluate("document.documentElement.scrollWidth") <= 375


def test_clusters_are_cut_merged_named_and_read_back(reader, tmp_path):
    found = sm.clusters(X)
    for n in 1, 2, 5, 4:
        reader["#cut"].fill(str(n))
        names = [line["corrected_label"] for line in reader.download("#clusters-download")]
        assert len(set(zip(names, found.cut(n).labels, strict=True))) == len(set(names)) == n
    for place in 0, 2:
        reader["#cluster-table input"].nth(place).check()
    reader["#cluster-name"].press_sequentially("both\n")
    expect(reader["#legend button"]).to_have_count(3)
    labels = shutil.copy(reader.saved("#clusters-download"), tmp_path / "cluster_labels.csv")
    data = sm.read(orchard.write_table(tmp_path / "trees.csv"), label="kind", labels=labels)
    assert np.array_equal(np.asarray(data.labels) == "both", np.isin(found.cut(4).labels, [0, 2]))
    reader["#undo"].click()
    expect(reader["#legend button"]).to_have_count(4)


def test_zooming_in_names_finer_groups(reader):
    reader["#names"].select_option("cluster")
    expect(reader["#marks .name"]).to_have_count(3)
    expect(reader["#marks [font-style=italic]"]).to_have_count(0)
    reader["#zoom-in"].click(click_count=2)
    expect(reader["#marks [font-style=italic]"].first).to_be_visible()
    expect(reader["#caption"]).to_contain_text("parts of clusters")


def test_the_most_confused_of_many_classes_come_first(open_page, tmp_path):
    rng, y = np.random.default_rng(0), np.arange(770) % 77
    rows = rng.normal(size=(770, 5)) + 30 * rng.normal(size=(77, 5))[np.where(y == 60, 13, y)]
    sm.report(rows, rows[:, :2], y, path=tmp_path / "page.html", islands=False)
    reader = open_page(tmp_path / "page.html")
    assert set(reader.table("#confused-pairs")[0][:2]) == {"13", "60"}
    expect(reader["#confusion"]).to_be_hidden()


def test_a_comparison_marks_its_steered_maps_and_recolours_them_all(open_page, tmp_path):
    comparison = sm.compare(X, LABELS, methods=["pca", "nca"])
    sm.report(X, comparison, columns=COLUMNS, path=tmp_path / "page.html")
    reader = open_page(tmp_path / "page.html")
    expect(reader["#marks .title"]).to_have_text(["pca", "nca (steered)"])
    reader["#coloring"].select_option(label="sex")
    expect(reader["#legend button"]).to_have_text(["female80", "male40"])
    expect(reader["#marks .name text"].first).to_have_attribute("fill", "#1b2430")


def test_classes_keep_their_colours_in_a_map_like_the_last(open_page, tmp_path):
    def colors(folder, y, **options):
        result = sm.analyze(X, y, shuffle_test=False, unsteered=False, **options)
        reader = open_page(result.write(tmp_path / folder) / "report.html")
        return {name: reader.legend(name).locator("i").get_attribute("style") for name in set(y)}

    first = colors("first", TRUE)
    second = colors("second", np.where(np.arange(120) < 9, "alder", TRUE), like=tmp_path / "first")
    assert second.pop("alder") not in first.values()
    assert second == first


def test_a_warning_numbers_a_row_as_the_page_does(open_page, tmp_path):
    table = pl.DataFrame(np.where(np.arange(120)[:, None] == 3, np.nan, X), orchard.FEATURES)
    with pytest.warns(UserWarning, match="every feature is missing"):
        sm.analyze(table, method="pca").report(tmp_path / "page.html")
    reader = open_page(tmp_path / "page.html")
    expect(reader["#provenance"]).to_contain_text("the first being row 3 ")
    reader.search("3", "Enter")
    expect(reader["#point-features dd"].first).to_have_text("missing")


def test_a_study_shows_its_panels_its_changes_and_its_batches(open_page, tmp_path):
    rng, sample = np.random.default_rng(0), np.arange(2400) // 200
    is_treated, day = sample % 2 == 1, sample // 6
    kind = rng.random(2400) < np.where(is_treated, 0.6, 0.2)
    rows = (
        rng.normal(size=(2400, 5))
        + np.outer(kind, [12, 0, 0, 0, 0])
        + np.outer(day, [0, 5, 0, 0, 0])
    )
    arm = np.where(is_treated, "treated", "control")
    table = pl.DataFrame(rows, list("abcde")).with_columns(donor=sample, arm=arm, day=day)
    roles = {"sample": "donor", "condition": "arm", "split": "arm", "batch": "day"}
    result = sm.analyze(table, method="pca", **roles)
    result.report(tmp_path / "page.html")
    reader = open_page(tmp_path / "page.html")
    expect(reader["#answers"]).to_contain_text("corrected for 2 batches. The conditions differ.")
    expect(reader["#marks .title"]).to_have_text(["control", "treated"])
    x, y, width, height = reader["#marks > g > rect"].first.bounding_box().values()
    reader.page.get_by_label("Lasso").check()
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width - 6, height - 6)
    drag(reader.page.mouse, corners + np.array([x, y]) + 3)
    assert reader.selected_ids() == ids(~is_treated)

    assert {line[3] for line in reader.table("#abundance-table")} == {"treated", "control"}
    mixing = [float(cell) for cell in reader.table("#batches")[0][1:]]
    assert mixing == pytest.approx([result.batches.mixing_before, result.batches.mixing], abs=0.005)
    reader["#batches-show"].click()
    expect(reader["#marks .title"]).to_have_text(["without the batch correction", "corrected"])
    expect(reader["#coloring option:checked"]).to_have_text("day")


def test_drift_is_among_the_answers(open_page, tmp_path):
    found = sm.drift(X[:80:2], np.vstack([X[1:80:2], X[80:]]))
    reader = open_page(orchard.write_report(tmp_path / "page.html", drift=found))
    expect(reader["#answers"]).to_contain_text("The new rows have drifted.")
    assert reader.table("#drift")[0][1] == found.table["kind"][0]
