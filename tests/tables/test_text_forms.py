"""One table, saved in the ways that people and programs save it, is read as the same table."""

import bz2
import gzip
import io
import lzma
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

from steermap.tables.formats.text import text_batches
from steermap.tables.options import ReadOptions
from steermap.tables.reading import prepare_batches, read_dataset

NAMES = ["length", "mass", "count"]
X = np.array(
    [
        [1.5, 3750.5, 1200],
        [-2.25, 3800.25, 3400],
        [0.125, 4200.75, 15],
        [3.5, 5100.5, 22000],
        [4.75, 2900.5, 7],
        [-1.5, 3300.25, 950],
    ]
)
IDS = ["a1", "a2", "a3", "a4", "a5", "a6"]
KINDS = ["Adélie", "Gentoo", "Adélie", "Chinstrap", "Gentoo", "Chinstrap"]


def table(sep=",", number="{:g}".format, cell=str):
    rows = [["sample", *NAMES, "kind"]]
    rows += [[i, *map(number, x), kind] for i, x, kind in zip(IDS, X, KINDS, strict=True)]
    return "".join(sep.join(map(cell, row)) + "\n" for row in rows)


def german(value):
    return f"{value:,}".removesuffix(".0").translate(str.maketrans(",.", ".,"))


def with_line(number, line, text=None):
    lines = (text or table()).splitlines()
    return "\n".join([*lines[:number], line, *lines[number:]]) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table [1].csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dataset(path, ReadOptions(**{"scale": "none", **options}))

    return read


FORMS = {
    "plain": table(),
    "tabs": table("\t"),
    "semicolons": table(";"),
    "bars": table("|"),
    "spaces": table(" "),
    "aligned": table(" ", cell="{:>12}".format),
    "uneven tabs": table("\t").replace("a5\t", "a5\t\t"),
    "padded": table(cell=" {} ".format),
    "quoted": table(cell='"{}"'.format),
    "quoted and padded": table(", ", cell='"{}"'.format),
    "decimal commas": table(";", lambda v: f"{v:g}".replace(".", ",")),
    "quoted decimal commas": table(",", lambda v: f'"{v:g}"'.replace(".", ",")),
    "thousands points": table(";", german),
    "thousands commas": table(",", '"{:,}"'.format),
    "thousands spaces": table(";", lambda v: german(v).replace(".", "\u202f")),
    "thousands apostrophes": table(";", lambda v: f"{v:,}".replace(",", "'")),
    "exponents": table(number="{:.8E}".format),
    "currency": table("\t", lambda v: f"(${-v:,})" if v < 0 else f"${v:,}"),
    "percent": table(number=lambda v: f"{100 * v:.2f}%"),
    "typographic minus": table().replace("-", "−"),
    "crlf": table().replace("\n", "\r\n"),
    "cr": table().replace("\n", "\r"),
    "no last newline": table().rstrip(),
    "bom": table().encode("utf-8-sig"),
    "utf-16": table("\t").encode("utf-16"),
    "utf-16 without bom": table().encode("utf-16-be"),
    "windows-1252": table().encode("cp1252"),
    "gzip": gzip.compress(table().encode()),
    "gzip of utf-16": gzip.compress(table().encode("utf-16")),
    "bzip2": bz2.compress(table().encode()),
    "fast bzip2": bz2.compress(table().encode(), 1),
    "xz": lzma.compress(table().encode()),
    "DOS end mark": table() + "\x1a",
    "padded with zero bytes": table().encode() + bytes(4),
    "title": "Birds, by weight\n\n" + table(),
    "title in a cell": "Birds,,,,\n,,,,\n" + table(),
    "preamble": "Exported by,Ann\nRows,6\nVersion,2.5\n\n" + table(),
    "comments": "# made by a, b, c, d, e\n# on Monday\n" + table(),
    "sep line": "sep=;\n" + table(";"),
    "group names": ",size,,,\n" + table(),
    "empty rows": with_line(3, ",,,,", with_line(2, "", with_line(5, "   "))) + "\n\n",
    "empty columns": table(",,"),
    "trailing separator": table().replace("\n", ",\n"),
    "trailing separator below the header": table().replace("\n", ",\n").replace(",\n", "\n", 1),
    "R row names": table(" ", cell='"{}"'.format).removeprefix('"sample" '),
    "pandas row names": table().removeprefix("sample"),
    "capitals": table().replace("kind", " KIND "),
}
WARNED_FORMS = {
    "line 2 .* skipped": with_line(1, ",cm,g,,"),
    "line 2 holds no numbers": with_line(1, "---|---|---|---|---", table("|")),
    "totals": table() + "Total,6.125,23052.75,27572,\n",
    "no data": table() + "Source: field notes\n",
    "padding": table().replace("Gentoo", "Gentoo ", 1),
}


def assert_is_the_table(dataset):
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.preparation.features == NAMES
    assert dataset.ids.to_list() == IDS
    assert dataset.labels.decode(dataset.labels.codes).tolist() == KINDS


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_form_is_read_as_the_clean_table(read, form):
    assert_is_the_table(read(FORMS[form], label="kind"))


@pytest.mark.parametrize("warning", WARNED_FORMS)
def test_what_is_skipped_or_merged_is_said(read, warning):
    with pytest.warns(UserWarning, match=warning):
        assert_is_the_table(read(WARNED_FORMS[warning], label="kind"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (table().replace("5100.5", "broken"), "column 'mass'.* row 3 .*holds 'broken'.*exclude="),
        (table().replace("5100.5", "inf"), "row 3 .*of column 'mass' holds inf"),
        (table().replace("5100.5", "1e200"), "row 3 .*of column 'mass'"),
        (table().replace("5100.5", "5100,5"), "row 3 .* has 6 cells.*sep="),
        (table(" ").replace("5100.5", ""), "row 3 .* has 4 cells"),
        (table(";").replace("5100.5", "5100,5"), "'5100,5'.*decimal="),
        ("a;b\n1,200;3,400\n5,100;2,250\n", "'1,200' .*decimal="),
        ("a;b\n1.200;3\n15;2\n22.000;4\n", "'1.200' .*decimal="),
        ("x,2.5,1.5,9\n3,1.5,2.5,1\n4,0.5,3.5,2\n5,2.5,0.5,3\n", "line 1 .*header="),
        ("name,town\nAnn,Oslo\nBo,Rome\n", "no column of numbers"),
        (table().replace("1.5,3750.5,1200", "x,x,x"), "row 0 .*holds 'x'"),
        ('[{"v":[1.5,2.5,3.5,4.5]}]', "looks like a JSON array"),
        ("a,b\n", "no rows"),
        ("\n \n", "empty"),
        (bytes(range(256)) + bytes(300), "not text"),
        (np.arange(100).tobytes(), "not text"),
        (gzip.compress(table().encode())[:-20], "cut short"),
        (b"\x80\x04\x95 pickled", "pickle"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_options_settle_what_cannot_be_guessed(read):
    assert read("a;b\n1,200;3,400\n", decimal=",").X.tolist() == [[1.2, 3.4]]
    assert read("a;b\n1,200;3,400\n", decimal=".").X.tolist() == [[1200, 3400]]
    assert read("1:5\n2:7\n3:1\n", sep=":", header=True).X.tolist() == [[2, 7], [3, 1]]
    assert read("7,8\n\na,b\n2,7\n3,1\n", header=3).preparation.features == ["a", "b"]
    assert len(read("0,1,2\n0.5,0.2,0.1\n0.3,0.9,0.4\n", header=False).X) == 3


@pytest.mark.parametrize(
    "names", [range(8), range(1, 9), range(2010, 2018), np.arange(400, 404, 0.5)], ids=str
)
@pytest.mark.parametrize("index", [False, True])
@pytest.mark.filterwarnings("ignore:line 1 .* is read as a header")
def test_a_header_of_numbers_is_not_taken_for_a_row(read, names, index):
    values = np.random.default_rng(0).normal(size=(30, 8)).round(5)
    dataset = read(pd.DataFrame(values, columns=list(names)).to_csv(index=index))
    np.testing.assert_array_equal(dataset.X, values)


@pytest.mark.parametrize("header", ["", "a b c"])
@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_numpy_text_keeps_its_first_row(read, header, delimiter):
    text = io.StringIO()
    np.savetxt(text, X, delimiter=delimiter, header=header.replace(" ", delimiter))
    dataset = read(text.getvalue())
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.preparation.features[0] == ("a" if header else "column_0")


@pytest.mark.filterwarnings("ignore:line 1 .* is skipped")
def test_word_vectors_keep_every_word(read):
    words = ["the", '"', "#", ",", "NA", "5", 'it"s', '"', "total"]
    vectors = np.random.default_rng(0).normal(size=(len(words), 5)).round(4)
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(words, vectors, strict=True)]
    dataset = read("\n".join([f"{len(words)} 5", *lines]), id="0")
    np.testing.assert_array_equal(dataset.X, vectors)
    assert dataset.ids.to_list() == words


def test_text_may_hold_quotes_separators_and_line_breaks(read):
    notes = ['"a, ""b""\n c"', '5" disk', "x", 'say "hi"', '"open', "y"]
    rows = [f"{x[0]},{x[1]},{note}" for x, note in zip(X, notes, strict=True)]
    dataset = read("\n".join(["a,b,note", *rows]), id="note")
    np.testing.assert_array_equal(dataset.X, X[:, :2])
    assert dataset.ids.to_list() == ['a, "b"\n c', *notes[1:]]


@pytest.mark.parametrize("gap", ["", "NA", "NaN", "?", "#N/A", " ", "n/a", "null", "-", "#DIV/0!"])
def test_a_gap_is_filled_with_the_median(read, gap):
    content = table().replace("3750.5", gap)
    dataset = read(content, label="kind")
    assert dataset.X[0].tolist() == [1.5, 3800.25, 1200]
    assert "Filled 1 missing value in 1 column" in " ".join(dataset.notes)
    with pytest.raises(ValueError, match=r"row 0 .*of column 'mass'"):
        read(content, missing="error")


def test_rows_of_nothing_but_gaps_are_kept(read):
    with pytest.warns(UserWarning, match="every feature is missing in 2 rows"):
        dataset = read("a,b\nNA,NA\n1,2\n5,6\nNA,NA\n3,4\n")
    assert dataset.X.tolist() == [[3, 4], [1, 2], [5, 6], [3, 4], [3, 4]]


def test_a_header_that_does_not_fit_is_not_skipped_in_silence(read):
    with pytest.warns(UserWarning, match="line 1 .* does not fit the 4 columns"):
        read("a,b\n" + "1,5,2,25\n3,5,7,75\n" * 3)


def test_two_points_in_a_number_can_only_part_thousands(read):
    assert read("a;b\n1.000.025;1\n61.634;2\n").X.tolist() == [[1000025, 1], [61634, 2]]


def test_a_name_is_never_taken_for_a_pattern(read):
    dataset = read(table().replace("length", "*").replace("kind", "^.*$"), label="-1")
    np.testing.assert_array_equal(dataset.X, X)


def test_a_short_row_is_not_padded_in_silence(read):
    with pytest.warns(UserWarning, match="too few cells in 1 row, the first being row 1 "):
        read("a,b,c\n1.5,2,3\n4,5.5\n7,8,2\n3,1,9\n")


@pytest.mark.filterwarnings("ignore:too few cells")
def test_a_file_that_ends_inside_a_row_is_refused(read):
    with pytest.raises(ValueError, match=r"row 5 .*, has too few cells.*cut short"):
        read(table()[:-20])
    assert read("a,b,c\n1.5,2,3\n4,5.5\n7,8,2\n2,6,4\n3,1\n").X.shape == (5, 3)


def read_in_blocks(path, **given):
    options = ReadOptions(scale="none", **given)
    return prepare_batches(text_batches(path, options, 30_001, keep=True), options)


def long_table(tmp_path, late):
    """Far longer than the head that is sniffed, with one odd line near the end."""
    values = np.random.default_rng(0).integers(0, 900, size=(20_000, 3))
    lines = ["a;b;c", *(";".join(map(str, row)) for row in values)]
    lines[19_000] = late
    (path := tmp_path / "long.csv").write_text("\r\n".join(lines))
    return path, values.astype(float)


@pytest.mark.parametrize(
    ("late", "row"),
    [("1.5;2;3", [1.5, 2, 3]), ("1,5;2;3", [1.5, 2, 3]), (" 1 ;2;3;", [1, 2, 3])],
)
def test_a_surprise_far_down_is_read_rightly(tmp_path, late, row):
    path, values = long_table(tmp_path, late)
    values[18_999] = row
    dataset = read_in_blocks(path)
    np.testing.assert_array_equal(dataset.X, values)


def test_a_stray_word_far_down_is_named(tmp_path):
    path, _ = long_table(tmp_path, "1;oops;3")
    with pytest.raises(ValueError, match=r"row 18,999 .*holds 'oops'"):
        read_in_blocks(path)


@pytest.mark.parametrize("n_blank", [0, 15_000])
def test_blocks_give_what_one_read_gives(tmp_path, n_blank):
    """Later rows are shorter than the first ones promise, and one column may start late."""
    rows = np.arange(20_000)
    x = np.where(rows < 3000, np.sin(rows), rows % 7)
    late = pl.Series(rows % 5.0).scatter(range(n_blank), None)
    note = pl.Series(rows % 3).cast(pl.String).scatter(19_000, "odd")
    frame = pl.DataFrame({"id": rows * 2, "x": x, "late": late, "note": note, "kind": rows // 9000})
    frame.write_csv(tmp_path / "long.csv")
    dataset = read_in_blocks(tmp_path / "long.csv", label="kind", keep=["note"])
    np.testing.assert_array_equal(dataset.X, np.column_stack([x, late.fill_null(2)]))
    np.testing.assert_array_equal(dataset.labels.codes, rows // 9000)
    assert dataset.ids.to_list() == [str(2 * row) for row in rows]
    assert dataset.kept["note"].to_list() == note.to_list()


def test_batches_never_cut_a_quoted_cell(tmp_path):
    frame = pl.DataFrame({"x": np.arange(9000) / 4, "note": ['one\n"two",\nthree', "é"] * 4500})
    frame.write_csv(tmp_path / "notes.csv", line_terminator="\r\n")
    with warnings.catch_warnings(action="error"):
        batches = list(text_batches(tmp_path / "notes.csv", ReadOptions(), 5003))
    assert len(batches) > 5
    assert pl.concat(batch.frame for batch in batches).equals(frame)
    assert batches[-1].first_row + batches[-1].n_rows == 9000
