"""Small files that unpack to more than memory holds are refused before they are unpacked."""

import gzip
import io
import zipfile

import numpy as np
import polars as pl
import pytest
from numpy.lib import format as npy

from steermap.runtime import memory
from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_dataset


def npy_header(shape):
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return header.getvalue()


def npz_of_terabytes(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("X.npy", npy_header((10**9, 1000)))


def sparse_with_endless_rows(path):
    with path.open("wb") as file:
        np.savez(file, format="coo", shape=[10**12, 5], data=[1.0], row=[0], col=[0])


def gzip_of_rows(path):
    path.write_bytes(gzip.compress(b"1.5,2.5,3.5\n" * 500_000) * 2000)


def gzip_of_blank_lines(path):
    path.write_bytes(gzip.compress(b"a,b\n1,2\n") + gzip.compress(b"\n" * 10**7) * 2000)


def sheet_with_a_far_cell(path):
    with pytest.importorskip("xlsxwriter").Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)


def h5ad_of_terabytes(path):
    pytest.importorskip("anndata").AnnData(np.ones((5, 2))).write_h5ad(path)
    with pytest.importorskip("h5py").File(path, "a") as file:
        del file["X"]
        file.create_dataset("X", (10**9, 1000), "f4", chunks=True)


def parquet_of_constants(path):
    path.mkdir()
    pl.DataFrame(np.zeros((100_000, 20))).write_parquet(path / "0.parquet")
    for copy in range(1, 300):
        (path / f"{copy}.parquet").write_bytes((path / "0.parquet").read_bytes())


@pytest.mark.parametrize(
    "write",
    [
        npz_of_terabytes,
        sparse_with_endless_rows,
        gzip_of_rows,
        gzip_of_blank_lines,
        sheet_with_a_far_cell,
        h5ad_of_terabytes,
        parquet_of_constants,
    ],
)
def test_the_size_and_a_way_out_are_named(tmp_path, monkeypatch, write):
    write(path := tmp_path / "data.h5ad" if write is h5ad_of_terabytes else tmp_path / "data")
    monkeypatch.setattr(memory, "available_memory", lambda: 4 * 10**9)
    with pytest.raises(ValueError, match=r"would need [\d,.]+ GB .* available\. \w+"):
        read_dataset(path, ReadOptions())


def test_an_npy_file_is_not_believed_about_its_size(tmp_path):
    (tmp_path / "x.npy").write_bytes(npy_header((10**9, 1000)))
    with pytest.raises(ValueError, match=r"8,000\.0 GB"):
        read_dataset(tmp_path / "x.npy", ReadOptions())


def test_millions_of_columns_are_refused(tmp_path):
    (tmp_path / "x.csv").write_bytes(b"1," * 10**6)
    with pytest.raises(ValueError, match="more than 250,000 cells"):
        read_dataset(tmp_path / "x.csv", ReadOptions())


def test_a_line_without_an_end_is_not_followed_for_ever(tmp_path):
    (tmp_path / "x.gz").write_bytes(gzip.compress(b"1" * 10**7) * 1000)
    with pytest.raises(ValueError, match="a line of more than"):
        read_dataset(tmp_path / "x.gz", ReadOptions())
