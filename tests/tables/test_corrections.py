"""The report's corrections go back in through `labels`."""

import numpy as np
import polars as pl
import pytest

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
