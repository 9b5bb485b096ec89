"""Exploring one page in real Chromium, from a file, under a real mouse and keyboard."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from matplotlib.path import Path as Polygon
from playwright.sync_api import expect
from sklearn.neighbors import NearestNeighbors

import steermap as sm
from steermap.plots.palette import PALETTE, ramp
from tests.html.reader import Reader, drag, nearest_color

MISLABELLED = 7
SVG = "{http://www.w3.org/2000/svg}"
BOX = [(11.5, 3.5), (14.5, 3.5), (14.5, 5.5), (11.5, 5.5)]
AGES = np.arange(120.0) + 0.1 + 0.2


@pytest.fixture(scope="module")
def orchard(browser, tmp_path_factory):
    """One page for many tests: three blobs, mapped to three lattices, with one wrong label."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 6))
    X[40:80, 0] += 20
    X[80:, 3] += 20
    Z = np.column_stack([np.arange(120) // 8 + np.arange(120) // 40, np.arange(120) % 8]) * 1.0
    y = np.repeat(["ash", "beech", "cedar"], 40).astype(object)
    y[MISLABELLED], y[100] = "cedar", None
    ids = np.array([f"tree-{row}" for row in range(120)])
    path = tmp_path_factory.mktemp("orchard") / "report.html"
    sm.report(
        X,
        Z,
        y,
        path=path,
        ids=ids,
        columns={"site": ["north", "south"] * 60, "age": AGES},
        text=["Fallen in the storm" if row % 30 == 4 else "Standing" for row in range(120)],
        features=100 * X,
        feature_names=list("pqrstu"),
        unsteered=np.where(np.arange(120)[:, None] == 20, Z[60] + 0.5, Z)[:, ::-1],
        settings={"steering_": 0.5},
    )
    reader = Reader(browser, path)
    yield reader, X, Z, y, ids
    reader.close()


@pytest.fixture
def shown(orchard):
    reader = orchard[0]
    yield orchard
    assert reader.problems == []
    reader.page.get_by_label("Pan", exact=True).check()
    reader["#zoom-whole"].click()
    reader["#coloring"].select_option(label="label")
    reader["#names"].select_option("label")
    reader.page.keyboard.press("Escape")


def ring(reader):
    """Where the point whose card is open is on the screen."""
    reader.settle()
    box = reader["#marks circle"].last.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def test_hover_names_the_point_without_a_floats_noise(shown):
    reader, _, Z, y, ids = shown
    for row in 3, 58:
        reader.hover(Z, row)
        expect(reader["#tooltip strong"]).to_have_text(ids[row])
        facts = reader["#tooltip dd"].all_inner_texts()
        assert facts[:4] == [y[row], "Standing", ["north", "south"][row % 2], f"{row}.3"]


def test_click_shows_the_neighbours_features_and_coordinates(shown):
    reader, X, Z, _, ids = shown
    reader.click(Z, 50)
    nearest = NearestNeighbors(n_neighbors=15).fit(X).kneighbors()[1][50]
    expect(reader["#neighbors button"]).to_have_text(ids[nearest].tolist())
    assert [*map(float, reader["#point-facts dd"].all_inner_texts()[-2:])] == Z[50].tolist()
    values = [*map(float, reader["#point-features dd"].all_inner_texts())]
    assert values == pytest.approx(100 * X[50])
    reader["#point-select"].click()
    lines, rows = reader.download("#selection-download"), [50, *nearest]
    assert [line["id"] for line in lines] == ids[rows].tolist()
    saved = [[float(line[name]) for name in "xypqrstu"] for line in lines]
    assert np.array_equal(saved, np.c_[Z, 100 * X][rows])


def test_lasso_selects_what_it_encloses_and_shift_adds(shown):
    reader, _, Z, _, ids = shown
    elbow = [(0.5, 0.5), (9.5, 0.5), (9.5, 2.5), (3.5, 2.5), (3.5, 6.5), (0.5, 6.5)]
    inside = [Polygon(corners).contains_points(Z) for corners in (elbow, BOX)]
    reader.lasso(Z, BOX)
    reader.lasso(Z, elbow)
    expect(reader["#selection-table td:first-child"]).to_have_text(ids[inside[0]].tolist())
    reader.page.keyboard.down("Shift")
    reader.lasso(Z, BOX)
    reader.click(Z, 0)
    reader.legend("unlabelled").click()
    reader.page.keyboard.up("Shift")
    expected = inside[0] | inside[1] | np.isin(np.arange(120), [0, 100])
    assert reader.selected_ids() == ids[expected].tolist()


def test_legend_selects_classes_and_finds_what_sets_them_apart(shown):
    reader, X, _, y, ids = shown
    reader.legend("beech").click()
    assert reader.selected_ids() == ids[y == "beech"].tolist()
    expected = sm.contrast(X, y == "beech", features=100 * X).features.row(0)
    name, *numbers = reader.table(".features")[0]
    assert name == "p"
    assert [*map(float, numbers)] == pytest.approx(expected[1:], rel=0.01, abs=0.5)
    reader.legend("unlabelled").click()
    assert reader.selected_ids() == [*ids[y == "beech"], "tree-100"]


def test_recolouring_paints_each_point_by_its_own_value(shown):
    reader, _, Z, _, ids = shown
    reader["#names"].select_option("none")
    rows = [0, MISLABELLED, 41, 119]
    assert nearest_color(reader.colors(Z, rows), PALETTE[:3]) == [0, 2, 1, 2]
    ends = ramp()[0], ramp()[-1]
    for name, colors, expected in [
        ("error score", ends, [0, 1, 0, 0]),
        ("age", ends, [0, 0, 0, 1]),
        ("p", ends, [0, 0, 1, 0]),
        ("site", PALETTE[:3], [0, 1, 1, 1]),
    ]:
        reader["#coloring"].select_option(label=name)
        assert nearest_color(reader.colors(Z, rows), colors) == expected
    reader.legend("south").click()
    assert reader.selected_ids() == ids[1::2].tolist()


def test_the_wheel_scrolls_the_page_and_zooms_only_with_control(shown):
    reader, _, Z, _, _ = shown
    mouse, keyboard = reader.page.mouse, reader.page.keyboard
    reader.click(Z, 60)
    reader.hover(Z, 52)
    held, before = reader.pixels(Z, Z[52]), ring(reader)
    keyboard.down("Control")
    mouse.wheel(0, -200)
    keyboard.up("Control")
    reader.page.wait_for_function("() => new Promise(requestAnimationFrame)")
    assert ring(reader) - held == pytest.approx(np.exp(0.3) * (before - held), abs=1)
    zoomed = ring(reader)
    drag(mouse, [held, held + 30])
    keyboard.press("ArrowLeft")
    assert ring(reader) - zoomed == pytest.approx([90, 30], abs=1)
    top = reader.page.evaluate("scrollY")
    mouse.wheel(0, 100)
    reader.page.wait_for_function(f"() => scrollY == {top} + 100")
    assert ring(reader) - zoomed == pytest.approx([90, -70], abs=1)


def test_resizing_keeps_the_zoom(shown):
    reader, _, Z, _, _ = shown
    reader.click(Z, 60)
    reader["#zoom-in"].click()
    reader.page.set_viewport_size({"width": 1100, "height": 900})
    reader.page.wait_for_function("() => Math.abs(dots.width / 2 - map.clientWidth) < 1")
    centre = (Z.min(axis=0) + Z.max(axis=0)) / 2
    expected = reader.pixels(Z, centre + 1.6 * (Z[60] - centre))
    assert ring(reader) == pytest.approx(expected, abs=1)
    reader.page.set_viewport_size({"width": 1280, "height": 900})


def test_search_counts_selects_and_follows_the_arrow_keys(shown):
    reader, _, _, _, ids = shown
    reader.search("STORM")
    expect(reader["#matches button"].first).to_have_text("Select 4 matches")
    reader.search("STORM", "Enter")
    assert reader.selected_ids() == ids[4::30].tolist()
    reader.search("south", "Escape")
    expect(reader["#matches"]).to_be_hidden()
    assert reader.selected_ids() == ids[4::30].tolist()
    reader.search("south", "Shift+Enter")
    assert set(reader.selected_ids()) == {*ids[4::30], *ids[1::2]}
    reader.search("tree-11", *["ArrowDown"] * 4, "ArrowUp", "Enter")
    expect(reader["#point-id"]).to_have_text("tree-110")
    reader.search("oak")
    expect(reader["#matches"]).to_have_text("Nothing matches")


def test_a_confusion_cell_and_a_suspect_bring_their_point_into_view(shown):
    reader, X, Z, y, _ = shown
    for button in reader.page.get_by_title("cedar taken for ash"), reader["#suspects .link"]:
        reader["#zoom-in"].click(click_count=3)
        button.click()
        expect(reader["#map"]).to_be_in_viewport(ratio=1)
        assert nearest_color(reader.colors(Z, [MISLABELLED]), ["white", PALETTE[2]]) == [1]
    expect(reader["#point-id"]).to_have_text(f"tree-{MISLABELLED}")
    (suspect,) = reader.download("#suspects-download")
    audit = sm.audit_labels(X, y)
    assert float(suspect["error_score"]) == pytest.approx(audit.error_score[MISLABELLED])
    assert float(suspect["label_suspicion"]) == pytest.approx(audit.suspicion[MISLABELLED])
    reader["#suspects-select"].click()
    (line,) = reader.download("#selection-download")
    assert (line["id"], line["label"], line["suggested_label"]) == ("tree-7", "cedar", "ash")


def test_relabel_accept_and_undo(shown):
    reader, _, Z, y, ids = shown
    expected = np.array([label or "" for label in y], dtype=object)

    def saved():
        return [
            (line["id"], line["corrected_label"])
            for line in reader.download("#corrections-download")
        ]

    reader["#suspects .accept"].click()
    expect(reader["#suspects .accept"]).to_be_disabled()
    expected[MISLABELLED] = "ash"
    accepted = list(zip(ids, expected, strict=True))
    reader.lasso(Z, BOX)
    reader["#new-label"].press_sequentially("oak\n")
    expected[Polygon(BOX).contains_points(Z)] = "oak"
    expect(reader.legend("oak")).to_have_text("oak6")
    assert saved() == list(zip(ids, expected, strict=True))
    reader.page.keyboard.press("Control+z")
    assert saved() == accepted
    reader.legend("unlabelled").click()
    reader["#fill"].click()
    assert saved()[100] == ("tree-100", "cedar")
    reader["#undo"].click(click_count=2)
    expect(reader["#corrections"]).to_be_hidden()
    expect(reader.legend("ash")).to_have_text("ash39")


def test_one_switch_shows_the_map_without_labels(shown):
    reader, _, Z, _, _ = shown
    expect(reader["#caption"]).to_contain_text("shaped this map (strength 0.5)")
    reader.click(Z, 20)
    reader["#unsteered"].check()
    expect(reader["#caption"]).to_contain_text("without labels")
    assert ring(reader) == pytest.approx(reader.pixels(Z, Z[60] + 0.5), abs=5)
    reader["#unsteered"].uncheck()
    assert ring(reader) == pytest.approx(reader.pixels(Z, Z[20]), abs=1)


def test_saved_pictures_show_the_view_with_names_key_and_caption(shown):
    reader, _, _, y, _ = shown
    picture = ElementTree.parse(reader.figure("svg")).getroot()
    dots = picture.find(f".//{SVG}g[@class='dots']")
    fills = [dot.get("fill") for dot in dots]
    assert [fills.count(color) for color in PALETTE[:3]] == [39, 40, 40]
    words = " ".join(picture.itertext())
    assert [words.count(name) for name in ("beech", "unlabelled", "shaped this map")] == [2, 1, 1]

    pixels = imread(reader.figure("png"), format="png")[..., :3]
    assert pixels.shape[1] == round(180 / 25.4 * 300)
    scale, marks = 300 / 96, [dot for dot in dots if dot.get("fill") in PALETTE]
    shift = re.findall(r"[\d.]+", picture.find(f"{SVG}g").get("transform"))
    centres = np.array([[dot.get("cx"), dot.get("cy")] for dot in marks], float)
    across, down = (scale * (centres + np.array(shift, float))).astype(int).T
    seen = np.array(PALETTE)[nearest_color(pixels[down, across], PALETTE[:3])]
    assert np.mean(seen == [mark.get("fill") for mark in marks]) > 0.9  # Names cover a few.

    reader["#zoom-in"].click()
    zoomed = ElementTree.parse(reader.figure("svg")).find(f".//{SVG}g[@class='dots']")
    assert 0 < len(zoomed) < len(y)


def test_printing_gives_the_whole_map_and_its_key_on_one_sheet(shown):
    reader = shown[0]
    reader["#zoom-in"].click(click_count=3)
    assert reader.page.pdf().startswith(b"%PDF")
    reader.page.emulate_media(media="print")
    expect(reader["#explorer"]).to_be_hidden()
    expect(reader["#printed .name"]).to_have_count(3)
    expect(reader["#printed .dots circle"]).to_have_count(120)
    key = [dot.get_attribute("fill") for dot in reader["#printed g:not(.dots) > circle"].all()]
    assert key[:3] == list(PALETTE[:3])
    assert reader["#printed"].bounding_box()["height"] < 900
    reader.page.emulate_media(media="screen")


def test_after_back_the_menu_agrees_with_the_map(shown):
    reader = shown[0]
    reader["#coloring"].select_option(label="age")
    reader.page.goto("about:blank")
    reader.page.go_back()
    reader.settle()
    chosen = reader["#coloring option:checked"].inner_text()
    assert chosen == ("label" if reader.legend("ash").count() else "age")
