"""Each limit on the input page holds just inside, and refuses just outside."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest

from steermap.tables.columns import features
from steermap.tables.formats import records, text, text_blocks
from steermap.tables.options import ReadOptions
from steermap.tables.reading import prepare_batches


@pytest.fixture
def read(tmp_path):
    def read(content, block=text.BLOCK_BYTES, **given):
        path, options = tmp_path / "table", ReadOptions(scale="none", **given)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return prepare_batches(text.text_batches(path, options, block), options).X

    return read


def test_the_page_states_the_limits_of_the_code():
    page = (Path(__file__).parents[2] / "docs" / "input.md").read_text("utf-8")
    assert f"{text._MAX_COLUMNS:,}, and {text_blocks.MAX_LINE_BYTES >> 20} MB per line" in page
    assert f"lines above the header | {records.MAX_TITLE_LINES}," in page
    assert float(re.search(r"size of a value \| (\S+)", page)[1]) == features._MAX_VALUE


@pytest.mark.parametrize(("sep", "cell"), [(",", "1.5"), (";", "1,5"), ("  ", "1.5"), (", ", "1")])
def test_columns(read, monkeypatch, sep, cell):
    monkeypatch.setattr(text, "_MAX_COLUMNS", 30)
    assert read(f"{sep.join([cell] * 30)}\n" * 3).shape == (3, 30)
    with pytest.raises(ValueError, match="more than 30 cells"):
        read("Title\n" + f"{sep.join([cell] * 31)}\n" * 3)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("end", ["", "\n", "\n3,4,y\n"])
def test_line_length(read, monkeypatch, pack, end):
    monkeypatch.setattr(text_blocks, "MAX_LINE_BYTES", 1000)
    inside, outside = (f"a,b,c\n5,6,z\n{'1,2,'.ljust(n, 'x')}{end}".encode() for n in (1000, 1001))
    assert read(pack(inside), block=250)[1].tolist() == [1, 2]
    with pytest.raises(ValueError, match="a line of more than"):
        read(pack(outside), block=250)


@pytest.mark.parametrize("sign", ["", "-"])
def test_size_of_a_value(read, sign):
    assert read(f"a,b\n1,2\n{sign}1e150,3\n")[1, 0] == float(f"{sign}1e150")
    with pytest.raises(ValueError, match=r"row 1 .*of column 'a' .* too large"):
        read(f"a,b\n1,2\n{sign}1.01e150,3\n")


@pytest.mark.parametrize("title", ["Exported by the instrument", "# a note", "Title,,,", "Gain,2"])
@pytest.mark.parametrize("n_rows", [8, 200])
def test_lines_above_the_header(read, title, n_rows):
    values = np.random.default_rng(0).normal(size=(n_rows, 4)).round(3)
    table = "a,b,c,d\n" + "".join(",".join(map(str, row)) + "\n" for row in values)
    np.testing.assert_array_equal(read(f"{title}\n" * 50 + table), values)
    with pytest.raises(ValueError, match=r"more than 50 other lines.*header=52"):
        read(f"{title}\n" * 51 + table)
    np.testing.assert_array_equal(read(f"{title}\n" * 51 + table, header=52), values)
