"""Workbooks as people keep them: hidden sheets, merged cells, errors and mixed columns."""

import datetime

import numpy as np
import openpyxl
import pytest
import xlwt

from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_dataset

N = 12
X = np.random.default_rng(0).normal(size=(N, 3)).round(3)
KINDS = ["x"] * 4 + ["y"] * 4 + ["z"] * 4
ROWS = [["a", "b", "c", "kind"], *([*x, kind] for x, kind in zip(X.tolist(), KINDS, strict=True))]


def new_book(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


@pytest.fixture
def read(tmp_path):
    def save_and_read(book, **options):
        book.save(path := tmp_path / "book")
        return read_dataset(path, ReadOptions(**options))

    return save_and_read


def labels_of(dataset):
    return dataset.labels.decode(dataset.labels.codes).tolist()


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(read, state):
    book = new_book(old=ROWS[:10], data=ROWS)
    book["old"].sheet_state, book.active = state, 1
    dataset = read(book)
    np.testing.assert_array_equal(dataset.X, X)
    assert "Hidden sheets, which `sheet=` can name: old." in dataset.notes
    np.testing.assert_array_equal(read(book, sheet="old").X, X[:9])


def test_a_table_that_is_only_on_a_hidden_sheet_is_pointed_out(read):
    book = new_book(about=[["Notes"]], data=ROWS)
    book["data"].sheet_state = "hidden"
    with pytest.raises(ValueError, match="`sheet=` can name: data"):
        read(book)


@pytest.mark.parametrize("classes", [["x", "y", "z"], [1, 2, 3]])
def test_a_merged_label_belongs_to_each_of_its_rows(read, classes):
    book = new_book(data=[[], [None, "Title"], *([None, *row] for row in ROWS)])
    book["data"].merge_cells("B2:E2")
    for top, name in zip((4, 8, 12), classes, strict=True):
        book["data"][f"E{top}"] = name
        book["data"].merge_cells(f"E{top}:E{top + 3}")
    dataset = read(book, label="kind")
    np.testing.assert_array_equal(dataset.X, X)
    assert labels_of(dataset) == np.repeat(classes, 4).tolist()


def test_merged_labels_and_hidden_sheets_in_the_old_format(read):
    book = xlwt.Workbook()
    hidden, sheet = book.add_sheet("old"), book.add_sheet("data")
    hidden.visibility = 1
    for row, cells in enumerate(ROWS):
        for column, cell in enumerate(cells[:3]):
            hidden.write(row, column, row)
            sheet.write(row, column, cell)
    sheet.write(0, 3, "kind")
    for top in 1, 5, 9:
        sheet.write_merge(top, top + 3, 3, 3, KINDS[top])
    assert labels_of(read(book, label="kind")) == KINDS


def test_a_header_of_two_rows_with_merged_cells(read):
    book = new_book(data=[["Sizes", None, None, "kind"], ["a", "b", "c"], *ROWS[1:]])
    for cells in "A1:C1", "D1:D2":
        book["data"].merge_cells(cells)
    dataset = read(book, label="kind")
    assert (dataset.preparation.features, labels_of(dataset)) == (["a", "b", "c"], KINDS)


def test_a_column_of_text_dates_and_booleans_is_text(read):
    notes = ["seen", *["late", datetime.datetime(2024, 1, 31), True, datetime.time(9, 30)] * 3]
    dataset = read(new_book(data=[[*row, note] for row, note in zip(ROWS, notes, strict=True)]))
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.kept["seen"].to_list() == ["late", "2024-01-31", "true", "09:30:00"] * 3


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#FIELD!", "#BUSY!", "#DIV/0!", "#N/A"])
def test_an_error_cell_is_a_missing_value(read, error):
    book = new_book(data=ROWS)
    book["data"]["B2"] = error
    book["data"]["B2"].data_type = "e"
    expected = X.copy()
    expected[0, 1] = np.median(X[1:, 1])
    np.testing.assert_array_equal(read(book).X, expected)


@pytest.mark.parametrize(("typed", "value"), [("2,5", 2.5), ("2.5", 2.5), ("NA", 1.234)])
def test_true_numbers_beside_text_need_no_decimal_mark(read, typed, value):
    dataset = read(new_book(data=[["a", "b"], [1.234, 1], [15, 9], [-1.125, 4], [typed, 2]]))
    assert dataset.X[:, 0].tolist() == [1.234, 15, -1.125, value]


def test_rows_without_values_are_counted(read):
    dataset = read(new_book(data=[*ROWS[:3], [], ["#REF!"] * 4, *ROWS[3:]]))
    np.testing.assert_array_equal(dataset.X, X)
    assert "Skipped 2 rows with only empty or error cells." in dataset.notes


@pytest.mark.parametrize("serial", [-5, 0, 60, 3e6])
@pytest.mark.parametrize("form", ["yyyy-mm-dd", "[h]:mm"])
def test_an_impossible_date_does_not_stop_the_reading(read, serial, form):
    book = new_book(data=[[*ROWS[0], "date"], *([*row, 45000] for row in ROWS[1:])])
    book["data"]["E2"] = serial
    for cell in book["data"]["E"]:
        cell.number_format = form
    np.testing.assert_array_equal(read(book).X, X)


def test_a_time_that_is_too_large_to_hold_is_named(read):
    book = new_book(data=ROWS)
    book["data"]["A2"] = 1e15
    book["data"]["A2"].number_format = "[h]:mm"
    with pytest.raises(ValueError, match="formatted as a time"):
        read(book)
