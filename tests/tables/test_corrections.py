"""The report's corrections go back in through `labels`."""

import numpy as np
import polars as pl
import pytest

import steermap as sm
from steermap.tables.csv_writer import write_csv
from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_dataset

IDS = ["=1+1", "007", "7", "名前", "a,b", "-x", "@me", "last"]


@pytest.fixture
def read(tmp_path):
    X = np.random.default_rng(0).normal(size=(8, 2))
    table = pl.DataFrame(X, ["a", "b"]).with_columns(name=pl.Series(IDS), kind=np.arange(8) % 2)

    def read(ids, labels, drop=(), **options):
        table.drop(drop).write_csv(tmp_path / "t.csv")
        write_csv(pl.DataFrame({"id": ids, "corrected_label": labels}), tmp_path / "c.csv")
        options = ReadOptions(labels=str(tmp_path / "c.csv"), **options)
        dataset = read_dataset(tmp_path / "t.csv", options)
        assert dataset.preparation.features == ["a", "b"]
        return dataset, dataset.labels.decode(dataset.labels.codes).tolist()

    return read


def test_listed_rows_change_and_the_label_column_is_no_feature(read):
    dataset, labels = read(["-x", "007", "=1+1"], ["=sum", "", "1"], label="kind", id="name")
    assert labels == ["1", None, "0", "1", "0", "=sum", "0", "1"]
    assert "Took the labels from c.csv, which changes 3 labels of kind." in dataset.notes


@pytest.mark.parametrize("top", ["", "sep=,\n", "Checked in May,\n,\n", "reviewer: me\n\n"])
def test_titles_and_blank_lines_change_nothing(top, tmp_path):
    table = pl.DataFrame({"name": list("pqrs"), "a": [1.5, 2, 4, 3], "kind": list("xxyy")})
    (path := tmp_path / "c.csv").write_text(f"{top}id,corrected_label\nq,y\n   \ns,z\n")
    labels = sm.read(table, label="kind", id="name", labels=path).labels
    assert labels.decode(labels.codes).tolist() == list("xyyz")


def test_without_ids_a_sorted_file_is_matched_by_row_number(read):
    _, labels = read(list("76543210"), list("bbbbaaaa"), drop=["name"], label="-1")
    assert labels == list("aaaabbbb")


def test_a_table_without_labels_gets_them(read):
    assert read(["7", "last"], ["x", "y"], drop=["kind"], id="name")[1] == [
        None,
        None,
        "x",
        *[None] * 4,
        "y",
    ]


def test_names_from_another_file_are_kept(read):
    dataset, labels = read(IDS, list("aaaabbbb"), drop=["name", "kind"])
    assert (dataset.ids.to_list(), labels) == (IDS, list("aaaabbbb"))


@pytest.mark.parametrize(
    ("ids", "message"), [(["7", "7"], "occurs twice in c.csv"), (["p", "q"], "no row with the id")]
)
def test_corrections_that_do_not_fit_are_refused(read, ids, message):
    with pytest.raises(ValueError, match=message):
        read(ids, ["x", "y"], label="kind")


@pytest.fixture
def corrected(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 2))
    table = pl.DataFrame(X, ["a", "b"]).with_columns(kind=np.resize(["p", "q"], 60))

    def corrected(*texts, ids=None):
        (table if ids is None else table.with_columns(id=pl.Series(ids))).write_csv(
            tmp_path / "t.csv"
        )
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text + "\n")
        return np.asarray(sm.read(tmp_path / "t.csv", label="kind", labels=paths).labels).tolist()

    return corrected


@pytest.mark.parametrize(
    "header", ["ID,Corrected_Label", "id,corrected label", '"Id", CorrectedLabel']
)
def test_the_header_may_have_any_case_and_spacing(corrected, header):
    assert corrected(f"{header}\n1,x")[:3] == ["p", "x", "p"]


def test_ids_are_found_without_their_zeros(corrected):
    ids = [f"{row:03}" for row in range(50, 110)]
    labels = corrected("id,corrected_label\n50,x\n52,y\n109,z", ids=ids)
    assert (labels[:3], labels[-1]) == (["x", "q", "y"], "z")


def test_ids_may_be_stored_as_integers(corrected):
    assert corrected("id,corrected_label\n51,x", ids=range(50, 110))[:3] == ["p", "x", "p"]


def test_ids_may_be_integers_in_a_data_frame(tmp_path):
    X = np.random.default_rng(0).normal(size=(8, 2))
    table = pl.DataFrame(X).with_columns(id=np.arange(8) + 5, kind=np.arange(8) % 2)
    (path := tmp_path / "c.csv").write_text("id,corrected_label\n5,1\n")
    labels = sm.read(table, label="kind", labels=path).labels
    assert np.asarray(labels).astype(int).tolist() == [1, 1, 0, 1, 0, 1, 0, 1]


def test_several_files_are_applied_in_order(corrected):
    files = "id,corrected_label\n0,x\n1,x", "id,corrected_label\n1,y\n2,y"
    assert corrected(*files)[:4] == ["x", "y", "y", "q"]
    assert corrected("kind" + "\nk\nl" * 30, files[1])[:4] == ["k", "y", "y", "l"]
    with pytest.raises(ValueError, match="only the first"):
        corrected(files[0], "kind" + "\nk\nl" * 30)


@pytest.mark.parametrize("ids", [range(50), range(70), [f"mouse{row}" for row in range(60)]])
def test_the_corrections_of_another_table_are_refused(corrected, ids):
    lines = [f"{name},{'xy'[row % 2]}" for row, name in enumerate(ids)]
    with pytest.raises(ValueError, match="shares no label with this table, and has other rows"):
        corrected("\n".join(["id,corrected_label", *lines]))


def test_corrections_under_another_header_are_told_the_right_one(corrected):
    with pytest.raises(ValueError, match="need the header id,corrected_label"):
        corrected("id,label\nr1,x", ids=[f"r{row}" for row in range(60)])


def test_a_labels_file_with_other_ids_is_not_taken_in_order(corrected):
    lines = [f"r{row}-1,{'xy'[row % 2]}" for row in range(60)]
    with pytest.raises(ValueError, match="'r0-1' and the data's id 'r0'"):
        corrected("\n".join(["id,kind", *lines]), ids=[f"r{row}" for row in range(60)])


def test_rows_that_any_file_drops_stay_dropped(corrected):
    header = "id,corrected_label,decision\n"
    labels = corrected(f"{header}0,p,dropped\n1,x,relabelled", f"{header}2,p,Drop\n3,y,")
    assert (len(labels), labels[:3]) == (58, ["x", "y", "p"])
