"""Clusters, islands, and the comparison of two selections, against the library's own results."""

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import sparse

import steermap as sm
from steermap.html import features
from steermap.plots.palette import ramp
from tests.html.reader import Reader, nearest_color, page_data, page_text

GROUPS = np.repeat(["left", "right", "apart", "near", "bend", "end"], 400)


@pytest.fixture(scope="module")
def cells(browser, tmp_path_factory):
    """One cloud that the map cuts in two, two real clusters, and the halves of a horseshoe."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 8))
    X[:800] = X[np.argsort(X[:800, 0])]
    X[800:1600, 1] += 30
    X[1200:1600, 2] += 6
    angles = np.sort(rng.uniform(0, 1.8 * np.pi, 800))
    X[1600:, 3:5] += 60 + 15 * np.c_[np.cos(angles), np.sin(angles)]
    Z = rng.normal(size=(2400, 2)) + 14 * np.repeat(list(np.ndindex(3, 2)), 400, axis=0)
    counts = rng.poisson(0.1, (2400, 300))
    counts[800:1200, 270] += 9
    genes = {
        "features": sparse.csr_array(counts),
        "feature_names": [f"Gene{i}" for i in range(300)],
    }
    text = [f"the {group} {rng.choice(['cell', 'nucleus'])}" for group in GROUPS]
    columns = {"group": GROUPS, "batch": np.where(np.arange(2400) % 4, "one", "two")}
    path = tmp_path_factory.mktemp("cells") / "report.html"
    sm.report(X, Z, path=path, text=text, columns=columns, color_by="group", **genes)
    reader = Reader(browser, path)
    yield reader, X, Z, genes, text
    reader.close()


def compare(reader, a, b):
    reader.page.keyboard.press("Escape")
    reader["#coloring"].select_option(label="group")
    reader.legend(a).click()
    reader["#pin"].click()
    reader.legend(b).click()


@pytest.mark.parametrize(
    ("a", "b", "is_distinct"),
    [
        ("left", "right", False),
        ("left", "apart", True),
        ("apart", "near", True),
        ("bend", "end", False),
    ],
)
def test_the_valley_test_agrees_with_contrast(cells, a, b, is_distinct):
    reader, X, *_ = cells
    compare(reader, a, b)
    expected = sm.contrast(X, a == GROUPS, b == GROUPS, groups=GROUPS)
    assert expected.distinct == is_distinct
    expect(reader["#verdict b"]).to_have_text("Distinct." if is_distinct else "No gap.")
    valley = float(reader["#valley"].inner_text().split()[1])
    assert valley == pytest.approx(expected.valley, abs=0.00501)


def test_genes_words_and_make_up_agree_with_contrast(cells):
    reader, X, _, genes, text = cells
    compare(reader, "apart", "near")
    expected = sm.contrast(X, GROUPS == "apart", GROUPS == "near", text=text, **genes)
    features = {name: numbers for name, *numbers in expected.features.rows()}
    shown = reader.table(".features")
    assert shown[0][0] == "Gene270"
    for name, *numbers in shown:
        assert [*map(float, numbers)] == pytest.approx(features[name], rel=0.01, abs=0.051)
    words = {word: shares for word, *shares in reader.table(".words")}
    assert set(words) == set(expected.words["word"])
    assert (words["apart"], words["near"]) == (["100%", "0%"], ["0%", "100%"])
    assert ["one", "75%", "75%"] in reader.table(".make-up")


def test_islands_are_named_and_the_false_gaps_are_marked(cells):
    reader, X, Z, genes, text = cells
    found = sm.islands(X, Z, text, **genes)
    reader["#names"].select_option("island")
    reader.settle()
    names = reader["#marks .name"].all_text_contents()
    assert sorted(names) == sorted(found.names)
    expect(reader["#marks .gap"]).to_have_count(2)
    ends = [name.split(",")[0] for name in reader["#gap-table .named .link"].all_inner_texts()]
    gaps = {frozenset(ends[:2]), frozenset(ends[2:])}
    assert gaps == {frozenset(["left", "right"]), frozenset(["bend", "end"])}
    reader["#gap-table"].get_by_text("Compare").first.click()
    expect(reader["#verdict"]).to_contain_text("No gap.")
    reader["#gaps"].uncheck()
    expect(reader["#marks .gap"]).to_have_count(0)


def test_a_marker_or_any_typed_gene_colours_the_map(cells):
    reader, _, Z, _, _ = cells
    reader.page.keyboard.press("Escape")
    reader["#names"].select_option("none")
    reader["#cluster-table"].get_by_text("Gene270", exact=True).click()
    expect(reader["#coloring option:checked"]).to_have_text("Gene270")
    seen = reader.colors(Z, np.r_[0:400:20, 800:1200:20])
    assert nearest_color(seen, [ramp()[0], ramp()[45]]) == [0] * 20 + [1] * 20
    for gene in 17, 299:
        reader["#feature"].fill(f"gene{gene}")
        reader["#feature"].press("Enter")
        expect(reader[".ramp-title"]).to_have_text(f"Gene{gene}")


@pytest.fixture(scope="module")
def misdrawn():
    """Three clusters. The map tears the first in two, and draws the others as one."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 3))
    X[:400] = X[np.argsort(X[:400, 0])]
    X[400:700, 1] += 12
    X[700:, 2] += 12
    Z = rng.normal(size=(900, 2)) + np.repeat([[0, 0], [20, 0], [10, 20]], [200, 200, 500], axis=0)
    return X, Z


def test_an_unlabelled_page_opens_with_the_clusters(misdrawn, open_page, tmp_path):
    X, Z = misdrawn
    sm.report(X, Z, feature_names=["u", "v", "w"], path=tmp_path / "page.html")
    reader, found = open_page(tmp_path / "page.html"), sm.clusters(X, None, ["u", "v", "w"])
    expect(reader["#findings b"].first).to_have_text("The data has 3 groups.")
    expect(reader["#coloring option:checked"]).to_have_text("cluster")
    expect(reader["#names"]).to_have_value("cluster")
    assert reader["#legend button span"].all_inner_texts() == found.names
    assert found.names[0] in reader["#marks .name"].all_text_contents()
    sizes = reader["#cluster-table td:nth-child(3)"].all_inner_texts()
    assert sizes == ["400", "300", "200"]
    boundary = reader["#cluster-table .boundary"].last
    expect(boundary).to_contain_text("distinct:")
    boundary.get_by_role("button").first.click()
    expect(reader["#group-titles"]).to_contain_text("A: 200 points with cluster")
    expect(reader["#verdict b"]).to_have_text("Distinct.")
    torn = reader["#torn-table .link"]
    assert (torn.count(), torn.first.inner_text()) == (3, found.names[0])
    assert reader["#merged-table .link"].all_inner_texts()[1:] == found.names[1:]


def test_a_uniform_square_is_one_group_whatever_the_map_shows(open_page, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.random((600, 2))
    tiles = np.floor(X * [6, 3]) * (X[:, :1] > 0.5)  # One large island, and nine small ones.
    Z = rng.normal(size=(600, 2)) + 20 * tiles
    sm.report(X, Z, path=tmp_path / "page.html")
    reader, found = open_page(tmp_path / "page.html"), sm.islands(X, Z)
    expect(reader["#findings b"].first).to_have_text("The data has one group.")
    expect(reader["#marks .name, #cluster-table .boundary"]).to_have_count(0)
    reader["#islands"].get_by_text("Gaps too small to test").click()
    verdicts = [
        reader[f"#{kind}-table td:nth-child(3)"].all_inner_texts() for kind in ("gap", "untested")
    ]
    assert [set(each) for each in verdicts] == [{"no gap"}, {"too few rows"}]
    assert len(verdicts[0]) == len(found.false_gaps) == reader["#marks .gap"].count()


def test_a_cut_is_not_taken_for_the_number_of_groups(misdrawn):
    report = sm.report(*misdrawn, clusters=sm.clusters(misdrawn[0]).cut(5))
    text = page_text(report)
    assert "The data has 3 groups." in text
    assert "a cut into 5 clusters" in text


def test_the_markers_of_clusters_are_held_first(monkeypatch):
    X = np.random.default_rng(0).normal(size=(200, 2))
    X[100:, 0] += 12
    columns = np.c_[1000 * X[:, 1], X[:, 0]]
    monkeypatch.setattr(features, "_what_fits", lambda *_: (4, 1))
    report = sm.report(X, columns[:, [0, 0]], features=columns, feature_names=["loud", "marker"])
    assert page_data(report)["features"]["names"] == ["marker"]
