"""Phones, awkward text, pictures, samples, many classes and comparisons, in real Chromium."""

import csv
import io
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from matplotlib.path import Path as Polygon
from PIL import Image
from playwright.sync_api import expect

import steermap as sm
from steermap.html import payload
from steermap.plots.palette import GREY, PALETTE, target_ramp
from tests.html.reader import drag, nearest_color, page_data, page_text

AWKWARD = ["</script><b>x", "=1+1", "$a_b$", "東京 Ελλάς", "<!--<script>", 'a,"b"']
LATTICE = np.column_stack([np.arange(120) // 10, np.arange(120) % 10]) * 1.0


@pytest.fixture
def opened(open_page, tmp_path):
    def write_and_open(*arguments, browser=None, **options):
        sm.report(*arguments, path=tmp_path / "r.html", **options)
        return open_page(tmp_path / "r.html", **(browser or {}))

    return write_and_open


def test_awkward_text_stays_text_and_fits_a_phone(opened, three_classes):
    X, Z, _ = three_classes
    y = np.repeat(AWKWARD, 20)
    ids = [*AWKWARD, "-5", *(f"row {row}" for row in range(7, 120))]
    words = {"title": AWKWARD[0], "notes": AWKWARD, "settings": {AWKWARD[0]: AWKWARD[4]}, "text": y}
    names = {"ids": ids, "columns": {AWKWARD[1]: y}, "feature_names": AWKWARD}
    reader = opened(X, Z, y, browser={"width": 390}, **names, **words)
    expect(reader["h1"]).to_have_text(AWKWARD[0])
    expect(reader["#map"]).to_be_in_viewport(ratio=1)
    expect(reader["#legend button span"]).to_have_text(sorted(AWKWARD))
    assert set(AWKWARD) <= set(ElementTree.parse(reader.figure("svg")).getroot().itertext())
    reader.legend(AWKWARD[0]).click()
    assert reader["#selection-table tbody button"].all_inner_texts()[:6] == AWKWARD
    assert {line[0] for line in reader.table(".features")} == set(AWKWARD)
    lines = reader.download("#selection-download")
    assert [line["id"] for line in lines[:7]] == [AWKWARD[0], "'=1+1", *AWKWARD[2:], "-5"]
    assert lines[0]["'=1+1"] == AWKWARD[0]
    reader["#selection-table tbody button"].first.click()
    expect(reader["#point-id"]).to_have_text(AWKWARD[0])
    reader.search("ΕΛΛ", "Enter")
    assert reader.selected_ids() == [AWKWARD[3], *ids[60:80]]
    assert "x" not in reader["b"].all_inner_texts()
    assert reader.page.evaluate("document.documentElement.scrollWidth") <= 390


def test_fingers_tap_pinch_lasso_and_scroll(opened, three_classes):
    X, Z = three_classes[0], LATTICE
    reader = opened(X, Z, browser={"width": 390, "height": 700, "has_touch": True})
    reader.page.get_by_label("Lasso").tap()
    corners = [(0.5, 0.5), (2.5, 0.5), (2.5, 2.5), (0.5, 2.5)]
    reader.touch(reader.pixels(Z, np.array(corners)))
    assert reader.selected_ids() == ["11", "12", "21", "22"]
    reader.page.keyboard.press("Escape")
    reader.page.get_by_label("Pan", exact=True).check()
    reader.page.touchscreen.tap(*reader.pixels(Z, Z[[66]])[0])
    expect(reader["#point-id"]).to_have_text("66")
    middle, point = reader.pixels(Z, Z[[55, 66]])
    spread = np.linspace([30, 0], [60, 0], 4)
    reader.touch(middle - spread, middle + spread)
    reader.page.touchscreen.tap(*(middle + 2 * (middle - point)))
    expect(reader["#point-id"]).to_have_text("44")
    top = reader.page.evaluate("scrollY")
    reader.touch(np.linspace(middle, middle - [0, 120], 6))
    reader.page.wait_for_function(f"() => scrollY > {top} + 50")


def test_a_continuous_target_shades_the_page_and_reaches_the_download(opened, three_classes):
    X, Z, name = three_classes[0], LATTICE, AWKWARD[0]
    y = 1000 + np.arange(120) / 3
    y[[30, 31, 60]] = np.nan, np.nan, 1e6
    reader = opened(X, Z, y, target_name=name, islands=False)
    expect(reader["#coloring option:checked"]).to_have_text(name)
    expect(reader[".ramp-ends span"]).to_have_text(["1000", "1039 or more"])
    expect(reader["#confusion, #suspects"]).to_have_count(0)
    colors = [*target_ramp()[::21], GREY]
    assert nearest_color(reader.colors(Z, [0, 40, 80, 60, 30]), colors) == [*range(5)]
    reader.click(Z, 50)
    expect(reader["#point-facts dd"].first).to_have_text("1016.667")
    reader["#point-select"].click()
    lines = reader.download("#selection-download")
    rows = [int(line["id"]) for line in lines]
    assert np.array_equal([float(line[name] or "nan") for line in lines], y[rows], equal_nan=True)
    reader.legend("missing").click()
    assert reader.selected_ids() == ["30", "31"]


def test_rows_without_a_value_lie_beneath_and_a_far_point_can_be_shown(opened, three_classes):
    Z = LATTICE[np.arange(120) % 10 * 11]
    Z[0] = 1e4
    novelty = np.r_[np.full(110, np.nan), 0, np.ones(9)]
    reader = opened(three_classes[0], Z, columns={"new": novelty}, color_by="new", islands=False)
    seen = reader.colors(Z[1:], np.arange(110, 119))
    assert nearest_color(seen, [GREY, PALETTE[1]]) == [1] * 9
    reader.page.get_by_text("Show 1 far point").click()
    reader.click(Z, 0)
    expect(reader["#point-id"]).to_have_text("0")


def test_a_comparison_of_several_seeds_has_one_linked_selection(opened, three_classes):
    X, _, y = three_classes
    methods = {"pca": "pca", AWKWARD[0]: "mds"}
    comparison = sm.compare(X, y, methods=methods, seeds=2)
    reader = opened(X, comparison)
    expect(reader["#marks .title"]).to_have_text(list(methods))
    expect(reader["#indicators tbody td:first-child"]).to_have_text(list(methods))
    first, second = (maps[0] for maps in comparison.maps.values())
    (left, low), (right, high) = second[40:80].min(axis=0) - 0.5, second[40:80].max(axis=0) + 0.5
    reader["#names"].select_option("none")
    reader.lasso(second, [(right, high), (left, high), (left, low), (right, low)], panel=1)
    assert reader.selected_ids() == [str(row) for row in range(40, 80)]
    seen = reader.colors(first, [0, 50, 100], panel=0)
    assert nearest_color(seen, ["#e4e6ea", *PALETTE[:3]]) == [0, 2, 0]
    reader[".curve svg"].first.hover()
    expect(reader[".curve .hint"].first).to_contain_text(AWKWARD[0])


@pytest.mark.parametrize("seed", [0, 1])
def test_a_sampled_page_of_many_classes_selects_and_corrects_every_row(opened, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(40, size=3000)
    Z = rng.normal(size=(3000, 2)) + 9 * np.c_[codes // 5, codes % 5]
    y = np.array([f"the whole name of class {code}" for code in codes], dtype=object)
    monkeypatch.setattr(payload, "MAX_DETAILED", 1000)
    monkeypatch.setattr(payload, "SAMPLE_SIZE", 500)
    ids = [f"cell-{row}" for row in range(3000)]
    reader = opened(Z, Z, y, ids=ids, feature_names=["u", "v"], islands=False)
    expect(reader["#caveats"]).to_contain_text("sample of 500")
    expect(reader["#legend button"]).to_have_count(40)
    names = {name.replace(" ", "") for name in reader["#marks .name"].all_text_contents()}
    assert len(names) > 26
    assert names <= {label.replace(" ", "") for label in y}
    pixels = reader.pixels(Z, Z)
    outline = rng.uniform(pixels.min(axis=0), pixels.max(axis=0), (7, 2)).round()
    reader.page.get_by_label("Lasso").check()
    drag(reader.page.mouse, outline)
    inside = Polygon(outline).contains_points(pixels)
    lines = reader.download("#selection-download")
    assert [line["id"] for line in lines] == np.array(ids)[inside].tolist()
    held = np.array([float(line["u"] or "nan") for line in lines])
    assert 0.1 < np.mean(held == Z[inside, 0]) == np.mean(~np.isnan(held)) < 0.3
    reader["#new-label"].press_sequentially("other\n")
    y[inside] = "other"
    saved = [
        (line["id"], line["corrected_label"]) for line in reader.download("#corrections-download")
    ]
    assert saved == list(zip(ids, y, strict=True))


def thumbnail_color(reader, row):
    reader.click(LATTICE, row)
    picture = imread(io.BytesIO(reader["#point .thumbnail"].first.screenshot()))
    return 255 * picture[56, 56, :3]


def test_each_row_shows_its_own_pixels(opened, three_classes):
    pixels = np.arange(120.0)[:, None, None] * np.ones((8, 6))
    reader = opened(three_classes[0], LATTICE, images=pixels)
    for row in 17, 119:
        assert thumbnail_color(reader, row) == pytest.approx([255 * row / 119] * 3, abs=1)
    reader["#point-select"].click()
    expect(reader["#gallery .thumbnail"]).to_have_count(16)


def test_image_files_are_shown_and_other_files_stay_out(opened, three_classes, tmp_path):
    paths = [tmp_path / f"{row}.png" for row in range(120)]
    for row in range(3, 120):
        Image.new("RGB", (200, 150), (2 * row, 30, 200)).save(paths[row])
    paths[1].write_text("not a picture")
    paths[2] = None
    reader = opened(three_classes[0], LATTICE, images=paths)
    expect(reader["#limits"]).to_contain_text("3 images could not be read")
    assert thumbnail_color(reader, 100) == pytest.approx([200, 30, 200], abs=6)
    reader.click(LATTICE, 1)
    expect(reader["#point-facts .thumbnail"]).to_have_count(0)


def test_pictures_keep_to_their_room(monkeypatch):
    rng = np.random.default_rng(0)
    X, pixels = rng.normal(size=(2000, 2)), rng.integers(256, size=(2000, 48, 48), dtype=np.uint8)
    monkeypatch.setattr(payload, "_ROOM", {0: 2_000_000})
    report = sm.report(X, X, images=pixels, islands=False)
    n_held = len(page_data(report)["images"]["rows"])
    assert f"the pictures of {n_held} rows" in page_text(report)
    assert len(report.html) < 2_000_000


def test_corrections_go_back_in_through_the_command(open_page, three_classes, tmp_path):
    X, _, y = three_classes
    ids = [*AWKWARD, "-5", "+a", "@b", "'quoted", "007", *(f"row {row}" for row in range(11, 120))]
    with (tmp_path / "in.csv").open("w", encoding="utf-8", newline="") as file:
        lines = ([name, label, *row] for name, label, row in zip(ids, y, X, strict=True))
        csv.writer(file).writerows([["name", "tree", *"pqrstu"], *lines])

    def run(output, *flags):
        command = [sys.executable, "-m", "steermap", "map", "in.csv", "--method", "pca"]
        subprocess.run([*command, "--id", "name", "-o", output, *flags], cwd=tmp_path, check=True)
        return open_page(tmp_path / output / "report.html")

    reader = run("first", "--label", "tree")
    reader.legend("ash").click()
    reader["#new-label"].press_sequentially("=東京, 1\n")
    reader.search("row 119", "Enter")
    reader["#unlabel"].click()
    corrections = reader.saved("#corrections-download").read_bytes()
    (tmp_path / "corrections.csv").write_bytes(corrections)
    again = run("second", "--labels", "corrections.csv")
    expected = ["=東京, 140", "beech40", "cedar39", "unlabelled1"]
    expect(again["#legend button"]).to_have_text(expected)
    again.legend("=東京, 1").click()
    assert again["#selection-table td:first-child"].all_inner_texts() == ids[:40]


@pytest.mark.filterwarnings("ignore:.*is lowered")
def test_four_bare_rows_show_in_a_notebook_frame(open_page, tmp_path):
    X = np.array([[0.0, 1], [1, 0], [3, 3], [7, 5]])
    frame = sm.report(X, X[:, :1])._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{frame}", encoding="utf-8")
    inside = open_page(tmp_path / "notebook.html").page.frame_locator("iframe")
    inside.locator("#map[aria-busy=false]").wait_for()
    inside.locator("#search").press_sequentially("3\n")
    expect(inside.locator("#neighbors button")).to_have_text(["2", "1", "0"])
