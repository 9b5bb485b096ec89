"""What the page says and holds, read without a browser."""

import json
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.feature_selection import f_classif
from sklearn.manifold import trustworthiness

import steermap as sm
from steermap.analysis import of_data, of_map
from steermap.analysis.alignment import aligned
from steermap.analysis.twin import twin_test
from steermap.groups.markers import Features
from steermap.html import payload
from steermap.html.columns import kept_columns
from steermap.html.features import page_features, relevance
from steermap.html.packing import pack_counts, size_of
from steermap.html.rows import ranked_rows
from steermap.neighbors.dense import DenseSpace
from steermap.validation.labels import as_labels
from tests.html.reader import page_data, page_text, unpack

pytestmark = pytest.mark.filterwarnings("ignore:.*is lowered")


def test_sentences_come_from_the_numbers(three_classes):
    X, Z, y = three_classes
    y[20:40] = "alder"
    text = page_text(sm.report(X, Z, y, k=10, notes=["Read from a table."], settings={"tau": 0.5}))
    assert f"Trustworthiness is {trustworthiness(X, Z, n_neighbors=10):.3f}" in text
    assert "Classes alder and ash overlap most in the data." in text
    assert "Read from a table." in text
    assert "tau 0.5" in text


def test_a_map_that_invents_classes_is_called_out():
    class Sorter(sm.PCA):
        def fit_transform(self, X, y=None):
            return X[:, :2] + 100 * np.asarray(y)[:, None]

    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 5)), np.arange(200) % 2
    shuffle = sm.shuffle_test(Sorter(), X, y)
    text = page_text(sm.report(X, Sorter().fit_transform(X, y), y, shuffle=shuffle))
    assert "even when the labels are shuffled" in text
    assert "near chance in the data" in text
    text = page_text(sm.report(X, X[:, :2], y, twin=twin_test(Sorter(), X, y)))
    assert "was split in two at random" in text
    assert "passes the twin test" not in text
    twin = twin_test(sm.PCA(), X, y)
    text = page_text(sm.report(X, X[:, :2], y, shuffle=sm.shuffle_test(sm.PCA(), X, y), twin=twin))
    assert "passes the twin test" in text
    assert f"purity {twin.purity:.2f}" in text
    assert "passes the shuffle test" in text
    assert "Caution" not in text


def test_the_page_says_whether_the_map_was_steered(three_classes):
    X, Z, y = three_classes
    steered, unsteered = {"steering_": np.float64(0.4)}, {"steering_": 0.0}
    assert "steered with strength 0.4." in page_text(sm.report(X, Z, y, settings=steered))
    assert "was not steered" in page_text(sm.report(X, Z, y, settings=unsteered))
    assert "steered" not in page_text(sm.report(X, Z, settings=unsteered))
    assert "steered" not in page_text(sm.report(X, Z, y))


def test_results_at_hand_are_not_computed_again(three_classes, monkeypatch):
    X, Z, y = three_classes
    results = {"quality": sm.assess(X, Z, y), "curves": sm.curves(X, Z, y)}
    results |= {"audit": sm.audit_labels(X, y), "graph": sm.neighbor_graph(X)}
    results["islands"] = sm.islands(X, Z, y=y)
    whole = sm.report(X, Z, y)
    monkeypatch.delattr(of_map, "compute_quality")
    monkeypatch.delattr(of_map, "compute_curves")
    monkeypatch.delattr(of_data, "audit")
    monkeypatch.delattr(of_map, "find_islands")
    with patch.object(
        DenseSpace, "_search_graph", autospec=True, side_effect=DenseSpace._search_graph
    ) as search:
        assert sm.report(X, Z, y, n_jobs=1, **results) == whole
    assert search.call_count == 1  # That of the valley test, in its own principal coordinates.


def test_confusion_is_that_of_the_library_with_unlabelled_rows():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(150, 3)), rng.integers(-1, 4, 150)
    data, expected = page_data(sm.report(X, X[:, :2], y)), sm.confusion(X, y)
    matrix = np.zeros((5, 5), dtype=int)
    np.add.at(matrix, (data["classes"]["codes"] - 1, data["confusion"]["votes"] - 1), 1)
    order = data["confusion"]["order"]
    assert order == expected.classes.tolist()
    assert np.array_equal(matrix[np.ix_(order, order)], expected.matrix)
    assert all(matrix[a, b] == size for a, b, size, _ in data["confusion"]["cells"])


def test_the_count_of_disagreements_is_that_of_the_confusion_matrix():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(150, 3)), rng.integers(-1, 4, 150)
    matrix = sm.confusion(X, y).matrix
    n_errors = matrix.sum() - np.trace(matrix)
    assert f"confusion matrix has {n_errors} errors" in page_text(sm.report(X, X[:, :2], y))


def test_dense_sparse_and_distances_give_the_same_neighbours(three_classes):
    X, Z, y = three_classes
    expected = np.argsort(cdist(X, X))[:, 1:16].ravel()
    from_distances = sm.report(cdist(X, X), Z, y, metric="precomputed")
    for report in sm.report(X, Z, y), sm.report(sparse.csr_matrix(X), Z), from_distances:
        assert np.array_equal(page_data(report)["neighbors"], expected)
    assert "no features to compare" in page_text(from_distances)


@pytest.mark.parametrize(
    ("width", "said"), [(1, "heights are random"), (3, "first 2 of the map's 3 dimensions")]
)
def test_a_map_that_is_not_flat_says_what_is_shown(three_classes, width, said):
    X, _, y = three_classes
    report = sm.report(X, 1e9 + X[:, :width], y)
    assert said in page_text(report)
    assert np.corrcoef(page_data(report)["maps"][0]["x"], X[:, 0])[0, 1] > 0.999999


@pytest.mark.parametrize(
    "y", [None, [None] * 4, list("aabb"), list("abcd"), list("aaaa"), ["a", None, "b", None]]
)
def test_four_rows_with_any_labels(y):
    X = np.array([[0.0, 1], [1, 0], [3, 3], [7, 5]])
    report = sm.report(X, X, y)
    assert "The map keeps 100% of a point's 2 nearest neighbours" in page_text(report)
    assert len(page_data(report)["maps"][0]["x"]) == 4


def test_frames_bring_their_names(three_classes):
    X, Z, _ = three_classes
    frame = pd.DataFrame(X, columns=list("uvwxyz"), index=[f"r{row}" for row in range(120)])
    columns = pl.DataFrame({"year": [2009, -1, None] * 40, "key": 2**60 + np.arange(120)})
    data = page_data(sm.report(frame, Z, columns=columns))
    assert data["ids"] == frame.index.tolist()
    assert data["features"]["names"] == list("uvwxyz")
    year, key = data["kept"]
    assert (year["levels"], year["codes"][:3].tolist()) == (["-1", "2009"], [2, 1, 0])
    assert key["levels"][1] == str(2**60 + 1)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"ids": ["a"]}, "ids must hold one value for each of the 120 rows"),
        ({"columns": {"site": [1, 2]}}, "column 'site' must hold"),
        ({"columns": ["site"]}, "data frame or a dict"),
        ({"feature_names": ["a"]}, "1 names, but X has 6 columns"),
        ({"text": ["a"]}, "text must hold one value"),
        ({"features": np.eye(3)}, "features has 3 rows"),
        ({"images": np.zeros((120, 64))}, r"images must be a path .* got shape \(120, 64\)"),
        ({"unsteered": np.eye(3)}, "the map has 3 rows"),
        ({"color_by": "mass"}, "one of label, cluster, island, .*; got 'mass'"),
        ({"Z": np.eye(3)}, "the map has 3 rows"),
        ({"audit": sm.LabelAudit(*np.zeros((7, 5)))}, "audit was computed on 5 rows"),
    ],
)
def test_bad_input_is_named_and_leaves_the_old_file(three_classes, tmp_path, wrong, message):
    X, Z, y = three_classes
    (tmp_path / "r.html").write_text("old")
    with pytest.raises(ValueError, match=message):
        sm.report(**{"X": X, "Z": Z, "y": y, "path": tmp_path / "r.html"} | wrong)
    assert (tmp_path / "r.html").read_text() == "old"


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_features_are_those_that_part_the_classes_or_vary_most(form):
    rng = np.random.default_rng(0)
    y = rng.integers(-1, 3, 300)
    X = rng.poisson(rng.uniform(0.1, 3, (4, 80))[y]).astype(np.float32)
    features = Features.of(form(X), None, 300)
    by_class = np.argsort(-f_classif(X[y >= 0], y[y >= 0])[0])[:50]
    assert set(np.argsort(-relevance(features, as_labels(y, 300)))[:50]) == set(by_class)
    assert relevance(features, None) / 300 == pytest.approx(X.var(axis=0), rel=1e-4)


def test_features_lose_digits_before_any_is_left_out_and_markers_stay():
    X = np.random.default_rng(0).normal(size=(1000, 3)) * [1e-9, 1, 1e9]
    X[0, 1] = -1085
    features = Features.of(X, ["tiny", "plain", "huge"], 1000)

    def held(room):
        block, note = page_features(features, None, ["tiny"], np.arange(1000), room)
        assert size_of(block) < room + 300 or room > 20_000
        values = unpack(block["values"]).reshape(-1, 1000).T * np.array(block["units"])
        return unpack(block["names"]), values, note

    assert np.array_equal(held(10**6)[1], X)
    _, values, note = held(9000)
    assert values == pytest.approx(X, rel=1e-3, abs=0)
    assert note == "It holds 3 features, to three digits."
    names, _, note = held(6000)
    assert names == ["tiny", "huge"]
    assert "2 of 3 features" in note


@pytest.mark.parametrize(("largest", "width"), [(0, 1), (255, 1), (256, 2), (69_999, 3)])
def test_counts_take_as_few_bytes_as_they_can(largest, width):
    packed = pack_counts(np.array([0, largest, largest // 2]))
    assert (len(packed["planes"]), unpack(packed).tolist()) == (width, [0, largest, largest // 2])


def test_long_columns_are_cut_or_left_out_and_the_page_says_so():
    rng = np.random.default_rng(0)
    essays = np.array([rng.bytes(250).hex() for _ in range(100)], dtype=object)
    columns = {"essay": essays, "duplicate": essays, "site": np.array(["a", "b"] * 50)}
    kept, notes = kept_columns(columns, np.arange(100), room=3500)
    assert [column["name"] for column in kept] == ["essay", "site"]
    assert len(json.dumps(kept)) <= 4000
    assert notes == [
        "Cells of “essay” are cut to 25 characters.",
        "The column “duplicate” is left out, to keep the page small.",
    ]


def test_a_sample_keeps_rare_classes_and_the_shares_of_the_rest():
    y = np.repeat([0, 1, 2], [60_000, 20_000, 5])
    rows = ranked_rows(len(y), 2000, as_labels(y, len(y)), always=np.array([17]))
    counts = np.bincount(y[rows])
    assert (len(set(rows)), counts[2], 17 in rows) == (2000, 5, True)
    assert counts[0] / counts[1] == pytest.approx(3, rel=0.15)


def test_a_sampled_page_says_so_and_holds_true_neighbours(three_classes, monkeypatch):
    X, Z, y = three_classes
    monkeypatch.setattr(payload, "MAX_DETAILED", 100)
    monkeypatch.setattr(payload, "SAMPLE_SIZE", 50)
    report = sm.report(X, Z, y)
    assert "held for a random sample of 50" in page_text(report)
    data = page_data(report)
    assert len(data["maps"][0]["x"]) == 120
    expected = np.argsort(cdist(X[data["sample"]], X))[:, 1:16]
    assert np.array_equal(data["neighbors"], expected.ravel())


def test_na_in_a_kept_column_is_missing(three_classes):
    X, Z, _ = three_classes
    columns = {"sex": ["f", "NA", "m"] * 40, "mass": ["NA", *map(str, np.arange(119) / 4)]}
    columns |= {"dose": [0.1 + 0.2, np.nan] * 60, "blank": [None] * 120}
    sex, mass, dose, blank = page_data(sm.report(X, Z, columns=columns))["kept"]
    assert (sex["levels"], sex["codes"][:3].tolist()) == (["f", "m"], [1, 0, 2])
    assert np.array_equal(mass["values"][:3], [np.nan, 0, 0.25], equal_nan=True)
    assert (dose["levels"], blank["levels"]) == (["0.3"], [])


def test_a_row_without_values_is_no_suspect(three_classes):
    X, Z, y = three_classes
    y[[3, 5]] = "cedar"
    features = X.copy()
    features[3] = np.nan
    assert page_data(sm.report(X, Z, y, features=features))["suspects"]["rows"].tolist() == [5]


def test_alignment_undoes_a_mirror_and_keeps_the_shape(three_classes):
    X, Z, _ = three_classes
    assert aligned(7 * Z[:, ::-1] + 3, Z) == pytest.approx(Z)
    ratios = pdist(aligned(X[:, 2:4], Z)) / pdist(X[:, 2:4])
    assert ratios == pytest.approx(ratios[0])


def test_islands_can_be_left_out(three_classes):
    report = sm.report(*three_classes, islands=False)
    assert page_data(report)["islands"] is None
    assert "Islands" not in page_text(report)


def test_one_seed_is_named_and_has_no_band(three_classes):
    X, _, y = three_classes
    comparison = sm.compare(X, y, methods=["pca"], seeds=1)
    text = page_text(sm.report(X, comparison, settings={"seeds": "0"}))
    assert "random seed 0" in text
    assert "seeds" not in text
    assert "band" not in text


def test_a_comparison_lists_medians_and_failures(three_classes):
    X, _, y = three_classes
    methods = {"pca": "pca", "broken": sm.PCA(n_components=-1)}
    with pytest.warns(UserWarning, match="broken failed"):
        comparison = sm.compare(X, y, methods=methods, seeds=2, k=10)
    text = page_text(sm.report(X, comparison))
    assert f"pca {trustworthiness(X, comparison.maps['pca'][0], n_neighbors=10):.3f}" in text
    assert "broken failed:" in text
    assert "random seeds 0, 1" in text
    assert "a band their whole range" in text
