"""The page and `sm.contrast` give one verdict on any two groups."""

import re
from collections import Counter

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.datasets import load_digits

import steermap as sm
from steermap.groups import gaps, valleys
from steermap.html.rendering import assets
from tests.html.reader import page_data

# A mouse would take minutes over so many pairs, so a script presses the same buttons.
COMPARE = """(choices) => choices.map(([column, first, second]) => {
  const find = (selector) => document.querySelector(selector);
  const menu = find("#coloring");
  find("#selection-clear").click();
  menu.value = [...menu.options].find(({ text }) => text === column).value;
  menu.dispatchEvent(new Event("change"));
  for (const button of [`#legend [title=${first}]`, "#pin", `#legend [title=${second}]`]) {
    find(button).click();
  }
  return [find("#verdict b").textContent, find("#verdict + .hint").textContent];
})"""


def blobs(rng):
    """From overlapping to far apart."""
    y = rng.choice(5, 1200, p=[0.35, 0.3, 0.2, 0.12, 0.03])
    return rng.normal(size=(1200, 6)) + np.outer([0, 3.4, 7, 12, 22], np.eye(6)[0])[y], y


def square(rng):
    X = rng.random((700, 2))
    return X, (X > 0.5) @ [1, 2]


def spiral(rng):
    """The straight line between two of its parts leaves the data."""
    angles = rng.uniform(2, 11, 900)
    X = angles[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    return X + rng.normal(0, 0.2, X.shape), (angles // 2).astype(int)


def answers(rng):
    """Rounded, with many copies, some of which lie in both groups."""
    y = rng.integers(3, size=900)
    return (rng.normal(0, 0.9, (900, 3)) + np.array([0, 1.5, 5])[y, None]).round(), y


def digits(rng):
    """More columns than the sample keeps, and some rows twice."""
    X, y = load_digits(return_X_y=True)
    rows = rng.integers(len(X), size=700)
    return X[rows], y[rows]


def pairs_of_groups(X, Z, y, rng):
    """Ten pairs each of classes, of clusters, of lassos on the map, and of halves."""
    clusters = sm.clusters(X)
    clusters = clusters.cut(max(len(clusters.names), 4)).labels

    def lasso():
        distances = np.linalg.norm(Z - rng.choice(Z), axis=1)
        return distances <= np.quantile(distances, rng.choice([0.01, 0.05, 0.15, 0.3]))

    for _ in range(10):
        for codes in y, clusters:
            yield [codes == code for code in rng.choice(np.unique(codes), 2, replace=False)]
        while not (b := lasso() & ~(a := lasso())).any():
            pass
        yield a, b
        whole, side = rng.choice([y == rng.choice(y), y >= 0]), X @ rng.normal(size=X.shape[1])
        is_low = side < np.median(side[whole])
        yield whole & is_low, whole & ~is_low


def compared(open_page, path, X, Z, pairs, **options):
    """Return the page's verdict and its note on each pair, which must not depend on the order."""
    columns = {f"pair {i}": np.select(pair, ["a", "b"], "c") for i, pair in enumerate(pairs)}
    sm.report(X, Z, columns=columns, path=path, **options)
    page = open_page(path).page
    found, swapped = (
        page.evaluate(COMPARE, [[name, *order] for name in columns]) for order in ("ab", "ba")
    )
    assert [lead for lead, _ in found] == [lead for lead, _ in swapped]
    return [(lead.lower().rstrip("."), note) for lead, note in found]


def assert_agrees(verdict, note, expected):
    valley, p_value = map(float, re.match(r"Valley (\S+) .*, p . (\d\.\d+)", note).groups())
    assert verdict == expected.verdict
    assert valley == pytest.approx(expected.valley, abs=0.00501)
    assert p_value == pytest.approx(max(expected.p_value, 0.001), abs=0.000501)


def test_200_pairs_get_the_verdict_of_contrast(open_page, tmp_path):
    seen = Counter()
    for seed, make in enumerate([blobs, square, spiral, answers, digits]):
        rng = np.random.default_rng(seed)
        X, y = make(rng)
        Z = sm.PCA().fit_transform(X)
        pairs = list(pairs_of_groups(X, Z, y, rng))
        found = compared(open_page, tmp_path / f"{seed}.html", X, Z, pairs)
        for pair, (verdict, note) in zip(pairs, found, strict=True):
            assert_agrees(verdict, note, sm.contrast(X, *pair))
            seen[verdict] += 1
    assert seen.total() == 200
    assert set(seen) == {"distinct", "shallow dip", "no gap", "too few rows"}


def test_a_group_that_the_sample_hardly_holds_gets_no_verdict(open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(gaps, "TESTED_ROWS", 400)
    X, y = blobs(np.random.default_rng(0))
    pairs = [(y == 0, y == 2), (y == 4, y == 3)]
    large, small = compared(open_page, tmp_path / "page.html", X, X[:, :2], pairs)
    assert_agrees(*large, sm.contrast(X, *pairs[0]))
    assert sm.contrast(X, *pairs[1]).verdict == "distinct"
    assert small[0] == "too few rows"
    assert "sm.contrast tests them" in small[1]


def test_overlapping_lassos_agree_with_contrast_in_either_order(open_page, tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 2))
    X[150:, 0] += 8
    sm.report(X, X, path=tmp_path / "page.html")
    reader, edges = open_page(tmp_path / "page.html"), np.sort(X[:, 0])
    middle = (edges[149] + edges[150]) / 2
    low, high = X[:, 1].min() - 0.1, X[:, 1].max() + 0.1
    # The first holds one cloud, and the second both.
    lassos = [
        [(edges[0] - 0.1, low), (right, low), (right, high), (edges[0] - 0.1, high)]
        for right in (middle, edges[-1] + 0.1)
    ]
    for first, second in lassos, lassos[::-1]:
        reader.lasso(X, first)
        reader["#pin"].click()
        reader.lasso(X, second)
        expect(reader["#verdict b"]).to_have_text("Distinct.")
        note = reader["#verdict + .hint"].inner_text()
        assert_agrees("distinct", note, sm.contrast(X, X[:, 0] < middle))
        reader["#selection-clear"].click()


def test_the_script_reads_every_constant_of_the_test_and_no_other(three_classes):
    read = set(re.findall(r"\bTEST\.(\w+)", assets("sample.js", "valley.js")))
    given = page_data(sm.report(*three_classes))["gaps"]["constants"]
    own = {name.lstrip("_") for name in vars(valleys)}.intersection(given)
    assert own <= read <= set(given)
