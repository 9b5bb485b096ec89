"""Detect a file's format from its content, without importing any reader."""

import errno
import re
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from steermap.tables.formats.errors import damage_errors
from steermap.tables.formats.text_blocks import text_blocks
from steermap.validation.parameters import nearest_match

# What zipfile raises, depending on where the damage lies.
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_TENX_MATRIX = re.compile(r"(?P<prefix>[^.].*)?matrix(?P<suffix>.*)\.mtx(\.gz)?")

_BINARY_STARTS = {
    "npy": rb"\x93NUMPY",
    "parquet": rb"PAR1\x15",
    "hdf5": rb"\x89HDF",
    "spreadsheet": rb"\xd0\xcf\x11\xe0",
    "fcs": rb"FCS[23]\.\d",
    "arrow": rb"ARROW1\0|FEA1\0|\xff{4}",
    "matlab": rb"MATLAB \d\.\d MAT-file",
}
_SUFFIXES = {".npy": "npy", ".npz": "npz", ".parquet": "parquet", ".h5ad": "hdf5"}
_LIBSVM_PAIR = r"[ \t]+(qid|\d+):[-+.\w]+"
_LIBSVM_END = r"[ \t]*(#.*)?\n"
_LIBSVM_BARE = rf"([-+.,\deE]*{_LIBSVM_END})"
# A whole line. Its first item tells it from a row that NumPy printed, which has no commas.
_JSON_ARRAY = r'\[ *(["[{]|[-+.\w]+ *(?=[],]))[^\t\n]*\] *'
# Formats that are text, but not a table of cells.
TEXT_STARTS = {
    "matrix_market": r"(?i)\s*%%MatrixMarket",
    "arff": r"(?i)(\s*%.*\n)*+\s*@relation\s",
    "json_lines": rf'(\s*(#|//|```).*\n|null\n)*+\s*(\{{\s*"|{_JSON_ARRAY}\n\s*(\[|null))',
    "series_matrix": r'([^\w!\n]*\n|"?!.*\n)*"?!(Series_title|series_matrix_table_begin)',
    "libsvm": rf"{_LIBSVM_BARE}*+[ \t]*[-+.,\deE]+({_LIBSVM_PAIR})++{_LIBSVM_END}",
}
# Enough to pass the comments that describe a data set.
_HEAD_BYTES = 256 << 10


def file_format(path: Path) -> str:
    """Return the name of the format of a file or a folder."""
    if path.is_dir():
        return _folder_format(path)
    _require_file(path)
    with path.open("rb") as file:
        start = file.read(32)
    if start.startswith(b"PK\x03\x04"):
        return _archive_format(path)
    if start.startswith(b"\x80") and start[1:2] in b"\2\3\4\5":
        raise ValueError(
            f"{path.name} is a pickle, which could run code and is never loaded. "
            "Save the data as CSV, Parquet or npy."
        )
    signed = (kind for kind, pattern in _BINARY_STARTS.items() if re.match(pattern, start))
    return next(signed, None) or _SUFFIXES.get(path.suffix.lower()) or _text_format(path)


def _require_file(path: Path) -> None:
    if not path.exists():
        siblings = [file.name for file in path.parent.glob("*")]
        hint = nearest_match(path.name, siblings)
        raise FileNotFoundError(errno.ENOENT, f"there is no file {path}.{hint}")
    if not path.is_file():
        raise ValueError(f"{path} is a pipe or a device. Save its content to a file first.")


def _folder_format(path: Path) -> str:
    names = [file.name for file in path.iterdir()]
    if {"zarr.json", ".zgroup", ".zarray"}.intersection(names):
        return "zarr"
    return "10x" if tenx_matrices(path) else "parquet"


def _archive_format(path: Path) -> str:
    with damage_errors(path, "an archive", *ARCHIVE_ERRORS), zipfile.ZipFile(path) as archive:
        members = archive.namelist()
    if all(member.endswith(".npy") for member in members):
        return "npz"
    if any(member.startswith("xl/") for member in members):
        return "spreadsheet"
    raise ValueError(
        f"{path.name} is an archive, but not xlsx or npz. Unpack it, or save the table as CSV."
    )


def _text_format(path: Path) -> str:
    try:
        with closing(text_blocks(path, None, _HEAD_BYTES)) as blocks:
            head = next(blocks).text.decode(errors="replace")
    except (ValueError, StopIteration):  # The text reader says what is wrong with it.
        return "text"
    kind = next((kind for kind, start in TEXT_STARTS.items() if re.match(start, head)), "text")
    return "10x" if kind == "matrix_market" and all(tenx_names(path)) else kind


def tenx_matrices(folder: Path) -> list[Path]:
    """Return a folder's matrices, or else its subfolders': Cell Ranger 2 has one for a genome."""
    for pattern in "*.mtx*", "[!.]*/*.mtx*":
        if found := [file for file in folder.glob(pattern) if _TENX_MATRIX.fullmatch(file.name)]:
            return sorted(found)
    return []


def tenx_names(matrix: Path) -> tuple[Path | None, Path | None]:
    """Return the barcodes and the features beside a matrix.

    They are named as it is, with another word for "matrix". Samples may share the features.
    """
    if not (match := _TENX_MATRIX.fullmatch(matrix.name)):
        return None, None
    files = {file.name.removesuffix(".gz"): file for file in matrix.parent.glob("[!.]*")}

    def find(kinds: list[tuple[str, str]], may_share: bool) -> Path | None:
        own = [f"{match['prefix'] or ''}{word}{match['suffix']}{end}" for word, end in kinds]
        shared = {
            name for name in files for word, end in kinds if word in name and name.endswith(end)
        }
        names = [*own, *(shared if may_share and len(shared) == 1 else [])]
        return next((files[name] for name in names if name in files), None)

    is_alone = sum(name.endswith(".mtx") for name in files) == 1
    features = [("features", ".tsv"), ("genes", ".tsv"), ("peaks", ".bed")]
    return find([("barcodes", ".tsv")], is_alone), find(features, True)
