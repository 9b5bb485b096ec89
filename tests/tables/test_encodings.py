"""Encodings and compression: one encoding for the whole file, named unless it is UTF-8."""

import bz2
import gzip
import io

import numpy as np
import pytest
from scipy.io import savemat
from xopen import xopen

from steermap.tables.formats.text import text_batches
from steermap.tables.options import ReadOptions
from steermap.tables.reading import prepare_batches, read_dataset

UNICODE = ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]


def table(kinds):
    return "a,b,kind\n" + "".join(f"{row}.5,{row % 7},{kind}\n" for row, kind in enumerate(kinds))


def read(path, content, **options):
    path.write_bytes(content)
    options = ReadOptions(label="kind", **options)
    dataset = prepare_batches(text_batches(path, options, 30_001), options)
    return dataset.labels.decode(dataset.labels.codes).tolist(), " ".join(dataset.notes)


@pytest.mark.parametrize("encoding", ["utf-8", *UNICODE, "cp1252"])
@pytest.mark.parametrize("repeats", [4, 10_000])
def test_an_encoding_is_detected_and_named(tmp_path, encoding, repeats):
    kinds = ["Adélie", "Größe"] * repeats
    labels, notes = read(tmp_path / "t.csv", table(kinds).encode(encoding))
    assert labels == kinds
    name = "Windows-1252" if encoding == "cp1252" else encoding.upper()
    assert (f"is read as {name}." in notes) == (not encoding.startswith("utf-8"))


@pytest.mark.parametrize("encoding", ["utf-8", *UNICODE, "cp1252"])
@pytest.mark.parametrize("kinds", [["é", "£5"], ["ÄÖÜ", "½"], ["°C", "€"], ["“x”", "±"]])
def test_symbols_that_are_rare_in_prose_are_decoded(tmp_path, encoding, kinds):
    assert read(tmp_path / "t.csv", table(kinds * 15).encode(encoding))[0] == kinds * 15


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("kinds", [["°C", "€"] * 2, ["é", "a"] * 2, ["x"] * 301 + ["°C", "€"]])
def test_a_few_symbols_are_enough(tmp_path, encoding, kinds):
    assert read(tmp_path / "t.csv", table(kinds).encode(encoding))[0] == kinds


@pytest.mark.parametrize("encoding", UNICODE)
def test_ascii_text_in_a_wide_encoding_is_detected(tmp_path, encoding):
    kinds = ["u", "v"] * 5
    assert read(tmp_path / "t.csv", table(kinds).encode(encoding))[0] == kinds


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_be_far_down(tmp_path, encoding):
    kinds = ["Gentoo"] * 20_000 + ["Adélie"]
    assert read(tmp_path / "t.csv", table(kinds).encode(encoding))[0] == kinds


@pytest.mark.parametrize("shift", range(3))
def test_a_block_may_end_inside_a_character(tmp_path, shift):
    kinds = ["x" * (shift + 1)] + ["東京都千代田区" * 5, "大阪府大阪市" * 5] * 1000
    assert read(tmp_path / "t.gz", gzip.compress(table(kinds).encode()))[0] == kinds


def test_a_second_encoding_far_down_is_an_error(tmp_path):
    content = table(["Adélie"] * 20_000).encode() + "1,2,Adélie\n".encode("cp1252")
    with pytest.raises(ValueError, match=r"t\.csv cannot be decoded.*`encoding=`"):
        read(tmp_path / "t.csv", content)


def test_any_other_encoding_can_be_named(tmp_path):
    kinds = ["東京", "大阪"] * 4
    content = table(kinds).encode("shift_jis")
    labels, notes = read(tmp_path / "t.csv", content, encoding="Shift-JIS")
    assert labels == kinds
    assert "is read as SHIFT_JIS." in notes
    with pytest.raises(ValueError, match="cannot be decoded"):
        read(tmp_path / "t.csv", content, encoding="utf8")


def test_the_encoding_applies_to_a_labels_file(tmp_path):
    kinds = ["Москва", "Тверь"] * 4
    np.save(tmp_path / "x.npy", np.arange(16).reshape(8, 2))
    (path := tmp_path / "y.txt").write_bytes("\n".join(kinds).encode("cp1251"))
    dataset = read_dataset(tmp_path / "x.npy", ReadOptions(labels=str(path), encoding="cp1251"))
    assert dataset.labels.decode(dataset.labels.codes).tolist() == kinds
    assert "y.txt is read as Windows-1251." in dataset.notes


@pytest.mark.parametrize("name", ["klingon", "hex", "undefined"])
def test_a_name_that_is_no_text_encoding_is_refused(name):
    with pytest.raises(ValueError, match=f"must name a text encoding.*got '{name}'"):
        ReadOptions(encoding=name)


@pytest.mark.parametrize("compression", [None, "gz", "bz2", "xz", "zst"])
def test_compression_is_detected_from_the_content_not_the_name(tmp_path, compression):
    kinds = ["u", "v"] * 50
    with xopen(tmp_path / "packed", "wb", format=compression, threads=0) as file:
        file.write(table(kinds).encode())
    content = (tmp_path / "packed").read_bytes()
    assert read(tmp_path / "t.csv.gz", content)[0] == kinds
    if compression:
        with pytest.raises(ValueError, match="damaged or cut short"):
            read(tmp_path / "t.csv", content[:-20])


@pytest.mark.parametrize("level", range(1, 10))
def test_bzip2_is_read_at_any_level(tmp_path, level):
    kinds = ["u", "v"] * 4
    assert read(tmp_path / "t", bz2.compress(table(kinds).encode(), level))[0] == kinds


def test_text_that_starts_like_a_zlib_stream_is_text(tmp_path):
    kinds = ["u", "v"] * 4
    assert read(tmp_path / "t", b"x^2" + table(kinds).encode())[0] == kinds


def test_one_stray_byte_gives_one_named_encoding_for_all_blocks(tmp_path):
    content = table(["Adélie"] * 5000).encode().replace(b"a,b", b"a,\xb5", 1)
    labels, notes = read(tmp_path / "t.csv", content)
    assert set(labels) == {"Adélie".encode().decode("cp1252")}
    assert "is read as Windows-1252." in notes


@pytest.mark.parametrize("seed", range(4))
def test_an_unknown_binary_file_is_refused_as_binary(tmp_path, seed):
    rng = np.random.default_rng(seed)
    savemat(matlab := io.BytesIO(), {"X": rng.normal(size=(40, 9))}, do_compression=bool(seed % 2))
    noise = rng.integers(128 if seed % 2 else 256, size=600, dtype=np.uint8).tobytes()
    for content in matlab.getvalue(), noise, rng.normal(size=90).astype("f4").tobytes():
        with pytest.raises(ValueError, match="the file is binary"):
            read(tmp_path / "t", content)
