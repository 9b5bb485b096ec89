"""Every line of a text file is a row, a header, or reported as skipped, whatever its quotes."""

import numpy as np
import pytest

from steermap.tables.formats import text
from steermap.tables.options import ReadOptions
from steermap.tables.reading import prepare_batches

X = np.random.default_rng(0).normal(size=(12, 4)).round(4)
STRAY = ['"We', 'today,"', '"', '5"', 'it"s', '"a"b', '"""x', 'end"', "plain", "word"]


@pytest.fixture
def read(tmp_path):
    def read(rows, sep=",", block=text.BLOCK_BYTES, **given):
        path, options = tmp_path / "table", ReadOptions(scale="none", **given)
        path.write_text("".join(sep.join(map(str, row)) + "\n" for row in rows), "utf-8")
        return prepare_batches(text.text_batches(path, options, block), options)

    return read


@pytest.mark.parametrize("seed", range(80))
def test_stray_quotes_lose_no_row(read, seed):
    rng = np.random.default_rng(seed)
    sep, width = ",;\t| "[seed % 5], rng.integers(2, 5)
    choices = [word for word in rng.choice(STRAY, 3).tolist() if sep not in word] + ["x"]
    words, place = rng.choice(choices, len(X)).tolist(), rng.integers(width + 1)
    rows = X[:, :width].tolist()
    for row, word in zip(rows, words, strict=True):
        row.insert(place, word)
    dataset = read([list("abcde")[: width + 1]] * (seed % 2) + rows, sep, id=str(place))
    np.testing.assert_array_equal(dataset.X, X[:, :width])
    assert dataset.ids.to_list() == words


def test_stray_quotes_in_different_columns_lose_no_row(read):
    rows = [["x", *row, "y"] for row in X]
    rows[2][0], rows[7][-1] = '"open', 'close"'
    np.testing.assert_array_equal(read(rows).X, X)


def test_a_stray_quote_at_the_top_of_a_large_file_loses_no_row(read):
    wide = np.tile(X, (25, 30))
    rows = [["x", *row] for row in wide]
    rows[0][0], rows[-1][0] = '"open', 'close"'
    np.testing.assert_array_equal(read(rows, block=50_000).X, wide)


def test_lines_that_are_not_rows_are_counted(read):
    rows = [["a", "b", "note"], [1.5, 2, '"two\nlines"'], [], ["", "", ""], [2.5, 7, "x"]]
    notes = read(rows).notes
    assert "Skipped 2 empty lines." in notes
    assert (
        "Read 1 line break inside quotes as part of a cell, the first in row 0 (counting from 0)."
        in notes
    )


def test_a_parser_that_loses_a_line_is_caught(read, monkeypatch):
    parse = text._parse_regular
    monkeypatch.setattr(text, "_parse_regular", lambda *given: parse(*given)[1:])
    with pytest.raises(ValueError, match="12 lines gave 11 rows"):
        read(X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [[], [X.shape]])
@pytest.mark.parametrize("end", [[], [""]])
def test_word_vectors_are_read_with_or_without_their_shape(read, shape, end):
    words = ["the", '"We', ",", "#", "NA", "007", 'today,"', "a\xa0b", ".", "nan", "of", "to"]
    dataset = read([*shape, *([word, *x, *end] for word, x in zip(words, X, strict=True))], " ")
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.ids.to_list() == words


def test_a_shape_line_makes_node_numbers_the_ids(read):
    nodes = [8, 11, 6, 1, 40, 7, 3, 10, 12, 9, 5, 2]
    rows = [X.shape, *([node, *x] for node, x in zip(nodes, X, strict=True))]
    dataset = read(rows, " ")
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.ids.to_list() == list(map(str, nodes))
    with pytest.raises(ValueError, match="announces 12 rows, but the file has 10"):
        read(rows[:-2], " ")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("types", "roles"),
    [
        (["continuous"] * 4 + ["discrete"], ["", "", "", "meta", "class"]),
        (["c"] * 4 + ["u v"], ["", "", "", "i", "c"]),
    ],
)
def test_three_header_lines_give_the_roles(read, types, roles):
    rows = [[*x, "uv"[n % 2]] for n, x in enumerate(X)]
    dataset = read([[*"abcd", "kind"], types, roles, *rows], "\t")
    np.testing.assert_array_equal(dataset.X, X[:, :3])
    assert dataset.labels.decode(dataset.labels.codes).tolist() == ["u", "v"] * 6


@pytest.mark.parametrize("sep", ",\t ")
@pytest.mark.parametrize("half", ["lower", "upper"])
@pytest.mark.parametrize("padded", [False, True])
def test_half_a_distance_matrix_is_refused_by_name(read, sep, half, padded):
    distances = np.abs(X[:, :1] - X[:, 0]).round(3)
    rows = [[12]]
    for n, row in enumerate(distances):
        kept = np.arange(12) < n if half == "lower" else np.arange(12) > n
        rows.append([f"town{n}", *(np.where(kept, row.astype(str), "") if padded else row[kept])])
    with pytest.raises(ValueError, match=f"{half} triangle of a distance matrix"):
        read(rows, sep)
