"""Islands, and the comparison of two selections, against the library's own results."""

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import sparse

import steermap as sm
from steermap.plots.palette import ramp
from tests.html.reader import Reader, nearest_color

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
    assert valley == pytest.approx(expected.valley, abs=0.05 if is_distinct else 0.25)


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
    gaps = {
        frozenset(name.split(",")[0] for name in line[:2]) for line in reader.table("#gap-table")
    }
    assert gaps == {frozenset(["left", "right"]), frozenset(["bend", "end"])}
    reader["#gap-table"].get_by_text("Compare").first.click()
    expect(reader["#verdict"]).to_contain_text("torn")
    reader["#gaps"].uncheck()
    expect(reader["#marks .gap"]).to_have_count(0)


def test_a_marker_or_any_typed_gene_colours_the_map(cells):
    reader, _, Z, _, _ = cells
    reader.page.keyboard.press("Escape")
    reader["#names"].select_option("none")
    reader["#island-table"].get_by_text("Gene270").click()
    expect(reader["#coloring option:checked"]).to_have_text("Gene270")
    seen = reader.colors(Z, np.r_[0:400:20, 800:1200:20])
    assert nearest_color(seen, [ramp()[0], ramp()[45]]) == [0] * 20 + [1] * 20
    for gene in 17, 299:
        reader["#feature"].fill(f"gene{gene}")
        expect(reader[".ramp-title"]).to_have_text(f"Gene{gene}")
