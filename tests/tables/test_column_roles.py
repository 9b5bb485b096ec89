"""Columns of categories, and labels that mean "no label"."""

import numpy as np
import polars as pl
import pytest

from steermap.tables.columns.labels import column_labels
from steermap.tables.columns.selection import select
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table

pytestmark = pytest.mark.filterwarnings("error")

FRAME = pl.DataFrame(
    {"x": [0.5, 1.5, 0.2, 0.1], "q1": [1, 2, 1, 2], "q2": list("abba"), "kind": list("uuvv")}
)


@pytest.mark.parametrize(
    ("cells", "typed", "known"),
    [
        (["a", "Unknown", " unknown", "b"], ["UNKNOWN"], [1, 0, 0, 1]),
        (["a", "b", "c", "a,b"], ["a,b"], [1, 1, 1, 0]),
        (["a", "b", "c", "c"], ["a, b"], [0, 0, 1, 1]),
        (["1.", "-1.", "2.", "0."], ["-1", "0.0"], [1, 0, 1, 0]),
        ([1.0, -1.0, 2.0, 2.0], [-1], [1, 0, 1, 1]),
        (["1.1", "1.10", "2", "2"], ["1.1"], [0, 1, 1, 1]),
    ],
)
def test_named_labels_become_unlabelled(cells, typed, known):
    labels = column_labels(pl.Series("y", cells), "label", typed)
    assert labels.known.tolist() == known
    assert len(labels.classes) == len({c for c, kept in zip(cells, known, strict=True) if kept})


def test_unlabelled_values_that_match_nothing_or_everything():
    column = pl.Series("y", list("abab"))
    with pytest.warns(UserWarning, match="no row has the label 'c'"):
        assert column_labels(column, "label", ["c"]).known.all()
    with pytest.raises(ValueError, match="every label"):
        column_labels(column, "label", ["a", "b"])


@pytest.mark.parametrize("word", ["Unlabeled", "unlabelled", "no label"])
def test_a_label_that_says_unlabelled_is_no_class(word):
    assert column_labels(pl.Series("y", ["a", word, None]), "label").codes.tolist() == [0, -1, -1]


@pytest.mark.parametrize("word", ["unknown", "Not assigned"])
def test_a_label_that_means_no_label_draws_a_warning(word):
    with pytest.warns(UserWarning, match=f"2 rows.*unlabelled='{word}'"):
        assert column_labels(pl.Series("y", ["a", word, word]), "label").known.all()


@pytest.mark.parametrize("typed", [["q1", "q2"], ["q*"], ["1,2"]])
def test_categories_are_kept_beside_the_matrix(typed):
    selection = select(Table(FRAME), ReadOptions(label="kind", color="q2", categorical=typed))
    assert (selection.roles.features, selection.roles.categorical) == (["x"], ["q1", "q2"])
    assert selection.rest.equals(FRAME.drop("x"))
    assert not selection.roles.left_out


def test_a_table_of_categories_alone_in_batches():
    table = Table(FRAME.drop("x"))
    selection = select(table, ReadOptions(categorical=["*"]), [table] * 3)
    assert (selection.matrix.shape, selection.rest.shape) == ((16, 0), (16, 3))


def test_categories_beside_an_array_and_in_it():
    table = Table(FRAME["q2", "kind"], FRAME["x", "q1"].to_numpy(), ["x", "q1"])
    selection = select(table, ReadOptions(label="kind", categorical=["q2,q1"]))
    np.testing.assert_array_equal(selection.matrix, FRAME[["x"]])
    assert selection.rest[selection.roles.categorical].rows() == FRAME["q2", "q1"].rows()
    assert not selection.roles.left_out


@pytest.mark.parametrize("matrix", [None, np.eye(4)])
def test_the_label_cannot_be_a_category(matrix):
    with pytest.raises(ValueError, match="both name 'kind'"):
        select(Table(FRAME, matrix), ReadOptions(label="kind", categorical=["kind"]))
