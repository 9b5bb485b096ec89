"""The page in real Chromium, from a file, under a real mouse."""

import io

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from matplotlib.path import Path as Polygon
from playwright.sync_api import expect
from sklearn.neighbors import NearestNeighbors

import steermap as sm
from steermap.html import payload
from steermap.plots.palette import GREY, PALETTE, ramp, target_ramp
from tests.html.reader import Reader

AWKWARD = ["</script><b>x", "=1+1", "$a_b$", "東京 Ελλάς", "<!--<script>", 'a,"b"']
MISLABELLED = 7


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
    columns = {"site": ["north", "south"] * 60, "age": np.arange(120.0)}
    path = tmp_path_factory.mktemp("orchard") / "report.html"
    sm.report(X, Z, y, path=path, ids=ids, columns=columns, feature_names=list("uvwxyz"))
    reader = Reader(browser, path)
    yield reader, X, Z, y, ids
    reader.close()


@pytest.fixture
def shown(orchard):
    reader = orchard[0]
    yield orchard
    assert reader.problems == []
    reader.page.keyboard.press("Escape")
    reader.page.get_by_label("Pan").check()


def colors_on_screen(reader, Z, rows, panel=0):
    across, down = reader.pixels(Z, Z[rows], panel).astype(int).T
    reader.page.mouse.move(0, 0)
    return imread(io.BytesIO(reader.page.screenshot()))[down, across, :3]


def nearest_color(seen, colors):
    """Dots are drawn a little translucent, on white."""
    drawn = 0.85 * np.array([to_rgb(color) for color in colors]) + 0.15
    return np.abs(seen[:, None] - drawn).sum(axis=2).argmin(axis=1).tolist()


def test_the_map_is_webgl_with_equal_axes(shown):
    reader, _, Z, _, _ = shown
    assert reader.page.evaluate("document.getElementById('map').data[0].type") == "scattergl"
    origin, corner = reader.pixels(Z, np.array([[0, 0], [5, 5]]))
    assert corner[0] - origin[0] == pytest.approx(origin[1] - corner[1], abs=0.5)


def test_hover_names_the_point(shown):
    reader, _, Z, y, ids = shown
    for row in 3, 58:
        reader.hover(Z, row)
        expect(reader["#tooltip strong"]).to_have_text(ids[row])
        facts = reader["#tooltip dd"].all_inner_texts()
        assert [facts[0], *facts[-2:]] == [y[row], ["north", "south"][row % 2], str(row)]


def test_click_shows_the_neighbours_in_the_data(shown):
    reader, X, Z, _, ids = shown
    reader.click(Z, 50)
    nearest = NearestNeighbors(n_neighbors=15).fit(X).kneighbors()[1][50]
    expect(reader["#neighbors button"]).to_have_text(ids[nearest].tolist())
    reader["#point-select"].click()
    assert reader.selected_ids() == ids[[50, *nearest]].tolist()


def test_lasso_selects_what_it_encloses(shown):
    reader, _, Z, _, ids = shown
    elbow = [(0.5, 0.5), (9.5, 0.5), (9.5, 2.5), (3.5, 2.5), (3.5, 6.5), (0.5, 6.5)]
    box = [(11.5, 3.5), (14.5, 3.5), (14.5, 5.5), (11.5, 5.5)]
    for corners in elbow, box:
        inside = ids[Polygon(corners).contains_points(Z)].tolist()
        reader.lasso(Z, corners)
        expect(reader["#selection-table tbody button"]).to_have_text(inside)
        assert reader.selected_ids() == inside


def test_legend_selects_classes_and_finds_what_sets_them_apart(shown):
    reader, X, _, y, ids = shown
    reader["#legend button[title=beech]"].click()
    assert reader.selected_ids() == ids[y == "beech"].tolist()
    name, _, effect, inside, outside = (
        reader["#contrast-rows tr"].first.locator("td").all_inner_texts()
    )
    means = X[y == "beech", 0].mean(), X[y != "beech", 0].mean()
    assert name == "u"
    assert [float(inside), float(outside)] == pytest.approx(means, rel=0.01)
    assert float(effect) == pytest.approx((means[0] - means[1]) / X[:, 0].std(), abs=0.05)
    reader["#legend button[title=unlabelled]"].click()
    assert reader.selected_ids() == [*ids[y == "beech"], "tree-100"]


def test_recolouring_paints_each_point_by_its_own_value(shown):
    reader, _, Z, _, ids = shown
    reader["#names"].uncheck()
    rows = [0, MISLABELLED, 41, 119]
    assert nearest_color(colors_on_screen(reader, Z, rows), PALETTE[:3]) == [0, 2, 1, 2]
    ends = ramp()[0], ramp()[-1]
    for name, colors, expected in [
        ("label suspicion", ends, [0, 1, 0, 0]),
        ("age", ends, [0, 0, 0, 1]),
        ("site", PALETTE[:3], [0, 1, 1, 1]),
    ]:
        reader["#coloring"].select_option(label=name)
        assert nearest_color(colors_on_screen(reader, Z, rows), colors) == expected
    reader["#legend button[title=south]"].click()
    assert reader.selected_ids() == ids[1::2].tolist()
    reader["#coloring"].select_option(label="label")


def test_zoom_keeps_hover_right_and_search_brings_a_point_into_view(shown):
    reader, _, Z, _, _ = shown
    reader["#zoom-in"].click()
    before = np.ptp(reader.pixels(Z, Z)[:, 0])
    reader.hover(Z, 60)
    reader.page.mouse.wheel(0, -200)
    reader.page.wait_for_timeout(300)  # Plotly waits for the wheel to rest.
    reader["#legend button[title=ash]"].click()
    assert np.ptp(reader.pixels(Z, Z)[:, 0]) > 1.05 * before
    reader.hover(Z, 60)
    expect(reader["#tooltip strong"]).to_have_text("tree-60")
    box = reader["#map"].bounding_box()
    assert reader.pixels(Z, Z[1])[0] < box["x"]
    reader["#search"].fill("tree-1")
    reader["#search"].press("Enter")
    expect(reader["#point-id"]).to_have_text("tree-1")
    assert reader.pixels(Z, Z[1])[0] > box["x"]


def test_confusion_cell_and_suspects_lead_to_the_wrong_label(shown):
    reader, X, _, y, _ = shown
    reader.page.get_by_title("cedar taken for ash: 1 point").click()
    assert reader.selected_ids() == [f"tree-{MISLABELLED}"]
    (suspect,) = reader.download("#suspects-download")
    assert float(suspect.pop("label_suspicion")) == pytest.approx(
        sm.label_suspicion(X, y)[MISLABELLED]
    )
    assert suspect == {"id": f"tree-{MISLABELLED}", "label": "cedar", "suggested_label": "ash"}
    reader["#suspects button.link"].click()
    expect(reader["#point-id"]).to_have_text(f"tree-{MISLABELLED}")


def test_awkward_text_stays_text_and_fits_a_phone(open_page, three_classes, tmp_path):
    X, Z, _ = three_classes
    y = np.repeat(AWKWARD, 20)
    ids = [*AWKWARD, "-5", *(f"row {row}" for row in range(7, 120))]
    text = {"title": AWKWARD[0], "notes": AWKWARD, "settings": {AWKWARD[0]: AWKWARD[4]}}
    columns = {AWKWARD[1]: y}
    sm.report(
        X, Z, y, path=tmp_path / "r.html", ids=ids, columns=columns, feature_names=AWKWARD, **text
    )
    reader = open_page(tmp_path / "r.html", width=390)
    expect(reader["h1"]).to_have_text(AWKWARD[0])
    expect(reader["#legend button span"]).to_have_text(sorted(AWKWARD))
    reader["#legend button"].filter(has_text=AWKWARD[0]).click()
    assert reader["#selection-table tbody button"].all_inner_texts()[:6] == AWKWARD
    assert set(reader["#contrast-rows td:first-child"].all_inner_texts()) == set(AWKWARD)
    lines = reader.download("#selection-download")
    assert [line["id"] for line in lines[:7]] == [AWKWARD[0], "'=1+1", *AWKWARD[2:], "-5"]
    assert lines[0]["'=1+1"] == AWKWARD[0]
    reader["#selection-table tbody button"].first.click()
    expect(reader["#point-id"]).to_have_text(AWKWARD[0])
    assert "x" not in reader["b"].all_inner_texts()
    assert reader.page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_continuous_target_shades_the_page_and_reaches_the_download(
    open_page, three_classes, tmp_path
):
    X, name = three_classes[0], AWKWARD[0]
    Z = np.column_stack([np.arange(120) // 10, np.arange(120) % 10]) * 1.0
    y = 1000 + np.arange(120) / 3
    y[[30, 31, 60]] = np.nan, np.nan, 1e6
    sm.report(X, Z, y, target_name=name, path=tmp_path / "r.html")
    reader = open_page(tmp_path / "r.html", width=390)
    expect(reader["#coloring option:checked"]).to_have_text(name)
    expect(reader[".ramp-title"]).to_have_text(name)
    expect(reader[".ramp-ends span"]).to_have_text(["1000", "1039 or more"])
    expect(reader["#names, #confusion, #suspects"]).to_have_count(0)
    colors = [*target_ramp()[::21], GREY]
    assert nearest_color(colors_on_screen(reader, Z, [0, 40, 80, 60, 30]), colors) == [*range(5)]

    reader.click(Z, 50)
    expect(reader["#point-facts dt"].first).to_have_text(name)
    expect(reader["#point-facts dd"].first).to_have_text("1016.667")
    reader["#point-select"].click()
    lines = reader.download("#selection-download")
    rows = [int(line["id"]) for line in lines]
    assert np.array_equal([float(line[name] or "nan") for line in lines], y[rows], equal_nan=True)
    reader["#legend button[title=missing]"].click()
    lines = reader.download("#selection-download")
    assert [(line["id"], line[name]) for line in lines] == [("30", ""), ("31", "")]
    assert "x" not in reader["b"].all_inner_texts()
    assert reader.page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_comparison_has_one_linked_selection(open_page, three_classes, tmp_path):
    X, _, y = three_classes
    methods = {"pca": "pca", AWKWARD[0]: "mds"}
    comparison = sm.compare(X, y, methods=methods)
    sm.report(X, comparison, path=tmp_path / "r.html")
    reader = open_page(tmp_path / "r.html")
    expect(reader[".panel h3"]).to_have_text(list(methods))
    expect(reader["#indicators tbody td:first-child"]).to_have_text(list(methods))
    first, second = (maps[0] for maps in comparison.maps.values())
    (left, low), (right, high) = second[40:80].min(axis=0) - 0.5, second[40:80].max(axis=0) + 0.5
    reader["#names"].uncheck()
    reader.lasso(second, [(right, high), (left, high), (left, low), (right, low)], panel=1)
    assert reader.selected_ids() == [str(row) for row in range(40, 80)]
    seen = colors_on_screen(reader, first, [0, 50, 100])
    assert nearest_color(seen, ["#e1e4e8", *PALETTE[:3]]) == [0, 2, 0]


def test_a_sampled_page_gives_the_ids_of_the_full_data(
    open_page, three_classes, tmp_path, monkeypatch
):
    X, Z, y = three_classes
    y[45] = "ash"
    monkeypatch.setattr(payload, "MAX_POINTS", 50)
    sm.report(X, Z, y, path=tmp_path / "r.html")
    reader = open_page(tmp_path / "r.html")
    assert [line["id"] for line in reader.download("#suspects-download")] == ["45"]
    reader["#legend button[title=cedar]"].click()
    assert set(map(int, reader.selected_ids())) < set(range(80, 120))


@pytest.mark.filterwarnings("ignore:.*is lowered")
def test_four_bare_rows_show_in_a_notebook_frame(open_page, tmp_path):
    X = np.array([[0.0, 1], [1, 0], [3, 3], [7, 5]])
    frame = sm.report(X, X[:, :1])._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{frame}", encoding="utf-8")
    inside = open_page(tmp_path / "notebook.html").page.frame_locator("iframe")
    inside.locator("#search").fill("3")
    inside.locator("#search").press("Enter")
    expect(inside.locator("#neighbors button")).to_have_text(["2", "1", "0"])
