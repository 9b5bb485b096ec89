"""`update`, `like` and `embedding` match rows by id or by value, and keep labels as written."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness
from sklearn.preprocessing import scale

import steermap as sm
from steermap.analysis.earlier_map import read_earlier_map
from steermap.api.update import update

WINE = load_wine().data
ORDER = np.random.default_rng(0).permutation(178)
TABLE = pl.DataFrame(WINE, [f"c{j}" for j in range(13)])
NAMED = TABLE.with_columns(id=pl.format("w{}", pl.int_range(178)))
QUICK = {"shuffle_test": False, "unsteered": False}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sm.Analysis, "_write_figures", lambda *_: None)
    monkeypatch.setattr(sm.Analysis, "report", lambda *_: None)


def mapped(table, model_rows=None, **options):
    table.write_csv("old.csv")
    result = sm.analyze("old.csv", **QUICK, **options)
    result.write("old", model_rows=model_rows)
    return result


def updated(table):
    table.write_csv("new.csv")
    return update(Path("old/model.steermap"), Path("new.csv"), {}, hold=0.5, **QUICK)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("-2 -1 0", "-1 0", [-2, -1, 0, -1, 0]),
        ("-1 1", "-1 1 2", [-1, 1, -1, 1, 2]),
        ("-1 0 1", "-1 1", [None, 0, 1, None, 1]),
        ("0 1", "-1", [0, 1, None]),
        ("1.1 1.10 1.2", "1.10 1.2", ["1.1", "1.10", "1.2", "1.10", "1.2"]),
        ("1.10 1.20", "1.10 x", ["1.10", "1.20", "1.10", "x"]),
        ("1.1 2", "1.10 2", ["1.1", "2", "1.10", "2"]),
        ("1. 2.", "1. x", ["1", "2", "1", "x"]),
        ("007 7 a", "7 007", ["007", "7", "a", "7", "007"]),
    ],
)
def test_update_keeps_labels_as_written(old, new, expected):
    old, new = old.split(), new.split()
    mapped(TABLE[:60].with_columns(kind=np.resize(old, 60)), label="kind")
    result = updated(TABLE[60 : 60 + len(new)].with_columns(kind=np.array(new)))
    labels = np.asarray(result.data.labels).tolist()
    assert labels[: len(old)] + labels[60:] == expected
    np.testing.assert_array_equal(result.model._label_codes, result.data.labels.codes)


def test_update_remembers_which_label_means_none():
    table = TABLE.with_columns(kind=np.resize(["a", "b", "other"], 178))
    mapped(table[:60], label="kind", unlabelled="other")
    assert np.asarray(updated(table[60:63]).data.labels)[60:].tolist() == ["a", "b", None]


@pytest.mark.parametrize("table", [NAMED, TABLE, TABLE.with_row_index("id")])
@pytest.mark.parametrize("order", [np.arange(178), ORDER])
def test_update_adds_only_the_rows_that_the_map_lacks(table, order):
    mapped(table[:140])
    data = updated(table[order]).data
    np.testing.assert_allclose(data.originals.values, WINE[np.r_[:140, order[order >= 140]]])
    assert data.ids.n_unique() == 178


def test_update_refuses_to_change_or_repeat_old_rows():
    table = NAMED.with_columns(kind=np.resize(["a", "b"], 178))
    mapped(table[:60], label="kind")
    for new, message in [
        (table.with_columns(c1=table["c1"].clone().scatter(7, 9.0)), "'w7', with other values"),
        (table.with_columns(kind=pl.lit("a")), "'w1', with another label"),
        (table[:60], "no rows to add"),
    ]:
        with pytest.raises(ValueError, match=message):
            updated(new)


def test_update_finds_old_texts_by_id_or_says_where_it_looked():
    table = NAMED.with_columns(note="the note on " + pl.col("id"))
    mapped(table[:60], text="note")
    pl.read_csv("old/map.csv").sort("map_1").write_csv("old/map.csv")
    assert updated(table[60:70]).data.text.to_list() == table["note"][:70].to_list()
    assert updated(NAMED[60:70]).data.text.to_list() == table["note"][:60].to_list() + [""] * 10
    Path("old/map.csv").unlink()
    with pytest.raises(ValueError, match=r"looked for in the column 'note' of old.map\.csv"):
        updated(table[60:70])


def test_a_small_model_is_not_updated():
    mapped(NAMED[:60], model_rows=20)
    with pytest.raises(ValueError, match="only 20 of the map's 60 rows"):
        updated(NAMED[60:])
    with pytest.raises(ValueError, match="only 20 of the map's rows"):
        sm.load("old/model.steermap").update(WINE[60:])


@pytest.mark.parametrize("rows", [ORDER, ORDER[:120], np.arange(1, 178)])
@pytest.mark.parametrize("options", [{}, {"categorical": "site"}, {"pca": 4}])
def test_like_matches_rows_without_ids_by_their_values(rows, options):
    table = TABLE.with_columns(site=np.resize(["north", "south"], 178))
    old = mapped(table[:150], method="pca", **options).embedding
    data = sm.read(table[rows], **options)
    like, note = read_earlier_map(Path("old").resolve(), data, "euclidean")
    np.testing.assert_allclose(like, np.vstack([old, np.full((28, 2), np.nan)])[rows])
    assert note.startswith("Staying near old,")


def test_like_takes_changed_rows_in_order_only_if_the_map_fits_them():
    old = mapped(TABLE, method="pca").embedding
    like, _ = read_earlier_map(Path("old"), sm.read(TABLE * 1.01), "euclidean")
    np.testing.assert_allclose(like, old)
    with pytest.raises(ValueError, match="no ids"):
        read_earlier_map(Path("old"), sm.read(TABLE[ORDER] * 1.01), "euclidean")


@pytest.mark.parametrize("table", [NAMED, TABLE, TABLE.with_row_index("id", 1)])
@pytest.mark.parametrize("odd", ["x", None, "w5"])
def test_a_map_with_an_odd_id_is_refused(table, odd):
    ids = mapped(table, method="pca").rows[ORDER].select("id", "map_1", "map_2")
    ids.with_columns(ids["id"].clone().scatter(0, odd)).write_csv("z.csv")
    with pytest.raises(ValueError, match=f"its id '{odd or ''}'"):
        sm.analyze("old.csv", embedding="z.csv")


def test_a_map_with_other_ids_is_refused_unless_they_count_its_rows():
    result = mapped(NAMED, method="pca")
    rows = result.rows.select("id", "map_1", "map_2")
    rows.with_columns(pl.col("id") + "-1").write_csv("z.csv")
    with pytest.raises(ValueError, match="'w0-1' and the data's id 'w0'"):
        sm.analyze("old.csv", embedding="z.csv")
    for counted in (
        rows.with_columns(id=np.arange(1, 179)),
        rows.with_columns(id=np.arange(178))[ORDER],
    ):
        counted.write_csv("z.csv")
        np.testing.assert_allclose(
            sm.analyze("old.csv", embedding="z.csv").embedding, result.embedding
        )


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "none"},
        {"pca": 3},
        {"columns": ["c0", "c1", "c4"]},
        {"recipe": "counts"},
        {"method": "mds", "metric": "cosine"},
    ],
)
@pytest.mark.filterwarnings("ignore:the counts recipe")
def test_an_own_map_is_scored_as_it_was_made(options):
    made = mapped(NAMED, **{"method": "pca"} | options).quality.trustworthiness
    again = sm.analyze("old.csv", embedding="old/map.csv")
    assert again.quality.trustworthiness == pytest.approx(made)


@pytest.mark.parametrize("X", [WINE, load_breast_cancer().data])
@pytest.mark.parametrize("form", [np.asarray, scale])
def test_another_tools_map_is_scored_against_the_form_that_it_fits(X, form):
    Z = PCA(2).fit_transform(form(X))
    found = sm.analyze(pl.DataFrame(X), embedding=Z).quality.trustworthiness
    assert found == pytest.approx(trustworthiness(form(X), Z, n_neighbors=30), abs=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_forms_that_are_nearly_one_table_are_not_ambiguous(seed):
    X = np.random.default_rng(seed).normal(size=(40, 10))
    found = sm.analyze(pl.DataFrame(X), embedding=X[:, :2], k=10).quality.trustworthiness
    assert found == pytest.approx(trustworthiness(X, X[:, :2], n_neighbors=10), abs=0.04)


def test_update_keeps_a_column_for_the_old_rows_that_the_file_repeats():
    table = NAMED.with_columns(site=pl.format("site of {}", "id"))
    mapped(table[:100])
    table[50:].reverse().write_csv("new.csv")
    model, reading = Path("old/model.steermap"), {"keep": ["site"]}
    data = update(model, Path("new.csv"), reading, hold=0.5, **QUICK).data
    assert data.kept["site"].to_list() == [None] * 50 + [f"site of {i}" for i in data.ids[50:]]
