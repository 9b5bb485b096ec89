"""Find the files that an input stands for, and name each as a sample."""

import glob
import os
import re
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from steermap.preprocessing.names import normalized
from steermap.runtime.files import user_path
from steermap.tables.formats.signatures import tenx_matrices
from steermap.tables.table import is_path

_SUFFIX = re.compile(r"(?i)(\.[a-z][a-z0-9]{1,6})?(\.(gz|bz2|xz|zst))?$")
_WORD_OR_MARK = re.compile(r"[^\W_]+|.")
_SAMPLE_SUFFIXES = (".fcs", ".lmd", ".h5", ".h5ad")
# Where Cell Ranger puts a sample's cells, below the sample's folder.
_TENX_FOLDERS = (".", "outs/filtered_feature_bc_matrix", "filtered_feature_bc_matrix")
# Its folders for each genome, and for the unfiltered barcodes, hold the same cells again.
_NO_SAMPLE = re.compile(r"(hg19|hg38|mm10|mm39|GRC[a-z]\d+)(-.*)?|raw_feature_bc_matrix")


class SampleFile(NamedTuple):
    path: Path
    name: str
    is_one_of_several: bool

    @property
    def spellings(self) -> list[list[str]]:
        """How a table of samples may name the file: by its path, its name or its folder."""
        parts = [normalized(part) for part in _full_path(self.path)]
        ends = [Path(*parts[start:]).as_posix() for start in range(len(parts))]
        ends += map(without_suffix, ends.copy())
        # All of Cell Ranger's files have the same names, so a folder above names the sample.
        folders = parts[-4:-1] if re.search(r"matrix\b", parts[-1]) else []
        return [ends, [parts[-1], without_suffix(parts[-1])], folders, [normalized(self.name)]]


def are_paths(source: Any) -> bool:
    """Return whether the source is a path, or a list of them."""
    items = source if isinstance(source, list | tuple) else [source]
    return bool(items) and all(map(is_path, items))


def input_paths(source: Any) -> list[Path]:
    """Return the files of a path, a pattern, a folder of samples, or a list of any of these."""
    items = source if isinstance(source, list | tuple) else [source]
    paths = [path for item in items for path in _expanded(user_path(item))]
    seen: set[Path] = set()
    for path in paths:
        if path.resolve() in seen:
            raise ValueError(f"{path} is given twice, so its rows would be too. Give it once.")
        seen.add(path.resolve())
    return paths


def _expanded(path: Path) -> list[Path]:
    if not path.exists() and re.search(r"[*?[]", str(path)):
        if not (matches := glob.glob(str(path), recursive=True)):  # noqa: PTH207
            raise ValueError(f"no file matches the pattern {path}. Check its folder and spelling.")
        return [file for match in sorted(matches) for file in _expanded(Path(match))]
    return (_samples_in(path) if path.is_dir() else []) or [path]


def _samples_in(folder: Path) -> list[Path]:
    """Return nothing if the folder is itself one data set, such as 10x, Zarr or Parquet."""
    entries = sorted(folder.glob("[!.]*"))
    matrices = {
        file.with_name(file.name.removesuffix(".gz")): file for file in tenx_matrices(folder)
    }
    if matrices:
        is_one = len(matrices) == 1 or any(
            _NO_SAMPLE.fullmatch(f.parent.name) for f in matrices if f.parent != folder
        )
        return [] if is_one else list(matrices.values())
    runs = [
        entry / below
        for entry in entries
        for below in _TENX_FOLDERS
        if any((entry / below).glob("matrix.mtx*"))
    ]
    if any(entry.suffix.lower() in (".parquet", ".pq") for entry in entries):
        return []
    return runs or [entry for entry in entries if entry.suffix.lower() in _SAMPLE_SUFFIXES]


def without_suffix(name: str) -> str:
    return _SUFFIX.sub("", name, count=1) or name


def sample_files(paths: list[Path], shared: list[str] | None) -> tuple[list[SampleFile], list[str]]:
    """Name each file by the words that differ. Also return the start and the end that all share.

    New files are named by the `shared` ends of a model's files, so that no name changes its sense.
    """
    full = [_full_path(path)[1:] for path in paths]
    least = 1 + "".join(shared or []).count("/")
    candidates = (
        [spell("/".join(parts[-depth:])) for parts in full]
        for depth in range(least, least + max(map(len, full)) + 1)
        for spell in (without_suffix, str)
    )
    names = next(names for names in candidates if len(set(names)) == len(names))
    start, end = _shared_ends(names) if shared is None else shared or ("", "")
    pattern = re.compile(f"{re.escape(start)}(.+){re.escape(end)}")
    short = [match[1] if (match := pattern.fullmatch(name)) else name for name in names]
    names = short if len(set(short)) == len(short) else names
    files = [SampleFile(*pair, len(paths) > 1) for pair in zip(paths, names, strict=True)]
    return files, [start, end]


def _shared_ends(names: list[str]) -> tuple[str, str]:
    """Only whole words are cut, so that day10 and day11 do not become 0 and 1."""
    if len(names) == 1:
        return "", ""
    words = [_WORD_OR_MARK.findall(name) for name in names]
    start = _shared_start([each[:-1] for each in words])
    end = _shared_start([each[: len(start) : -1] for each in words])
    return "".join(start), "".join(reversed(end))


def _shared_start(lists: list[list[str]]) -> list[str]:
    same = takewhile(lambda items: len(set(items)) == 1, zip(*lists, strict=False))
    return [items[0] for items in same]


def _full_path(path: Path) -> tuple[str, ...]:
    """A link keeps its own name, which is the one that the user knows."""
    return Path(os.path.normpath(path.absolute())).parts
