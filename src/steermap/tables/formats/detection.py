"""Read any supported file as a Table. The format is detected from the content."""

import errno
import os
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from steermap.tables.formats.excel import read_spreadsheet
from steermap.tables.formats.h5ad import read_h5ad
from steermap.tables.formats.npy import ARCHIVE_ERRORS, read_npy, read_npz
from steermap.tables.formats.parquet import parquet_slices, read_parquet
from steermap.tables.formats.text import text_batches
from steermap.tables.options import ReadOptions
from steermap.tables.stacking import stacked_table
from steermap.tables.table import BATCH_CELLS, Table
from steermap.validation.parameters import nearest_match

_SIGNATURES = {
    b"\x93NUMPY": "npy",
    b"PAR1\x15": "parquet",
    b"\x89HDF": "h5ad",
    b"\xd0\xcf\x11\xe0": "spreadsheet",
}
_SUFFIXES = {".npy": "npy", ".npz": "npz", ".parquet": "parquet", ".h5ad": "h5ad"}


def file_format(path: Path) -> str:
    """Return one of text, spreadsheet, parquet, npy, npz and h5ad."""
    if path.is_dir():
        return "parquet"
    _require_file(path)
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"PK\x03\x04"):
        return _archive_format(path)
    if start.startswith(b"\x80") and start[1:2] in b"\2\3\4\5":
        raise ValueError(
            f"{path.name} is a pickle, which could run code and is never loaded. "
            "Save the data as CSV, Parquet or npy."
        )
    named = _SUFFIXES.get(path.suffix.lower(), "text")
    return next((kind for sign, kind in _SIGNATURES.items() if start.startswith(sign)), named)


def read_table(path: str | os.PathLike[str], options: ReadOptions) -> Table:
    """Read the whole file, or raise early if it cannot fit in memory."""
    path = Path(path)
    match file_format(path):
        case "text":
            return stacked_table(text_batches(path, options, keep=True))
        case "spreadsheet":
            return read_spreadsheet(path, options)
        case "parquet":
            return read_parquet(path)
        case "npy":
            return read_npy(path)
        case "npz":
            return read_npz(path, options)
        case _:
            return read_h5ad(path, options)


def read_batches(path: str | os.PathLike[str], options: ReadOptions) -> Iterator[Table]:
    """Yield the file's rows in batches. Text, Parquet and npy need only bounded memory."""
    path = Path(path)
    match file_format(path):
        case "text":
            return (batch for batch in text_batches(path, options) if batch.n_rows)
        case "parquet":
            return (rows.read() for rows in parquet_slices(path))
        case _:
            return _sliced(read_table(path, options))


def _sliced(table: Table) -> Iterator[Table]:
    width = table.frame.width if table.matrix is None else table.matrix.shape[1]
    size = max(BATCH_CELLS // max(width, 1), 256)
    for start in range(0, table.n_rows, size):
        matrix = None if table.matrix is None else table.matrix[start : start + size]
        yield replace(table, frame=table.frame.slice(start, size), matrix=matrix, first_row=start)


def _require_file(path: Path) -> None:
    if not path.exists():
        siblings = [file.name for file in path.parent.glob("*")]
        hint = nearest_match(path.name, siblings)
        raise FileNotFoundError(errno.ENOENT, f"there is no file {path}.{hint}")
    if not path.is_file():
        raise ValueError(f"{path} is a pipe or a device. Save its content to a file first.")


def _archive_format(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    except ARCHIVE_ERRORS as error:
        raise ValueError(f"{path.name} is damaged or cut short. Copy or save it again.") from error
    if all(member.endswith(".npy") for member in members):
        return "npz"
    if any(member.startswith("xl/") for member in members):
        return "spreadsheet"
    raise ValueError(
        f"{path.name} is an archive, but not xlsx or npz. Unpack it, or save the table as CSV."
    )
