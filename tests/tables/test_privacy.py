"""Which columns get a role or a place in the results without being named."""

import anndata
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import steermap as sm

N = 40
X = np.random.default_rng(0).normal(size=(N, 4))
NUMBERS = pl.DataFrame(X, schema=list("abcd"))
WORDS = ["".join(np.random.default_rng(row).choice(list("abcdefg"), 7)) for row in range(N)]
SENTENCES = [f"it was said that {word} is fine" for word in WORDS]


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("login_id", [f"{word}@example.org" for word in WORDS]),
        ("who", [f"Ann {word}" for word in WORDS]),
        ("FirstName", WORDS),
        ("phone", [f"555-01{row}" for row in range(N)]),
        ("scan", [f"/home/ann/{row}.dat" for row in range(N)]),
        ("scan", [f"C:\\Users\\ann\\{row}" for row in range(N)]),
        ("source", ["/home/ann/a.csv", "/home/ann/b.csv"] * (N // 2)),
        ("doctor", WORDS[:2] * (N // 2)),
        ("story", SENTENCES),
        ("story", SENTENCES[:3] + [None] * (N - 3)),
    ],
)
def test_a_private_column_is_held_only_if_it_is_named(name, values, first):
    table = NUMBERS.clone().insert_column(0 if first else 4, pl.Series(name, values))
    data = sm.read(table)
    assert (data.preparation.id, data.text, data.kept.columns) == (None, None, [])
    assert f"or `keep=` names them: {name}." in " ".join(data.notes)
    assert sm.read(table, keep=name).kept[name].to_list() == values


def test_sentences_are_the_text_beside_their_vectors_but_notes_are_not():
    table = pl.DataFrame({"vector": X, "notes": SENTENCES, "review": SENTENCES})
    assert sm.read(table).text.name == "review"
    assert sm.read(table, exclude="review").text is None


def test_a_role_for_an_excluded_column_is_refused():
    with pytest.raises(ValueError, match="the color column is 'a', which `exclude=` keeps out"):
        sm.read(NUMBERS, color="a", exclude="a")


def test_any_column_of_obs_can_be_excluded():
    obs = pd.DataFrame({"batch": ["x", "y"] * (N // 2), "day": "one"}, [f"c{n}" for n in range(N)])
    data = sm.read(anndata.AnnData(obs=obs, obsm={"X_pca": X}), exclude="batch,obs_names,0")
    assert (data.kept.columns, data.ids[1]) == (["day"], "1")
    np.testing.assert_array_equal(data.X, X[:, 1:])


def test_a_labels_file_is_matched_by_names_that_are_not_shown(tmp_path):
    names = pl.Series("name", WORDS)
    labels = pl.DataFrame([names, pl.Series("kind", ["x", "y"] * (N // 2))])
    labels.with_columns(site=pl.lit("north")).reverse().write_csv(tmp_path / "l.csv")
    data = sm.read(NUMBERS.with_columns(names), labels=tmp_path / "l.csv", exclude="site")
    assert np.asarray(data.labels).tolist() == labels["kind"].to_list()
    assert (data.preparation.id, data.kept.columns) == (None, [])


@pytest.mark.parametrize("exclude", [[], ["name"]])
def test_a_map_is_matched_by_names_that_are_not_shown(tmp_path, exclude):
    table = NUMBERS.with_columns(name=pl.Series(WORDS))
    table.select("name", x="a", y="b").reverse().write_csv(tmp_path / "m.csv")
    result = sm.analyze(table, embedding=tmp_path / "m.csv", exclude=exclude, k=5, scale="none")
    np.testing.assert_array_equal(result.embedding, X[:, :2])
    assert result.rows["id"][0] == "0"


def test_hidden_columns_are_read_only_if_they_are_named(tmp_path):
    sheet = (book := openpyxl.Workbook()).create_sheet("data")
    for row in NUMBERS.columns, *NUMBERS.rows():
        sheet.append([None, *row])
    sheet.column_dimensions.group("C", "D", hidden=True)
    book.save(path := tmp_path / "t.xlsx")
    assert sm.read(path).preparation.features == ["a", "d"]
    assert "Left out (hidden in the sheet): b, c." in sm.read(path).notes
    assert sm.read(path, columns="a,b").preparation.features == ["a", "b"]


def test_hidden_columns_of_an_xls_file(tmp_path):
    book = pytest.importorskip("xlwt").Workbook()
    book.add_sheet("empty").col(0).hidden = True
    sheet = book.add_sheet("data")
    for (row, column), cell in np.ndenumerate(np.array([list("abcd"), *X.tolist()], object)):
        sheet.write(row, column, cell)
    sheet.col(2).hidden = True
    book.save(path := tmp_path / "t.xls")
    assert sm.read(path).preparation.features == ["a", "b", "d"]
